"""TensorBoard, MLflow and ONNX, each read back with its own tools."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete, flatten
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import workbench
from helpers import SMALL, here, rows
from toys import AnySpaces
from workbench.testing import Match
from workbench_olgen.games.platformer.decoders.decoder import random_latents


def as_if_killed_and_resumed(train, logger):
    """A run that logged up to step 400 and then went on from its checkpoint of step 203."""
    summary = train(
        Match, "sac", 203, loggers=[logger], env__late=True, lag=3, log_every=50, **SMALL
    )
    last = Path(summary.path, "checkpoints/last.h5")
    shutil.copy(last, "earlier.h5")
    workbench.resume(summary.path, 400, env=Match)
    shutil.copy("earlier.h5", last)
    workbench.resume(summary.path, 600, env=Match)
    expected = [(row["step"], row["return"]) for row in rows(summary.path, "episode")]
    assert [step for step, _ in expected] == list(range(10, 601, 10))
    return Path(summary.path), expected


@pytest.mark.slow
def test_tensorboard_has_each_point_once(train):
    folder, expected = as_if_killed_and_resumed(train, "tensorboard")
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    points = [(point.step, point.value) for point in events.Scalars("episode/return")]
    np.testing.assert_allclose(points, expected, rtol=1e-6)
    assert {"episode/terms/match", "train/loss/critic"} <= set(events.Tags()["scalars"])


def test_an_open_dashboard_follows_a_resume_into_a_new_file(train):
    folder = Path(train(Match, "random", 20, loggers=["tensorboard"]).path)
    last = folder / "checkpoints/last.h5"
    shutil.copy(last, "earlier.h5")
    workbench.resume(folder, 60, env=Match)
    dashboard = plugin_event_accumulator.EventAccumulator(str(folder / "tensorboard")).Reload()
    files = {path: path.read_bytes() for path in (folder / "tensorboard").iterdir()}
    shutil.copy("earlier.h5", last)
    workbench.resume(folder, 40, env=Match)
    assert all(path.read_bytes() == content for path, content in files.items())
    assert [point.step for point in dashboard.Reload().Tensors("episode/return")] == [
        10,
        20,
        30,
        40,
    ]


@pytest.mark.slow
def test_mlflow_has_one_run_with_each_point_once(train):
    folder, expected = as_if_killed_and_resumed(train, "mlflow")
    import mlflow

    client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("rl-workbench").experiment_id])
    assert (run.info.status, run.data.params["agent.name"]) == ("FINISHED", "sac")
    history = client.get_metric_history(run.info.run_id, "episode/return")
    assert sorted((point.step, point.value) for point in history) == expected


def test_a_missing_extra_gives_the_line_that_installs_it(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(workbench.UserError, match=r"pip install 'rl-workbench\[mlflow\]'"):
        train(Match, "random", 1, loggers=["mlflow"])


@pytest.mark.parametrize(
    ("agent", "observations", "actions", "options"),
    [
        ("sac", Box(100, 300, (2, 2)), Box(0, 10, (3,)), SMALL),
        ("td3", Box(100, 300, (3,)), Box(0, 10, (2, 2)), SMALL),
        ("ppo", Discrete(5, start=2), Discrete(3, start=-1), {"agent__rollout": 50}),
        ("dqn", Box(0, 255, (10, 10, 3), np.uint8), Discrete(4), SMALL),
        ("cmaes", Box(-9, 1, (3,)), MultiDiscrete([2, 3], start=[1, -4]), {}),
    ],
)
def test_onnx_acts_as_the_policy_does(train, agent, observations, actions, options):
    summary = train(
        AnySpaces(observations, actions), agent, 100, normalize__observations=True, **options
    )
    workbench.export(summary.path, "policy.onnx")
    policy, samples = workbench.load_policy(summary.path), [observations.sample() for _ in range(7)]
    inputs = (
        samples if isinstance(observations, Box) else [flatten(observations, s) for s in samples]
    )
    (outputs,) = onnxruntime.InferenceSession("policy.onnx").run(
        None, {"observation": np.float32(inputs)}
    )
    np.testing.assert_allclose(outputs, [policy.act(sample) for sample in samples], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("published", [False, True])
def test_onnx_gives_olgens_next_segment(train, request, published):
    options = {"loggers__levels": False, "agent__policy": "gaussian"}
    if published:
        folder = request.getfixturevalue("reference")
        options |= {
            "env__decoder": folder / "decoder.pth",
            "env__starts": folder / "initial-latents.npy",
        }
    summary = train("olgen", "sac", 1, **options)
    assert "[batch, 16, 16]" in here(f"export {summary.path} --out designer.onnx").stdout
    # Far outside the box, so that an untrained policy gives varied actions.
    observations = 20 * random_latents(np.random.default_rng(0), 40, 5).reshape(40, 100)
    session = onnxruntime.InferenceSession("designer.onnx")
    actions, segments = session.run(["action", "segment"], {"observation": observations})
    assert {ord("t"), ord("|")} <= set(segments.ravel())
    decoder = workbench.load_run(summary.path).environment.source.decoder
    assert np.array_equal(np.hstack(segments), decoder.decode(actions))
    assert session.run(["segment"], {"observation": observations[:1]})[0].shape == (1, 16, 16)
