"""A seed decides the run."""

import random
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import workbench
from helpers import SMALL, cli_json, rows
from toys import Counter
from workbench.testing import Match

PENDULUM = "run --env Pendulum-v1 --agent sac --set agent.hidden=[16] --set horizon=2000"


def test_a_stop_and_a_resume_in_a_new_process_give_the_same_bits():
    straight = cli_json(f"{PENDULUM} --budget 2000 --out straight")
    assert cli_json(f"{PENDULUM} --budget 1037 --out parts")["steps"] == 1037
    resumed = cli_json("resume parts --budget 2k")
    assert resumed["policy_sha256"] == straight["policy_sha256"]
    assert (resumed["steps"], resumed["updates"], resumed["episodes"]) == (2000, 1000, 10)
    assert rows("parts", "episode") == rows("straight", "episode")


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


def test_subprocess_environments_give_the_bits_of_inline_ones(train):
    options = {"num_envs": 2, "frame_stack": 2, "horizon": 300, "agent__epochs": 1}
    inline = train("CartPole-v1", "ppo", 300, **options)
    part = train("CartPole-v1", "ppo", 101, vector="subprocess", **options)
    assert part.steps == 102
    assert workbench.resume(part.path, 300).policy_sha256 == inline.policy_sha256


def test_best_alone_gives_its_logged_score(train):
    options = SMALL | {"normalize__observations": True, "eval__every": 100, "eval__episodes": 2}
    summary = train("Pendulum-v1", "sac", 500, **options)
    logged = [row["mean_return"] for row in rows(summary.path, "eval")]
    shutil.copy(Path(summary.path, "checkpoints/best.h5"), "alone.h5")
    shutil.rmtree(summary.path)
    assert workbench.evaluate("alone.h5").mean_return == max(logged) == summary.best_return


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
    assert not caplog.text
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
