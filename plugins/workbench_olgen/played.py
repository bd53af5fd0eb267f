"""A level together with the runner's way through it, cut into segments."""

import math
from functools import cached_property

import numpy as np

from workbench import Array
from workbench_olgen.platformer.playthrough import Playthrough, play_level
from workbench_olgen.platformer.state import TILE
from workbench_olgen.platformer.text import Grid

SEGMENT = 16


class PlayedLevel:
    """What a reward term can ask about a level. Segments count from 0, which earns no reward.

    `grid` holds the level's characters as ASCII codes, in 16 rows. `path` is the runner's x and y
    in px after each frame, and `restarts` the columns where it had to start again.
    """

    def __init__(self, grid: Grid, playthrough: Playthrough | None = None) -> None:
        playthrough = playthrough or play_level(grid)
        self.grid = grid
        self.path = playthrough.path
        self.restarts = [column for column in playthrough.restarts if column < grid.shape[1] - 1]
        self.segments = math.ceil(grid.shape[1] / SEGMENT)
        self.unplayable = frozenset(column // SEGMENT for column in self.restarts)
        self._patterns: dict[int, Array] = {}
        self._distinct: dict[int, frozenset[int]] = {}
        self._traces: dict[int, Array] = {}

    def first_column(self, segment: int) -> int:
        """Where a segment's 16 columns start. A partial last one reaches back to make 16."""
        return max(0, min(SEGMENT * segment, self.grid.shape[1] - SEGMENT))

    def tiles(self, segment: int) -> Grid:
        column = self.first_column(segment)
        return self.grid[:, column : column + SEGMENT]

    def patterns(self, column: int) -> Array:
        """A code for each 2 x 2 block in the 16 columns from this one, sorted."""
        if column not in self._patterns:
            window = self.grid[:, column : column + SEGMENT].astype(np.int32)
            pairs = window[:-1] << 8 | window[1:]
            self._patterns[column] = np.sort(pairs[:, :-1] << 16 | pairs[:, 1:], axis=None)
        return self._patterns[column]

    def distinct_patterns(self, column: int) -> frozenset[int]:
        if column not in self._distinct:
            self._distinct[column] = frozenset(self.patterns(column).tolist())
        return self._distinct[column]

    def trace(self, segment: int) -> Array:
        """The runner's positions in a segment, in tiles, with x counted from the first of them."""
        if segment not in self._traces:
            # A segment that the runner skipped has the one position nearest to it.
            start = min(self._trace_bounds[segment], len(self.path) - 1)
            trace = self.path[start : max(self._trace_bounds[segment + 1], start + 1)]
            self._traces[segment] = (trace - (trace[0, 0], 0)) / TILE
        return self._traces[segment]

    @cached_property
    def _trace_bounds(self) -> list[int]:
        limits = TILE * SEGMENT * np.arange(1, self.segments + 1)
        limits[-1] = TILE * (self.grid.shape[1] - 1)
        furthest = np.maximum.accumulate(self.path[:, 0])
        return [0, *np.searchsorted(furthest, limits).tolist()]

    @cached_property
    def patterns_so_far(self) -> list[int]:
        """For each segment, the number of distinct patterns in it and all before it."""
        seen: set[int] = set()
        counts = []
        for segment in range(self.segments):
            seen |= self.distinct_patterns(self.first_column(segment))
            counts.append(len(seen))
        return counts
