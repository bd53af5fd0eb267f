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
