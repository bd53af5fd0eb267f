import itertools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageGrab

import workbench
from helpers import cli, cli_json, refusal, start, wait_for
from levels import flat
from workbench_olgen.games.platformer.decoders.decoder import load_decoder, random_latents
from workbench_olgen.games.platformer.drawing.screen import draw_course
from workbench_olgen.games.platformer.engine.state import Button
from workbench_olgen.games.platformer.files.text import level_text
from workbench_olgen.games.platformer.players.course import Course
from workbench_olgen.games.platformer.players.runner.playthrough import play_level


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"workers": 0, "eval.every": 0, "loggers": {"progress": False, "levels": False}}
    out = tmp_path_factory.mktemp("run")
    return workbench.run("olgen", "random", 1, out=out, settings=settings).path


def watched(course, frames):
    path = []
    while not course.finished and len(path) < frames:
        if course.has_failed:
            course.start_again()
            continue
        course.step()
        path.append((course.game.player.x + 16 * course.first_column, course.game.player.y))
    return np.array(path)


def test_a_watched_level_takes_the_path_that_is_scored():
    designed = load_decoder().decode(random_latents(np.random.default_rng(0), 6))
    grid = np.hstack([designed, flat(48, range(10, 30))])
    course, scored = Course(grid, None, watch=True), play_level(grid)
    assert np.array_equal(watched(course, 10_000), scored.path)
    assert course.failures == len(scored.restarts) > 0


def test_an_endless_course_scrolls_without_a_seam_and_keeps_little():
    segment = flat(16, [5, 6])
    segment[13, 11], segment[12, 3], segment[13, 8] = b"gok"
    course = Course(segment, itertools.repeat(segment), watch=True)
    path = watched(course, 1200)
    assert course.column > 600
    assert course.failures == 0
    assert np.abs(np.diff(path[:, 0])).max() < 11
    assert len(course.game.level) <= 96


def test_a_person_who_falls_gets_a_run_up_and_can_skip():
    course = Course(flat(64, range(20, 34)), None, watch=False)
    while not course.has_failed:
        course.step(Button.RIGHT)
    course.start_again()
    assert 12 < course.column < 20
    course.start_again(skip=True)
    assert course.column == 34
    for _ in range(200):
        course.step(Button.RIGHT)
    assert course.finished


def test_the_screen_loses_a_coin_that_is_taken():
    def yellow(course):
        pixels = np.array(draw_course(course)).astype(int)
        return ((pixels[..., 0] > 220) & (pixels[..., 1] > 170) & (pixels[..., 2] < 110)).sum()

    grid = flat(16)
    grid[13, 3] = ord("o")
    course = Course(grid, None, watch=False)
    assert yellow(course) > 10
    for _ in range(25):
        course.step(Button.RIGHT)
    assert (course.game.player.coins, yellow(course)) == (1, 0)


@pytest.mark.slow
def test_render_films_a_playthrough():
    Path("level.txt").write_text(level_text(flat(40, [20, 21])))
    frames = len(play_level(flat(40, [20, 21])).path)
    cli("olgen render level.txt --out all.mp4")
    assert imageio_ffmpeg.count_frames_and_secs("all.mp4")[0] == frames + 20
    assert "stops after 1 s" in cli("olgen render level.txt --out cut.gif --seconds 1").stderr
    with Image.open("cut.gif") as gif:
        assert (gif.size, gif.n_frames) == ((256, 256), 30)
    assert ".gif or .mp4" in refusal("olgen render level.txt --out level.avi")


@pytest.mark.slow
def test_watching_a_run_and_playing_with_no_screen(run, monkeypatch):
    assert cli_json(f"olgen play {run} --watch --seconds 2")["column"] > 3
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "Cannot open a window" in cli(f"olgen play {run}", status=2).stderr


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "256x256x24", "-noreset"]
    command += ["-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.mark.slow
def test_real_keys_take_a_person_over_a_wall_to_the_end(display):
    def xdotool(*words):
        subprocess.run(["xdotool", *words], env=os.environ | {"DISPLAY": display}, check=True)

    def shown():
        return np.array(ImageGrab.grab(xdisplay=display))

    grid = flat(16)
    grid[13, 5] = ord("#")
    Path("level.txt").write_text(level_text(grid))
    variables = {"DISPLAY": display, "SDL_VIDEODRIVER": "x11"}
    game = start("olgen play level.txt --scale 1 --seconds 60 --json", env=variables)
    wait_for(lambda: len(np.unique(shown()[100:])) > 20)
    before = shown()
    xdotool("mousemove", "100", "100", "keydown", "Right")
    wait_for(lambda: (shown() != before).any())
    while game.poll() is None:
        xdotool("keydown", "space", "sleep", "0.2", "keyup", "space")
        time.sleep(0.2)
    assert json.loads(game.communicate()[0]).items() >= {"finished": True, "failures": 0}.items()
