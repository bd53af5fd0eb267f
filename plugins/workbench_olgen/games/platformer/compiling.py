"""Compiles all that calls the engine, in a process of its own, while the engine itself compiles."""

import numpy as np

from workbench_olgen.games.platformer.engine.frame import ENGINE
from workbench_olgen.games.platformer.engine.grid import flat_ground
from workbench_olgen.games.platformer.engine.state import TILE, Record, Status
from workbench_olgen.games.platformer.players.clumsy import clumsy_deaths
from workbench_olgen.games.platformer.players.runner.playthrough import play_level
from workbench_olgen.games.platformer.players.solver import solve


def _glide_to_the_flag(game: Record, first_column: int, columns: int, buttons: int) -> None:
    player = game.now.player
    player.x, player.vx = player.x + np.float32(TILE), TILE
    if player.x > game.finish_x:
        game.now.status = Status.WIN


if __name__ == "__main__":
    # Callers know the engine only by name, so their machine code is the same.
    ENGINE.stand_in(_glide_to_the_flag)
    # In the order in which a new user needs them.
    for play in (play_level, solve, clumsy_deaths):
        play(flat_ground())
