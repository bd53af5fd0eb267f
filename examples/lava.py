"""Fields of lava as tasks, for a curriculum. Evaluation has more lava than training draws."""

from typing import Any

import gymnasium
import numpy as np

import workbench
from workbench import Array, Purpose, State

SIDE, SIGHT, STEPS = 7, 3, 25
USUAL_LAVA, EVALUATED_LAVA = 1, 18
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))
PPO = {"rollout": 64, "epochs": 3, "batch_size": 256, "activation": "relu", "gamma": 0.95}
SETTINGS = {"num_envs": 32, "agent": PPO | {"learning_rate": 2e-3, "entropy_weight": 0.02}}


def draw_field(rng: np.random.Generator, lava: int) -> State:
    start, goal, *cells = rng.permutation(SIDE * SIDE)[: 2 + lava].tolist()
    return {"start": start, "goal": goal, "lava": cells}


def training_field(rng: np.random.Generator) -> State:
    """Most have so little lava that any way will do."""
    return draw_field(rng, int(rng.geometric(1 / (1 + USUAL_LAVA))) - 1)


def shortest_way(field: State) -> int:
    """In steps, or 0 if there is none."""
    reached = {divmod(field["start"], SIDE)}
    safe = {divmod(cell, SIDE) for cell in range(SIDE * SIDE) if cell not in field["lava"]}
    for steps in range(1, STEPS):
        reached = {(row + down, column + right) for row, column in reached for down, right in MOVES}
        reached &= safe
        if divmod(field["goal"], SIDE) in reached:
            return steps
    return 0


class Lava(gymnasium.Env[Array, Any]):
    """Walk to the goal, for 1. Lava ends the episode, and the edges are walls."""

    observation_space = gymnasium.spaces.Box(-1, 1, ((2 * SIGHT + 1) ** 2 + 4 * SIDE - 2,))
    action_space = gymnasium.spaces.Discrete(len(MOVES))

    def __init__(self, purpose: Purpose) -> None:
        self._purpose = purpose

    def reset(
        self, *, seed: int | None = None, options: State | None = None
    ) -> tuple[Array, State]:
        super().reset(seed=seed)
        field = (options or {}).get("task") or self._own_field()
        cells = np.zeros(SIDE * SIDE, np.float32)
        cells[field["lava"]] = 1
        self._cells = np.full((SIDE + 2 * SIGHT,) * 2, -1, np.float32)
        self._cells[SIGHT:-SIGHT, SIGHT:-SIGHT] = cells.reshape(SIDE, SIDE)
        self._at, self._goal = divmod(field["start"], SIDE), divmod(field["goal"], SIDE)
        self._steps = 0
        return self._observe(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        row, column = self._at[0] + MOVES[action][0], self._at[1] + MOVES[action][1]
        if (cell := self._cells[SIGHT + row, SIGHT + column]) >= 0:
            self._at = row, column
        self._steps += 1
        won = self._at == self._goal
        ended = won or bool(cell > 0)
        return self._observe(), float(won), ended, self._steps == STEPS, {"is_success": won}

    def _own_field(self) -> State:
        if self._purpose == "train":
            return training_field(self.np_random)
        while shortest_way(field := draw_field(self.np_random, EVALUATED_LAVA)) < 6:
            pass
        return field

    def _observe(self) -> Array:
        """The cells in sight, and the way to the goal, one-hot for each axis."""
        (row, column), way = self._at, np.zeros((2, 2 * SIDE - 1), np.float32)
        way[0, self._goal[0] - row], way[1, self._goal[1] - column] = 1, 1
        near = self._cells[row : row + 2 * SIGHT + 1, column : column + 2 * SIGHT + 1]
        return np.concatenate([near, way], axis=None)


class LavaFields(workbench.Environment):
    """A task is a start, a goal and the cells with lava."""

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Lava:
        return Lava(purpose)

    def sample_task(self, rng: np.random.Generator) -> State:
        return training_field(rng)

    def mutate_task(self, task: State, rng: np.random.Generator) -> State:
        """One cell gains or loses its lava."""
        changed = {int(rng.integers(SIDE * SIDE))} - {task["start"], task["goal"]}
        return task | {"lava": sorted(set(task["lava"]) ^ changed)}


if __name__ == "__main__":
    workbench.run(LavaFields, "ppo", "300k", settings=SETTINGS | {"curriculum.method": "plr"})
