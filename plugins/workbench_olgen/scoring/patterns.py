"""The 2 x 2 blocks of tiles in a level's windows, on which the content terms are computed."""

import numpy as np

from workbench import Array
from workbench_olgen.platformer.engine.grid import SEGMENT, Grid


class Patterns:
    """Works each window out once. `grid` may be replaced by one that has gained whole segments."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._codes: dict[int, Array] = {}
        self._distinct: dict[int, frozenset[int]] = {}
        self._seen: set[int] = set()
        self._seen_counts: list[int] = []

    def first_column(self, segment: int) -> int:
        """Where a segment's 16 columns start. A partial last one reaches back to make 16."""
        return max(0, min(SEGMENT * segment, self.grid.shape[1] - SEGMENT))

    def of_segment(self, segment: int) -> Array:
        return self.at(self.first_column(segment))

    def at(self, column: int) -> Array:
        """A code for each block in the 16 columns from this one, sorted."""
        if column not in self._codes:
            window = self.grid[:, column : column + SEGMENT].astype(np.int32)
            pairs = window[:-1] << 8 | window[1:]
            self._codes[column] = np.sort(pairs[:, :-1] << 16 | pairs[:, 1:], axis=None)
        return self._codes[column]

    def distinct_at(self, column: int) -> frozenset[int]:
        if column not in self._distinct:
            self._distinct[column] = frozenset(self.at(column).tolist())
        return self._distinct[column]

    def count_so_far(self, segment: int) -> int:
        """The number of distinct blocks in a segment and all before it."""
        for each in range(len(self._seen_counts), segment + 1):
            self._seen |= self.distinct_at(self.first_column(each))
            self._seen_counts.append(len(self._seen))
        return self._seen_counts[segment]
