import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

import workbench
from helpers import SMALL
from toys import AnySpaces

SETTINGS = {
    "sac": SMALL,
    "td3": SMALL,
    "dqn": SMALL,
    "ppo": {"agent__rollout": 40, "agent__epochs": 1},
    "cmaes": {},
    "maml": {"agent__tasks": 2, "agent__episodes": 2},
}
CONTINUOUS, DISCRETE = ["sac", "td3", "ppo", "cmaes", "maml"], ["dqn", "ppo", "cmaes", "maml"]
LARGEST = float(np.finfo(np.float32).max)


def check_trains(train, agent, observations=None, actions=None, **keys):
    """The environment itself checks every action of training."""
    env = AnySpaces(observations, actions)
    summary = train(env, agent, 100, **SETTINGS[agent], **keys)
    assert summary.updates > 0
    policy = workbench.load_policy(summary.path)
    assert policy.observation_space == env.observation_space
    for deterministic in (True, False):
        assert env.action_space.contains(policy.act(env.observation_space.sample(), deterministic))


@pytest.mark.parametrize("agent", DISCRETE)
@pytest.mark.parametrize(
    "actions",
    [
        Discrete(3, start=-1),
        MultiDiscrete([2, 3], start=[5, -2]),
        MultiBinary(3),
        Tuple([Discrete(2), Dict(a=Discrete(3, start=4))]),
    ],
    ids=str,
)
def test_discrete_spaces_stay_in_range(train, agent, actions):
    check_trains(train, agent, Discrete(19, start=2), actions)


@pytest.mark.slow
@pytest.mark.parametrize("agent", CONTINUOUS)
@pytest.mark.parametrize(
    "actions",
    [
        Box(np.array([0.1, -7]), np.array([0.3, -2]), dtype=np.float64),
        Box(0.1, 0.7, (2, 3)),
        Box(-1, 1, ()),
        Box(0, 5, (2,), np.int64),
        Dict(a=Box(0, 1, (2,)), b=Box(-3, 9, (1,))),
    ],
    ids=["float64", "2-D", "scalar", "integer", "dict"],
)
def test_continuous_actions_stay_in_their_box(train, agent, actions):
    check_trains(train, agent, Box(-5, 5, (2, 2), np.float64), actions)


@pytest.mark.parametrize("bound", [np.inf, LARGEST])
def test_unbounded_actions_are_refused_until_they_get_a_limit(train, tmp_path, bound):
    with pytest.raises(workbench.UserError, match="action_limit"):
        train(AnySpaces(None, Box(-bound, bound, (2,))), "sac", 100)
    assert not list(tmp_path.iterdir())
    check_trains(train, "sac", None, Box(-bound, bound, (2,)), action_limit=3)


@pytest.mark.parametrize("agent", DISCRETE)
def test_nested_observations_need_no_wrapper(train, agent):
    nested = Dict(b=Dict(x=Box(0, 1, (2,)), y=Discrete(3)), a=Tuple([MultiBinary(2), Discrete(2)]))
    check_trains(train, agent, nested)
    assert train("Blackjack-v1", agent, 100, **SETTINGS[agent]).updates > 0


@pytest.mark.parametrize("shape", [(12, 12, 3), (3, 40, 40), (12, 12)])
def test_images_get_convolutions_and_are_stored_as_bytes(train, shape):
    summary = train(AnySpaces(Box(0, 255, shape, np.uint8)), "dqn", 60, frame_stack=2, **SMALL)
    state = workbench.read_state(f"{summary.path}/checkpoints/last.h5", "checkpoint")
    assert state["policy"]["actor"]["encoder.layers.0.weight"].shape[1] == (6 if shape[2:] else 2)
    stored = state["training"]["loop"]["replay"]["frames"]
    # Each frame once: one for each step, and one more for each episode.
    assert (stored.dtype, stored.shape) == (np.uint8, (60 + 9, np.prod(shape)))


@pytest.mark.parametrize(
    ("env", "agent", "able"),
    [("CartPole-v1", "td3", "dqn, .*maml, .*ppo, random, sac"), ("Pendulum-v1", "dqn", "sac, td3")],
)
def test_an_agent_that_cannot_act_names_those_that_can(train, env, agent, able):
    with pytest.raises(workbench.UserError, match=f"{agent} cannot handle.*{able}"):
        train(env, agent, 10)


def test_a_space_that_no_agent_handles_is_refused(train):
    with pytest.raises(workbench.UserError, match="No agent handles the space Text"):
        train(AnySpaces(Text(4)), "ppo", 10)


def test_an_id_without_its_version_keeps_the_runs_options(train):
    path = train("Pendulum-v1", "random", 1, env__max_episode_steps=4).path
    assert workbench.evaluate(path, 1, env="Pendulum").mean_length == 4
