"""A game that goes on after a failure, through a level with or without an end."""

from collections.abc import Iterator

import numpy as np

from workbench_olgen.platformer.engine.game import Game
from workbench_olgen.platformer.engine.grid import SEGMENT, SKY, Grid
from workbench_olgen.platformer.engine.state import ROWS, TILE, Status, Tile
from workbench_olgen.platformer.players.runner.playthrough import columns_lost
from workbench_olgen.platformer.players.runner.runner import STRETCH, Runner
from workbench_olgen.platformer.players.runner.search import new_search

# An endless level is made this many columns ahead of the player: more than the runner looks.
_AHEAD = 2 * SEGMENT
# It is forgotten in whole stretches, so that the runner counts them as it does in a whole level.
_STRETCH_COLUMNS = STRETCH // TILE
_RUN_UP = 4
_SAFE_FRAMES = 60
_NO_TIME_LIMIT = 2**62


class Course:
    """`more` gives the columns that follow `grid`. With `watch`, the runner plays."""

    def __init__(self, grid: Grid, more: Iterator[Grid] | None, watch: bool) -> None:
        self._grid, self._more = grid, more
        self._search = new_search() if watch else None
        self.first_column = self.failures = 0
        self.finished = False
        self._extend(0)
        self._begin(Game(self._grid))

    @property
    def column(self) -> int:
        return self.first_column + int(self.game.player.x / TILE)

    @property
    def has_failed(self) -> bool:
        return not self.finished and self.game.status != Status.RUNNING

    def step(self, buttons: int = 0) -> None:
        if self.runner:
            self.runner.play(frames=1)
        else:
            self.game.step(buttons)
        self.finished |= self.game.status == Status.WIN
        between_moves = not (self.runner and self.runner.state["frames_left"])
        if self._more and self.game.status == Status.RUNNING and between_moves:
            self._scroll()

    def start_again(self, skip: bool = False) -> None:
        """A person goes back for a run-up, unless they skip. The runner goes on, as it scores."""
        self.failures += 1
        column = int(self.game.player.x / TILE)
        self._extend(column + _RUN_UP)
        if self.runner:
            self.finished = columns_lost(self.game) >= self._grid.shape[1] - 1
            if not self.finished:
                self._drop(columns_lost(self.game))
                self._begin(Game(self._grid))
            return
        grid = np.where(self._grid == ord("M"), SKY, self._grid)
        last = min(len(self.game.level), grid.shape[1]) - 1
        ahead, behind = range(column + _RUN_UP, last + 1), range(column - _RUN_UP, -1, -1)
        places = ((self._footing(each), each) for each in ([*ahead] if skip else []) + [*behind])
        place = next((each for each in places if each[0] > 0 and grid[each] == SKY), None)
        if place:
            grid[place] = ord("M")
        self._begin(Game(grid if place else self._grid))
        self.game.now["invulnerable"] = _SAFE_FRAMES

    def _footing(self, column: int) -> int:
        """The lowest row of air with ground under it, or else 0."""
        tiles = self.game.level["tiles"][column]
        bears = np.isin(tiles, (Tile.SOLID, Tile.PLATFORM))
        return max((r for r in range(ROWS - 1) if tiles[r] == Tile.AIR and bears[r + 1]), default=0)

    def _begin(self, game: Game) -> None:
        self.game, self.runner = game, Runner(game, self._search) if self._search else None
        self.finished = game.status == Status.WIN
        if self._more or not self.runner:
            game.records["time_limit"] = _NO_TIME_LIMIT

    def _extend(self, column: int) -> None:
        while self._more and self._grid.shape[1] < column + _AHEAD:
            self._grid = np.hstack([self._grid, next(self._more)])

    def _drop(self, columns: int) -> None:
        self._grid = self._grid[:, columns:]
        self.first_column += columns

    def _scroll(self) -> None:
        column, width, runner = int(self.game.player.x / TILE), len(self.game.level), self.runner
        if column + _AHEAD <= width:
            return
        self._extend(column)
        stretches = max(0, column - SEGMENT) // _STRETCH_COLUMNS
        # The last column was cleared for a flag pole.
        snapshot = self.game.snapshot(width - 1).scrolled(stretches * _STRETCH_COLUMNS)
        self._drop(stretches * _STRETCH_COLUMNS)
        self._begin(Game(self._grid))
        self.game.restore(snapshot)
        if runner and self.runner:
            self.runner.records[:] = runner.records
            self.runner.state["stretch"] -= stretches
