"""Vector environments in the on-policy, off-policy and evolution loops."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import NormalizeObservation, vector

import workbench
from helpers import SMALL, rows
from toys import AnySpaces, Counter, Still, spy, was_batched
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
    summary = train(vector_of(make), "ppo", 100, num_envs=3, agent__rollout=8)
    assert summary.updates
    assert was_batched(summary)


@pytest.mark.slow
@pytest.mark.parametrize("vectorised", [True, False])
def test_evolution_learns_in_batches_on_any_workers(train, monkeypatch, vectorised):
    if not vectorised:
        monkeypatch.setattr(
            "workbench_agents.evolution.evolved_policy.MlpActor.vectorised", lambda _: None
        )
    keys = {"env__vectorize": True, "num_envs": 10, "agent__population": 16, "agent__hidden": [4]}
    summary = train("CartPole-v1", "cmaes", 30_000, **keys)
    assert workbench.evaluate(summary.path, 5).mean_return > 150
    if vectorised:
        elsewhere = train("CartPole-v1", "cmaes", 30_000, workers=1, **keys)
        assert elsewhere.policy_sha256 == summary.policy_sha256


def test_an_instance_sets_num_envs_and_is_evaluated_as_its_single_environments_are(train):
    env = SyncVectorEnv([Walk] * 3, autoreset_mode=AutoresetMode.SAME_STEP)
    summary = train(env, "ppo", 90, agent__rollout=10, eval__every=90)
    assert summary.eval_return == train(Walk, "ppo", 90, eval__every=90).eval_return
    with pytest.raises(workbench.UserError, match="--set num_envs=3"):
        train(lambda: SyncVectorEnv([Walk] * 3), "ppo", 90)


def test_what_cannot_be_batched_is_stepped_one_by_one_with_a_note(train, caplog):
    assert train(vector_of(Walk), "ppo", 50, num_envs=2, frame_stack=2).steps == 50
    assert "frame_stack" in caplog.text
    with pytest.raises(workbench.UserError, match="no vector environment"):
        train("Pendulum-v1", "ppo", 50, env__vectorize=True)


class Pair(gymnasium.vector.VectorEnv):
    """Two players who observe their own number, and are both paid if each names it."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012
    num_envs, single_observation_space, single_action_space = 2, Discrete(2), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.arange(2), {}

    def step(self, actions):
        self.steps += 1
        paid, over = float(list(actions) == [0, 1]), self.steps == 10
        return np.arange(2), np.full(2, paid), np.full(2, over), np.zeros(2, bool), {}


class Echo(workbench.OnPolicyAgent):
    class Actor(Still):
        def act(self, observations, rng, deterministic):
            return observations.argmax(1)

    actor = Actor()

    def update(self, rollout, progress):
        return [{}]


def test_the_policy_plays_every_row_in_an_evaluation(train):
    summary = train(Pair(), Echo, 40, eval__every=40)
    assert summary.eval_return == rows(summary.path, "episode")[-1]["return"] == 10
    assert workbench.evaluate(summary.path, 3, env=Pair(), agent=Echo).returns == [10] * 3
    with pytest.raises(workbench.UserError, match="may affect one another"):
        train(Pair(), Echo, 40, frame_stack=2)


@pytest.mark.parametrize("keys", [{}, {"frame_stack": 2}])
def test_rows_that_differ_are_all_trained_on_and_evaluated(train, keys):
    env = SyncVectorEnv([partial(Counter, 2), partial(Counter, 5)])
    summary = train(env, "random", 60, **keys)
    assert {row["return"] for row in rows(summary.path, "episode")} == {2, 5}
    assert set(workbench.evaluate(summary.path, env=env).returns) == {2, 5}


def test_a_vector_environment_must_declare_how_it_resets(train):
    with pytest.raises(workbench.UserError, match="autoreset_mode"):
        train(type("Silent", (Pair,), {"metadata": {}})(), Echo, 10)


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (lambda: vector.NormalizeObservation(SyncVectorEnv([Walk] * 2)), "observations"),
        (lambda: vector.NormalizeReward(SyncVectorEnv([Walk] * 2)), "rewards"),
        (lambda: SyncVectorEnv([lambda: NormalizeObservation(Walk())] * 2), "observations"),
        (lambda: AsyncVectorEnv([lambda: NormalizeObservation(Walk())] * 2), "observations"),
    ],
)
def test_running_statistics_are_refused_in_and_around_a_batch(train, make, setting):
    with pytest.raises(workbench.UserError, match=f"normalize.{setting}=true"):
        train(make, "random", 10, num_envs=2)


def test_no_time_limit_means_none_in_an_ids_own_batch(train):
    keys = {"env.vectorize": True, "env.kwargs.max_episode_steps": -1, "num_envs": 2}
    summary = train("CartPole-v1", "random", 200, **keys)
    assert was_batched(summary)
    assert min(row["length"] for row in rows(summary.path, "episode")) > 7


def test_navigation_is_batched_with_a_goal_for_each_point(train):
    summary = train("navigation2d", "random", 400, num_envs=2)
    assert was_batched(summary)
    assert [row["length"] for row in rows(summary.path, "episode")] == [100] * 4


@pytest.mark.parametrize("agent", ["ppo", "td3"])
@pytest.mark.parametrize("batched_first", [True, False])
def test_a_run_resumes_when_its_environment_gains_or_loses_its_batch(
    train, monkeypatch, caplog, agent, batched_first
):
    keys, env = SMALL if agent == "td3" else {"agent.rollout": 8}, vector_of(Counter)
    with monkeypatch.context() as patch:
        if not batched_first:
            patch.setattr(
                "workbench.acting.playing.batching._need_for_singles", lambda _: "it is a test"
            )
        first = train(env, agent, 20, num_envs=2, horizon=60, **keys)
    if batched_first:
        monkeypatch.setattr(
            "workbench.acting.playing.batching._need_for_singles", lambda _: "it is a test"
        )
    resumed = workbench.resume(first.path, 60, env=env)
    assert resumed.updates > first.updates
    assert was_batched(resumed) != batched_first
    assert "not to the same bits" in caplog.text


def test_candidates_in_a_batch_of_single_environments_share_their_seeds(train):
    summary = train(
        vector_of(Walk), "openes", 1, num_envs=4, agent__population=4, agent__episodes=3
    )
    lengths = np.reshape([row["length"] for row in rows(summary.path, "episode")], (4, 3))
    assert (lengths == lengths[0]).all()
