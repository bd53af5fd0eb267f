"""Priorities for replay (Schaul et al., 2016), in a tree of sums."""

import numpy as np

from workbench.core.state import Array


class SumTree:
    """Each sum is recomputed from its two parts, so the leaves alone decide the tree's bits."""

    def __init__(self, size: int) -> None:
        self._depth = (size - 1).bit_length()
        self._sums = np.zeros(2 << self._depth)
        self.leaves = self._sums[1 << self._depth :]
        self._changed: list[int] = []

    def set(self, rows: Array | int, values: Array | float) -> None:
        self.leaves[rows] = values
        self._changed += np.atleast_1d(rows).tolist()

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Rows, each as likely as its share of the total."""
        nodes = np.array(self._changed, np.int64) + (1 << self._depth)
        self._changed = []
        for _ in range(self._depth):
            nodes >>= 1
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]

        left_over = (np.arange(count) + rng.random(count)) / count * self._sums[1]
        nodes = np.ones(count, np.int64)
        for _ in range(self._depth):
            left = self._sums[2 * nodes]
            # Rounding must not lead into an empty branch.
            go_right = (left_over >= left) & (self._sums[2 * nodes + 1] > 0)
            left_over -= left * go_right
            nodes = 2 * nodes + go_right
        return nodes - (1 << self._depth)
