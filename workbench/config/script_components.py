"""Environments, agents, loggers and extensions that a script passes without packaging them."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

import gymnasium

from workbench.config.settings import Settings
from workbench.core.errors import UserError
from workbench.discovery.registry import Component, Registry, installed
from workbench.interfaces.agent import Agent
from workbench.interfaces.environment import Env, Environment, Purpose
from workbench.interfaces.logger import Logger

EnvChoice: TypeAlias = str | type[Environment] | Callable[[], Env] | Env
AgentChoice: TypeAlias = str | type[Agent]
LoggerChoice: TypeAlias = str | type[Logger]
# For each extension point, objects by name: {"olgen.terms": {"coins": count_coins}}.
Extensions: TypeAlias = Mapping[str, Mapping[str, Any]]


def register_from_script(
    env: EnvChoice | None = None,
    agent: AgentChoice | None = None,
    loggers: Iterable[LoggerChoice] = (),
    extensions: Extensions | None = None,
) -> tuple[Settings, Registry]:
    """Settings that name these choices, and a registry in which the names are found."""
    components = [
        Component(point, name, target, "the script")
        for point, targets in (extensions or {}).items()
        for name, target in targets.items()
    ]

    def named(kind: str, choice: Any) -> str:
        if isinstance(choice, str):
            return choice
        owner = type(choice.unwrapped) if isinstance(choice, gymnasium.Env) else choice
        name = f"script:{getattr(owner, '__name__', type(owner).__name__)}"
        target = _as_factory(choice) if kind == "envs" else choice
        components.append(Component(kind, name, target, "the script"))
        return name

    settings: Settings = {}
    if env is not None:
        settings["env"] = {"name": named("envs", env)}
    if agent is not None:
        settings["agent"] = {"name": named("agents", agent)}
    if loggers := [loggers] if isinstance(loggers, str) else list(loggers):
        settings["loggers"] = {named("loggers", logger): {} for logger in loggers}
    return settings, installed().including(components)


class _FromScript(Environment):
    """A factory around a script's Gymnasium environment, class or function."""

    source: ClassVar[list[Any]]  # in a list, so that a function is not taken for a method

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        (source,) = self.source
        if isinstance(source, gymnasium.Env):
            return copy.deepcopy(source)
        return call_maker(source, render_mode, {})


def call_maker(maker: Callable[..., Any], render_mode: str | None, kwargs: Settings) -> Env:
    """The environment that a user's class or function makes."""
    if render_mode and "render_mode" in inspect.signature(maker).parameters:
        kwargs = kwargs | {"render_mode": render_mode}
    env = maker(**kwargs)
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"env must make a gymnasium.Env, and it made {env!r}.")
    return env


def _as_factory(env: Any) -> type[Environment]:
    if inspect.isclass(env) and issubclass(env, Environment):
        return env
    if not (callable(env) or isinstance(env, gymnasium.Env)):
        raise UserError(
            "env must be a name, a workbench.Environment class, a gymnasium.Env, "
            f"or a function that makes one, not {env!r}."
        )
    return type("FromScript", (_FromScript,), {"source": [env]})
