import numpy as np
import pytest

from levels import flat, recordings
from workbench_olgen.game.distances import dtw, js, kl
from workbench_olgen.games.platformer.decoders.decoder import load_decoder
from workbench_olgen.games.platformer.players.runner.playthrough import Playthrough
from workbench_olgen.games.platformer.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import term_values
from workbench_olgen.scoring.terms import TERMS


@pytest.fixture(scope="module")
def cases(reference):
    return recordings(reference / "runner.jsonl.gz")


def errors(name, levels, cases):
    ours = [term_values(TERMS[name], level, range(1, 26)) for level in levels]
    return np.abs(np.subtract(ours, [case["terms"][name] for case in cases]))


@pytest.mark.slow
def test_the_published_decoder_gives_the_recorded_tiles(reference, cases):
    decoder = load_decoder(reference / "decoder.pth")
    for case in cases:
        assert np.array_equal(decoder.decode(case["latents"]), case["grid"]), case["name"]


@pytest.mark.slow
def test_scores_agree_with_the_original(cases):
    levels = [PlayedLevel(case["grid"]) for case in cases]
    for name in ("level_novelty", "fun", "deviation"):
        assert errors(name, levels, cases).max() < 1e-6
    assert (errors("playability", levels, cases) == 0).mean() >= 0.99
    assert (errors("gameplay_novelty", levels, cases) <= 0.01).mean() >= 0.5


def test_on_the_originals_paths_the_path_terms_are_the_originals(cases):
    paths = [Playthrough(np.array(case["trace"]), tuple(case["restarts"])) for case in cases]
    levels = [PlayedLevel(case["grid"], path) for case, path in zip(cases, paths, strict=True)]
    assert errors("playability", levels, cases).max() == 0
    assert errors("gameplay_novelty", levels, cases).max() < 1e-4


def test_distances_on_cases_worked_by_hand():
    ones, twos = np.array([1, 1], np.int32), np.array([2, 2], np.int32)
    assert (js(ones, ones), js(ones, twos)) == (0, 1)
    assert kl(ones, twos, 2) == pytest.approx(np.log2(1001) / 1.002)
    line = np.array([[0.0, 0], [1, 0], [2, 0]])
    assert dtw(line, line[[0, 0, 1, 2, 2]]) == 0
    assert dtw(line, np.add(line, (0, 2))) == 6 / 256


def test_a_level_that_repeats_itself_earns_nothing():
    level = PlayedLevel(flat(64))
    values = {name: term(level, 2) for name, term in TERMS.items()}
    assert values["playability"] == values["level_novelty"] == values["deviation"] == 0
    assert values["fun"] == pytest.approx(-(0.26**2))


@pytest.mark.parametrize(("columns", "segments"), [(1, 1), (16, 1), (17, 2), (40, 3)])
def test_any_width_is_played_to_its_end_and_scored(columns, segments):
    level = PlayedLevel(flat(columns))
    assert (level.segments, level.path[-1, 0]) == (segments, 16 * (columns - 1))
    assert all(np.isfinite(term_values(t, level, range(1, segments))).all() for t in TERMS.values())


def test_contrast_is_the_mean_share_of_cells_that_differ():
    level = PlayedLevel(flat(48, [20, 36, 37]))
    assert TERMS["contrast"](level, 2) == pytest.approx((2 + 4) / 2 / 256)
