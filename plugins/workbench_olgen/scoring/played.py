"""A level together with the runner's way through it, cut into segments."""

import math
from functools import cached_property

import numpy as np

from workbench import Array
from workbench_olgen.platformer.engine.grid import SEGMENT, Grid
from workbench_olgen.platformer.engine.state import TILE
from workbench_olgen.platformer.players.runner.playthrough import Playthrough, play_level
from workbench_olgen.scoring.patterns import Patterns


class PlayedLevel:
    """What a reward term can ask about a level. Segments count from 0, which earns no reward.

    `grid` holds the level's characters as ASCII codes, in 16 rows. `path` is the runner's x and y
    in px after each frame, and `restarts` the columns where it had to start again. `segments` is
    their number, and `unplayable` the set of those with a restart.
    """

    def __init__(
        self, grid: Grid, _playthrough: Playthrough | None = None, _patterns: Patterns | None = None
    ) -> None:
        playthrough = _playthrough or play_level(grid)
        self.grid = grid
        self.path = playthrough.path
        self.restarts = [column for column in playthrough.restarts if column < grid.shape[1] - 1]
        self.segments = math.ceil(grid.shape[1] / SEGMENT)
        self.unplayable = frozenset(column // SEGMENT for column in self.restarts)
        self._patterns = _patterns or Patterns(grid)
        self._traces: dict[int, Array] = {}

    def tiles(self, segment: int) -> Grid:
        """A segment's 16 columns. A partial last one reaches back to make 16."""
        column = self._patterns.first_column(segment)
        return self.grid[:, column : column + SEGMENT]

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
