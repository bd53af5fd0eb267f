"""One game, played from Python a frame at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from workbench_olgen.platformer.engine.frame import play_frame, set_up
from workbench_olgen.platformer.engine.grid import Grid
from workbench_olgen.platformer.engine.jit import announce_compile
from workbench_olgen.platformer.engine.sprites import CANNON_PERIOD
from workbench_olgen.platformer.engine.state import (
    COLUMN,
    GAME,
    NOWHERE,
    ROWS,
    TILE,
    Kind,
    Records,
    Size,
    Status,
)


class Player(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float
    size: int
    coins: int
    lives: int


class Sprite(NamedTuple):
    kind: Kind
    x: float
    y: float


class Snapshot(NamedTuple):
    """A game, with the tiles of its first columns. It can go on in a level that begins alike."""

    tiles: Records
    now: Records
    sprites: Records

    def scrolled(self, columns: int) -> "Snapshot":
        """The same game less this many columns on the left, and with its clock turned back."""
        now, sprites = self.now.copy(), self.sprites.copy()
        now["player"]["x"] -= TILE * columns
        now["first_seen_column"] -= columns
        now["last_seen_column"] -= columns
        now["tick"] %= CANNON_PERIOD
        sprites["x"] -= TILE * columns
        sprites["origin"] = np.maximum(sprites["origin"] - ROWS * columns, NOWHERE)
        return Snapshot(self.tiles[columns:], now, sprites)


class Game:
    def __init__(self, grid: Grid, size: Size = Size.SMALL) -> None:
        self.grid = grid
        self.level = np.zeros(grid.shape[1], COLUMN)
        self.records = np.zeros(1, GAME)
        self.now = self.records[0]["now"]
        announce_compile(play_frame)
        set_up(np.array(grid, order="C"), np.empty(grid.shape, np.uint8), self.level, self.records)
        self.now["size"] = size
        self.step(0)

    def step(self, buttons: int) -> None:
        play_frame(self.records, self.level, int(buttons))

    def snapshot(self, columns: int) -> Snapshot:
        return Snapshot(
            self.level["tiles"][:columns].copy(), self.records["now"].copy(), self.bodies.copy()
        )

    def restore(self, snapshot: Snapshot) -> None:
        self.level["tiles"][: len(snapshot.tiles)] = snapshot.tiles
        self.records["now"] = snapshot.now
        self.bodies[:] = snapshot.sprites

    @property
    def bodies(self) -> Records:
        bodies: Records = self.records[0]["sprites"][: self.now["sprite_count"]]
        return bodies

    @property
    def status(self) -> Status:
        return Status(self.now["status"])

    @property
    def player(self) -> Player:
        motion = (self.now["player"][name].item() for name in ("x", "y", "vx", "vy"))
        return Player(*motion, *(self.now[name].item() for name in ("size", "coins", "lives")))

    @property
    def sprites(self) -> list[Sprite]:
        return [Sprite(Kind(b["kind"]), float(b["x"]), float(b["y"])) for b in self.bodies]


def replay(grid: Grid, buttons: Iterable[int], size: int = 0) -> tuple[Status, list[Player]]:
    """How the game stands after these buttons, and the player after each frame."""
    game, frames = Game(grid, Size(size)), []
    for mask in buttons:
        game.step(mask)
        frames.append(game.player)
    return game.status, frames
