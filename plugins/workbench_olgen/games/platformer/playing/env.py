"""The game itself as a Gymnasium environment, single or batched."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from workbench import Array, Options, State, UserError
from workbench_olgen.games.platformer.drawing.screen import FPS, draw_game
from workbench_olgen.games.platformer.engine.grid import ROWS, Grid, checked_grid
from workbench_olgen.games.platformer.engine.state import TILE, Button, Status
from workbench_olgen.games.platformer.players.batch import predictive_view, views
from workbench_olgen.games.platformer.players.batch.games import Games, Observation
from workbench_olgen.games.platformer.playing.retries import Retries

# The level of a task, or with None a random one.
LevelOf: TypeAlias = Callable[[Any, np.random.Generator], Grid]

_RIGHT, _LEFT = Button.RIGHT | Button.SPEED, Button.LEFT | Button.SPEED
BUTTONS = np.array(
    [0, _RIGHT, _RIGHT | Button.JUMP, Button.JUMP, _LEFT, _LEFT | Button.JUMP], np.int64
)
_PIXELS_A_REWARD = 160
# Frames with no new ground, after which an episode is truncated.
PATIENCE = 180
_SPACES: dict[str, Any] = {
    "compact": Box(-2, 2, (views.COMPACT_SIZE,)),
    "grid": Box(0, 255, (ROWS, views.GRID_COLUMNS, views.CHANNELS), np.uint8),
    "predictive": Box(-predictive_view.LARGEST, predictive_view.LARGEST, (predictive_view.SIZE,)),
}


class Rewards(Options):
    """The rewards beside that of a win, which is 1."""

    progress: float = Field(1, description="Reward for ten tiles to the right.")
    death: float = Field(-1, description="Reward for a death.")
    stuck: float = Field(
        0,
        description="Reward for giving up, which then terminates an episode; with 0 it truncates.",
    )


class Rules(NamedTuple):
    """What the player sees, the frames in a step, the retries in a level, and the rewards."""

    observation: Observation
    frames: int
    retries: int
    rewards: Rewards


class PlatformerVector(VectorEnv[Array, Array, Array]):
    """`reset` takes the options `task`, `level` (a grid of ASCII codes) and `reset_mask`."""

    def __init__(
        self,
        count: int,
        level_of: LevelOf,
        rules: Rules,
        autoreset_mode: AutoresetMode | str,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs, self.render_mode, self._level_of = count, render_mode, level_of
        self._rules, self._mode = rules, AutoresetMode(autoreset_mode)
        self.metadata = PlatformerEnv.metadata | {
            "render_fps": FPS // rules.frames,
            "autoreset_mode": self._mode,
        }
        self.single_observation_space = space = _SPACES[rules.observation]
        self.single_action_space = Discrete(len(BUTTONS))
        self.observation_space = batch_space(space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._games, self._all = Games(count), np.arange(count)
        self._observations = np.zeros((count, *space.shape), space.dtype)
        self._furthest, self._stalled = np.zeros(count, np.float32), np.zeros(count, np.int64)
        self._ended = np.ones(count, bool)
        self._retries = Retries(self._games, rules.retries, rules.frames) if rules.retries else None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        goes_on = seed is None and set(options) == {"reset_mask"}
        self._start(self._all[options.get("reset_mask", slice(None))], options, goes_on)
        return self._observations.copy(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        actions, now, playing = np.asarray(actions), self._games.now, ~self._ended
        if actions.shape != playing.shape or not ((actions >= 0) & (actions < len(BUTTONS))).all():
            raise UserError(f"An action is one number from 0 to {len(BUTTONS) - 1} for each game.")
        before = now["player"]["x"].copy()
        self._games.hold(BUTTONS[actions], self._rules.frames * playing.astype(np.int64))
        if self._retries:
            self._retries.record(BUTTONS[actions], playing)
        x, status = now["player"]["x"], now["status"]
        self._stalled = np.where(x > self._furthest, 0, self._stalled + playing)
        self._furthest = np.maximum(self._furthest, x)
        self._observe(self._all)
        won, died = playing & (status == Status.WIN.value), playing & (status == Status.LOSE.value)
        gave_up = (status == Status.TIME_OUT.value) | (
            self._stalled * self._rules.frames >= PATIENCE
        )
        terminated = won | died
        truncated = playing & gave_up & ~terminated
        paid = self._rules.rewards
        terms = {
            "progress": paid.progress * ((x - before) / np.float64(_PIXELS_A_REWARD)),
            "win": 1.0 * won,
            "death": np.where(died, paid.death, 0.0),
        }
        if paid.stuck:
            terms["stuck"] = np.where(truncated, paid.stuck, 0.0)
            terminated, truncated = terminated | truncated, np.zeros_like(truncated)
        rewards = np.sum(list(terms.values()), axis=0)
        info = self._autoreset(terminated | truncated, {"reward_terms": terms, "is_success": won})
        return self._observations.copy(), rewards, terminated, truncated, info

    def render(self) -> tuple[Array, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(np.array(draw_game(self._games.copy_of(row))) for row in range(self.num_envs))

    def get_state(self) -> State:
        own: State = {"furthest": self._furthest, "stalled": self._stalled, "ended": self._ended}
        retries = {"retries": self._retries.state()} if self._retries else {}
        return self._games.state() | {name: each.copy() for name, each in own.items()} | retries

    def set_state(self, state: State) -> None:
        self._games.load_state(state)
        self._furthest[:], self._stalled[:] = state["furthest"], state["stalled"]
        self._ended[:] = state["ended"]
        if self._retries:
            self._retries.load_state(state["retries"])
        self._observe(self._all)

    def _observe(self, rows: Array) -> None:
        time = self._stalled * (2 * self._rules.frames / PATIENCE)
        way_back = (self._furthest - self._games.now["player"]["x"]) / (4 * TILE)
        stalls = np.column_stack([time, way_back])
        self._games.observe(self._rules.observation, rows, stalls, self._observations)

    def _autoreset(self, ended: Array, info: State) -> State:
        due, self._ended = self._ended, self._ended | ended
        if self._mode is AutoresetMode.NEXT_STEP:
            self._start(self._all[due], {}, goes_on=True)
        elif self._mode is AutoresetMode.SAME_STEP and ended.any():
            final = np.full(self.num_envs, None)
            for row in self._all[ended]:
                final[row] = self._observations[row].copy()
            self._start(self._all[ended], {}, goes_on=True)
            return info | {
                "final_obs": final,
                "_final_obs": ended,
                "final_info": info,
                "_final_info": ended,
            }
        return info

    def _start(self, rows: Array, options: State, goes_on: bool) -> None:
        """With `goes_on`, no level or seed was asked for, so a failed game may be retried."""
        given = checked_grid(options["level"]) if "level" in options else None
        for row in rows.tolist():
            if goes_on and self._retry(row):
                continue
            grid = self._level_of(options.get("task"), self.np_random) if given is None else given
            self._games.start(row, grid)
            if self._retries:
                self._retries.begin_level(row)
        self._furthest[rows] = self._games.now["player"]["x"][rows]
        self._stalled[rows], self._ended[rows] = 0, False
        self._observe(rows)

    def _retry(self, row: int) -> bool:
        if not (self._retries and self._ended[row]):
            return False
        status = self._games.now["status"][row]
        is_stuck = status == Status.RUNNING.value
        wasted = int(self._stalled[row]) if is_stuck else 0
        has_failed = is_stuck or status == Status.LOSE.value
        return bool(has_failed) and self._retries.retry(row, wasted, self.np_random)


class PlatformerEnv(gymnasium.Env[Array, int]):
    """One game. `reset` takes the options `task` and `level`. `buttons` has each frame's mask."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, level_of: LevelOf, rules: Rules, render_mode: str | None) -> None:
        alone = rules._replace(retries=0)
        self._batch = PlatformerVector(1, level_of, alone, AutoresetMode.DISABLED, render_mode)
        self.metadata = self.metadata | {"render_fps": FPS // rules.frames}
        self._frames = rules.frames
        self.observation_space = self._batch.single_observation_space
        self.action_space, self.render_mode = self._batch.single_action_space, render_mode
        self.buttons: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.np_random, self.buttons = self.np_random, []
        return self._batch.reset(options=options)[0][0], {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._batch.step(np.array([action]))
        self.buttons += [int(BUTTONS[action])] * self._frames
        terms = {name: float(values[0]) for name, values in info["reward_terms"].items()}
        info = {"reward_terms": terms, "is_success": bool(terms["win"])}
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        frames = self._batch.render()
        return frames and frames[0]
