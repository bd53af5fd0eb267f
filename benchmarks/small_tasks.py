"""Two tasks for benchmarks/agents.py, each as `--env benchmarks/small_tasks.py:NAME`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

from workbench import Array, Env

_POSITIONS = [0, 2]


def cartpole_without_velocities() -> Env:
    env = gymnasium.make("CartPole-v1")
    space: Any = env.observation_space
    positions = Box(space.low[_POSITIONS], space.high[_POSITIONS])
    return gymnasium.wrappers.TransformObservation(env, lambda each: each[_POSITIONS], positions)


class BitFlipping(gymnasium.Env[Any, Any]):
    """Flip one bit a step until all match the goal (Andrychowicz et al., 2017)."""

    def __init__(self, bits: int = 15) -> None:
        keys = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = Dict({key: MultiBinary(bits) for key in keys})
        self.action_space, self._length = Discrete(bits), bits

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self._bits, self._goal = self.np_random.integers(2, size=(2, self._length), dtype=np.int8)
        self._steps = 0
        return self._observe(), {}

    def step(self, action: int) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        self._bits[action] ^= 1
        self._steps += 1
        reward = float(self.compute_reward(self._bits, self._goal, {}))
        is_success = reward == 0
        truncated = self._steps == self._length
        return self._observe(), reward, is_success, truncated, {"is_success": is_success}

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Array:
        return np.asarray((achieved == desired).all(-1) - 1.0)

    def _observe(self) -> dict[str, Array]:
        bits = self._bits.copy()
        return {"observation": bits, "achieved_goal": bits, "desired_goal": self._goal}
