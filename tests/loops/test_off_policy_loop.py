import time
import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import workbench
from helpers import rows
from toys import Counter, Fixed, spy
from workbench.acting.spaces.spaces import Spaces
from workbench.acting.stepping.stepper import Step
from workbench.acting.trajectories import Situation
from workbench.replay.buffer import ReplayBuffer


def transitions(batches):
    return {
        (float(a[0]), float(b[0]), round(float(reward), 4), round(float(discount), 4))
        for batch in batches
        for a, b, reward, discount in zip(
            batch.observations, batch.next_observations, batch.rewards, batch.discounts, strict=True
        )
    }


@pytest.mark.parametrize("vector", ["inline", "subprocess"])
def test_last_steps_are_stored_as_copies_and_resets_never(train, vector):
    agent, batches = spy()
    train(Counter, agent, 120, num_envs=3, vector=vector, agent__warmup=10, agent__buffer_size=37)
    assert transitions(batches) == {(0, 1, 1, 0.99), (1, 2, 1, 0.99), (2, 3, 1, 0)}


@pytest.mark.parametrize("terminates", [True, False])
def test_n_step_returns_stop_at_the_end_of_the_episode(train, terminates):
    agent, batches = spy()
    options = {"agent__n_step": 2, "agent__gamma": 0.5, "agent__update_every": 3}
    train(lambda: Counter(terminates=terminates), agent, 60, agent__warmup=30, **options)
    left = 0 if terminates else 1
    assert transitions(batches) == {(0, 2, 1.5, 0.25), (1, 3, 1.5, left / 4), (2, 3, 1, left / 2)}


class Numbered(Counter):
    """Observes the number of its episode."""

    episode = 0

    def reset(self, *, seed=None, options=None):
        self.episode += 1
        return super().reset()[0] + self.episode, {}

    def step(self, action):
        return np.full(1, self.episode), 0.0, *super().step(action)[2:4], {}

    def scoring_job(self):
        return {"episode": self.episode}


class SlowOnEvenEpisodes(workbench.Environment):
    late_rewards = True

    def make(self, purpose, render_mode=None):
        return Numbered()

    def score(self, job):
        time.sleep(0.2 * (job["episode"] % 2 == 0))
        rewards = np.full(3, float(job["episode"]))
        return workbench.Score(rewards, {"number": rewards})


@pytest.mark.slow
@pytest.mark.parametrize("lag", [0, 3])
def test_late_rewards_reach_their_own_transitions_after_the_lag(train, lag):
    agent, batches = spy()
    options = {"agent__warmup": 0, "agent__update_every": 3}
    summary = train(SlowOnEvenEpisodes, agent, 24, workers=3, lag=lag, **options)
    assert len(batches) == 8 - lag
    for delivered, batch in enumerate(batches, start=1):
        assert (batch.rewards == batch.observations[:, 0]).all()
        assert set(batch.rewards) == set(range(1, delivered + 1))
    # Those still waiting at the stop are reported too.
    reported = [(row["return"], row["terms/number"]) for row in rows(summary.path, "episode")]
    assert reported == [(3 * number, 3 * number) for number in range(1, 9)]


def test_updates_follow_warmup_and_update_every(train):
    assert train(Counter, spy()[0], 100, agent__warmup=20, agent__update_every=8).updates == 10
    assert train(Counter, spy()[0], 100, agent__warmup=20, agent__update_burst=32).updates == 64


def test_rewards_are_scaled_by_the_spread_of_the_return(train):
    agent, batches = spy()
    options = {"agent__gamma": 1, "agent__warmup": 290, "normalize__rewards": True}
    train(lambda: Counter(reward=100), agent, 300, **options)
    assert batches[-1].rewards == pytest.approx(1 / np.std([1, 2, 3]))


def test_prioritised_replay_draws_by_error_and_corrects_for_it():
    spaces = Spaces(Counter().observation_space, gymnasium.spaces.Discrete(2), None)
    options = workbench.OffPolicyOptions(priority=1, batch_size=1000, buffer_size=20)
    replay = ReplayBuffer(options, spaces, np.random.default_rng(0))
    for step in range(2):
        replay.add(0, Situation(np.array([step])), 0, Step(np.array([step + 1]), 0, False, None))
    replay.reprioritise(np.array([0, 1]), np.array([1.0, -9.0]))
    drawn, batch = replay.sample(progress=1)
    assert np.bincount(drawn) == pytest.approx([100, 900], abs=1)
    assert batch.weights[drawn == 1] == pytest.approx(1 / 9, rel=1e-3)


def test_a_resume_holds_replay_in_memory_only_once(train, monkeypatch):
    monkeypatch.setattr("workbench.core.state._PIECE_BYTES", 1 << 20)
    env, (agent, _) = Fixed(Box(0, 255, (256, 256), np.uint8), np.ones((256, 256), np.uint8)), spy()
    path = train(
        env, agent, 200, agent__buffer_size=400, agent__batch_size=1, checkpoint__every=0
    ).path
    tracemalloc.start()
    try:
        workbench.resume(path, 201, env=env, agent=agent)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 1 < peak / (400 * 256 * 256) < 1.5
