import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import ROOT, cli_json
from levels import flat
from workbench import UserError
from workbench_olgen.games.platformer.cli.survey import survey
from workbench_olgen.games.platformer.decoders.blocks import are_clean, corpus_blocks
from workbench_olgen.games.platformer.decoders.decoder import (
    load_decoder,
    random_latents,
)
from workbench_olgen.games.platformer.decoders.tiles import to_characters, to_classes
from workbench_olgen.games.platformer.decoders.training import cut_windows, level_blocks, train
from workbench_olgen.games.platformer.files.text import level_text, parse_level
from workbench_olgen.games.platformer.scoring.played import PlayedLevel
from workbench_olgen.level_files import read_levels
from workbench_olgen.sources.starts import read_starts

LATENTS = random_latents(np.random.default_rng(1), 1000)


@pytest.mark.slow
def test_the_bundled_decoder_is_playable_and_diverse_and_leaves_room_to_learn():
    result, _ = survey(load_decoder())
    assert result.playable_share >= 0.9
    assert result.diversity >= 1300
    assert result.mean_return < 38


def test_the_bundled_decoder_draws_every_feature_and_whole_pipes():
    grid = load_decoder().decode(LATENTS)
    assert set("X#S%|tTBoQ@gkr") <= set(level_text(grid))
    pipe = np.isin(grid, list(b"tT"))
    for row in level_text(grid).split():
        assert all(len(run) % 2 == 0 for run in re.findall("t+|T+", row))
    assert np.isin(grid[1:][pipe[:-1]], list(b"tTX#S%")).all()


def test_a_segment_does_not_depend_on_its_batch():
    decoder = load_decoder()
    alone = np.hstack([decoder.decode(latent) for latent in LATENTS[:200]])
    assert np.array_equal(decoder.decode(LATENTS[:200]), alone)


def test_the_bundled_starts_and_the_corpus_are_playable():
    decoder = load_decoder()
    assert not any(PlayedLevel(decoder.decode(start)).restarts for start in decoder.starts[:50])
    corpus = list(read_levels([ROOT / "data/levels"]))
    assert not any(PlayedLevel(level.grid).restarts for level in corpus[::6])


def test_stone_and_stalks():
    before = "%%-%%%%-X\n----o----\n-%---S---\n---------\nXXXXXXX--\nXXXXXXX--"
    after = "%%-%%%%-#\n||--o|---\n|%--|S---\n||--|----\nXXXXXXX--\nXXXXXXX--"
    classes = to_classes(parse_level(before))[None]
    assert np.array_equal(to_characters(np, classes)[0], parse_level(after))


def test_a_pickle_that_names_anything_else_is_not_run():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save(Payload(), "decoder.pth")
    with pytest.raises(UserError, match="not a decoder"):
        load_decoder(Path("decoder.pth"))
    assert not Path("ran").exists()


@pytest.mark.parametrize("array", [np.zeros((3, 19)), np.full((3, 20), np.nan), np.array([{}])])
def test_bad_starts_are_refused(array):
    np.save("starts.npy", array)
    with pytest.raises(UserError, match=r"starts\.npy"):
        read_starts(Path("starts.npy"))


def test_the_bundled_decoder_holds_the_blocks_of_its_corpus():
    corpus = [level.grid for level in read_levels(ROOT / "data/levels")]
    assert np.array_equal(level_blocks(corpus), load_decoder().blocks)


def test_blocks_are_those_that_a_decoder_would_draw():
    written = parse_level("-E--<>--?-\n-X--[]----\nXXXXXXXXXX\nXXXXXXXXXX")
    drawn = parse_level("-g--tt--@-\n-#--tt----\nXXXXXXXXXX\nXXXXXXXXXX")
    stray = drawn.copy()
    stray[5, 5] = ord("#")
    clean = are_clean(np.array([drawn, stray, written]), level_blocks([written]))
    assert clean.tolist() == [True, False, False]


def test_too_many_windows_are_refused():
    with pytest.raises(UserError, match="Raise --stride"):
        cut_windows([flat(100_000)] * 11, 1)


def test_training_repeats():
    levels = [flat(40, [20, 21])]
    windows, blocks = cut_windows(levels, 1), level_blocks(levels)
    first, second = (train(windows, blocks, 10, 3, lambda: None).weights for _ in range(2))
    np.testing.assert_equal(first, second)


@pytest.mark.slow
def test_a_decoder_learns_the_look_of_the_users_levels(train):
    level = flat(64)
    level[10, 8:16] = level[10, 40:48] = ord("Q")
    np.savetxt("level.csv", (level == ord("X")) + 2 * (level == ord("Q")), "%d", ",")
    Path("legend.json").write_text('["air", "ground", "Q"]')
    Path("mine.png").write_text("the user's own")
    report = cli_json(
        "olgen train-decoder level.csv --legend legend.json --out mine.h5 --updates 250 --stride 8"
    )
    assert Path("mine.png").read_text() == "the user's own"
    assert np.array_equal(load_decoder(Path("mine.h5")).blocks, corpus_blocks(level))
    assert 0.5 < report["clean_share"] <= 1
    assert report["playable_share"] == 1
    assert report["diversity"] > 0
    assert Path(report["samples"]).exists()
    grid = load_decoder(Path("mine.h5")).decode(LATENTS[:100])
    assert (np.delete(grid, 10, 0) == np.delete(flat(1600), 10, 0)).all()
    assert 0.1 < (grid[10] == ord("Q")).mean() < 0.6
    assert train("olgen", "random", 50, env__decoder="mine.h5").episodes == 1
