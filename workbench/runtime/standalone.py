"""A plugin's environment by itself, outside any run."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import gymnasium
import numpy as np

from workbench.acting.env_builder import EnvBuilder
from workbench.config.plan import choose_env, host_config
from workbench.config.settings import merged, nested
from workbench.core.errors import UserError
from workbench.discovery.registry import installed
from workbench.interfaces.environment import Env, Environment, Purpose
from workbench.runtime.components import make_factory

_KEYS = ("env", "wrappers", "frame_stack")


def make_env(
    name: str, settings: Mapping[str, Any] | None = None, *, purpose: Purpose = "train"
) -> Env:
    """Any environment that `--env` takes, as an ordinary Gymnasium one. Close it after use.

    `settings` can hold the keys `env.*`, `wrappers` and `frame_stack`. Late rewards are all paid
    at an episode's last step.
    """
    given = merged(nested(settings or {}), {"env": {"name": name}})
    config, registry = host_config({"budget": 1} | given), installed()
    if others := sorted(given.keys() - set(_KEYS)):
        raise UserError(f"'{others[0]}' is a setting of a run, and not of an environment.")
    with ExitStack() as cleanup:
        factory = make_factory(choose_env(given, registry), None, registry, cleanup)
        env = _Standalone(EnvBuilder(factory, config, purpose).make(), factory)
        cleanup.pop_all()
    return env


class _Standalone(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pays late rewards at an episode's last step, and closes its factory with itself."""

    def __init__(self, env: Env, factory: Environment) -> None:
        super().__init__(env)
        self._factory = factory

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        late = 0.0
        if self._factory.late_rewards and (terminated or truncated):
            score = self._factory.score(self.env.get_wrapper_attr("scoring_job")())
            late = float(np.sum(score.rewards))
        return observation, float(reward) + late, terminated, truncated, info

    def close(self) -> None:
        try:
            self.env.close()
        finally:
            self._factory.close()
