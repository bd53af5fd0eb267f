"""Stopping, checkpoints, wrappers, evaluation settings, starting from a policy, and videos."""

import tomllib
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
import torch
from PIL import Image

import workbench
from helpers import SMALL, cli, rows
from toys import Counter, spy
from workbench import UserError


def saved(summary):
    return sorted(path.stem for path in Path(summary.path, "checkpoints").iterdir())


class Scripted(Counter):
    """Episodes of one step, with the returns that it is given."""

    def __init__(self, returns):
        super().__init__(length=1)
        self.returns = iter(returns)

    def step(self, action):
        self.reward = next(self.returns)
        return super().step(action)


def test_milestones_lead_to_a_negative_target(train):
    summary = train(
        lambda: Scripted(range(-201, 0, 2)), "random", 500, target_return=-100, window=2
    )
    assert (summary.status, summary.steps) == ("solved", 52)
    files = sorted(Path(summary.path, "checkpoints").glob("milestone-*"))
    assert [workbench.inspect(file).recent_return for file in files] == [
        -180,
        -160,
        -140,
        -120,
        -100,
    ]


def test_solved_waits_for_a_full_window(train):
    summary = train(Counter, "random", 1000, target_return=-5, window=20)
    assert (summary.status, summary.episodes) == ("solved", 20)
    assert workbench.resume(summary.path, env=Counter) == summary


def test_the_best_is_chosen_by_evaluation_and_not_by_a_lucky_episode(train):
    class Lucky(workbench.Environment):
        def make(self, purpose, render_mode=None):
            return Scripted([0, 0, 999, 0] if purpose == "train" else [1, 5, 2, 3])

    summary = train(Lucky, "random", 4, eval__every=1, eval__episodes=1)
    assert workbench.inspect(f"{summary.path}/checkpoints/best.h5").steps == 2


def test_checkpoints_come_periodically_and_at_listed_steps(train):
    summary = train(Counter, "random", 250, checkpoint__every=100, checkpoint__at="7,0.15k")
    assert saved(summary) == ["last", *(f"step-{step:09d}" for step in (7, 100, 150, 200))]
    listed = workbench.read_state(f"{summary.path}/checkpoints/step-000000007.h5", "checkpoint")
    assert listed["summary"]["steps"] == 7
    assert listed["training"] is None


@pytest.mark.slow
def test_a_time_limit_stops_a_run_that_keeps_timed_checkpoints(train):
    summary = train(Counter, "random", "1e12", time_limit="1s", checkpoint__timed=0.1)
    assert (summary.status, summary.stopped_by) == ("finished", "time_limit")
    assert len(saved(summary)) > 1
    assert workbench.resume(summary.path, env=Counter, time_limit=0.5).steps > summary.steps


def test_max_episodes_stops_a_run(train):
    summary = train(Counter, "random", 1000, max_episodes=4)
    assert (summary.steps, summary.stopped_by) == (12, "max_episodes")


def test_wrappers_go_on_in_order_and_evaluation_has_its_own_settings(train):
    wrappers = ["toys:Doubled", {"name": "ClipReward", "kwargs": {"max_reward": 1.5}}]
    evaluation = {"every": 6, "env": {"kwargs": {"length": 10}}}
    agent, batches = spy()
    summary = train(
        "toys:Counter-v0", agent, 6, wrappers=wrappers, eval=evaluation, agent__warmup=3
    )
    assert set(batches[0].rewards) == {1.5}
    assert rows(summary.path, "episode")[0]["return"] == 3
    assert summary.eval_return == 10


def test_evaluation_ends_in_an_environment_with_no_time_limit(train):
    summary = train(lambda: Counter(length=-1), "random", 1, eval__every=1, episode_limit=25)
    assert summary.eval_return == 25


def test_init_from_takes_the_policy_and_refuses_another_shape(train):
    source = train("Pendulum-v1", "sac", 100, **SMALL)
    copy = train("Pendulum-v1", "sac", 10, init_from=source.path, seed=3, **SMALL)
    assert copy.policy_sha256 == source.policy_sha256
    with pytest.raises(UserError, match=r"'bias0' is \(16,\) there and \(8,\) here"):
        train("Pendulum-v1", "sac", 10, init_from=source.path, agent__hidden=[8])
    with pytest.raises(UserError, match=r"shape \(3,\).*shape \(2,\)"):
        train("MountainCarContinuous-v0", "sac", 10, init_from=source.path, **SMALL)


def test_a_resume_cannot_change_what_is_learned(train):
    summary = train("CartPole-v1", "random", 20)
    with pytest.raises(UserError, match="seed cannot change"):
        workbench.resume(summary.path, 40, seed=1)
    with pytest.raises(UserError, match="already at step 20"):
        workbench.resume(summary.path, 10)
    assert tomllib.loads(Path(summary.path, "config.toml").read_text())["budget"] == 20


def test_device_auto_works_and_a_missing_device_is_refused(train):
    assert train("CartPole-v1", "dqn", 60, device="auto", preset=False, **SMALL).updates == 5
    with pytest.raises(UserError, match="no device 'cuda:99'"):
        train("CartPole-v1", "dqn", 60, device="cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_policy_from_a_gpu_opens_on_the_cpu(train):
    summary = train("Pendulum-v1", "sac", 100, device="cuda", **SMALL)
    assert np.isfinite(workbench.evaluate(summary.path, 1).mean_return)


@pytest.mark.slow
def test_videos_come_from_training_and_from_eval(train):
    options = {"eval__every": 20, "loggers__video__max_frames": 5}
    summary = train("CartPole-v1", "random", 40, **options)
    videos = sorted(Path(summary.path, "videos").iterdir())
    assert [path.name for path in videos] == ["step-000000020.gif", "step-000000040.gif"]
    with Image.open(videos[0]) as image:
        assert image.n_frames > 1
    cli(f"eval {summary.path} --video out.mp4")
    assert imageio_ffmpeg.count_frames_and_secs("out.mp4")[0] > 5


def test_a_video_of_an_environment_that_cannot_draw_is_refused_at_the_start(train, tmp_path):
    with pytest.raises(UserError, match="no video"):
        train("navigation2d", "random", 10, loggers__video__every=5)
    assert not list(tmp_path.iterdir())
