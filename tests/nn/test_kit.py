import subprocess
import sys
from collections import deque

import numpy as np
import pytest
import torch

import workbench
from workbench import AgentContext, Trajectory, nn
from workbench.acting.spaces.masks import warn_masks_ignored
from workbench.config.plan import make_plan
from workbench.config.script_components import register_from_script
from workbench.testing import Match, check_agent
from workbench_agents import TQC, CrossQ
from workbench_agents.gradient.crossq import BatchRenorm
from workbench_agents.gradient.tqc import quantile_huber_loss

SMALL = {"agent.batch_size": 16, "agent.warmup": 20}


class Plain(nn.TorchOffPolicyAgent):
    """Fits Q to rewards, with all that torch code usually keeps, and no glue."""

    action_kinds = ("discrete",)

    def build(self):
        layers = torch.nn.Linear(1, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(0.2)
        self.q = torch.nn.Sequential(*layers, torch.nn.Linear(8, 2))
        self.actor = nn.TorchActor(self.q, self.context)
        self.scale = torch.nn.Parameter(torch.ones(()))
        self.optimizers = {"q": torch.optim.AdamW([*self.q.parameters(), self.scale], 0.02)}
        self.schedule = torch.optim.lr_scheduler.StepLR(self.optimizers["q"], 7, 0.98)
        self.updates, self.recent = 0, deque(maxlen=3)

    def learn(self, batch, progress):
        noisy = batch.observations + 0.01 * torch.randn_like(batch.observations)
        q = self.scale * self.q(noisy).gather(1, batch.actions[:, None])[:, 0]
        self.recent.append(batch.rewards.mean())
        batch.errors = q - batch.rewards + sum(self.recent)
        batch.errors.square().mean().backward()
        self.updates += 1
        if self.updates % 3 == 0:  # gradients accumulate in between
            self.optimizers["q"].step()
            self.optimizers["q"].zero_grad()
            self.schedule.step()
        return {"loss": batch.errors.square()}


@pytest.mark.slow
def test_plain_torch_repeats_resumes_and_exports_with_no_glue(train, caplog):
    warn_masks_ignored.cache_clear()
    check_agent(Plain, SMALL | {"agent.gamma": 0, "agent.priority": 0.5}, 400)
    assert "Plain honours them only in acting" in caplog.text
    path = train(Match, Plain, 30, env__discrete=True, **SMALL).path
    assert workbench.export(path, "a.onnx", agent=Plain) == {"observation": [1], "action": []}


def test_the_kit_and_the_agents_plugin_import_torch_only_when_it_is_used():
    code = "import sys, workbench.nn, workbench_agents; dir(workbench_agents); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"torch" not in modules.split()


def test_a_subclass_keeps_its_parents_presets_and_its_changed_loss_counts(train):
    class Timid(TQC):
        def actor_loss(self, observations, actions, log_probs):
            return actions.square().mean()

    def options(agent):
        names, registry = register_from_script("BipedalWalker-v3", agent)
        return make_plan(names | {"budget": 1}, registry).agent.options

    assert options(Timid) == options("tqc") != TQC.Options()
    keys = SMALL | {"agent.hidden": [8], "agent.learning_rate": 0.02}
    policy = workbench.load_policy(train(Match, Timid, 120, **keys).path, agent=Timid)
    assert abs(policy.act([1])) < 0.2


@pytest.mark.slow
def test_a_fork_changes_the_learning_rate_inside_the_optimisers(train):
    path = train("toys:Counter-v0", "crossq", 30, agent__hidden=[4], **SMALL).path
    same, frozen = (
        workbench.fork(
            path, out=f"fork-{rate}", budget=40, trust=True, settings={"agent.learning_rate": rate}
        )
        for rate in (1e-3, 1e-30)
    )
    first, *later = (
        workbench.load_policy(each).actor.state()["mlp.1.weight"]
        for each in (path, same.path, frozen.path)
    )
    assert [np.array_equal(first, each) for each in later] == [False, True]


def test_gae_bootstraps_at_a_cut_and_not_after_a_termination():
    def trajectory(terminated):
        return Trajectory(np.zeros((3, 1), "f4"), np.zeros(2, int), np.ones(2), terminated)

    rollout = nn.TensorRollout([trajectory(True), trajectory(False)], torch.device("cpu"))
    values = torch.full((4,), 4.0)
    assert nn.gae(rollout, values, values, 0.5, 0.5).tolist() == [-1.75, -3, -1.25, -1]


def test_the_tanh_gaussian_has_torchs_own_log_probabilities():
    outputs = torch.linspace(-1, 0.5, 24).reshape(4, 6)
    with torch.random.fork_rng():
        actions, log_probs = nn.TanhGaussian(outputs).rsample_with_log_prob()
    normal = torch.distributions.Normal(outputs[:, :3], outputs[:, 3:].exp())
    own = torch.distributions.TransformedDistribution(normal, torch.distributions.TanhTransform())
    torch.testing.assert_close(log_probs, own.log_prob(actions).sum(1), atol=2e-2, rtol=0)


def test_layer_norm_goes_before_each_activation():
    context = AgentContext((3,), 1, False, np.random.default_rng(0))
    names = [type(each).__name__ for each in nn.Network(context, [4], 1, layer_norm=True).mlp]
    assert names == ["Linear", "LayerNorm", "ReLU", "Linear"]


def test_the_quantile_huber_loss_is_the_papers():
    quantiles, atoms = torch.tensor([[[0.0, 1.0]]]), torch.tensor([[0.5, 4.0]])
    terms = [0.25 * 0.125, 0.25 * 3.5, (1 - 0.75) * 0.125, 0.75 * 2.5]
    assert quantile_huber_loss(quantiles, atoms).item() == pytest.approx(np.mean(terms))


def test_batch_renormalisation_trains_as_it_evaluates_after_its_warm_up():
    layer, batch = BatchRenorm(2, warmup=1), torch.tensor([[1.0, 0], [2, 3], [4, 1]])
    assert layer(batch).mean(0).tolist() == pytest.approx([0, 0], abs=1e-6)
    with nn.evaluating(layer):
        expected = layer(batch)
    torch.testing.assert_close(layer(batch), expected)


def test_crossq_has_no_target_network():
    agent = CrossQ(
        CrossQ.Options(hidden=[4]), AgentContext((3,), 1, False, np.random.default_rng())
    )
    modules = {name for name, each in vars(agent).items() if isinstance(each, torch.nn.Module)}
    assert modules == {"policy", "critics", "alpha"}
