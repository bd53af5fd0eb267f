import os
import subprocess
import sys

import any_grids
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import ROOT
from levels import flat, recordings
from workbench import UserError
from workbench_olgen.game.game import NamedLevel
from workbench_olgen.games.platformer.cli.score_report import report_levels
from workbench_olgen.games.platformer.decoders.decoder import load_decoder, random_latents
from workbench_olgen.games.platformer.engine.game import Game
from workbench_olgen.games.platformer.engine.grid import CHARACTERS
from workbench_olgen.games.platformer.players.runner import playthrough
from workbench_olgen.games.platformer.players.runner.playthrough import GrowingLevel, play_level


def check_replays(cases):
    for case in cases:
        game = Game(case["grid"], case["start_size"])
        frames = zip(case["buttons"], case["player"], case["sprites"], strict=True)
        for frame, (buttons, player, sprites) in enumerate(frames):
            game.step(buttons)
            assert list(game.player) == np.float32(player).tolist(), (case["name"], frame)
            ours = [(each.kind.name.lower(), each.x, each.y) for each in game.sprites]
            theirs = [(kind, *np.float32(place).tolist()) for kind, *place in sprites]
            assert ours == theirs, (case["name"], frame)
        assert game.status.name.lower() == case["status"], case["name"]


def test_the_bundled_recordings_replay_exactly():
    check_replays(recordings(ROOT / "tests/data/games.jsonl.gz"))


@pytest.mark.slow
def test_all_recordings_replay_exactly(reference):
    cases = recordings(reference / "engine.jsonl.gz")
    assert len(cases) == 245
    check_replays(cases)


def test_the_runner_jumps_a_gap_and_restarts_after_a_chasm_or_a_wall():
    assert play_level(flat(60, range(20, 25))).restarts == ()
    assert 20 < play_level(flat(60, range(20, 40))).restarts[0] < 40
    walled = flat(60)
    walled[:, 30] = ord("#")
    played = play_level(walled)
    assert 25 < played.restarts[0] <= 30
    assert played.path[-1, 0] == 16 * 59


def test_a_smaller_node_budget_gives_other_paths_and_a_larger_one_is_refused():
    grid = load_decoder().decode(random_latents(np.random.default_rng(0), 12))
    usual = play_level(grid).path
    assert np.array_equal(play_level(grid, nodes_a_frame=900).path, usual)
    assert not np.array_equal(play_level(grid, nodes_a_frame=100).path, usual)
    assert len(play_level(grid[:, :32], nodes_a_frame=1).path)
    with pytest.raises(ValueError, match="from 1 to 900"):
        play_level(grid, nodes_a_frame=901)


def test_a_growing_level_is_played_as_a_whole_one_is():
    decoder = load_decoder()
    for seed in range(4):
        grid = decoder.decode(random_latents(np.random.default_rng(seed), 12))
        grid[:, 70 : 70 + 6 * seed] = ord("-")
        growing = GrowingLevel()
        for end in range(16, grid.shape[1] + 1, 16):
            grown, whole = growing.extend(grid[:, end - 16 : end]), play_level(grid[:, :end])
            assert grown.restarts == whole.restarts
            assert np.array_equal(grown.path, whole.path)
        # It goes on from near the end, and not from the start.
        assert len(growing._saved.path) > 0.6 * len(whole.path)


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(1, 24), st.floats(0, 1))
def test_any_grid_is_played_to_an_end(seed, columns, density):
    rng = np.random.default_rng(seed)
    noise = rng.choice(list(CHARACTERS.encode()), (16, columns)).astype(np.uint8)
    played = play_level(np.where(rng.random(noise.shape) < density, noise, flat(columns)))
    assert np.isfinite(played.path).all()
    assert list(played.restarts) == sorted(set(played.restarts))


@pytest.mark.slow
def test_no_grid_makes_the_engine_read_out_of_bounds(tmp_path):
    checking = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    checked = subprocess.run(
        [sys.executable, any_grids.__file__],
        env=os.environ | checking | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    assert checked.stdout.strip() == any_grids.digest(), checked.stderr
    # An error within the engine is printed, and does not reach its caller.
    assert "IndexError" not in checked.stderr


def test_a_level_past_the_limit_on_work_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(playthrough, "MAX_WORK", 500_000)
    walled = flat(2000)
    walled[:, 20::20] = ord("#")
    assert report_levels([NamedLevel("open.txt", flat(2000))], "multifacet")[0]["playable"]
    with pytest.raises(UserError, match=r"walls\.txt is too long"):
        report_levels([NamedLevel("walls.txt", walled)], "multifacet")
