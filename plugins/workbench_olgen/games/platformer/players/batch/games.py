"""A batch of games, each in a level of its own."""

from typing import Literal, TypeAlias

import numpy as np

from workbench import Array, State
from workbench_olgen.games.platformer.engine.frame import ENGINE, set_up
from workbench_olgen.games.platformer.engine.game import Game, Snapshot, time_limit
from workbench_olgen.games.platformer.engine.grid import Grid, compiled_layout, flat_ground
from workbench_olgen.games.platformer.engine.state import (
    BODY,
    COLUMN,
    GAME,
    GAME_STATE,
    MAX_SPRITES,
    record,
)
from workbench_olgen.games.platformer.players.batch import predictive_view, stepping, views
from workbench_olgen.jit import announce_compile

Observation: TypeAlias = Literal["compact", "grid", "predictive"]

# What of a GAME lasts between frames. The rest, which is most of it, is room for searches.
_GAME = record(now=GAME_STATE, time_limit="i8", finish_x="f4", sprites=(BODY, MAX_SPRITES))


class Games:
    """`now` holds each one's GAME_STATE."""

    def __init__(self, count: int) -> None:
        self._records, self._levels = np.zeros(count, _GAME), np.zeros((count, 1), COLUMN)
        self._widths, self._grids = np.ones(count, np.int64), [flat_ground(1)] * count
        self.now, self._scratch = self._records["now"], np.zeros(1, GAME)
        ENGINE.load()
        announce_compile(stepping.hold_buttons, "the player's environment")

    def start(self, index: int, grid: Grid) -> None:
        """As `Game` starts."""
        tiles, width = compiled_layout(grid), grid.shape[1]
        if width > (room := self._levels.shape[1]):
            levels, self._levels = self._levels, np.zeros((len(self._levels), width), COLUMN)
            self._levels[:, :room] = levels
        own = slice(index, index + 1)
        self._records[own].view(np.uint8)[:] = 0
        self._widths[index], self._grids[index] = width, grid
        set_up(tiles, np.empty_like(tiles), self._levels[index, :width], self._records[own])
        self._records["time_limit"][index] = time_limit(width)
        self._hold(own, np.zeros((1, 1), np.uint8), np.ones(1, np.int64))

    def replay(self, index: int, buttons: Array, frames: int) -> None:
        """Start the game's level again, and hold each of these masks for `frames`."""
        self.start(index, self._grids[index])
        self._hold(slice(index, index + 1), buttons[None], np.full(1, frames))

    def hold(self, buttons: Array, frames: Array) -> None:
        """Play each game's mask of buttons for its number of frames, which is int64."""
        self._hold(slice(None), buttons[:, None], frames)

    def _hold(self, rows: slice, buttons: Array, frames: Array) -> None:
        games = self._records[rows], self._levels[rows], self._widths[rows]
        stepping.hold_buttons(*games, np.array(buttons, np.uint8), frames, self._scratch)

    def observe(self, view: Observation, rows: Array, stalls: Array, out: Array) -> None:
        """Into these rows of `out`. `stalls` is as the predictive view takes it."""
        games = self._records, self._levels, self._widths, rows
        if view == "predictive":
            predictive_view.observe(*games, stalls, out)
        elif view == "compact":
            views.observe_compact(*games, out)
        else:
            out[rows] = 0
            views.observe_grid(*games, out)

    def copy_of(self, index: int) -> Game:
        game, now = Game(self._grids[index]), self.now[index : index + 1]
        tiles = self._levels["tiles"][index, : self._widths[index]]
        game.restore(
            Snapshot(tiles, now, self._records["sprites"][index, : now["sprite_count"][0]])
        )
        return game

    def state(self) -> State:
        """What play has changed. The rest follows from the grids."""
        used = np.arange(self._levels.shape[1]) < self._widths[:, None]
        sprites = self._records["sprites"][:, : self.now["sprite_count"].max()]
        return {
            "grids": np.hstack(self._grids),
            "widths": self._widths.copy(),
            "tiles": self._levels["tiles"][used],
            "now": _as_bytes(self.now[:, None]),
            "sprites": _as_bytes(sprites),
        }

    def load_state(self, state: State) -> None:
        cuts = np.cumsum(state["widths"])[:-1]
        grids, tiles = np.split(state["grids"], cuts, axis=1), np.split(state["tiles"], cuts)
        for index, (grid, changed) in enumerate(zip(grids, tiles, strict=True)):
            self.start(index, grid)
            self._levels["tiles"][index, : grid.shape[1]] = changed
        sprites = self._records["sprites"]
        stored = state["sprites"].view(sprites.dtype)
        sprites[:, : stored.shape[1]] = stored
        self.now[:] = state["now"].view(self.now.dtype)[:, 0]
        # Compiled code checks no index.
        counts = self.now["sprite_count"]
        if not ((counts >= 0) & (counts < sprites.shape[1]) & (self.now["last_change"] < 0)).all():
            raise ValueError("a game is damaged")


def _as_bytes(records: Array) -> Array:
    packed = np.zeros(records.shape, records.dtype)
    packed[:] = records
    return packed.view(np.uint8)
