import sys

import gymnasium
import pytest

import workbench
from helpers import rows
from workbench.config.plan import make_plan
from workbench.discovery.registry import installed
from workbench_envs.families import register_family

SHORT = {"agent.warmup": 40, "agent.batch_size": 2, "agent.hidden": [4], "agent.buffer_size": 99}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("ALE/Breakout-v5", (4, 84, 84)),
        ("MiniGrid-DoorKey-5x5", (7, 7, 21)),
        ("MinAtar/Breakout-v1", (10, 10, 4)),
    ],
)
def test_a_plain_id_trains_resumes_exactly_and_opens_without_trust(train, name, shape, caplog):
    keys = SHORT | {"horizon": 70, "env.max_episode_steps": 100}
    straight, stopped = (train(name, "dqn", steps, **keys) for steps in (70, 51))
    assert workbench.resume(stopped.path, 70).policy_sha256 == straight.policy_sha256
    assert workbench.load_policy(stopped.path).observation_space.shape == shape
    assert not caplog.text


def test_atari_logs_the_games_own_score(train):
    summary = train("ALE/Asterix-v5", "random", 999, max_episodes=1)
    (episode,) = rows(summary.path, "episode")
    assert episode["return"] >= 50
    assert episode["return"] % 50 == 0


def test_a_users_own_preprocessing_replaces_ours():
    given = {"env": {"name": "ALE/Pong-v5"}, "agent": {"name": "dqn"}, "budget": 1}
    assert make_plan(given, installed()).config.frame_stack == 4
    assert make_plan(given | {"wrappers": []}, installed()).config.frame_stack == 1


def test_every_preset_fits_a_task_and_makes_a_valid_plan():
    for family in ("ALE/", "MiniGrid-", "MinAtar/"):
        register_family(family)
    names = [*installed().of_kind("envs"), *reversed(gymnasium.registry)]
    for preset in installed().presets:
        env = next(name for name in names if preset.fits_env(name))
        if env in gymnasium.registry:
            given = {"env": {"name": env}, "agent": {"name": preset.agent or "ppo"}, "budget": 1}
            assert make_plan(given, installed()).env.name == env


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("ALE/Pong-v5", "ale_py", "atari"),
        ("MiniGrid-Empty-5x5-v0", "minigrid", "minigrid"),
        ("MinAtar/Freeway-v1", "minatar.gym", "minatar"),
    ],
)
def test_a_missing_package_gives_the_line_that_installs_it(train, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(gymnasium, "registry", {})
    with pytest.raises(workbench.UserError, match=rf"pip install 'rl-workbench\[{extra}\]'"):
        train(name, "random", 1)
