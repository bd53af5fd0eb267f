"""Environments and agents that hang, exit, raise or report what they should not."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete

import workbench
from helpers import rows
from toys import Counter, Fixed, Tally, Troubled, spy
from workbench import RunError, UserError
from workbench.testing import Match
from workbench_agents.evolution.cmaes import CMAES


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "keys", "message"),
    [
        ("lost", {"num_envs": 2}, "the server went away"),
        ("hangs", {"job_timeout": 8}, r"job_timeout \(8 s\)"),
    ],
)
def test_a_lost_subprocess_environment_is_saved(train, monkeypatch, trouble, keys, message):
    monkeypatch.setenv("TOY_TROUBLE", trouble)
    with pytest.raises(RunError, match=message):
        train(Troubled, "random", 20, vector="subprocess", **keys)
    assert workbench.inspect("run0").steps == 4 * keys.get("num_envs", 1)
    monkeypatch.delenv("TOY_TROUBLE")
    assert workbench.resume("run0", env=Troubled, vector="inline").steps == 20


def test_a_scorer_that_is_lost_on_a_worker_loses_no_episode(train):
    class Flaky(Match):
        def score(self, job):
            if not Path("mended").exists():
                raise workbench.EnvironmentLostError("the scorer went away")
            return super().score(job)

    with pytest.raises(RunError, match="the scorer went away"):
        train(Flaky, "sac", 40, env__late=True, lag=1, workers=1)
    assert workbench.inspect("run0").steps == 20
    Path("mended").touch()
    workbench.resume("run0", env=Flaky, workers=0)
    assert [row["episode"] for row in rows("run0", "episode")] == [1, 2, 3, 4]


def test_a_generation_that_is_lost_is_drawn_again(train):
    class Flaky(Match):
        calls = 0

        def score(self, job):
            Flaky.calls += 1
            if Flaky.calls == 6:
                raise workbench.EnvironmentLostError("the scorer went away")
            return super().score(job)

    keys = {"env__late": True, "agent__population": 4}
    with pytest.raises(RunError, match="the scorer went away"):
        train(Flaky, "cmaes", 120, **keys)
    assert workbench.inspect("run0").steps == 40
    resumed = workbench.resume("run0", env=Flaky)
    assert resumed.policy_sha256 == train(Flaky, "cmaes", 120, **keys).policy_sha256


def test_a_lost_environment_is_saved_though_it_cannot_give_its_state(train):
    class Gone(Tally):
        def step(self, action):
            if self.episode == 2:
                self.get_state = lambda: 1 / 0
                raise workbench.EnvironmentLostError("the server went away")
            return super().step(action)

    with pytest.raises(RunError, match="the server went away"):
        train(Gone, "random", 20)
    assert workbench.inspect("run0").steps == 3


@pytest.mark.parametrize("vector", ["inline", "subprocess"])
def test_an_exit_in_a_step_fails_the_run(train, monkeypatch, vector):
    path = train(Troubled, "random", 1).path
    monkeypatch.setenv("TOY_TROUBLE", "exits")
    with pytest.raises(RunError, match=r"(?i)exit"):
        train(Troubled, "random", 20, vector=vector)
    assert workbench.inspect("run1").status == "failed"
    with pytest.raises(RunError, match="SystemExit"):
        workbench.evaluate(path, env=Troubled)


def test_an_error_in_a_constructor_is_a_message_with_its_line(train):
    with pytest.raises(UserError, match=r"ZeroDivisionError.*test_failing_components.py, line"):
        train(lambda: Counter(1 / 0), "random", 1)


def test_an_error_in_close_is_a_warning(train, caplog):
    class Stuck(Counter):
        def close(self):
            raise OSError("the window is stuck")

    summary = train(Stuck, "random", 3, num_envs=2)
    assert workbench.evaluate(summary.path, env=Stuck).mean_return == 3
    assert caplog.text.count("the window is stuck") == 3


def test_a_term_that_is_not_finite_gets_a_warning_and_valid_json(train, caplog):
    env = Fixed(Discrete(2), 0, info={"reward_terms": {"ratio": np.nan, "one": 1}})
    summary = train(env, "random", 2, eval__every=2)
    json.dumps(rows(summary.path), allow_nan=False)
    assert caplog.text.count("'ratio' was NaN") == 1
    with pytest.raises(RunError, match="names to numbers"):
        train(Fixed(Discrete(2), 0, info={"reward_terms": {"a": "much"}}), "random", 1)


@pytest.mark.parametrize("name", ["step", "time", "kind", "episodes"])
def test_an_agents_metric_cannot_overwrite_the_rows_own(train, name):
    with pytest.raises(RunError, match=f"metric '{name}'"):
        train(Counter, spy(metrics={name: 1.0})[0], 2, agent__warmup=0)


def test_an_agents_metric_cannot_overwrite_its_loops(train):
    class Boastful(CMAES):
        def tell(self, returns, progress):
            return {"candidates/best": 1e9}

    with pytest.raises(RunError, match="metric 'candidates/best'"):
        train(Counter, Boastful, 1)


@pytest.mark.parametrize("name", ["step", "mean_return", "terms/match"])
def test_a_policy_metric_cannot_overwrite_the_rows_own(train, name):
    env = type("Measured", (Match,), {"policy_metrics": lambda self, run: {name: 1.0}})
    with pytest.raises(RunError, match=f"metric '{name}'"):
        train(env, "random", 1, eval__every=1)


def test_prioritised_replay_needs_td_errors_though_they_may_be_zero(train):
    agent, _ = spy()
    with pytest.raises(UserError, match=r"batch\.errors"):
        train(Counter, agent, 5, agent__warmup=0, agent__priority=0.6)

    class Exact(agent):
        def update(self, batch, progress):
            batch.errors[:] += 0
            return {}

    assert train(Counter, Exact, 5, agent__warmup=0, agent__priority=0.6).updates == 5


@pytest.mark.parametrize(
    ("agent", "key"),
    [("sac", "batch_size"), ("ppo", "rollout"), ("cmaes", "episodes"), ("maml", "tasks")],
)
def test_a_batch_that_cannot_fit_is_refused_at_the_start(train, tmp_path, agent, key):
    with pytest.raises(UserError, match=f"Lower agent.{key}"):
        train(Counter, agent, 1e12, **{f"agent__{key}": 1e12})
    assert not list(tmp_path.iterdir())


def test_a_batch_is_judged_with_the_width_of_the_network(train):
    with pytest.raises(UserError, match=r"Lower agent\.batch_size"):
        train(Counter, "sac", 1, agent__batch_size=2e7, agent__hidden=[8192])


def test_a_video_that_mujoco_cannot_draw_names_its_variable(train, monkeypatch):
    def no_screen(self):
        raise RuntimeError("gladLoadGL error")

    path = train("InvertedPendulum-v5", "random", 1).path
    monkeypatch.setattr(gymnasium.envs.mujoco.MujocoEnv, "render", no_screen)
    with pytest.raises(UserError, match="MUJOCO_GL"):
        workbench.evaluate(path, video="a.gif")


def test_load_run_tells_an_environment_that_it_needs_no_rewards(train):
    class Extended(Match):
        def __init__(self, options, context):
            super().__init__(options, context)
            if context.needs_rewards and "mine" not in context.extensions("toy.terms"):
                raise UserError("no such term")

    path = train(Extended, "random", 1, extensions={"toy.terms": {"mine": abs}}).path
    assert isinstance(workbench.load_run(path, env=Extended).environment, Extended)
    with pytest.raises(UserError, match="no such term"):
        workbench.evaluate(path, env=Extended)


@pytest.mark.parametrize(("method", "kept"), [("reset", 0), ("step", slice(4))])
def test_an_environment_with_the_old_gym_api_is_told_the_present_one(train, method, kept):
    def old(self, *arguments, **keywords):
        return getattr(Counter, method)(self, *arguments, **keywords)[kept]

    with pytest.raises(RunError, match=rf"{method} gave .* not \(observation, "):
        train(type("Old", (Counter,), {method: old}), "random", 1)
