"""Factories around a user's Gymnasium class or function, of single or vector environments."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from workbench.config.settings import Settings
from workbench.core.errors import UserError
from workbench.interfaces.environment import Env, Environment, Purpose, VectorEnv


class FromMaker(Environment):
    """A maker of vector environments is told how many it should hold, if it takes `num_envs`."""

    _makes_vectors = False

    @abstractmethod
    def maker(self) -> Callable[..., Any]: ...

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        parameters, kwargs = _parameters(self.maker()), self._kwargs()
        if render_mode and "render_mode" in parameters:
            kwargs = kwargs | {"render_mode": render_mode}
        if "num_envs" in parameters and parameters["num_envs"].default is inspect.Parameter.empty:
            kwargs = {"num_envs": 1} | kwargs
        env = self.maker()(**kwargs)
        if isinstance(env, gymnasium.vector.VectorEnv):
            self._makes_vectors = True
            return FirstOfVector(env)
        if not isinstance(env, gymnasium.Env):
            raise UserError(f"env must make a gymnasium.Env or VectorEnv, and it made {env!r}.")
        return env

    def make_vector(self, count: int) -> VectorEnv | None:
        if not self._makes_vectors:
            return None
        size = {"num_envs": count} if "num_envs" in _parameters(self.maker()) else {}
        env: VectorEnv = self.maker()(**size | self._kwargs())
        return env

    def _kwargs(self) -> Settings:
        return {}


def _parameters(maker: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(maker).parameters)
    except ValueError:  # it is compiled code
        return {}


class FirstOfVector(gymnasium.Env[Any, Any]):
    """The first of a vector's environments, for evaluation. The others copy its actions."""

    def __init__(self, vector: VectorEnv) -> None:
        self._vector, self.metadata, self.render_mode = vector, vector.metadata, vector.render_mode
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self._batch_space = batch_space(self.observation_space, vector.num_envs)
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        return self._first(*self._vector.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        vector, space = self._vector, self.action_space
        empty: Any = create_empty_array(space, vector.num_envs)
        observations, rewards, terminated, truncated, infos = vector.step(
            concatenate(space, [action] * vector.num_envs, empty)
        )
        observation, info = self._first(observations, infos)
        ended, flags = (
            np.logical_or(terminated, truncated),
            (bool(terminated[0]), bool(truncated[0])),
        )
        reward = float(rewards[0])
        if ended[0] and self._mode is AutoresetMode.SAME_STEP:
            observation, info = info["final_obs"], info.get("final_info", {})
        elif not ended[0] and ended.any() and self._mode is AutoresetMode.DISABLED:
            vector.reset(options={"reset_mask": ended})
        return observation, reward, *flags, info

    def render(self) -> Any:
        frames = self._vector.render()
        return None if frames is None else frames[0]

    def close(self) -> None:
        self._vector.close()

    def _first(self, observations: Any, infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if hasattr(self._vector, "action_masks"):
            infos = {"action_mask": np.asarray(self._vector.action_masks())} | infos
        return next(iterate(self._batch_space, observations)), _first_info(infos)


def _first_info(infos: dict[str, Any]) -> dict[str, Any]:
    """Beside each array, "_name" says which environments gave a value."""
    return {
        name: _first_info(values) if isinstance(values, dict) else values[0]
        for name, values in infos.items()
        if not name.startswith("_")
        and infos.get(f"_{name}", [True])[0]
        and isinstance(values, dict | np.ndarray | list)
    }
