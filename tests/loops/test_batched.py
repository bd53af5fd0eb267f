"""Vector environments in the on-policy, off-policy and evolution loops."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import workbench
from helpers import SMALL, rows
from toys import AnySpaces, Still, spy
from workbench.loops import vector_collector
from workbench.testing import Match, check_environment


class Walk(gymnasium.Env):
    """Observes its length and its steps. An even length terminates, and an odd one truncates."""

    observation_space, action_space = Box(0, 9, (2,)), Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.length, self.steps = int(self.np_random.integers(1, 7)), 0
        return np.float32([self.length, 0]), {}

    def step(self, action):
        self.steps += 1
        over, even = self.steps == self.length, self.length % 2 == 0
        info = {"reward_terms": {"one": 1}, "is_success": even}
        return (
            np.float32([self.length, self.steps]),
            self.steps,
            over and even,
            over and not even,
            info,
        )


def vector_of(make, mode=AutoresetMode.NEXT_STEP):
    return lambda num_envs: SyncVectorEnv([make] * num_envs, autoreset_mode=mode)


def on_policy_spy():
    trajectories = []

    class Spy(workbench.OnPolicyAgent):
        actor = Still()

        def update(self, rollout, progress):
            trajectories.extend(rollout)
            return [{}]

    return Spy, trajectories


@pytest.mark.parametrize("mode", AutoresetMode)
def test_rollouts_hold_each_real_step_once_and_end_rightly(train, mode):
    agent, trajectories = on_policy_spy()
    summary = train(vector_of(Walk, mode), agent, 400, num_envs=5, agent__rollout=4)
    for each in trajectories:
        (length,), steps = set(each.observations[:, 0]), each.observations[:, 1]
        assert (np.diff(steps) == 1).all()
        assert each.rewards.tolist() == steps[1:].tolist()
        assert each.terminated == (steps[-1] == length and length % 2 == 0)
    assert 0 <= summary.steps - sum(len(each.actions) for each in trajectories) < 4 * 5
    episodes = rows(summary.path, "episode")
    assert len(episodes) == summary.episodes > 80
    for each in episodes:
        length = each["length"]
        assert (each["return"], each["terms/one"]) == (length * (length + 1) / 2, length)
        assert each["success"] == (length % 2 == 0)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_replay_bootstraps_from_the_last_observation_unless_it_terminated(train, mode):
    agent, batches = spy()
    options = {"warmup": 20, "batch_size": 64, "update_every": 10, "gamma": 0.5, "buffer_size": 50}
    train(
        vector_of(Walk, mode),
        agent,
        400,
        num_envs=5,
        **{"agent__" + k: v for k, v in options.items()},
    )
    assert len(batches) > 30
    for batch in batches:
        assert (batch.next_observations - batch.observations == (0, 1)).all()
        length, steps = batch.next_observations.T
        assert (batch.rewards == steps).all()
        assert (batch.discounts == 0.5 * ~((steps == length) & (length % 2 == 0))).all()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_environment_with_no_state_resumes_by_replay(mode, monkeypatch):
    monkeypatch.setattr(vector_collector, "STEPS_PER_SEED", 25)
    check_environment(vector_of(Walk, mode), {"num_envs": 3})


def masked_match():
    return Match(Match.Options(discrete=True, masks=True), workbench.EnvContext()).make("train")


@pytest.mark.parametrize(
    ("agent", "keys", "mode"),
    [
        ("ppo", {"agent__rollout": 16, "normalize__rewards": True}, AutoresetMode.NEXT_STEP),
        (
            "ppo",
            {"agent__rollout": 16, "agent__memory": 8, "agent__epochs": 1},
            AutoresetMode.SAME_STEP,
        ),
        ("dqn", SMALL | {"agent__priority": 0.5, "agent__n_step": 3}, AutoresetMode.DISABLED),
        ("openes", {"agent__population": 6}, AutoresetMode.DISABLED),
    ],
)
def test_agents_keep_to_batched_masks_and_resume_exactly(train, agent, keys, mode):
    env, keys = vector_of(masked_match, mode), keys | {"num_envs": 4, "horizon": 400}
    straight, first = train(env, agent, 400, **keys), train(env, agent, 150, **keys)
    resumed = workbench.resume(first.path, 400, env=env)
    assert resumed.policy_sha256 == straight.policy_sha256 != first.policy_sha256
    assert rows(resumed.path, "episode") == rows(straight.path, "episode")
    assert workbench.read_state(f"{first.path}/checkpoints/last.h5", "checkpoint")["spaces"][
        "has_masks"
    ]


def test_nested_spaces_are_batched(train):
    observations = Dict(a=Discrete(3, start=1), b=Tuple([Box(-1, 1, (2,)), MultiDiscrete([2, 3])]))
    make = partial(AnySpaces, observations, Dict(x=Box(-2, 2, (2,)), y=Discrete(3, start=-1)))
    assert train(vector_of(make), "ppo", 100, num_envs=3, agent__rollout=8).updates


@pytest.mark.parametrize("vectorised", [True, False])
def test_evolution_learns_in_batches_on_any_workers(train, monkeypatch, vectorised):
    if not vectorised:
        monkeypatch.setattr("workbench_agents.evolved_policy.MlpActor.vectorised", lambda _: None)
    keys = {"env__vectorize": True, "num_envs": 10, "agent__population": 16, "agent__hidden": [4]}
    summary = train("CartPole-v1", "cmaes", 30_000, **keys)
    assert workbench.evaluate(summary.path, 5).mean_return > 150
    if vectorised:
        elsewhere = train("CartPole-v1", "cmaes", 30_000, workers=1, **keys)
        assert elsewhere.policy_sha256 == summary.policy_sha256


def test_an_instance_sets_num_envs_and_is_evaluated_by_its_first_row(train):
    env = SyncVectorEnv([Walk] * 3, autoreset_mode=AutoresetMode.SAME_STEP)
    summary = train(env, "ppo", 90, agent__rollout=10, eval__every=90)
    assert summary.eval_return == train(Walk, "ppo", 90, eval__every=90).eval_return
    with pytest.raises(workbench.UserError, match="--set num_envs=3"):
        train(lambda: SyncVectorEnv([Walk] * 3), "ppo", 90)


def test_what_cannot_be_batched_is_stepped_one_by_one_with_a_note(train, caplog):
    assert train("navigation2d", "ppo", 50, num_envs=2).steps == 50
    assert "autoreset_mode" in caplog.text
    assert train(vector_of(Walk), "ppo", 50, num_envs=2, frame_stack=2).steps == 50
    assert "frame_stack" in caplog.text
    with pytest.raises(workbench.UserError, match="no vector environment"):
        train("Pendulum-v1", "ppo", 50, env__vectorize=True)
