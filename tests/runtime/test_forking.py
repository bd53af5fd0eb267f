import json
import tomllib
from pathlib import Path

import pytest

import workbench
from helpers import SMALL, contents, invoke, rows
from toys import Still
from workbench import UserError
from workbench.testing import Match

CASES = {
    "off-policy": ("Pendulum-v1", "td3", SMALL | {"agent__update_every": 4}),
    "on-policy": ("CartPole-v1", "ppo", {"agent__rollout": 32, "agent__epochs": 1, "num_envs": 2}),
    "evolution": ("CartPole-v1", "cmaes", {"agent__population": 4}),
    "hybrid": ("Pendulum-v1", "erl", SMALL | {"env__max_episode_steps": 10}),
}


@pytest.fixture
def source(train):
    return train("Pendulum-v1", "td3", 100, checkpoint__at=[80], **SMALL)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_fork_goes_on_as_its_source_would_unless_its_seed_differs(train, case):
    env, agent, keys = CASES[case]
    source = train(env, agent, 110, **keys)
    files, total = contents(source.path), source.steps + 400

    same = workbench.fork(source.path, total, out="same")
    other = workbench.fork(source.path, total, out="other", seed=1)
    workbench.fork(source.path, source.steps + 1, out="stopped", seed=1)
    assert workbench.resume("stopped", total).policy_sha256 == other.policy_sha256
    repeated = workbench.run(config="other/config.toml", out="repeated")
    assert repeated.policy_sha256 == other.policy_sha256 != same.policy_sha256
    assert min(row["step"] for row in rows("other")) > source.steps
    assert contents(source.path) == files

    assert workbench.resume(source.path, total).policy_sha256 == same.policy_sha256
    with pytest.raises(UserError, match="no longer holds the state"):
        workbench.run(config="other/config.toml", out="too-late")


def test_a_new_seed_reaches_every_generator(source):
    def generators(seed):
        workbench.fork(source.path, 101, out=f"seed{seed}", seed=seed)
        state = workbench.read_state(f"seed{seed}/checkpoints/last.h5", "checkpoint")["training"]
        loop = state["loop"]
        return state["agent_rng"], loop["replay"]["rng"], loop["collector"]["seeds"]

    assert all(one != other for one, other in zip(generators(0), generators(1), strict=True))


def test_late_rewards_that_wait_come_along(train):
    source = train(Match, "td3", 105, env__late=True, lag=3, **SMALL)
    fork = workbench.fork(source.path, 160, out="fork", env=Match)
    assert fork.policy_sha256 == workbench.resume(source.path, 160, env=Match).policy_sha256


def test_the_command_records_the_source_and_compare_keeps_forks_apart(train):
    source = train("CartPole-v1", "random", 100)
    for seed in (1, 2):
        output = invoke(f"fork {source.path} --out f{seed} --budget 150 --seed {seed} --json")
    origin = {"path": source.path, "steps": 100, "policy_sha256": source.policy_sha256}
    assert json.loads(output)["forked_from"] == origin
    assert tomllib.loads(Path("f2/config.toml").read_text())["forked_from"] == origin
    assert f"{source.path}, at step 100" in invoke("inspect f2")
    workbench.resume(source.path, 150)
    assert sorted(len(group.runs) for group in workbench.compare(".")) == [1, 2]


@pytest.mark.slow
def test_learning_settings_hold_from_the_fork_on(source):
    def fork(name, **options):
        return workbench.fork(source.path, 120, out=name, settings={"agent": options})

    assert fork("often", update_every=0.5).updates == source.updates + 40
    assert fork("seldom", update_every=4).updates == source.updates + 5
    assert workbench.resume("seldom", 140).updates == source.updates + 10
    usual = fork("usual").policy_sha256
    assert fork("rate", learning_rate=0.1).policy_sha256 != usual
    assert fork("prioritised", priority=0.6).policy_sha256 != usual
    assert fork("smaller", buffer_size=200).policy_sha256 == usual


def test_a_new_horizon_moves_the_schedules(train):
    keys = SMALL | {"preset": False, "agent__exploration": 1, "log_every": 2}
    source = train("CartPole-v1", "dqn", 100, **keys)
    workbench.fork(source.path, 102, out="fork", horizon=1020)
    assert rows("fork", "train")[-1]["epsilon"] == pytest.approx(1 - 0.95 / 10)


def test_cmaes_searches_anew_with_other_options(train):
    source = train("CartPole-v1", "cmaes", 1, log_every=1)
    settings = {"agent.population": 5, "agent.sigma": 1e-3}
    workbench.fork(source.path, source.steps + 1, out="fork", settings=settings)
    (row,) = rows("fork", "train")
    assert row["population"] == 5
    assert row["spread"] < 2e-3


def test_an_option_that_a_plugin_keeps_in_its_state_still_changes(train):
    class Stepper(workbench.OffPolicyAgent):
        def __init__(self, options, context):
            super().__init__(options, context)
            self.actor, self.optimiser = Still(), {"decay": 1 - options.gamma, "steps": 0}

        def update(self, batch, progress):
            self.optimiser["steps"] += 1
            return dict(self.optimiser)

        def state(self):
            return {"optimiser": self.optimiser}

        def load_state(self, state):
            self.optimiser = state["optimiser"]

    source = train("Pendulum-v1", Stepper, 10, agent__warmup=5)
    workbench.fork(source.path, 11, out="fork", agent=Stepper, settings={"agent.gamma": 0.5})
    assert rows("fork", "train")[-1].items() >= {"decay": 0.5, "steps": 6}.items()


def test_a_constant_that_an_edit_changes_holds_from_the_fork_on(train):
    text = (
        "import toys\n"
        "class Mine(toys.spy()[0]):\n"
        "    values = {'rate': 0.5}\n"
        "    def update(self, batch, progress): return self.values\n"
        "    def state(self): return self.values\n"
        "    def load_state(self, state): self.values = state\n"
    )
    Path("mine.py").write_text(text)
    source = train("Pendulum-v1", "mine.py:Mine", 2, agent__warmup=1)
    Path("mine.py").write_text(text.replace("0.5", "0.25"))
    workbench.fork(source.path, 3, out="fork", trust=True)
    assert rows("fork", "train")[-1]["rate"] == 0.25


def test_a_step_checkpoint_gives_its_policy_and_step_and_says_so(source, caplog):
    file = Path(source.path, "checkpoints/step-000000080.h5")
    kept = workbench.fork(file, 140, out="kept")
    assert "holds only a policy" in caplog.text
    assert (kept.steps, kept.updates) == (140, 10)
    assert kept.policy_sha256 == workbench.inspect(file).policy_sha256

    settings = {"agent.critic_warmup": 5}
    straight = workbench.fork(file, 150, out="straight", settings=settings)
    workbench.fork(file, 100, out="stopped", settings=settings)
    resumed = workbench.resume("stopped", 150)
    assert resumed.policy_sha256 == straight.policy_sha256 != kept.policy_sha256


def test_what_the_state_depends_on_is_refused_and_nothing_is_written(source):
    changes = {
        "agent.hidden": [8],
        "agent.activation": "tanh",
        "agent.critics": 1,
        "agent.buffer_size": 50,
        "agent.name": "dqn",
        "env.name": "CartPole-v1",
        "env.kwargs.g": 5,
        "num_envs": 2,
        "normalize.observations": True,
    }
    for key, value in changes.items():
        with pytest.raises(UserError, match=f"{key} cannot change in a fork"):
            workbench.fork(source.path, 200, out="fork", settings={key: value})
    with pytest.raises(UserError, match="already at step 100"):
        workbench.fork(source.path, out="fork")
    with pytest.raises(UserError, match="already holds a run"):
        workbench.fork(source.path, 200, out=source.path)
    assert not Path("fork").exists()


def test_a_refused_resume_points_to_fork(source):
    with pytest.raises(UserError, match=f"workbench fork {source.path}"):
        workbench.resume(source.path, 200, seed=1)
    with pytest.raises(UserError, match="workbench fork"):
        workbench.resume(Path(source.path, "checkpoints/step-000000080.h5"))


def test_stored_settings_need_trust_but_a_forks_record_does_not(train):
    source = train("toys:Counter-v0", "random", 10)
    with pytest.raises(UserError, match="--trust"):
        workbench.fork(source.path, 20, out="fork")
    workbench.fork(source.path, 20, out="trusted", trust=True)
    workbench.fork(source.path, 20, out="named", env="toys:Counter-v0")
    Path(source.path).rename("moved")
    assert workbench.resume("named", 30, env="toys:Counter-v0").steps == 30

    # With no checkpoint of its own, a resume would open the file that the record names.
    Path("named/checkpoints/last.h5").unlink()
    with pytest.raises(UserError, match=r"forked_from\.path"):
        workbench.resume("named", env="toys:Counter-v0")


def test_the_sources_code_is_not_loaded_when_a_fork_replaces_it(train, monkeypatch):
    source = train("Pendulum-v1", "td3", 1, agent__encoder="torch.nn:LayerNorm", **SMALL)
    monkeypatch.delattr("workbench_agents.modules.make_network")
    with pytest.raises(UserError, match=r"agent\.encoder cannot change in a fork"):
        workbench.fork(source.path, 20, out="fork", settings={"agent.encoder": None})
