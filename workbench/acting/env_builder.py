"""Making a run's environments: its factory's, inside the wrappers that the user asked for."""

import inspect
from dataclasses import dataclass

import gymnasium

from workbench.config.schema import Config, Wrapper
from workbench.core.errors import UserError, describe, did_you_mean
from workbench.discovery.registry import import_target
from workbench.interfaces.environment import Env, Environment, Purpose


@dataclass(frozen=True)
class EnvBuilder:
    factory: Environment
    config: Config
    purpose: Purpose

    def make(self, render_mode: str | None = None) -> Env:
        env = self.factory.make(self.purpose, render_mode)
        for wrapper in self.config.wrappers:
            env = _wrapped(env, wrapper)
        if self.config.frame_stack > 1:
            env = gymnasium.wrappers.FrameStackObservation(env, self.config.frame_stack)
        return env

    @property
    def wraps(self) -> bool:
        return bool(self.config.wrappers) or self.config.frame_stack > 1


def _wrapped(env: Env, wrapper: Wrapper) -> Env:
    name, stock = wrapper.name, gymnasium.wrappers.__all__
    if ":" not in name and name not in stock:
        raise UserError(
            f"Gymnasium has no wrapper '{name}'; name your own as module:Class. "
            + did_you_mean(name, stock)
        )
    cls = import_target(name if ":" in name else f"gymnasium.wrappers:{name}")
    if not (inspect.isclass(cls) and issubclass(cls, gymnasium.Wrapper)):
        raise UserError(f"'{name}' is not a subclass of gymnasium.Wrapper.")
    try:
        return cls(env, **wrapper.kwargs)
    except Exception as error:
        raise UserError(f"Cannot apply the wrapper {name} ({describe(error)}).") from error
