"""Illuminating a decoder's latent space."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import workbench
from helpers import invoke
from workbench import Archive, Measure, UserError
from workbench_olgen import load_game
from workbench_olgen.design.segment_map import map_figure
from workbench_olgen.games.platformer.decoders.blocks import are_clean
from workbench_olgen.games.platformer.decoders.decoder import load_decoder
from workbench_olgen.games.platformer.scoring.measures import measure_level
from workbench_olgen.level_files import read_levels
from workbench_olgen.training.segment_measures import segment_measures, usual_axes


@pytest.mark.slow
def test_each_cell_holds_a_segment_with_its_measures(train):
    summary = train("olgen", "map-elites", 300, agent__measures=["gaps", "height"])
    assert Image.open(Path(summary.path, summary.outputs["map"])).width > 600
    command = ["olgen", "map", summary.path, "--out", "m.svg", "--segments", "cells", "--json"]
    frame = workbench.load_archive(summary.path).to_frame()
    assert json.loads(invoke(command))["elites"] == len(frame) > 15
    for cell, elite in frame.iterrows():
        (level,) = read_levels(Path(f"cells/cell-{cell}.txt"))
        measures = measure_level(level.grid)
        assert (measures.gaps, measures.height) == (elite["gaps"], elite["height"])
        assert (elite["objective"] in (0, 1)) == are_clean(level.grid, load_decoder().blocks)
    with pytest.raises(UserError, match="new or empty folder"):
        invoke(command)


def test_the_map_puts_a_segment_at_its_measures():
    archive = Archive([Measure(name=name, low=0, high=4, cells=4) for name in "ab"])
    archive.add(np.zeros((2, 20)), np.zeros(2), np.array([[1.5, 3.5], [3.5, 2.5]]))
    sky, stone = (np.full((16, 16), ord(tile), np.uint8) for tile in "-#")
    image = map_figure(load_game(), archive, np.array([sky, stone])).axes[0].images[0]
    assert list(image.get_extent()) == [1, 4, 2, 4]
    centres = np.array(Image.fromarray(image.get_array().data).resize((3, 2), Image.Resampling.BOX))
    assert np.argwhere((centres != 0xEE).any(2)).tolist() == [[0, 0], [1, 2]]
    assert centres[0, 0, 2] > centres[1, 2, 2]


def test_a_levels_counts_are_per_segment():
    segment = load_decoder().decode(np.ones(20))
    segment[3, :2] = ord("o")
    one, three = (segment_measures(load_game(), np.tile(segment, 1 + count)) for count in (1, 3))
    assert set(one) == {each.name for each in usual_axes(load_game())}
    assert one["coins"] == three["coins"] >= 2
    assert one["density"] == three["density"]


def test_an_archive_can_hold_whole_designers_which_have_no_map(train):
    keys = {"agent__constant_action": False, "agent__population": 4, "env__steps": 3}
    summary = train("olgen", "map-elites", 12, loggers__levels=False, **keys)
    assert workbench.load_archive(summary.path).solutions.shape[1] == 101 * 20
    with pytest.raises(UserError, match="needs an archive of latent vectors"):
        invoke(["olgen", "map", summary.path])
