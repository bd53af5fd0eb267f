"""An environment with late rewards: a street is judged only once it is built."""

from typing import Any

import gymnasium
import numpy as np
from pydantic import Field

import workbench
from workbench import Array


class SkylineOptions(workbench.Options):
    """The options of `skyline`."""

    towers: workbench.Count = Field(12, ge=2, description="Towers in a street.")


class Street(gymnasium.Env[Array, Array]):
    """Observe the height that the plan wants next, and build a tower."""

    def __init__(self, towers: int) -> None:
        self.towers = towers
        self.observation_space = gymnasium.spaces.Box(0, 10, (1,))
        self.action_space = gymnasium.spaces.Box(0, 10, (1,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.plan = self.np_random.uniform(0, 10, (self.towers + 1, 1)).astype(np.float32)
        self.built: list[float] = []
        return self.plan[0].copy(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.built.append(float(action[0]))
        return self.plan[len(self.built)].copy(), 0.0, len(self.built) == self.towers, False, {}

    def scoring_job(self) -> workbench.State:
        return {"plan": self.plan[: len(self.built), 0], "built": np.array(self.built)}


class Skyline(workbench.Environment):
    """A tower costs its distance from the plan, and its shadow over the street's mean height."""

    Options = SkylineOptions
    late_rewards = True

    def make(self, purpose: workbench.Purpose, render_mode: str | None = None) -> workbench.Env:
        return Street(self.options.towers)

    def score(self, job: workbench.State) -> workbench.Score:
        fit = -np.abs(job["built"] - job["plan"])
        shadow = -0.1 * np.maximum(job["built"] - job["built"].mean(), 0)
        return workbench.Score(fit + shadow, {"fit": fit, "shadow": shadow})
