import shutil
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

import workbench
from helpers import SMALL, contents, rows
from toys import AnySpaces, Counter, spy
from workbench import UserError
from workbench.runtime.launch import teaching
from workbench.testing import check_agent
from workbench.testing.fakes import Demonstrator, Match
from workbench_agents import IQL
from workbench_agents.offline import distillation

TINY = {"agent__hidden": [16], "agent__batch_size": 32, "agent__learning_rate": 0.02}
QUICK_IQL = {"hidden": [16], "batch_size": 64, "learning_rate": 0.01, "tau": 0.1, "gamma": 0.9}


@pytest.fixture
def recorded(train):
    def record(env, episodes=5, agent="random", out="set", **keys):
        own = {"env": None if isinstance(env, str) else env}
        own["agent"] = None if isinstance(agent, str) else agent
        return workbench.record(train(env, agent, 1, **keys), episodes, out, **own).path

    return record


@pytest.mark.slow
def test_bc_learns_repeats_resumes_saves_and_loads():
    check_agent("bc", {"agent": {"hidden": [16], "batch_size": 32, "learning_rate": 0.02}}, 60)


@pytest.mark.slow
def test_iql_learns_repeats_resumes_saves_and_loads():
    check_agent("iql", {"agent": QUICK_IQL | {"beta": 5, "max_weight": 1e4}}, 150)


@pytest.mark.slow
def test_the_check_fails_an_offline_agent_that_ignores_advantages():
    class Discrete(IQL):
        action_kinds = ("discrete",)

    with pytest.raises(AssertionError, match="bootstrap"):
        check_agent(Discrete, {"agent": QUICK_IQL | {"beta": 0}}, 40)


@pytest.mark.slow
@pytest.mark.parametrize(("terminates", "value"), [(False, 20), (True, 2 / (1 - 0.9 * 0.8))])
def test_truncation_bootstraps_and_termination_does_not(train, recorded, terminates, value):
    def make():
        return Counter(5, terminates, constant=True, reward=2)

    keys = {f"agent__{key}": each for key, each in QUICK_IQL.items()}
    keys |= {"agent__expectile": 0.5, "agent__tau": 0.5, "log_every": 50}
    run = train(make, "iql", 300, agent__dataset=recorded(make, 40), **keys)
    assert rows(run.path, "train")[-1]["value"] == pytest.approx(value, rel=0.1)


def test_a_clone_learns_only_among_legal_actions(train, recorded):
    """Masks force an eighth of the demonstrator's answers to be wrong."""
    flags = {"env__discrete": True, "env__masks": True}
    data = recorded(Match, 20, Demonstrator, **flags)
    run = train(Match, "bc", 60, agent__dataset=data, log_every=10, **TINY, **flags)
    assert rows(run.path, "train")[-1]["loss/actor"] < 0.02


@pytest.mark.slow
def test_a_run_needs_its_data_set_only_as_it_starts(train, recorded):
    keys = TINY | {"agent__dataset": recorded("Pendulum-v1", 1), "horizon": 20}
    straight, part = (train("Pendulum-v1", "iql", steps, **keys) for steps in (20, 7))
    assert (straight.steps, straight.updates, straight.episodes) == (20, 20, 0)
    recorded("Pendulum-v1", 2, seed=5)
    forks = [
        workbench.fork(part, budget=20, out=f"fork{seed}", settings={"seed": seed})
        for seed in (0, 1)
    ]
    assert [each.policy_sha256 == straight.policy_sha256 for each in forks] == [True, False]
    shutil.rmtree("set")
    assert workbench.resume(part, 20).policy_sha256 == straight.policy_sha256
    assert workbench.evaluate(part, 1).returns == workbench.evaluate(straight, 1).returns


def test_an_export_acts_as_the_clone_does(train, recorded):
    import onnxruntime

    run = train("Pendulum-v1", "bc", 5, agent__dataset=recorded("Pendulum-v1", 1), **TINY)
    shutil.rmtree("set")
    workbench.export(run, "policy.onnx")
    session, observation = onnxruntime.InferenceSession("policy.onnx"), np.float32([1, 0, 3])
    (action,) = session.run(None, {session.get_inputs()[0].name: observation[None]})[0]
    np.testing.assert_allclose(action, workbench.load_policy(run).act(observation), atol=1e-5)


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("is_nested", [True, False])
def test_images_and_stacked_frames(train, recorded, frames, is_nested):
    def make():
        image = Box(0, 255, (8, 8, 3), np.uint8)
        return AnySpaces(Dict(view=image, gear=Discrete(3)) if is_nested else image)

    data = recorded(make, 1, frame_stack=frames)
    run = train(make, "bc", 30, agent__dataset=data, frame_stack=frames, log_every=5, **TINY)
    losses = [row["loss/actor"] for row in rows(run.path, "train")]
    assert losses[-1] < losses[0] / 4


def test_a_misfit_is_refused_before_anything_is_written(recorded):
    data, before = recorded("CartPole-v1"), contents(".")
    for agent, key in [("bc", "agent.dataset"), ("sac", "agent.demonstrations")]:
        with pytest.raises(UserError, match=f"{data} does not fit"):
            workbench.run("Pendulum-v1", agent, 1, out="new", settings={key: "set"})
    with pytest.raises(UserError, match=r"'agent\.dataset' is required"):
        workbench.run("Pendulum-v1", "bc", 1, out="new")
    assert contents(".") == before
    assert not Path("new").exists()


def test_demonstrations_fill_replay_and_earn_no_updates(train, recorded):
    data, (agent, batches) = recorded(lambda: Counter(reward=7), 10), spy()
    keys = {"agent__demonstrations": data, "agent__warmup": 6, "agent__batch_size": 200}
    assert train(Counter, agent, 10, **keys).updates == 4
    assert np.mean(batches[-1].rewards == 7) == pytest.approx(30 / 40, abs=0.1)
    with pytest.raises(UserError, match=r"40 observations.*Raise agent\.buffer_size"):
        train(Counter, agent, 10, agent__buffer_size=39, **keys)


def test_replay_keeps_its_demonstrations_through_a_resume(train, recorded):
    keys = SMALL | {"agent__demonstrations": recorded("Pendulum-v1", 1), "horizon": 70}
    straight, part = (train("Pendulum-v1", "sac", steps, **keys) for steps in (70, 60))
    shutil.rmtree("set")
    assert workbench.resume(part, 70).policy_sha256 == straight.policy_sha256


@pytest.fixture
def clone(train, recorded, monkeypatch):
    monkeypatch.setattr(distillation, "_STEPS", 120)
    monkeypatch.setattr(teaching, "_SITUATIONS", 50)

    def make(**flags):
        data = recorded(Match, 10, Demonstrator, **flags)
        return train(Match, "bc", 60, agent__dataset=data, **TINY, **flags).path

    return make


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "flags"),
    [
        ("ppo", {}),
        ("sac", {}),
        ("ppo", {"env__composite": True}),
        ("sac", {"env__discrete": True, "env__masks": True}),
    ],
)
def test_a_clone_starts_an_agent_with_other_layers(train, clone, agent, flags):
    source = clone(**flags)
    shutil.rmtree("set")
    keys = flags | {"init_from": f"{source}/checkpoints/last.h5", "agent__hidden": [24]}
    started, again = (train(Match, agent, 1, **keys) for _ in range(2))
    assert started.policy_sha256 == again.policy_sha256
    theirs, ours = (
        workbench.evaluate(each, 5, env=Match).mean_return for each in (source, started)
    )
    assert theirs > 7
    assert ours == pytest.approx(theirs, abs=0.4)
    if not flags:
        policy = workbench.load_policy(started)
        actions = [policy.act(np.float32([1]), deterministic=False) for _ in range(100)]
        assert 0.01 < np.std(actions) < 0.4  # it explores, and near the clone's actions


def test_a_clone_cannot_teach_values(train, clone):
    with pytest.raises(UserError, match=r"For dqn, give the data set as agent\.demonstrations"):
        train(Match, "dqn", 1, init_from=clone(env__discrete=True), env__discrete=True)


@pytest.mark.slow
def test_a_clones_actor_is_let_go_slowly_and_through_a_resume(train, clone):
    keys = SMALL | {"init_from": clone(), "agent__critic_warmup": 10, "horizon": 70}
    held, part, straight = (train(Match, "sac", steps, **keys) for steps in (60, 65, 70))
    free = train(Match, "sac", 60, **keys | {"agent__critic_warmup": 0})
    first, slow, fast = (
        workbench.load_policy(each).actor.state()["weight0"] for each in (held, straight, free)
    )
    assert 0 < np.abs(slow - first).max() < np.abs(fast - first).max() / 100
    assert workbench.resume(part, 70, env=Match).policy_sha256 == straight.policy_sha256
