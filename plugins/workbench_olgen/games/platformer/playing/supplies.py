"""Where a learning player's levels come from. Each has a number, and evaluation has its own."""

import functools
import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from workbench import Array, Purpose, State, UserError
from workbench_olgen.design.designer import Designer
from workbench_olgen.games.platformer.engine.grid import ROWS, SEGMENT, Grid, checked_grid
from workbench_olgen.games.platformer.playing.courses import obstacle_course
from workbench_olgen.games.platformer.playing.learned_player import MOST_COLUMNS
from workbench_olgen.games.platformer.scoring.markers import can_finish, can_start
from workbench_olgen.level_files import read_levels
from workbench_olgen.training.carried import as_file

ENDLESS = 2**48
_DESIGNED_LEVELS_KEPT = 20_000

_log = logging.getLogger("workbench")


class Supply(ABC):
    """Numbered levels."""

    def __init__(self, pool: int | None) -> None:
        self._pool = pool or ENDLESS

    def draw(self, purpose: Purpose, rng: np.random.Generator) -> int:
        return int(
            rng.integers(self._pool) if purpose == "train" else ENDLESS + rng.integers(ENDLESS)
        )

    @abstractmethod
    def level(self, number: int) -> Grid: ...


class Shuffled(Supply):
    """Segments in a random order, from one to start in to one with room for the flag.

    A share of the levels are obstacle courses instead.
    """

    def __init__(self, tiles: Array, segments: int, courses: float, pool: int | None) -> None:
        super().__init__(pool)
        self._tiles, self._segments, self._courses = tiles, segments, courses
        self._firsts, self._lasts = (
            np.flatnonzero(fits(tiles)) for fits in (can_start, can_finish)
        )

    def level(self, number: int) -> Grid:
        # A hash is far quicker to start than a generator.
        digest = hashlib.shake_128(b"%d" % number).digest(4 * self._segments + 4)
        draws, (kind,) = np.split(np.frombuffer(digest, "<u4"), [-1])
        if kind < self._courses * 2**32:
            return obstacle_course(number, SEGMENT * self._segments)
        indices = draws % len(self._tiles)
        indices[0] = self._firsts[draws[0] % len(self._firsts)]
        indices[-1] = self._lasts[draws[-1] % len(self._lasts)]
        return np.asarray(self._tiles[indices].transpose(1, 0, 2).reshape(ROWS, -1))


class Designed(Supply):
    """A designer's levels, each proved by the solver. `order` is for `Designer.design`."""

    def __init__(self, run: State, order: dict[str, Any], pool: int | None, trust: bool) -> None:
        super().__init__(pool)
        self._arguments = run, order, pool, trust

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Designed, self._arguments

    def level(self, number: int) -> Grid:
        grid: Grid = self._design(number)
        return grid

    @functools.cached_property
    def _design(self) -> Any:
        run, order, pool, trust = self._arguments
        with as_file(run) as path:
            designer = Designer(path, trust=trust)
        remembering = functools.lru_cache(_DESIGNED_LEVELS_KEPT if pool else 1000)
        return remembering(lambda number: designer.design(seed=number, **order).tiles)


class Listed(Supply):
    """Levels from files. `unseen` marks those that are kept for evaluation."""

    def __init__(self, grids: list[Grid], unseen: Array) -> None:
        self.grids, self.unseen = grids, unseen
        self._numbers = {"train": np.flatnonzero(~unseen), "eval": np.flatnonzero(unseen)}

    @classmethod
    def read(cls, paths: Sequence[Path], share: float, trained: "Listed | None") -> "Listed":
        """With a run that has `trained` on other files, evaluation takes all that are new to it."""
        levels = read_levels(paths)
        if wide := next((each for each in levels if each.grid.shape[1] > MOST_COLUMNS), None):
            raise UserError(f"{wide.name} is over the player's limit of {MOST_COLUMNS:,} columns.")
        # By content, so that copies count once, and names and order change nothing.
        by_digest = {_digest(each.grid): each.grid for each in levels}
        digests = sorted(by_digest)
        count = min(max(round(share * len(digests)), share > 0), len(digests) - 1)
        unseen = np.arange(len(digests)) < count
        if trained:
            seen = {_digest(trained.grids[number]) for number in np.flatnonzero(~trained.unseen)}
            unseen = np.array([digest not in seen for digest in digests])
        if share and not unseen.any():
            _log.warning("Warning: no level is unseen in training, so evaluation plays seen ones.")
        return cls([by_digest[digest] for digest in digests], unseen)

    @classmethod
    def from_state(cls, state: State) -> "Listed":
        grids = np.split(state["grids"], np.cumsum(state["widths"])[:-1], axis=1)
        return cls([checked_grid(grid) for grid in grids], state["unseen"])

    def state(self) -> State:
        widths = np.array([grid.shape[1] for grid in self.grids])
        return {"grids": np.hstack(self.grids), "widths": widths, "unseen": self.unseen}

    def draw(self, purpose: Purpose, rng: np.random.Generator) -> int:
        numbers = self._numbers[purpose]
        return int(rng.choice(numbers if len(numbers) else len(self.grids)))

    def level(self, number: int) -> Grid:
        return self.grids[number]


def _digest(grid: Grid) -> bytes:
    return hashlib.sha256(grid.tobytes()).digest()
