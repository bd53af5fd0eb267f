"""Gymnasium ids, and the arguments that `gymnasium.make` takes for itself."""

import gymnasium
import pytest

import workbench
from toys import Counter
from workbench_envs.by_id import GymnasiumId


class Named(Counter):
    def __init__(self, id=None):
        super().__init__()
        self.id = id


gymnasium.register("Named-v0", Named)


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"env.kwargs.max_episode_steps": 5}, 5),
        ({"env.kwargs.max_episode_steps": 1e1}, 10),
        ({"env.kwargs.max_episode_steps": 5, "env.max_episode_steps": 5}, 5),
        ({"env.kwargs.max_episode_steps": -1}, None),
        ({"env.max_episode_steps": 7, "env.kwargs.disable_env_checker": False}, 7),
        ({"env.kwargs.disable_env_checker": True, "env.kwargs.render_mode": "rgb_array"}, 200),
    ],
)
def test_the_time_limit_can_be_given_as_to_gymnasium_make(settings, limit):
    env = workbench.make_env("Pendulum-v1", settings)
    env.reset(seed=0)
    assert next((n for n in range(1, 300) if env.step(env.action_space.sample())[3]), None) == limit


@pytest.mark.parametrize("limit", [0, 2.5, "five", True, 9])
def test_a_bad_or_contradicting_time_limit_is_refused(limit):
    settings = {"env.kwargs.max_episode_steps": limit, "env.max_episode_steps": 1}
    with pytest.raises(workbench.UserError, match=r"kwargs\.max_episode_steps"):
        workbench.make_env("Pendulum-v1", settings)


def test_an_argument_called_id_reaches_the_constructor():
    assert workbench.make_env("Named-v0", {"env.kwargs.id": 3}).unwrapped.id == 3


def test_an_id_gets_its_version_and_nothing_is_imported():
    names = ["CartPole", "CartPole-v0", "Nothing", "absent:CartPole", "not an id"]
    assert list(map(GymnasiumId.resolve_name, names)) == ["CartPole-v1", *names[1:]]
