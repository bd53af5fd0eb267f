"""How like a game's examples some levels are. docs/style.md has the definitions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench import Array, UserError
from workbench_olgen.game.differences import cell_distances
from workbench_olgen.game.game import Game
from workbench_olgen.game.tiles import Alphabet, Grid
from workbench_olgen.threads import on_all_cores

# The share of its cells in which a copy may differ from a window of the examples.
COPY_DIFFERENCE = 0.03
# Early segments have few predecessors to repeat.
_FIRST_COUNTED = 10
_COMPARED_AT_ONCE = 64
# It is odd and its bits look random, so that two blocks are all but sure to get unlike numbers.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Style:
    """The measures of a generator's levels. One is None if the levels are too short for it, or
    if it needs examples and the game has only rules."""

    levels: int
    finishable: float
    known_blocks: float | None
    style_distance: float | None
    copy_share: float | None
    repeat_share: float | None
    examples_distance: float | None  # `style_distance` between the odd and the even examples


def plain(alphabet: Alphabet, tiles: Array) -> Array:
    """With each start and finish read as empty."""
    marked = alphabet.having("start", "finish")[tiles]
    return np.where(marked, alphabet.empty, tiles).astype(np.uint8)


def block_numbers(tiles: Array, side: int) -> Array:
    """For tiles (..., rows, columns), a number for each square block: uint64 (..., blocks)."""
    rows, columns = (max(0, length - side + 1) for length in tiles.shape[-2:])
    numbers = np.zeros((*tiles.shape[:-2], rows, columns), np.uint64)
    for row, column in np.ndindex(side, side):
        numbers *= _HASH_MULTIPLIER
        numbers += tiles[..., row : row + rows, column : column + columns]
    return numbers.reshape(*tiles.shape[:-2], rows * columns)


class BlockShares:
    """The square blocks of some levels, and the share of each. A last share of 0 is all others'."""

    def __init__(self, levels: Iterable[Array], side: int) -> None:
        self._side = side
        numbers = np.concatenate([block_numbers(level, side) for level in levels])
        self._numbers, counts = np.unique(numbers, return_counts=True)
        self.shares = np.append(counts / max(1, len(numbers)), 0)
        self.unknown = len(counts)

    def find(self, tiles: Array) -> Array:
        """For tiles (..., rows, columns), each block's index in `shares`: int32 (..., blocks)."""
        numbers = block_numbers(tiles, self._side)
        indices = np.searchsorted(self._numbers, numbers).astype(np.int32)
        known = np.append(self._numbers, np.uint64(0))[indices] == numbers
        return np.where(known, indices, np.int32(self.unknown))

    def shares_in(self, levels: Iterable[Array]) -> Array:
        """Like `shares`, for other levels."""
        found = np.concatenate([self.find(level) for level in levels])
        return np.asarray(np.bincount(found, minlength=len(self.shares)) / max(1, len(found)))

    def distance(self, shares: Array) -> float:
        """The Jensen-Shannon divergence, in bits."""
        mean = (self.shares + shares) / 2
        parts = (p[p > 0] * np.log2(p[p > 0] / mean[p > 0]) for p in (self.shares, shares))
        return float(sum(part.sum() for part in parts) / 2)


class Examples:
    """A game's examples, as the measures see them."""

    def __init__(self, game: Game) -> None:
        if not (game.corpus or game.has_only_rules):
            raise UserError(f"{game.name} has no examples to go by. List some in its `examples`.")
        self._game = game
        self.levels = [plain(game.alphabet, level.grid) for level in game.corpus]

    @cached_property
    def _windows(self) -> Array:
        size = self._game.geometry.size
        large = (level for level in self.levels if np.greater_equal(level.shape, size).all())
        windows = [sliding_window_view(level, size).reshape(-1, *size) for level in large]
        return np.concatenate([np.empty((0, *size), np.uint8), *windows])

    def copies(self, segments: Array) -> Array:
        """For each of a stack of segments, whether it is all but a window of an example."""
        segments, copied = plain(self._game.alphabet, segments), np.zeros(len(segments), bool)
        for first in range(0, len(segments), _COMPARED_AT_ONCE):
            some = slice(first, first + _COMPARED_AT_ONCE)
            distances = cell_distances(segments[some], self._windows)
            copied[some] = (distances <= COPY_DIFFERENCE * segments[0].size).any(1)
        return copied

    def _halves_distance(self) -> float | None:
        if len(self.levels) < 2:
            return None
        odd = BlockShares(self.levels[::2], 3)
        return odd.distance(odd.shares_in(self.levels[1::2]))

    def measure(self, levels: Sequence[Grid], names: Sequence[str] = ()) -> Style:
        """Rooms count as the segments of one level, and so can repeat each other."""
        game, geometry = self._game, self._game.geometry
        grids = [plain(game.alphabet, level) for level in levels]
        if geometry.has_rooms:
            whole = [grid for grid in grids if grid.shape == geometry.size]
            stacks = [np.array(whole)] if whole else []
        else:
            for number, grid in enumerate(grids):
                if (breadth := len(geometry.strip(grid))) != geometry.breadth:
                    raise UserError(
                        f"{names[number] if names else 'A level'} is {breadth} tiles across, and "
                        f"those of {game.name} are {geometry.breadth}. Is --game the right one?"
                    )
            long = (grid for grid in grids if geometry.length(grid) >= geometry.lines)
            stacks = [geometry.split(grid) for grid in long]
        repeats = _repeats(stacks, game.scale.repeat)
        known, distance, copies = None, None, []
        if self.levels:
            copies = [copy for stack in stacks for copy in self.copies(stack).tolist()]
            small, large = BlockShares(self.levels, 2), BlockShares(self.levels, 3)
            known = float(1 - small.shares_in(grids)[small.unknown])
            distance = large.distance(large.shares_in(grids))
        return Style(
            levels=len(levels),
            finishable=fmean(verdict.solved for verdict in on_all_cores(game.solve, levels)),
            known_blocks=known,
            style_distance=distance,
            copy_share=fmean(copies) if copies else None,
            repeat_share=fmean(repeats) if repeats else None,
            examples_distance=self._halves_distance(),
        )


def _repeats(levels: Sequence[Array], distance: int) -> list[bool]:
    """Whether each late segment is close to an earlier one of its level. If no level is long
    enough to have late ones, the last segments of the longest stand for them."""
    first = max(1, min(_FIRST_COUNTED, max(map(len, levels), default=0) - 1))
    return [
        bool(cell_distances(level[index], level[:index]).min() <= distance)
        for level in levels
        for index in range(first, len(level))
    ]
