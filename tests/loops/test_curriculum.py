import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import workbench
from helpers import rows
from toys import Still, spy
from workbench.testing import check_environment


class Coin(gymnasium.Env):
    """Three steps that observe the task, which is the chance of success."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.chance, self.steps = (options or {"task": [1]})["task"][0], 0
        return np.float32([self.chance]), {}

    def step(self, action):
        self.steps += 1
        info = {"is_success": self.np_random.random() < self.chance}
        return np.float32([self.chance]), 0.0, self.steps == 3, False, info


class Coins(workbench.Environment):
    """Nine tasks in ten are certain."""

    def make(self, purpose, render_mode=None):
        return Coin()

    def sample_task(self, rng):
        return rng.choice([0, 0.5, 1], 1, p=[0.45, 0.1, 0.45])


class EditedCoins(Coins):
    """Only an edit makes a task uncertain."""

    def sample_task(self, rng):
        return [1]

    def mutate_task(self, task, rng):
        return [0.5 if rng.random() < 0.2 else task[0]]


@pytest.mark.parametrize(("env", "method"), [(Coins, "plr"), (EditedCoins, "accel")])
def test_the_agent_learns_from_uncertain_tasks_and_not_from_trials(train, env, method):
    chances = []

    class Spy(workbench.OnPolicyAgent):
        actor = Still()

        def update(self, rollout, progress):
            chances.extend(chance for each in rollout for chance in each.observations[1:, 0])
            return [{}]

    curriculum = {"method": method, "size": 20, "edits": 1}
    summary = train(env, Spy, 9000, num_envs=3, agent__rollout=10, curriculum=curriculum)
    assert np.mean(np.array(chances[-2000:]) == 0.5) > 0.8
    assert len(chances) / summary.steps == pytest.approx(0.8 if method == "plr" else 0.44, abs=0.06)
    assert rows(summary.path, "train")[-1]["curriculum/tasks"] == 20


def test_nothing_reaches_replay_until_the_buffer_is_half_full(train, caplog):
    agent, batches = spy()
    keys = {"curriculum": {"method": "plr", "size": 20}, "agent__warmup": 0}
    train(Coins, agent, 10 * 4 * 3, **keys)
    assert not batches
    train(Coins, "td3", 10, **keys)
    assert "curriculum.size" in caplog.text
    train(Coins, agent, 200, **keys)
    assert batches


def test_a_curriculum_resumes_exactly():
    check_environment(EditedCoins, {"num_envs": 2, "curriculum": {"method": "accel", "size": 4}})


@pytest.mark.parametrize(
    ("env", "agent", "method", "message"),
    [
        ("Pendulum-v1", "ppo", "plr", "has none"),
        (Coins, "ppo", "accel", "mutate_task"),
        (Coins, "cmaes", "plr", "off- or on-policy"),
    ],
)
def test_what_a_curriculum_needs_is_said(train, env, agent, method, message):
    with pytest.raises(workbench.UserError, match=message):
        train(env, agent, 100, curriculum__method=method)
