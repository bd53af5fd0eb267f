import runpy

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

import workbench
from helpers import ROOT, rows
from toys import Counter, spy

BitFlipping = runpy.run_path(str(ROOT / "benchmarks/small_tasks.py"))["BitFlipping"]


class Walk(gymnasium.Env):
    """Goes 0, 1, ... 5 whatever the action, and wants 9. Its rule takes one goal at a time."""

    observation_space = Dict({key: Discrete(10) for key in ("achieved_goal", "desired_goal")})
    action_space = Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return {"achieved_goal": 0, "desired_goal": 9}, {}

    def step(self, action):
        self.place += 1
        return {"achieved_goal": self.place, "desired_goal": 9}, -1.0, False, self.place == 5, {}

    def compute_reward(self, achieved, desired, info):
        return 0.0 if achieved == desired else -1.0

    def compute_terminated(self, achieved, desired, info):
        return achieved == desired


@pytest.mark.parametrize("n_step", [1, 3])
def test_hindsight_relabels_with_later_goals_of_the_same_episode(train, n_step):
    agent, batches = spy()
    keys = {"agent.warmup": 58, "agent.gamma": 1, "agent.n_step": n_step, "agent.buffer_size": 17}
    summary = train(Walk, agent, 60, num_envs=2, **keys)
    batch = batches[-1]
    place, goal = batch.observations.reshape(-1, 2, 10).argmax(2).T
    reached, next_goal = batch.next_observations.reshape(-1, 2, 10).argmax(2).T
    assert np.mean(goal != 9) == pytest.approx(0.8, abs=0.08)
    assert (goal > place).all()
    assert (next_goal == goal).all()
    assert (reached == np.minimum(place + n_step, np.minimum(goal, 5))).all()
    assert (batch.rewards == place - reached + (reached == goal)).all()
    assert (batch.discounts == (reached != goal)).all()
    assert rows(summary.path, "train")[-1]["success_rate"] == 0


@pytest.mark.slow
def test_dqn_flips_bits_with_hindsight_and_not_without_and_resumes(train):
    keys = {"agent.hidden": [128], "agent.warmup": 200, "agent.learning_rate": 0.003}
    keys |= {"agent.gamma": 0.9, "agent.target_every": 50, "eval.every": 9999, "eval.episodes": 30}
    env = BitFlipping(8)
    with_it, without = (train(env, "dqn", 5000, hindsight=share, **keys) for share in (0.8, 0))
    assert rows(with_it.path, "eval")[-1]["success_rate"] > 0.8
    assert workbench.evaluate(without.path, env=env).success_rate < 0.5
    assert {row["success"] for row in rows(with_it.path, "episode")} == {0, 1}
    straight, stopped = (train(env, "dqn", steps, horizon=400, **keys) for steps in (400, 301))
    assert workbench.resume(stopped.path, 400, env=env).policy_sha256 == straight.policy_sha256


@pytest.mark.parametrize("envs", [1, 3])
def test_stacked_frames_are_stored_once_and_gathered_whole_as_the_ring_turns(train, envs):
    (agent, batches), env = spy(), Counter(length=6)
    keys = {"frame_stack": 4, "num_envs": envs, "agent.warmup": 3, "agent.buffer_size": 16}
    path = train(env, agent, 60, **keys).path
    workbench.resume(path, 120, env=env, agent=agent)
    for batch in batches:
        newest = batch.observations[:, -1:]
        assert (batch.observations == (newest - [3, 2, 1, 0]).clip(0)).all()
        assert (batch.next_observations == (newest - [2, 1, 0, -1]).clip(0)).all()
    state = workbench.read_state(f"{path}/checkpoints/last.h5", "checkpoint")
    assert state["training"]["loop"]["replay"]["frames"].shape[1] == 1


class Costly(Walk):
    """Each step costs 1, and the fourth is a fall. Both rules read that from `info`."""

    def step(self, action):
        observation, *_ = super().step(action)
        info = {
            "effort": {"legs": np.float32([0.25, 0.75])},
            "fell": self.place == 4,
            "x": object(),
        }
        rules = self.compute_reward, self.compute_terminated
        return observation, *(rule(self.place, 9, info) for rule in rules), False, info

    def compute_reward(self, achieved, desired, info):
        cost = info.get("effort", {"legs": np.zeros(2)})["legs"].sum()
        return super().compute_reward(achieved, desired, info) - cost

    def compute_terminated(self, achieved, desired, info):
        return info.get("fell", False)

    def get_state(self):
        return {"place": self.place}

    def set_state(self, state):
        self.place = state["place"]


class Falling(Walk):
    """Falls at its fourth step, of which its rules know nothing."""

    def step(self, action):
        return *super().step(action)[:2], self.place == 4, False, {}


def unimplemented(self, achieved, desired, info):
    raise NotImplementedError


def relabelled(train, env, **keys):
    """The last batch of a resumed run, where each step led, and whether that is its goal."""
    agent, batches = spy()
    path = train(env, agent, 18, agent__warmup=24, horizon=28, **keys).path
    workbench.resume(path, 28, env=env, agent=agent, trust=True)
    reached, goal = batches[-1].next_observations.reshape(-1, 2, 10).argmax(2).T
    assert 0 < np.mean(reached == goal) < 1
    return batches[-1], reached, reached == goal


def test_the_goals_rules_get_their_steps_info(train):
    batch, reached, at_goal = relabelled(train, Costly)
    assert (batch.rewards == np.where(at_goal, -1, -2)).all()
    assert ((batch.discounts == 0) == (reached == 4)).all()


def test_a_rule_that_needs_its_info_or_looks_for_a_dict_gets_it(train):
    def compute_reward(self, achieved, desired, info):
        return -1.0 * (achieved != desired) - (isinstance(info, dict) and info["effort"]["legs"][0])

    batch, _, at_goal = relabelled(
        train, type("Own", (Costly,), {"compute_reward": compute_reward})
    )
    assert (batch.rewards == np.where(at_goal, -0.25, -1.25)).all()


@pytest.mark.parametrize("rule", [unimplemented, lambda *_: None])
def test_an_inherited_compute_terminated_counts_as_none(train, rule):
    batch, reached, _ = relabelled(train, type("Own", (Falling,), {"compute_terminated": rule}))
    assert ((batch.discounts == 0) == (reached == 4)).all()


def test_a_fall_that_compute_terminated_misses_still_terminates(train):
    rule = {"compute_terminated": lambda self, achieved, desired, info: achieved == desired == 2}
    batch, reached, at_goal = relabelled(train, type("Own", (Falling,), rule))
    assert ((batch.discounts == 0) == ((reached == 4) | at_goal & (reached == 2))).all()


def test_a_reported_success_is_that_of_the_new_goal(train):
    class Reporting(Walk):
        def step(self, action):
            return *super().step(action)[:4], {"is_success": False}

        def compute_terminated(self, achieved, desired, info):
            return info["is_success"]

    batch, _, at_goal = relabelled(train, Reporting)
    assert ((batch.discounts == 0) == at_goal).all()


def test_relabelled_rewards_pass_the_reward_wrappers(train):
    batch, _, at_goal = relabelled(train, Walk, wrappers=["toys:Doubled"])
    assert (batch.rewards == np.where(at_goal, 0, -2)).all()


def test_a_goal_environment_that_gets_no_hindsight_says_so(train, caplog):
    train(Walk, spy()[0], 5, wrappers=["FlattenObservation"])
    assert "no hindsight" in caplog.text


def test_a_hybrids_replay_keeps_the_infos_too(train):
    keys = {"agent.population": 4, "agent.hidden": [4], "agent.warmup": 8, "agent.batch_size": 4}
    summary = train(Costly, "erl", 60, **keys)
    state = workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")
    assert summary.updates
    assert b'"fell":true' in state["training"]["loop"]["replay"]["goal_infos"].tobytes()
