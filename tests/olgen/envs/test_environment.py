import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import workbench
from helpers import SMALL, rows
from workbench_olgen.games.platformer.decoders.decoder import BUNDLED, random_latents
from workbench_olgen.training.factory import OlGen
from workbench_olgen.training.options import OlGenOptions

SHORT = {"env__steps": 8, "loggers__levels": False}


def test_olgen_v0_passes_gymnasiums_check_and_renders():
    env = gymnasium.make("workbench_olgen:OlGen-v0", render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert env.render().shape == (256, 1024, 3)


@pytest.mark.parametrize(("task", "history"), [("multifacet", 5), ("puzzle", 11)])
def test_olgen_v0_pays_the_change_in_the_late_score(task, history):
    env = gymnasium.make("workbench_olgen:OlGen-v0", task=task, steps=20)
    factory = OlGen(OlGenOptions(task=task), workbench.EnvContext())
    for seed in range(3):
        observation, _ = env.reset(seed=seed)
        assert observation.shape == (20 * history,)
        assert not observation[:-20].any()
        total = 0
        for step, action in enumerate(random_latents(np.random.default_rng(seed), 20), start=1):
            observation, reward, terminated, truncated, _ = env.step(action)
            total += reward
            assert (observation[-20:] == action).all()
            assert (terminated, truncated) == (False, step == 20)
            if step % 5 == 0:
                assert total == pytest.approx(
                    factory.score(env.unwrapped.scoring_job()).rewards.sum()
                )


@pytest.mark.slow
def test_workers_and_a_stop_in_mid_episode_change_no_bit(train):
    options = SHORT | SMALL | {"lag": 3, "horizon": 400, "agent__update_every": 2}
    options["agent__policy"] = "gaussian"
    runs = [train("olgen", "sac", 400, workers=workers, **options) for workers in (0, 1, 3)]
    runs.append(workbench.resume(train("olgen", "sac", 203, **options).path, 400, workers=2))
    assert runs[0].updates > 100
    assert len({summary.policy_sha256 for summary in runs}) == 1
    assert rows(runs[3].path, "episode") == rows(runs[0].path, "episode")


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("td3", SMALL),
        ("ppo", {"num_envs": 2, "agent__rollout": 10}),
        ("cmaes", {"agent__population": 4}),
        ("erl", SMALL | {"agent__population": 4}),
        ("maml", {"agent__tasks": 2, "agent__episodes": 2}),
    ],
)
def test_every_kind_of_agent_trains_on_the_late_rewards(train, agent, options):
    summary = train("olgen", agent, 128, lag=2, **SHORT, **options)
    assert summary.updates > 0
    for row in rows(summary.path, "episode"):
        assert row["return"] == pytest.approx(sum(v for k, v in row.items() if "terms/" in k))
        assert row["terms/level_novelty"] != 0


@pytest.mark.slow
def test_gaussian_sac_learns_to_beat_random(train):
    options = {"env__steps": 20, "loggers__levels": False, "workers": 2, "lag": 4}
    gaussian = {"agent__policy": "gaussian", "agent__warmup": 1000, "agent__update_every": 4}
    learned = train("olgen", "sac", 10_000, **gaussian, **options)
    chance = train("olgen", "random", 2000, **options)
    assert learned.recent_return > chance.recent_return + 2


def test_weights_go_over_the_tasks(train):
    plain = rows(train("olgen", "random", 8, **SHORT).path, "episode")[0]
    weights = {"level_novelty": 2, "gameplay_novelty": 0, "deviation": 1}
    weighted = rows(train("olgen", "random", 8, env__weights=weights, **SHORT).path, "episode")[0]
    assert weighted["terms/level_novelty"] == 2 * plain["terms/level_novelty"]
    assert "terms/gameplay_novelty" not in weighted
    assert weighted["terms/deviation"] > 0
    with pytest.raises(workbench.UserError, match="Did you mean 'fun'"):
        train("olgen", "random", 8, env__weights={"fnu": 1})


def test_a_task_sets_the_target_novelty():
    factory = OlGen(OlGenOptions(), workbench.EnvContext())
    env, returns = factory.make("train"), set()
    for seed in range(3):
        env.reset(seed=0, options={"task": factory.sample_task(np.random.default_rng(seed))})
        env.step(np.zeros(20))
        returns.add(factory.score(env.scoring_job()).terms["level_novelty"].sum())
    assert len(returns) == 3


def test_a_checkpoint_carries_its_decoder_and_starts(train):
    shutil.copy(BUNDLED, "mine.h5")
    np.save("starts.npy", np.full((1, 20), 0.5))
    files = {"env__decoder": "mine.h5", "env__starts": "starts.npy"}
    summary = train("olgen", "sac", 5, agent__policy="gaussian", **files, **SHORT)
    Path("mine.h5").unlink()
    Path("starts.npy").unlink()
    assert workbench.resume(summary.path, 10).episodes == 1
    assert (workbench.load_run(summary.path).make_env().reset()[0][-20:] == 0.5).all()


@pytest.mark.parametrize("padding", ["zeros", "start"])
def test_the_history_is_padded_in_front(padding):
    env = workbench.make_env("olgen", {"env.history": 3, "env.padding": padding})
    start, action = np.linspace(-1, 1, 20, dtype=np.float32), np.full(20, 0.5, np.float32)
    pads = [np.roll(start, turns) * (padding == "start") for turns in (2, 1)]
    assert (env.reset(options={"start": start})[0] == np.hstack([*pads, start])).all()
    assert (env.step(action)[0] == np.hstack([pads[1], start, action])).all()


def test_olgen_v0_suggests_the_option_that_was_meant():
    with pytest.raises(workbench.UserError, match="Did you mean 'task'"):
        gymnasium.make("workbench_olgen:OlGen-v0", tsak="puzzle")
