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
    """The options of the HalfCheetah tasks."""

    task: float | None = Field(
        None,
        description="Fixed task: a direction (1 or -1) or a target speed; unset, a random one "
        "each episode.",
    )


class _Cheetah(workbench.Environment):
    """A distribution of tasks on HalfCheetah-v5 that differ in their reward."""

    Options = CheetahOptions

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        body = make_by_spec(
            gymnasium.spec("HalfCheetah-v5"),
            {"ctrl_cost_weight": _CONTROL_COST, "render_mode": render_mode},
            _STEPS,
        )
        return _WithTask(body, self)

    def sample_task(self, rng: np.random.Generator) -> float:
        return self.random_task(rng) if self.options.task is None else float(self.options.task)

    @abstractmethod
    def random_task(self, rng: np.random.Generator) -> float: ...

    @abstractmethod
    def running_reward(self, velocity: float, task: float) -> float: ...


class Direction(_Cheetah):
    """The reward is the velocity in the task's unobserved direction, less a control cost."""

    def random_task(self, rng: np.random.Generator) -> float:
        return float(rng.choice([-1, 1]))

    def running_reward(self, velocity: float, task: float) -> float:
        return velocity * task


class Velocity(_Cheetah):
    """The reward is minus the error from an unobserved speed in [0, 2], less a control cost."""

    def random_task(self, rng: np.random.Generator) -> float:
        return rng.uniform(0, 2)

    def running_reward(self, velocity: float, task: float) -> float:
        return -abs(velocity - task)


class _WithTask(gymnasium.Wrapper[Array, Array, Array, Array]):
    """Replaces the forward reward with that of the episode's task."""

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
        running = self._family.running_reward(float(info["x_velocity"]), self._task)
        terms = {"running": running, "control": float(info["reward_ctrl"])}
        return (
            observation,
            sum(terms.values()),
            terminated,
            truncated,
            info | {"reward_terms": terms},
        )
