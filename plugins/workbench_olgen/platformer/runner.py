"""The runner: the simulated player whose path through a level decides the level's scores."""

import math
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench_olgen.platformer.frame import run_frame
from workbench_olgen.platformer.futures import FRAMES_A_MOVE, MOVES, NO_MOVE, NODES_A_FRAME, forget
from workbench_olgen.platformer.game import Game
from workbench_olgen.platformer.jit import entry_point
from workbench_olgen.platformer.search import (
    Search,
    best_move,
    new_search,
    search_frame,
    start_search,
)
from workbench_olgen.platformer.state import ROWS, TILE, Records, Status, record
from workbench_olgen.platformer.text import SKY, Grid
from workbench_olgen.platformer.world import commit_changes

STRETCH = 512
NODES_A_STRETCH = 120 * NODES_A_FRAME
_FRAMES_A_CALL = 4096
_SAVE_SPACING = 48

# Zeroed, it starts a game: move 0 is right with speed.
RUNNER = record(move="i8", stretch="i8", nodes="i8")

_memory = threading.local()


@entry_point
def _play(
    games: Records, level: Records, runners: Records, search: Search, path: Records, until_x: float
) -> int:
    """Play whole moves until the game ends, `path` is full or x passes `until_x`; count frames."""
    game, runner, frames = games[0], runners[0], 0
    now = game.now
    search.known.games[0].saw_end = False
    while now.status == Status.RUNNING and frames + FRAMES_A_MOVE <= len(path):
        start_search(search, game, level, runner.move)
        for _ in range(1 if runner.move == NO_MOVE else FRAMES_A_MOVE):
            runner.nodes += search_frame(search, level)
            run_frame(game, level, 0 if runner.move == NO_MOVE else MOVES[runner.move])
            path[frames, 0], path[frames, 1] = now.player.x, now.player.y
            frames += 1
            if int(now.player.x / STRETCH) > runner.stretch:
                runner.stretch, runner.nodes = int(now.player.x / STRETCH), 0
            elif runner.nodes >= NODES_A_STRETCH and now.status == Status.RUNNING:
                now.status = Status.TIME_OUT
            if now.status != Status.RUNNING:
                break
        runner.move = best_move(search)
        commit_changes(game, level)
        if now.player.x > until_x:
            break
    game.saw_end |= search.known.games[0].saw_end
    return frames


@dataclass(frozen=True)
class Playthrough:
    """Positions in px after every frame, and the columns where the runner had to start again."""

    path: NDArray[np.float64]
    restarts: tuple[int, ...]


@dataclass(frozen=True)
class _SavedGame:
    """A moment of a playthrough that more columns on the right could not have changed."""

    earlier: Playthrough
    tiles: Records
    now: Records
    sprites: Records
    runner: Records


def play_level(grid: Grid) -> Playthrough:
    """Play a level from its first column to its last, starting again after each failure."""
    return _play_on(grid, None, save=False)[0]


def compile_runner() -> None:
    """Compile the engine and the runner now, or load their machine code."""
    play_level(np.full((ROWS, 2), SKY, np.uint8))


class GrowingLevel:
    """Plays a level that gains columns, with the results of `play_level` but not its cost."""

    def __init__(self) -> None:
        self.grid: Grid = np.empty((ROWS, 0), np.uint8)
        self._saved: _SavedGame | None = None

    def extend(self, columns: Grid) -> Playthrough:
        self.grid = np.hstack([self.grid, columns])
        playthrough, self._saved = _play_on(self.grid, self._saved, save=True)
        return playthrough


def _play_on(
    grid: Grid, saved: _SavedGame | None, save: bool
) -> tuple[Playthrough, _SavedGame | None]:
    if not hasattr(_memory, "search"):
        _memory.search = new_search()
    pieces = [saved.earlier.path] if saved else []
    restarts = saved.earlier.restarts if saved else ()
    resume_from, piece = saved, np.empty((_FRAMES_A_CALL, 2))
    while True:
        start = restarts[-1] if restarts else 0
        game, runner = Game(grid[:, start:]), np.zeros(1, RUNNER)
        forget(_memory.search.known)
        if resume_from:
            _restore(resume_from, game, runner)
            resume_from = None
        while True:
            save = save and not game.records[0]["saw_end"]
            if save and pieces and game.status == Status.RUNNING:
                saved = _save(Playthrough(np.vstack(pieces), restarts), game, runner)
            until_x = game.player.x + _SAVE_SPACING if save else math.inf
            frames = _play(game.records, game.level, runner, _memory.search, piece, until_x)
            # A game that is won where it starts has no frames, but still a place.
            places = piece[:frames] if frames or pieces else [game.player[:2]]
            pieces.append(np.add(places, (TILE * start, 0)))
            if game.status != Status.RUNNING:
                break
        save = save and not game.records[0]["saw_end"]
        if game.status != Status.WIN:
            restarts += (start + max(1, math.ceil(game.player.x / TILE)),)
        if game.status == Status.WIN or restarts[-1] >= grid.shape[1] - 1:
            return Playthrough(np.vstack(pieces), restarts), saved


def _save(earlier: Playthrough, game: Game, runner: Records) -> _SavedGame:
    sprites = game.records[0]["sprites"][: game.now["sprite_count"]]
    # The last column holds the flag pole, which will move.
    tiles = game.level["tiles"][:-1]
    return _SavedGame(
        earlier, tiles.copy(), game.records["now"].copy(), sprites.copy(), runner.copy()
    )


def _restore(saved: _SavedGame, game: Game, runner: Records) -> None:
    game.level["tiles"][: len(saved.tiles)] = saved.tiles
    game.records["now"] = saved.now
    game.records[0]["sprites"][: len(saved.sprites)] = saved.sprites
    runner[:] = saved.runner
