"""The HalfCheetah tasks of Finn, Abbeel and Levine (2017)."""

from abc import abstractmethod
from typing import Any

import gymnasium
import numpy as np
from pydantic import Field

import workbench
from workbench import Array, Env, Purpose
from workbench_envs.by_id import make_by_spec

_STEPS = 200
_CONTROL_COST = 0.05


class CheetahOptions(workbench.Options):
    task: float | None = Field(
        None, description="One direction (1 or -1) or speed for every episode; unset, a random one."
    )


class _Cheetah(workbench.Environment):
    Options = CheetahOptions

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        body = make_by_spec(
            gymnasium.spec("HalfCheetah-v5"),
            max_episode_steps=_STEPS,
            ctrl_cost_weight=_CONTROL_COST,
            render_mode=render_mode,
        )
        return _WithTask(body, self)

    def sample_task(self, rng: np.random.Generator) -> float:
        return self.random_task(rng) if self.options.task is None else float(self.options.task)

    @abstractmethod
    def random_task(self, rng: np.random.Generator) -> float: ...

    @abstractmethod
    def pay(self, velocity: float, task: float) -> float: ...


class Direction(_Cheetah):
    """Pays the velocity in the task's direction, which is not observed, less a control cost."""

    def random_task(self, rng: np.random.Generator) -> float:
        return float(rng.choice([-1, 1]))

    def pay(self, velocity: float, task: float) -> float:
        return velocity * task


class Velocity(_Cheetah):
    """Costs the gap to the task's speed, in [0, 2] and not observed, and a control cost."""

    def random_task(self, rng: np.random.Generator) -> float:
        return rng.uniform(0, 2)

    def pay(self, velocity: float, task: float) -> float:
        return -abs(velocity - task)


class _WithTask(gymnasium.Wrapper[Array, Array, Array, Array]):
    def __init__(self, env: Env, family: _Cheetah) -> None:
        super().__init__(env)
        self._family = family

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        result = self.env.reset(seed=seed)
        task = (options or {}).get("task")
        self._task = self._family.sample_task(self.np_random) if task is None else task
        return result

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        running = self._family.pay(float(info["x_velocity"]), self._task)
        terms = {"running": running, "control": float(info["reward_ctrl"])}
        return (
            observation,
            sum(terms.values()),
            terminated,
            truncated,
            info | {"reward_terms": terms},
        )
