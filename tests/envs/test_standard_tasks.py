import sys

import gymnasium
import numpy as np
import pytest

import workbench
from helpers import rows
from workbench.config.plan import make_plan
from workbench.discovery.registry import installed
from workbench_envs.families import register_family

SHORT = {"agent.warmup": 40, "agent.batch_size": 2, "agent.hidden": [4], "agent.buffer_size": 99}


@pytest.mark.slow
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


def plan_of(name, **given):
    return make_plan(
        {"env": {"name": name}, "agent": {"name": "ppo"}, "budget": 1} | given, installed()
    )


@pytest.mark.parametrize(
    "name",
    [
        "ale_py:ALE/Pong-v5",
        "ale_py:ALE/Pong",
        "PongNoFrameskip-v4",
        "ale_py:Pong-v4",
        "PongNoFrameskip",
    ],
)
def test_atari_has_its_presets_by_any_spelling(name):
    plan, usual = plan_of(name), plan_of("ALE/Pong-v5")
    assert (plan.config, plan.env.options) == (usual.config, usual.env.options)
    assert plan_of(plan.env.name).env.name == plan.env.name
    assert workbench.make_env(name).reset(seed=0)[0].shape == (4, 84, 84)


@pytest.mark.parametrize(
    ("name", "settings", "shape"),
    [
        ("ALE/Pong-v5", {"wrappers": ["RecordEpisodeStatistics"]}, (4, 84, 84)),
        (
            "ALE/Pong-v5",
            {"wrappers": [{"name": "FrameStackObservation", "kwargs": {"stack_size": 2}}]},
            (2, 84, 84),
        ),
        ("ALE/Pong-v5", {"wrappers": ["AtariPreprocessing"], "env.kwargs.frameskip": 1}, (84, 84)),
        ("ALE/Pong-v5", {"wrappers": ["GrayscaleObservation"]}, (210, 160)),
        ("ALE/Pong-v5", {"wrappers": []}, (210, 160, 3)),
        ("ALE/Pong-v5", {"preset": False}, (210, 160, 3)),
        ("minigrid:MiniGrid-Empty-5x5-v0", {"wrappers": ["RecordEpisodeStatistics"]}, (7, 7, 21)),
        ("MiniGrid-Empty-5x5-v0", {"wrappers": ["minigrid.wrappers:ImgObsWrapper"]}, (7, 7, 3)),
        ("CarRacing-v3", {"wrappers": ["ClipAction"]}, (2, 64, 64)),
    ],
)
def test_wrappers_go_around_our_preprocessing_unless_they_do_their_own(name, settings, shape):
    assert workbench.make_env(name, settings).observation_space.shape == shape


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ALE/Pong-v5", "PongNoFrameskip-v4"])
def test_atari_trains_with_vectorize(train, name):
    summary = train(name, "random", 8, env__vectorize=True, num_envs=2)
    assert workbench.load_policy(summary.path).observation_space.shape == (4, 84, 84)


@pytest.mark.slow
@pytest.mark.parametrize("actions", [[0], [0, 2, 3]], ids=["still", "moving"])
def test_a_policy_that_never_fires_is_truncated(actions):
    env, rng = workbench.make_env("ALE/Breakout-v5"), np.random.default_rng(0)
    env.reset(seed=0)
    assert any(env.step(rng.choice(actions))[3] for _ in range(2000))


def test_an_atari_environment_for_evaluation_pays_the_games_own_score():
    for purpose, first in (("train", 1), ("eval", 50)):
        env = workbench.make_env("ALE/Asterix-v5", purpose=purpose)
        env.reset(seed=0)
        assert next(filter(None, (env.step(0)[1] for _ in range(400)))) == first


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
