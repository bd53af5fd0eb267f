"""The runner: the simulated player whose path through a level decides the level's scores."""

import math

import numpy as np
from numpy.typing import NDArray

from workbench_olgen.games.platformer.engine.frame import run_frame
from workbench_olgen.games.platformer.engine.game import Game
from workbench_olgen.games.platformer.engine.state import Records, Status, record
from workbench_olgen.games.platformer.engine.world import commit_changes
from workbench_olgen.games.platformer.players.runner.search import (
    Search,
    best_move,
    search_frame,
    start_search,
)
from workbench_olgen.games.platformer.players.runner.simulation_cache import (
    FRAMES_A_MOVE,
    MOVES,
    NO_MOVE,
    NODES_A_FRAME,
    invalidate,
)
from workbench_olgen.jit import announce_compile, entry_point

STRETCH = 512
FRAMES_A_STRETCH = 120  # of full searches, before it gives up
NODES_A_STRETCH = FRAMES_A_STRETCH * NODES_A_FRAME
_FRAMES_A_CALL = 4096
# A fraction of a second, so that Ctrl-C and the limit on work are noticed.
_WORK_A_CALL = 1_000_000
_SPRITES_A_NODE = 4

# Zeroed but for its budget and patience, it starts a game: move 0 is right with speed.
RUNNER = record(
    move="i8",
    frames_left="i8",  # of that move
    stretch="i8",
    nodes="i8",  # searched since it entered that stretch
    budget="i8",  # nodes a frame
    patience="i8",  # the nodes after which it gives up
    work="i8",  # all nodes so far, and a share for each sprite that they moved
)


@entry_point
def _play(
    games: Records, level: Records, runners: Records, search: Search, path: Records, until_x: float
) -> int:
    """Play until the game ends, `path` is full or a move ends past `until_x`; count the frames."""
    game, runner, usage, frames = games[0], runners[0], search.cache.usages[0], 0
    now, enough_work = game.now, runner.work + _WORK_A_CALL
    search.cache.games[0].saw_end = False
    while now.status == Status.RUNNING and frames < len(path):
        if runner.frames_left == 0:
            start_search(search, game, level, runner.move)
            runner.frames_left = 1 if runner.move == NO_MOVE else FRAMES_A_MOVE
        usage.sprites_moved = 0
        nodes = search_frame(search, level, runner.budget)
        runner.nodes += nodes
        runner.work += nodes + usage.sprites_moved // _SPRITES_A_NODE
        run_frame(game, level, 0 if runner.move == NO_MOVE else MOVES[runner.move])
        path[frames, 0], path[frames, 1] = now.player.x, now.player.y
        frames += 1
        if int(now.player.x / STRETCH) > runner.stretch:
            runner.stretch, runner.nodes = int(now.player.x / STRETCH), 0
        elif runner.nodes >= runner.patience and now.status == Status.RUNNING:
            now.status = Status.TIME_OUT
        runner.frames_left -= 1
        if runner.frames_left == 0:
            runner.move = best_move(search)
            commit_changes(game, level)
            if now.player.x > until_x or runner.work > enough_work:
                break
    game.saw_end |= search.cache.games[0].saw_end
    return frames


class Runner:
    """Plays one game. Nothing else may use its `search` meanwhile."""

    def __init__(
        self,
        game: Game,
        search: Search,
        patience: int = NODES_A_STRETCH,
        move: int = 0,
        nodes_a_frame: int = NODES_A_FRAME,
    ) -> None:
        # The search's arrays hold no more.
        if not 1 <= nodes_a_frame <= NODES_A_FRAME:
            raise ValueError(f"nodes_a_frame must be from 1 to {NODES_A_FRAME}.")
        announce_compile(_play, "the runner")
        self._game, self._search = game, search
        self.records = np.zeros(1, RUNNER)
        self.state = self.records[0]
        self.state["patience"], self.state["move"] = patience, move
        self.state["budget"] = nodes_a_frame
        invalidate(search.cache)

    def play(self, until_x: float = math.inf, frames: int = _FRAMES_A_CALL) -> NDArray[np.float64]:
        """Play on for a while, and return the position after each frame."""
        game, path = self._game, np.empty((frames, 2))
        return path[: _play(game.records, game.level, self.records, self._search, path, until_x)]
