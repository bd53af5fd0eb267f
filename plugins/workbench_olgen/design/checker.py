"""Checking an endless level a segment at a time, in constant time and memory."""

import numpy as np

from workbench_olgen.platformer.engine.game import Game, Snapshot
from workbench_olgen.platformer.engine.grid import SEGMENT, SKY, Grid
from workbench_olgen.platformer.engine.state import ROWS, TILE, Status
from workbench_olgen.platformer.players.runner.runner import NODES_A_STRETCH, Runner
from workbench_olgen.platformer.players.runner.search import new_search

FLAT: Grid = np.full((ROWS, SEGMENT), SKY, np.uint8)
FLAT[-2:] = ord("X")
# Columns of flat ground that the runner must cross after a segment, to show that it got out.
_LANDING = 4
# Less than when it scores: a segment that takes it this long may well stop it on another approach.
_PATIENCE = NODES_A_STRETCH // 4
# Columns of flat ground before further approaches. The runner misjudges plants, and passes some
# only by luck, so a segment with one gets them all.
_RUN_UPS = (6, 3, 9, 4)


class Checker:
    """Keeps one game going. Its runner waits at the start of the latest segment that passed."""

    def __init__(self) -> None:
        self._search = new_search()
        self._passed: Grid = FLAT[:, :0]
        self._waiting: tuple[Snapshot, int] | None = None  # with the runner's next move

    def passes(self, segment: Grid) -> bool:
        """Whether the runner gets through the segment and onto flat ground. If so, it is added."""
        grid = np.hstack([self._passed, segment])
        game, move = Game(np.hstack([grid, FLAT, FLAT])), 0
        if self._waiting:
            snapshot, move = self._waiting
            game.restore(snapshot)
        runner = Runner(game, self._search, _PATIENCE, move)
        if not _reaches(runner, game, self._passed.shape[1]):
            return False
        # A pipe in the last column may yet join one in the next segment.
        snapshot, move = game.snapshot(grid.shape[1] - 1), int(runner.state["move"])
        if not _reaches(runner, game, grid.shape[1] + _LANDING):
            return False
        run_ups = _RUN_UPS if (segment == ord("T")).any() else _RUN_UPS[:1]
        if self._waiting and any(self._fails_after(run_up, segment) for run_up in run_ups):
            return False
        dropped = max(0, grid.shape[1] - 2 * SEGMENT)
        self._passed, self._waiting = grid[:, dropped:], (snapshot.scrolled(dropped), move)
        return True

    def _fails_after(self, run_up: int, segment: Grid) -> bool:
        """Whether a new game, which comes to the segment at another pace, ends in it."""
        before = np.hstack([FLAT[:, :run_up], self._passed[:, -SEGMENT // 2 :]])
        game = Game(np.hstack([before, segment, FLAT, FLAT]))
        runner = Runner(game, self._search, _PATIENCE)
        if _reaches(runner, game, before.shape[1] + SEGMENT + _LANDING):
            return False
        return bool(game.player.x >= TILE * before.shape[1])

    def add_flat(self) -> None:
        """The latest segment passed with flat ground after it, so this needs no check."""
        if not self.passes(FLAT):
            self._passed, self._waiting = FLAT, None


def _reaches(runner: Runner, game: Game, column: int) -> bool:
    while game.status == Status.RUNNING and game.player.x <= TILE * column:
        runner.play(until_x=float(TILE * column))
    return game.status == Status.RUNNING
