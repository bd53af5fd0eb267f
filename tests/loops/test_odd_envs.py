"""A batch gives what its single environments give."""

import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from odd_envs import MASKED, ODD, Goal, Stateful

import workbench
from helpers import rows
from toys import spy, was_batched
from workbench.acting.spaces.masks import warn_masks_ignored
from workbench.loops import vector_collector

KEYS = {"num_envs": 3, "agent.rollout": 5, "hindsight": 0, "episode_limit": 10, "eval.episodes": 4}


def recorder():
    """An agent that acts at random, and the set of the distinct steps that it is given."""
    steps = set()

    class Uniform(workbench.MaskedActor):
        def __init__(self, context):
            self.context = context

        def act(self, observations, rng, deterministic, masks=None):
            return self.context.uniform_actions(len(observations), rng, masks)

        def state(self):
            return {}

        def load_state(self, state):
            pass

    class Recorder(workbench.OnPolicyAgent):
        action_kinds = ("discrete", "composite")

        def __init__(self, options, context):
            super().__init__(options, context)
            self.actor = Uniform(context)

        def update(self, rollout, progress):
            for each in rollout:
                # Which action is legal differs by episode, and so the count of those that are not.
                illegal = (
                    np.zeros(len(each.observations)) if each.masks is None else (~each.masks).sum(1)
                )
                sums = (
                    each.observations.sum(1)
                    if each.observations.shape[1] != 3
                    else each.observations[:, 0]
                )
                for t, reward in enumerate(each.rewards):
                    ends = each.terminated and t == len(each.rewards) - 1
                    steps.add((*sums[t : t + 2], *illegal[t : t + 2], reward, ends))
            return [{}]

    return Recorder, steps


def seen_in(train, env, **keys):
    """The run, and all that it gave its agent and reported."""
    agent, steps = recorder()
    summary = train(env, agent, 90, **KEYS | keys)
    episodes = {
        tuple(
            sorted((k, round(v, 6)) for k, v in row.items() if k not in ("kind", "step", "episode"))
        )
        for row in rows(summary.path, "episode")
    }
    return summary, (steps, episodes, workbench.evaluate(summary.path, env=env, agent=agent))


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD)
def test_the_single_and_the_batched_path_agree(train, name):
    make = ODD[name]
    _, expected = seen_in(train, make)
    assert all(expected)
    for mode in AutoresetMode:
        summary, seen = seen_in(train, SyncVectorEnv([make] * 3, autoreset_mode=mode))
        assert was_batched(summary)
        assert seen == expected, mode


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SB3's method", "a Dict mask", "a NaN in a term", "a goal"])
@pytest.mark.parametrize("kind", ["wrapped", "in processes", "one by one"])
def test_they_agree_in_other_vector_environments(train, name, kind):
    makers = [ODD[name]] * 3

    def make():
        if kind == "in processes":
            return AsyncVectorEnv(makers, context="fork")
        return (
            RecordEpisodeStatistics(SyncVectorEnv(makers))
            if kind == "wrapped"
            else SyncVectorEnv(makers)
        )

    summary, seen = seen_in(train, make, batched=kind != "one by one")
    assert was_batched(summary) == (kind != "one by one")
    assert seen == seen_in(train, ODD[name])[1]


def test_a_nan_counts_as_0_and_the_terms_other_steps_count(train):
    summary, _ = seen_in(train, SyncVectorEnv([ODD["a NaN in a term"]] * 3))
    assert {row["terms/a"] for row in rows(summary.path, "episode")} == {4}


@pytest.mark.parametrize("name", ["PettingZoo's observation", "Tianshou's observation"])
@pytest.mark.parametrize("keys", [{}, {"frame_stack": 2}, {"wrappers": ["FlattenObservation"]}])
def test_an_observed_mask_outlives_wrappers_and_binds_a_loaded_policy(train, caplog, name, keys):
    warn_masks_ignored.cache_clear()
    run = workbench.load_run(train(MASKED[name], "random", 30, **keys).path, env=MASKED[name])
    env = run.make_env()
    for seed in range(9):
        observation, info = env.reset(seed=seed)
        mask = info["action_mask"] if "wrappers" in keys else None
        assert env.unwrapped.legal()[run.policy.act(observation, False, mask)]
    assert "masks" not in caplog.text


def test_hindsight_is_on_inside_a_vector_environment(train):
    agent, batches = spy()
    env = type("Continuous", (Goal,), {"action_space": Goal.observation_space["desired_goal"]})
    for vector in (SyncVectorEnv([env] * 2), lambda num_envs: SyncVectorEnv([env] * num_envs)):
        train(vector, agent, 40, num_envs=2, agent__warmup=38)
        assert set(batches[-1].observations[:, 1]) == {1, 2, 3, 4}


class WithState(SyncVectorEnv):
    def get_state(self):
        return {str(row): env.unwrapped.get_state() for row, env in enumerate(self.envs)}

    def set_state(self, state):
        for row, env in enumerate(self.envs):
            env.unwrapped.set_state(state[str(row)])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("vector", [SyncVectorEnv, WithState])
def test_a_batch_with_state_resumes_exactly_at_any_step(train, monkeypatch, caplog, vector, mode):
    monkeypatch.setattr(vector_collector, "STEPS_PER_SEED", 3)
    env = vector([ODD["get_state under a time limit"]] * 2, autoreset_mode=mode)
    assert isinstance(env.envs[0].unwrapped, Stateful)
    keys = {"agent.rollout": 4, "agent.hidden": [4], "agent.epochs": 1, "horizon": 40}
    straight, resumed = (train(env, "ppo", steps, **keys) for steps in (40, 14))
    for budget in (16, 18, 40):
        resumed = workbench.resume(resumed.path, budget, env=env)
    assert resumed.policy_sha256 == straight.policy_sha256
    assert was_batched(resumed)
    assert "put back" not in caplog.text
