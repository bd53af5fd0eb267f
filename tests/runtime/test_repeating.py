"""A seed decides the run."""

import random
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import workbench
from helpers import SMALL, cli_json, here_json, rows
from toys import Counter, Tally, spy
from workbench.acting.stepping import resumable
from workbench.testing import Match, check_environment

PENDULUM = "run --env Pendulum-v1 --agent sac --set agent.hidden=[16] --set horizon=2000"


@pytest.mark.slow
def test_a_stop_and_a_resume_in_a_new_process_give_the_same_bits():
    straight = here_json(f"{PENDULUM} --budget 2000 --out straight")
    assert here_json(f"{PENDULUM} --budget 1037 --out parts")["steps"] == 1037
    resumed = cli_json("resume parts --budget 2k")
    assert resumed["policy_sha256"] == straight["policy_sha256"]
    assert (resumed["steps"], resumed["updates"], resumed["episodes"]) == (2000, 1000, 10)
    assert rows("parts", "episode") == rows("straight", "episode")


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "metric"), [("dqn", "epsilon"), ("ppo", "learning_rate")])
def test_schedules_go_on_after_a_resume(train, agent, metric):
    options = {"log_every": 256, "horizon": 2048, "agent__hidden": [8], "agent__anneal": True}
    options |= {"agent__exploration": 1, "agent__warmup": 0} if agent == "dqn" else {}
    straight, half = (train("CartPole-v1", agent, steps, **options) for steps in (2048, 1024))
    workbench.resume(half.path, 2048)
    schedule = [row[metric] for row in rows(half.path, "train")]
    assert schedule == [row[metric] for row in rows(straight.path, "train")]
    assert schedule == sorted(set(schedule), reverse=True)


def test_the_horizon_stays_that_of_the_first_budget(train):
    first = train("CartPole-v1", "dqn", 300, **SMALL)
    workbench.resume(first.path, 600)
    assert workbench.load_run(first.path).config["horizon"] == 300


def test_evaluations_and_checkpoints_change_nothing(train):
    options = SMALL | {"normalize__observations": True, "normalize__rewards": True}
    plain = train("Pendulum-v1", "sac", 400, checkpoint__every=0, **options)
    often = {"eval__every": 70, "eval__episodes": 1, "eval__sample": True, "checkpoint__every": 90}
    busy = train("Pendulum-v1", "sac", 400, **options, **often)
    assert len(rows(busy.path, "eval")) == 6
    assert busy.policy_sha256 == plain.policy_sha256


def test_seed_0_repeats_and_leaves_the_global_generators_alone(train):
    before = random.getstate(), np.random.get_state()[1].tolist()
    runs = [train("CartPole-v1", "cmaes", 1000, seed=seed) for seed in (0, 0, 1)]
    assert runs[0].policy_sha256 == runs[1].policy_sha256 != runs[2].policy_sha256
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


def test_the_saved_configuration_repeats_the_run(train):
    first = train("CartPole-v1", "ppo", 600, seed=5, agent__epochs=2)
    again = workbench.run(config=Path(first.path, "config.toml"), out="again")
    assert again.policy_sha256 == first.policy_sha256


@pytest.mark.slow
def test_subprocess_environments_give_the_bits_of_inline_ones(train):
    options = {"num_envs": 2, "frame_stack": 2, "horizon": 300, "agent__epochs": 1}
    inline = train("CartPole-v1", "ppo", 300, **options)
    part = train("CartPole-v1", "ppo", 101, vector="subprocess", **options)
    assert part.steps == 102
    assert workbench.resume(part.path, 300).policy_sha256 == inline.policy_sha256


def test_best_alone_is_scored_afresh_and_gives_its_logged_score_on_the_runs_seed(train):
    options = SMALL | {"normalize__observations": True, "eval__every": 100, "eval__episodes": 2}
    summary = train("Pendulum-v1", "sac", 500, **options)
    logged = [row["mean_return"] for row in rows(summary.path, "eval")]
    shutil.copy(Path(summary.path, "checkpoints/best.h5"), "alone.h5")
    shutil.rmtree(summary.path)
    selecting, fresh = workbench.evaluate("alone.h5", seed=0), workbench.evaluate("alone.h5")
    assert selecting.mean_return == max(logged) == summary.best_return
    assert not {*fresh.returns} & {*selecting.returns}
    assert fresh == workbench.evaluate("alone.h5")


class Unrepeatable(Counter):
    def reset(self, *, seed=None, options=None):
        self.offset = random.SystemRandom().random()
        return super().reset()

    def step(self, action):
        observation, *rest = super().step(action)
        return observation + self.offset, *rest


class WithState(Unrepeatable):
    def get_state(self):
        return {"count": self.count, "offset": self.offset}

    def set_state(self, state):
        vars(self).update(state)


@pytest.mark.parametrize("agent", ["sac", "ppo"])
def test_an_episode_that_cannot_be_restored_is_truncated(train, caplog, agent):
    summary = workbench.resume(train(Unrepeatable, agent, 5).path, 11, env=Unrepeatable)
    assert "truncated" in caplog.text
    assert [row["step"] for row in rows(summary.path, "episode")] == [3, 8, 11]


def test_an_environment_with_its_own_state_is_restored_from_it(train, caplog):
    def limited():
        return gymnasium.wrappers.TimeLimit(WithState(length=99), 3)

    summary = workbench.resume(train(limited, "sac", 5).path, 11, env=limited)
    assert "truncated" not in caplog.text
    assert [row["step"] for row in rows(summary.path, "episode")] == [3, 6, 9]


class Exclusive(Match):
    exclusive = True

    def make(self, purpose, render_mode=None):
        assert not vars(self).get("made"), "a second one was made"
        self.made = True
        return super().make(purpose)


def test_an_exclusive_environment_is_evaluated_between_episodes(train):
    plain = train(Exclusive, "sac", 100, **SMALL)
    evaluated = train(Exclusive, "sac", 100, eval__every=35, **SMALL)
    assert [row["step"] for row in rows(evaluated.path, "eval")] == [40, 70, 100]
    assert evaluated.policy_sha256 == plain.policy_sha256


class Atari(Counter):
    """As in ALE, a seed is slow, and the random generator runs on through unseeded resets."""

    ale, seeded = None, 0

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        Atari.seeded += seed is not None
        return super().reset()

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation + self.np_random.random(), self.np_random.random(), *rest


TINY = {"agent.hidden": [4], "agent.batch_size": 4}
LEARNERS = {
    "sac": TINY | {"agent.warmup": 5, "agent.priority": 0.5, "lag": 1},
    "ppo": TINY | {"agent.rollout": 7, "agent.epochs": 1, "num_envs": 2},
    "cmaes": {"agent.population": 4},
}
WORLDS = {
    "its own state": (Tally, {}),
    "its own state, in wrappers": (Tally, {"frame_stack": 2, "wrappers": ["toys:Doubled"]}),
    "replayed": ("Pendulum-v1", {"env.max_episode_steps": 6, "normalize.rewards": True}),
    "late rewards": (Match, {"env.late": True, "normalize.observations": True}),
    "shared seeds": (Atari, {}),
}
LAST_STEP = 48


@cache
def stopped_at(world, agent, stops):
    env, own = WORLDS[world]
    usual = {"workers": 0, "loggers.progress": False, "horizon": LAST_STEP, "eval.episodes": 1}
    with tempfile.TemporaryDirectory() as out:
        summary = workbench.run(
            env, agent, stops[0], out=out, settings=usual | own | LEARNERS[agent]
        )
        for stop in stops[1:]:
            if stop > summary.steps:
                summary = workbench.resume(out, stop, env=env, trust=True)
        return summary.policy_sha256, summary.eval_return, rows(out, "episode")


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.sampled_from(list(WORLDS)),
    st.sampled_from(list(LEARNERS)),
    st.sets(st.integers(1, LAST_STEP - 1), min_size=1, max_size=3),
)
@example("its own state", "sac", {6})
@example("its own state", "cmaes", {12})
@example("its own state, in wrappers", "ppo", {12, 14})
@example("shared seeds", "sac", {6, 10})
@example("late rewards", "sac", {20})
def test_a_run_stopped_at_any_step_resumes_to_the_same_bits(world, agent, stops):
    resumed = stopped_at(world, agent, (*sorted(stops), LAST_STEP))
    assert resumed == stopped_at(world, agent, (LAST_STEP,))


def test_a_counter_in_get_state_survives_a_stop_at_an_episodes_end(train):
    summary = workbench.resume(train(Tally, "random", 15).path, 30, env=Tally)
    assert sum(row["return"] for row in rows(summary.path, "episode")) == 3 * 55


@pytest.mark.slow
def test_check_environment_stops_at_an_episodes_end_too():
    class LosesItsCountThere(Tally):
        def get_state(self):
            return super().get_state() | ({"episode": 0} if self.count == self.length else {})

    with pytest.raises(AssertionError, match="resumed run differs"):
        check_environment(lambda: LosesItsCountThere(length=7), steps=50)
    check_environment(lambda: Tally(length=7), steps=50)


def test_an_atari_game_is_seldom_seeded_and_keeps_its_own_limit(train, monkeypatch):
    monkeypatch.setattr("workbench_envs.atari.STEPS_PER_SEED", 30)
    monkeypatch.setattr(Atari, "seeded", 0)
    assert (train(Atari, "random", 60).episodes, Atari.seeded) == (20, 2)

    class Emulator:
        def getInt(self, key):
            return {"max_num_frames_per_episode": 108_000}[key]

    monkeypatch.setattr(Atari, "ale", Emulator())
    summary = train(lambda: Atari(length=27), "random", 1, eval__every=1, episode_limit=10)
    assert rows(summary.path, "eval")[0]["mean_length"] == 27


def test_an_episode_that_never_ends_keeps_a_bounded_number_of_actions(train, monkeypatch, caplog):
    def endless():
        return Counter(length=-1)

    monkeypatch.setattr(resumable, "MAX_REPLAYED_STEPS", 20)
    summary = workbench.resume(train(endless, "random", 20).path, 25, env=endless)
    assert not caplog.text
    state = workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")
    assert state["training"]["loop"]["collector"]["episodes"]["0"]["driver"]["actions"] is None
    assert workbench.resume(summary.path, 30, env=endless).steps == 30
    assert "truncated" in caplog.text


@pytest.mark.parametrize("where", ["__init__", "reset", "step"])
@pytest.mark.parametrize("library", [np.random, random], ids=["np.random", "random"])
def test_a_global_generator_gets_one_warning(train, caplog, library, where):
    def drawing(self, *arguments, **keywords):
        library.random()
        return getattr(Counter, where)(self, *arguments, **keywords)

    train(type("Careless", (Counter,), {where: drawing}), "random", 9, eval__every=9)
    name = library.__name__.replace("numpy", "np")
    assert caplog.text.count(f"global generator of `{name}`") == 1


@pytest.mark.parametrize(
    ("source", "draw"),
    [
        ("self.np_random", lambda env: env.np_random.random()),
        ("self.rng", lambda env: env.rng.random()),
        ("self.action_space", lambda env: env.action_space.sample()),
        (None, lambda env: env.seeded.random()),
    ],
)
def test_a_generator_with_no_seed_gets_one_warning(train, caplog, source, draw):
    class Careless(Counter):
        def __init__(self):
            super().__init__()
            self.rng, self.seeded = np.random.default_rng(), np.random.default_rng(2**64 - 1)
            self.observation_space.sample()

        def reset(self, *, seed=None, options=None):
            self.count = 0
            return self.array, {}

        def step(self, action):
            draw(self)
            return super().step(action)

    train(Careless, "random", 9, eval__every=9)
    assert len(caplog.records) == caplog.text.count(f"`{source}` without seeding") == bool(source)


def test_a_replay_that_earns_other_rewards_is_noticed(train, caplog):
    class Forgetful(Counter):
        def reset(self, **keywords):
            self.reward += 1
            return super().reset(**keywords)

    workbench.resume(train(Forgetful, "random", 5).path, 9, env=Forgetful)
    assert "not to the same bits" in caplog.text


def test_an_agent_that_first_imports_torch_is_built_on_the_runs_threads(train, monkeypatch):
    threads, seen = [8], []
    torch = Mock(get_num_threads=lambda: threads[-1], set_num_threads=threads.append)
    monkeypatch.delitem(sys.modules, "torch", raising=False)

    class Importer(spy()[0]):
        def __init__(self, options, context):
            super().__init__(options, context)
            monkeypatch.setitem(sys.modules, "torch", torch)
            self.threads = threads[-1]

        def update(self, batch, progress):
            seen.append(self.threads)
            return {}

    train(Counter, Importer, 2, agent__warmup=1)
    assert (seen, threads[-1]) == ([1], 8)
