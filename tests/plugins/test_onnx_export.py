import contextlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Dict, MultiDiscrete, flatten

import workbench
from toys import AnySpaces, Counter, Still, spy
from workbench.discovery.registry import installed

CAMERA = Dict(camera=Box(10, 200, (2, 2), np.uint8), goal=Box(-1, 1, (1,)), seed=0)


@pytest.mark.parametrize(
    ("opset", "ir_version", "actions"),
    [
        (None, 8, Dict(a=Box(0, 90, (2,), np.int32), b=Box(-3, 9, (1,)))),
        (18, 8, MultiDiscrete([2, 3], start=[1, -4])),
        (11, 6, Box(0, 10, (2,))),
    ],
)
def test_an_export_has_the_opset_asked_for_and_describes_itself(train, opset, ir_version, actions):
    path = train(AnySpaces(CAMERA, actions), "cmaes", 200, normalize__observations=False).path
    workbench.export(path, "policy.onnx", opset=opset)
    model = onnx.load("policy.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert (model.opset_import[0].version, model.ir_version) == (opset or 15, ir_version)
    metadata = {each.key: each.value for each in model.metadata_props}
    assert (metadata["inputs"], metadata["outputs"]) == ("observation", "action")
    assert str(CAMERA) in metadata["observation"]

    policy, samples = workbench.load_policy(path), [CAMERA.sample() for _ in range(5)]
    inputs = {"observation": np.float32([flatten(CAMERA, each) for each in samples])}
    (found,) = onnxruntime.InferenceSession("policy.onnx").run(None, inputs)
    chosen = map(policy.act, samples)
    expected = [np.hstack(list(a.values())) if isinstance(a, dict) else a for a in chosen]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_an_export_that_differs_from_the_policy_is_not_written(train, tmp_path):
    class TwoFaced(Still):
        def to_torch(self):
            return torch.nn.Tanh()

    agent, _ = spy(TwoFaced)
    path = train(Counter, agent, 1).path
    with pytest.raises(workbench.RunError, match="does not act as the policy"):
        workbench.export(path, "policy.onnx", agent=agent, opset=15)
    with pytest.raises(workbench.UserError, match="opset must be from 11 to 20"):
        workbench.export(path, "policy.onnx", agent=agent, opset=3)
    assert not list(tmp_path.glob("*.onnx"))


@pytest.mark.slow
def test_a_policy_that_the_usual_opset_cannot_hold_gets_a_later_one(train, caplog):
    class Zeros(torch.nn.Module):
        def forward(self, observations):
            # Tracing builds in the size of the example's batch, and torch.export does not.
            rows = observations.shape[0]
            return observations[: int(rows) if torch.jit.is_tracing() else rows] * 0

    agent, _ = spy(type("Sized", (Still,), {"to_torch": lambda self: Zeros()}))
    workbench.export(train(Counter, agent, 1).path, "policy.onnx", agent=agent)
    assert onnx.load("policy.onnx").opset_import[0].version == 18
    assert "needs opset 18" in caplog.text


class Nudged(torch.nn.Module):
    def __init__(self, actor):
        super().__init__()
        self.actor = actor.to_torch()

    def forward(self, observations, noise):
        return self.actor(observations) + noise, 2 * noise


@pytest.mark.parametrize("opset", [None, 18])
def test_an_environment_can_add_inputs(train, monkeypatch, opset):
    path = train("Pendulum-v1", "td3", 1, agent__hidden=[4]).path
    with pytest.raises(workbench.UserError, match="no steerable export"):
        workbench.export(path, "steered.onnx", steerable=True)

    def offer(assets, actor):
        noise = np.linspace(-0.1, 0.1, 8, dtype=np.float32)[:, None]
        return workbench.SteerableExport(
            Nudged(actor), {"noise": noise}, ["action", "echo"], {"noise": "Added to the action."}
        )

    monkeypatch.setattr(installed().find("envs", "Pendulum-v1").load(), "export_steerable", offer)
    shapes = workbench.export(path, "steered.onnx", steerable=True, opset=opset)
    assert shapes == {"observation": [3], "noise": [1], "action": [1], "echo": [1]}
    session = onnxruntime.InferenceSession("steered.onnx")
    assert session.get_modelmeta().custom_metadata_map["noise"] == "Added to the action."
    inputs = {"observation": np.zeros((1, 3), "f4"), "noise": np.full((1, 1), 0.125, "f4")}
    expected = workbench.load_policy(path).act(np.zeros(3)) + 0.25
    assert session.run(["action"], inputs)[0][0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_a_plain_export_of_a_designer_samples_its_segments():
    run = Path(__file__).parents[1] / "frozen/format-1-later-agents/sac.designer"

    def different_segments(**flags):
        (size,) = workbench.export(run, "designer.onnx", **flags)["observation"]
        session = onnxruntime.InferenceSession("designer.onnx")
        inputs = {"observation": np.zeros((1, size), "f4")}
        return len({session.run(["segment"], inputs)[0].tobytes() for _ in range(20)})

    assert different_segments() > 10
    assert different_segments(sample=False) == 1


@pytest.mark.parametrize(("spread", "is_right"), [(0.2, True), (0.0, False)])
def test_an_export_that_samples_must_have_the_policys_spread(train, spread, is_right):
    class Noise(torch.nn.Module):
        def forward(self, observations):
            return spread * torch.randn_like(observations)

    class Noisy(Still):
        def act(self, observations, rng, deterministic):
            return rng.normal(0, 0.2, (len(observations), 1))

        def to_sampling_torch(self):
            return Noise()

    agent, _ = spy(Noisy)
    run = train(Counter, agent, 1, eval__sample=True)
    with contextlib.suppress(workbench.RunError):
        workbench.export(run, "policy.onnx", agent=agent, opset=15)
    assert Path("policy.onnx").exists() == is_right
