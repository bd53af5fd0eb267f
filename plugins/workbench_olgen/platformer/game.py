"""One game, played from Python a frame at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from workbench_olgen.platformer.frame import play_frame, set_up
from workbench_olgen.platformer.jit import announce_compile
from workbench_olgen.platformer.state import COLUMN, GAME, Kind, Size, Status
from workbench_olgen.platformer.text import Grid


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


class Game:
    def __init__(self, grid: Grid, size: Size = Size.SMALL) -> None:
        self.level = np.zeros(grid.shape[1], COLUMN)
        self.records = np.zeros(1, GAME)
        self.now = self.records[0]["now"]
        announce_compile(play_frame)
        set_up(np.array(grid, order="C"), np.empty(grid.shape, np.uint8), self.level, self.records)
        self.now["size"] = size
        self.step(0)

    def step(self, buttons: int) -> None:
        play_frame(self.records, self.level, int(buttons))

    @property
    def status(self) -> Status:
        return Status(self.now["status"])

    @property
    def player(self) -> Player:
        motion = (self.now["player"][name].item() for name in ("x", "y", "vx", "vy"))
        return Player(*motion, *(self.now[name].item() for name in ("size", "coins", "lives")))

    @property
    def sprites(self) -> list[Sprite]:
        bodies = self.records[0]["sprites"][: self.now["sprite_count"]]
        return [Sprite(Kind(body["kind"]), float(body["x"]), float(body["y"])) for body in bodies]


def replay(grid: Grid, buttons: Iterable[int], size: int = 0) -> tuple[Status, list[Player]]:
    """How the game stands after these buttons, and the player after each frame."""
    game, frames = Game(grid, Size(size)), []
    for mask in buttons:
        game.step(mask)
        frames.append(game.player)
    return game.status, frames
