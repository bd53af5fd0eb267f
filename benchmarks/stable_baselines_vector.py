"""A Gymnasium vector environment that resets in the same step, as Stable-Baselines3 takes one."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv


class _Adapter(VecEnv):
    """It has no single environments to reach into."""

    def __init__(self, vector: gymnasium.vector.VectorEnv[Any, Any, Any]) -> None:
        self._vector = vector
        super().__init__(
            vector.num_envs, vector.single_observation_space, vector.single_action_space
        )

    def reset(self) -> Any:
        return self._vector.reset(seed=0)[0]

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._vector.step(self._actions)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for row in np.flatnonzero(ended := terminated | truncated):
            final = info["final_obs"][row]
            infos[row] = {"terminal_observation": final, "TimeLimit.truncated": truncated[row]}
        return observations, rewards, ended, infos

    def close(self) -> None:
        self._vector.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._vector, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._vector, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return [getattr(self._vector, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


def as_vec_env(vector: gymnasium.vector.VectorEnv[Any, Any, Any]) -> VecEnv:
    return _Adapter(vector)
