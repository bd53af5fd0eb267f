"""However a built-in is changed, the change decides what is learned."""

import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from test_twins import CASES, OFFERED, build, make_batch, updated

import workbench
from helpers import ROOT, SMALL, cli
from workbench import AgentContext, UserError, nn
from workbench.config.plan import make_plan
from workbench.config.script_components import register_from_script
from workbench.testing import Match
from workbench_agents import DQN, NCERL, PPO, SAC, TD3, TQC, CrossQ
from workbench_agents.gradient.ppo import Minibatch

ROLLOUTS = {"agent__hidden": [16], "agent__rollout": 50, "agent__epochs": 4}
FORMS = CASES | {
    "tqc": (TQC, "continuous", {}),
    "crossq": (CrossQ, "continuous", {"policy_delay": 1}),
}
LOSSES = [
    (case, loss)
    for case, (cls, kind, _) in FORMS.items()
    for loss in ("critic_loss", "actor_loss")
    if hasattr(cls, loss) and (kind, loss) != ("set", "actor_loss")
]


def context(kind="continuous"):
    discrete = kind in ("discrete", "masked")
    return AgentContext((2,), 3, discrete, np.random.default_rng(0), "cpu", lambda: OFFERED)


def made(cls, case):
    _, kind, options = FORMS[case]
    return cls.create(cls.Options(**{"hidden": [8]} | options), context(kind))


def scaled(cls, loss, factor):
    def method(self, *args, **kwargs):
        return factor * getattr(cls, loss)(self, *args, **kwargs)

    return type("Changed", (cls,), {loss: method})


@pytest.mark.slow
@pytest.mark.parametrize(("case", "loss"), LOSSES)
def test_the_loss_that_is_returned_is_the_one_that_is_minimised(case, loss):
    cls, kind, _ = FORMS[case]
    names = ["policy"] if loss == "actor_loss" else ["critics", "critic", "network"]
    for factor in (0, 1):
        agent = made(scaled(cls, loss, factor), case)
        (module,) = (getattr(agent, name) for name in names if hasattr(agent, name))
        before = torch.nn.utils.parameters_to_vector(module.parameters())
        for _ in range(2):
            updated(agent, make_batch(kind), 0)
        after = torch.nn.utils.parameters_to_vector(module.parameters())
        assert torch.equal(before, after) == (factor == 0)


@pytest.mark.parametrize("cls", [SAC, NCERL, TD3, DQN, PPO])
def test_a_method_that_is_patched_on_the_class_is_called(cls, monkeypatch):
    case = cls.__name__.lower()
    monkeypatch.setattr(cls, "critic_loss", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        updated(made(cls, case), make_batch(CASES[case][1]), 0)
    monkeypatch.undo()
    build(cls, CASES[case][1])


@pytest.mark.slow
def test_an_edit_of_the_source_takes_effect():
    copy = shutil.copytree(ROOT / "plugins/workbench_agents", Path("clone/workbench_agents"))
    source = copy / "gradient/ppo.py"
    source.write_text(source.read_text().replace("-surrogate.minimum(clipped)", "edited"))
    command = "run --env CartPole-v1 --agent ppo --budget 256 --workers 0"
    error = cli(command, status=1, env={"PYTHONPATH": str(copy.parent.absolute())}).stderr
    assert "the source of PPO has been edited" in error
    assert "'edited' is not defined" in error


@pytest.mark.slow
def test_the_unchanged_classes_train_without_torch():
    code = """
import sys, workbench
from workbench_agents import DQN, NCERL, PPO, SAC, TD3
for env, agents in {"Pendulum-v1": (SAC, NCERL, TD3), "CartPole-v1": (SAC, DQN, PPO)}.items():
    for agent in agents:
        early = {"agent": {"rollout": 2} if agent is PPO else {"warmup": 2, "update_burst": 1}}
        run = workbench.run(env, agent, 16, settings=early | {"workers": 0, "eval.every": 0})
        assert run.updates and run.agent == agent.__name__.lower()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def planned(env, agent):
    names, registry = register_from_script(env, agent)
    return make_plan(names | {"budget": 1}, registry)


@pytest.mark.parametrize(
    ("env", "cls"),
    [("olgen", SAC), ("Pendulum-v1", TD3), ("CartPole-v1", DQN), ("CartPole-v1", PPO)],
)
def test_a_subclass_keeps_the_presets(env, cls):
    own, built_in = planned(env, type("Mine", (cls,), {})), planned(env, cls.__name__.lower())
    assert built_in.agent.cls is cls
    assert own.agent.options == built_in.agent.options != cls.Options()
    assert (own.config, own.env.options) == (built_in.config, built_in.env.options)


@pytest.mark.parametrize("cls", [TQC, CrossQ, NCERL])
def test_sacs_descendants_do_not_get_its_presets(cls):
    assert planned("Pendulum-v1", cls).agent.options == cls.Options()


@pytest.mark.parametrize("case", ["sac", "sac, discrete", "td3", "dqn", "ppo"])
def test_any_module_serves_as_a_network(case):
    class Bilinear(torch.nn.Bilinear):
        def forward(self, observations, actions=None):
            return super().forward(observations, observations if actions is None else actions)

    class Mine(CASES[case][0]):
        def make_network(self, outputs, action_size=0, gain=1):
            return Bilinear(2, action_size or 2, outputs)

    agent = made(Mine, case)
    before = agent.actor.state()["weight"].copy()
    for _ in range(2):
        updated(agent, make_batch(CASES[case][1]), 0)
    assert not np.array_equal(agent.actor.state()["weight"], before)


def test_a_change_that_could_have_no_effect_is_refused():
    class HalfReplaced(SAC):
        def build(self):
            super().build()
            self.critics = self.make_critics()

    with pytest.raises(UserError, match=r"self\.critic_optimizer holds a network"):
        made(HalfReplaced, "sac")
    with pytest.raises(UserError, match=r"actor_loss would have no effect.*policy=gaussian"):
        made(scaled(SAC, "actor_loss", 1), "sac, action set")


def test_an_optimiser_of_the_subclass_keeps_its_rate_under_annealing():
    class Slow(DQN):
        def make_optimizer(self, trained):
            return torch.optim.SGD(trained.parameters(), 1e-6)

    agent = made(Slow, "dqn")
    rates = [agent.update(make_batch("masked"), 1)["learning_rate"] for _ in range(2)]
    assert rates == pytest.approx([1e-7, 1e-7])


@pytest.mark.parametrize("case", ["sac", "sac, masked", "ncerl", "td3", "dqn", "tqc"])
def test_every_tensor_is_on_the_device(case):
    """Tensors on `meta` have no values, and refuse to be mixed with those on the CPU."""
    cls, kind, options = FORMS[case]
    agent = cls.create(cls.Options(hidden=[8], **options), replace(context(kind), device="meta"))
    agent.log = lambda name, value: None
    batch = nn.TensorBatch(make_batch(kind), "meta")
    assert agent.critic_loss(batch).is_meta
    if isinstance(agent, SAC):
        assert agent.actor_loss(
            batch.observations, *agent.sample(batch.observations, batch.masks)
        ).is_meta


def test_ppos_tensors_are_on_the_device():
    composite = replace(context(), choices=(2, 3), device="meta")
    agent, zeros = PPO.create(PPO.Options(), composite), torch.zeros(4, 5, device="meta")
    agent.log = lambda name, value: None
    batch = Minibatch(zeros[:, :2], None, zeros[:, :3], zeros > 0, *zeros.T[:4])
    policy, values = agent.evaluate(batch.observations, None)
    assert agent.actor_loss(batch, policy.masked(batch.masks), 0.2).is_meta
    assert agent.critic_loss(batch, values).is_meta


@pytest.mark.slow
@pytest.mark.parametrize(("cls", "keys"), [(SAC, SMALL), (PPO, ROLLOUTS)])
def test_a_run_forks_into_a_subclass_and_back(train, cls, keys):
    class Mine(cls):
        def build(self):
            super().build()
            self.more = self.make_network(1)

    run = train(Match, cls, 400, agent__learning_rate=0.01, **keys)
    for index, agent in enumerate((Mine, cls)):
        answer = workbench.load_policy(run, agent=Mine if index else None).act([1])
        assert answer > 0.5
        run = workbench.fork(run, run.steps + 50, out=f"fork{index}", env=Match, agent=agent)
    assert workbench.load_policy(run).act([1]) == pytest.approx(answer, abs=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name", "keys"),
    [
        ("munchausen_dqn", "MunchausenDQN", SMALL | {"env__discrete": True, "env__masks": True}),
        ("ppo_rnd", "RNDPPO", ROLLOUTS),
        ("sac_resets", "ResettingSAC", SMALL | {"agent__reset_every": 180}),
    ],
)
def test_an_example_is_short_and_learns_resumes_and_exports(train, file, name, keys):
    path = ROOT / f"examples/{file}.py"
    assert len(path.read_text().splitlines()) < 30
    agent, keys = runpy.run_path(str(path))[name], keys | {"agent__learning_rate": 0.01}
    straight, stopped = (train(Match, agent, steps, horizon=400, **keys) for steps in (400, 260))
    resumed = workbench.resume(stopped, 400, env=Match, agent=agent)
    assert resumed.policy_sha256 == straight.policy_sha256
    score = workbench.evaluate(straight, 10, env=Match, agent=agent).mean_return
    assert score > (7 if "dqn" in file else 8.5)  # masks bar the right answer a quarter of the time
    workbench.export(straight, "policy.onnx", agent=agent)
