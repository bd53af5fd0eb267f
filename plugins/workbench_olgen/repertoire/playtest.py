"""Playing segments in random surroundings, to find those that fail and the usual path of each."""

from collections.abc import Callable

import numpy as np

from workbench import Array
from workbench_olgen.platformer.engine.grid import SEGMENT
from workbench_olgen.platformer.engine.state import TILE
from workbench_olgen.platformer.players.threads import on_all_cores
from workbench_olgen.scoring.played import PlayedLevel

PASSES = 8
_SEGMENTS_A_LEVEL = 48
_COLUMN_MIDDLES = TILE * (np.arange(SEGMENT) + 0.5)


def playtest(
    tiles: Array, neighbours: int, rng: np.random.Generator, on_pass: Callable[[], object]
) -> tuple[Array, Array]:
    """Whether the runner never failed in each segment, and its mean height in each column.

    Each pass shuffles the segments into levels. The first `neighbours` segments drop out at their
    first failure. The others are only measured, once more each pass.
    """
    passed = np.ones(len(tiles), bool)
    heights, counts = np.zeros((len(tiles), SEGMENT)), np.zeros((len(tiles), 1))
    for _ in range(PASSES):
        order = rng.permutation(np.flatnonzero(passed | (np.arange(len(tiles)) >= neighbours)))
        # Each level gets a further segment at both ends, where the runner is not at its usual pace.
        levels = [
            order[np.arange(first - 1, min(first + _SEGMENTS_A_LEVEL, len(order)) + 1) % len(order)]
            for first in range(0, len(order), _SEGMENTS_A_LEVEL)
        ]
        played = on_all_cores(lambda level: PlayedLevel(np.hstack(tiles[level])), levels)
        for indices, level in zip(levels, played, strict=True):
            inner = indices[1:-1]
            passed[inner] &= [place + 1 not in level.unplayable for place in range(len(inner))]
            heights[inner] += path_heights(level)[1:-1]
            counts[inner] += 1
        on_pass()
    return passed, (heights / counts).astype(np.float32)


def path_heights(level: PlayedLevel) -> Array:
    """Shape (segments, 16): the runner's height in tiles as it first passes each column."""
    furthest = np.maximum.accumulate(level.path[:, 0])
    places = TILE * SEGMENT * np.arange(level.segments)[:, None] + _COLUMN_MIDDLES
    return np.asarray(SEGMENT - np.interp(places, furthest, level.path[:, 1]) / TILE)
