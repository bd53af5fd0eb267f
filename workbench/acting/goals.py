"""Goal environments, after Gymnasium-Robotics: observed goals, and rewards computed from them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces as gym

from workbench.acting.failures import reporting_failure
from workbench.core.errors import RunError
from workbench.core.state import Array
from workbench.interfaces.environment import Env

_KEYS = ("achieved_goal", "desired_goal")
_GOAL_SPACES = (gym.Box, gym.MultiBinary, gym.Discrete)


class Goals:
    """The places of the goals in an encoded observation, and the environment's rules for them.

    Its methods take goals as they are encoded: (B, goal size).
    """

    def __init__(self, env: Env, space: gym.Dict) -> None:
        self._space, self._env = space["desired_goal"], env
        ends = dict(zip(space, np.cumsum([*map(gym.flatdim, space.values())]), strict=True))
        size = gym.flatdim(self._space)
        self.achieved, self.desired = (slice(ends[key] - size, ends[key]) for key in _KEYS)
        self._reward = _BatchRule(env, "compute_reward")
        has_ending = env.has_wrapper_attr("compute_terminated")
        self._terminated = _BatchRule(env, "compute_terminated") if has_ending else None

    @classmethod
    def of(cls, env: Env) -> "Goals | None":
        """None for any other environment, or if a wrapper has changed the form of its goals."""
        space, own = env.observation_space, getattr(env.unwrapped, "observation_space", None)
        if not (isinstance(space, gym.Dict) and env.has_wrapper_attr("compute_reward")):
            return None
        parts = [space.get(key) for key in _KEYS]
        if isinstance(own, gym.Dict):
            parts += [own[key] for key in _KEYS if key in own.spaces]
        fits = all(isinstance(each, _GOAL_SPACES) for each in parts)
        return cls(env, space) if fits and len({_form(each) for each in parts}) == 1 else None

    def rewards(self, achieved: Array, desired: Array) -> Array:
        return self._reward(self._decoded(achieved), self._decoded(desired)).astype(np.float32)

    def reached(self, rewards: Array, desired: Array) -> Array:
        """Whether these rewards are as high as those for being at the very goal."""
        return np.asarray(rewards >= self.rewards(desired, desired))

    def terminated(self, achieved: Array, desired: Array) -> Array | None:
        """None if the environment has no `compute_terminated`."""
        if self._terminated is None:
            return None
        return self._terminated(self._decoded(achieved), self._decoded(desired)).astype(bool)

    def is_success(self, observation: Array) -> bool:
        achieved, desired = observation[None, self.achieved], observation[None, self.desired]
        return bool(self.reached(self.rewards(achieved, desired), desired)[0])

    def _decoded(self, goals: Array) -> Array:
        if isinstance(self._space, gym.Discrete):
            return np.asarray(goals.argmax(1) + self._space.start)
        return goals.reshape(len(goals), *self._space.shape or ()).astype(self._space.dtype)


class _BatchRule:
    """A method of (achieved, desired, info), called on a batch if it takes one, and else by row."""

    def __init__(self, env: Env, name: str) -> None:
        self._method: Callable[..., Any] = env.get_wrapper_attr(name)
        self._name, self._takes_batches = name, True

    def __call__(self, achieved: Array, desired: Array) -> Array:
        count = len(achieved)
        if self._takes_batches and count > 1:
            try:
                results = np.asarray(self._method(achieved, desired, np.full(count, {})), float)
                self._takes_batches = results.size == count
            except Exception:
                self._takes_batches = False
            if self._takes_batches:
                return self._finite(results)
        what = f"{self._name} failed with an empty info (hindsight=0 switches hindsight off)"
        with reporting_failure(what, RunError):
            rows = [self._method(*goals, {}) for goals in zip(achieved, desired, strict=True)]
            return self._finite(np.array(rows, float))

    def _finite(self, results: Array) -> Array:
        if not np.isfinite(results).all():
            raise RunError(f"The environment's {self._name} gave NaN or infinity.")
        return results.ravel()


def _form(space: Any) -> tuple[object, int]:
    return space.shape, gym.flatdim(space)
