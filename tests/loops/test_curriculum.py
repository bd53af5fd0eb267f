import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import workbench
from helpers import rows
from toys import Still
from workbench.testing import check_environment


class Coin(gymnasium.Env):
    """Three steps that observe the task, which is the chance of a reward."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.chance, self.steps = (options or {"task": [1]})["task"][0], 0
        return np.float32([self.chance]), {}

    def step(self, action):
        self.steps += 1
        won = self.steps == 3 and self.np_random.random() < self.chance
        return np.float32([self.chance]), float(won), self.steps == 3, False, {}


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


def chances_learned_from(train, env, **curriculum):
    chances = []

    class Spy(workbench.OnPolicyAgent):
        actor = Still()

        def update(self, rollout, progress):
            chances.extend(chance for each in rollout for chance in each.observations[1:, 0])
            return [{}]

    summary = train(env, Spy, 9000, num_envs=3, agent__rollout=10, curriculum=curriculum)
    assert len(chances) == summary.steps
    assert rows(summary.path, "train")[-1]["curriculum/tasks"] == curriculum["size"]
    return np.array(chances[-4000:])


@pytest.mark.parametrize(("env", "method"), [(Coins, "plr"), (EditedCoins, "accel")])
def test_uncertain_tasks_are_replayed_and_every_episode_teaches(train, env, method):
    chances = chances_learned_from(train, env, method=method, size=20, edits=1, replay=0.8)
    assert 0.3 < np.mean(chances == 0.5) < 0.87


def test_a_few_tasks_never_hold_most_of_the_episodes(train):
    class FewUncertain(Coins):
        def sample_task(self, rng):
            return [0.5 if rng.random() < 0.002 else 1]

    chances = chances_learned_from(train, FewUncertain, method="plr", size=200, replay=0.8)
    assert 0.002 < np.mean(chances == 0.5) < 0.1


def test_a_task_that_is_never_won_is_replayed_too(train):
    class SomeHopeless(Coins):
        def sample_task(self, rng):
            return [int(rng.random() > 0.1)]

    chances = chances_learned_from(train, SomeHopeless, method="plr", size=20)
    assert np.mean(chances == 0) > 0.25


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
