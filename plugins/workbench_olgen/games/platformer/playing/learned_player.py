"""A trained policy as the player of whole levels."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import workbench
from workbench import Array, State, UserError
from workbench_olgen.game.played import Played
from workbench_olgen.games.platformer.engine.game import Game
from workbench_olgen.games.platformer.engine.grid import SEGMENT, SKY, START, Grid
from workbench_olgen.games.platformer.engine.state import TILE, Status
from workbench_olgen.games.platformer.players.course import Moment
from workbench_olgen.games.platformer.players.respawning import footing
from workbench_olgen.games.platformer.players.runner.playthrough import Playthrough
from workbench_olgen.games.platformer.playing.env import PlatformerEnv
from workbench_olgen.training.carried import as_file

# Each new start lays the whole level out again.
MOST_COLUMNS = 10_000


@dataclass(frozen=True)
class Life:
    """From one start to a win or a failure: the start's cell, and each frame's buttons."""

    start: tuple[int, int] | None  # None is the level's own
    buttons: Array


@dataclass(frozen=True)
class Attempt:
    """A player's way through a level. A restart is the column after a death or a dead end."""

    grid: Grid
    lives: list[Life]
    playthrough: Playthrough

    def moments(self) -> Iterator[Moment]:
        """One for each frame. The game is the same object throughout a life."""
        coins = 0
        for failures, life in enumerate(self.lives):
            game = Game(_starting_at(self.grid, life.start))
            for frame, buttons in enumerate(life.buttons, start=1):
                game.step(buttons)
                won = game.status == Status.WIN
                failed = frame == len(life.buttons) and not won
                column = int(game.player.x / TILE)
                yield Moment(game, column, coins + game.player.coins, failures, won, failed)
            coins += game.player.coins


class LearnedPlayer:
    """The policy of a run on `platformer`. It acts as it does in that run's evaluations."""

    def __init__(self, run: Path, trust: bool = False, name: object = None) -> None:
        view = workbench.load_run(run, trust=trust)
        self._policy, self._env = view.policy, view.make_env()
        self._samples, self._lock = view.config["eval"]["sample"], threading.Lock()
        if not isinstance(game := self._env.unwrapped, PlatformerEnv):
            raise UserError(
                f"{name or run} was not trained to play. Train a player with: "
                "workbench run --env platformer --agent ppo --budget 5M"
            )
        self._game = game

    def attempt(self, grid: Grid) -> Attempt:
        """After a failure it starts again just past that place."""
        if grid.shape[1] > MOST_COLUMNS:
            raise UserError(f"A trained player takes levels of up to {MOST_COLUMNS:,} columns.")
        lives: list[Life] = []
        paths, restarts, start = [], [], None
        while True:
            game = Game(level := _starting_at(grid, start))
            paths.append(np.array([game.player[:2]]))
            buttons = self._play(level)
            paths.append(path := game.play(buttons))
            lives.append(Life(start, buttons[: max(1, len(path))]))
            if game.status == Status.WIN:
                break
            furthest = int(np.vstack(paths[-2:])[:, 0].max()) // TILE
            died = game.status == Status.LOSE
            restarts.append(1 + (int(game.player.x) // TILE if died else furthest))
            ahead = range(furthest + 1, int(game.records["finish_x"][0]) // TILE)
            places = ((footing(game, column), column) for column in ahead)
            if not (start := next((each for each in places if each[0]), None)):
                break
        return Attempt(grid, lives, Playthrough(np.vstack(paths), tuple(restarts)))

    def _play(self, grid: Grid) -> Array:
        with self._lock:
            self._policy.seed(0)
            self._policy.reset()
            observation, ends = self._env.reset(seed=0, options={"level": grid})[0], [False]
            while not any(ends):
                action = self._policy.act(observation, not self._samples)
                observation, _, *ends, _ = self._env.step(action)
            return np.array(self._game.buttons)


class PlayerFailure:
    """The reward term: 1 if a trained player died or got stuck in a segment, and else 0."""

    def __init__(self, run: State, name: object, trust: bool) -> None:
        self._run, self._name, self._trust = run, name, trust
        self._player: LearnedPlayer | None = None
        self._latest: tuple[Played, set[int]] | None = None

    def __reduce__(self) -> tuple[type, tuple[State, object, bool]]:
        return PlayerFailure, (self._run, self._name, self._trust)

    def player(self) -> LearnedPlayer:
        if self._player is None:
            with as_file(self._run) as path:
                self._player = LearnedPlayer(path, self._trust, self._name)
        return self._player

    def __call__(self, level: Played, segment: int) -> float:
        latest = self._latest
        if latest is None or latest[0] is not level:
            restarts = self.player().attempt(level.grid).playthrough.restarts
            latest = self._latest = level, {(column - 1) // SEGMENT for column in restarts}
        return float(segment in latest[1])


def _starting_at(grid: Grid, start: tuple[int, int] | None) -> Grid:
    if start is None:
        return grid
    moved: Grid = np.where(grid == START, SKY, grid).astype(np.uint8)
    moved[start] = START
    return moved
