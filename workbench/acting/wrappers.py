"""Applying the wrappers that a run's settings name, and looking through an environment's."""

import inspect
from collections.abc import Iterator
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from workbench.acting.outcome import Outcome
from workbench.config.schema import Wrapper
from workbench.core.errors import UserError, describe, did_you_mean
from workbench.discovery.registry import import_target
from workbench.interfaces.environment import Env

_SETTINGS_IN_PLACE_OF = {
    gymnasium.wrappers.NormalizeObservation: "normalize.observations",
    gymnasium.wrappers.NormalizeReward: "normalize.rewards",
}


class OwnRewards(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Goes inside a run's wrappers, and sums the rewards that they may then change."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._paid = Outcome()

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._paid.total += float(np.asarray(result[1]).item())
        self._paid.add_terms(result[4].get("reward_terms", {}))
        return result

    def take_paid(self) -> Outcome:
        """The reward and terms since the last call: of several steps, if a wrapper repeats them."""
        paid, self._paid = self._paid, Outcome()
        return paid


def layers_of(env: Env) -> Iterator[gymnasium.Wrapper[Any, Any, Any, Any]]:
    """An environment's wrappers, the outermost first."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def changes_rewards(env: Env) -> bool:
    return any(isinstance(layer, gymnasium.RewardWrapper) for layer in layers_of(env))


def unsaved_statistics(env: Env) -> str | None:
    """What is wrong, if a wrapper keeps running statistics that checkpoints would lack."""
    for layer in layers_of(env):
        for cls, setting in _SETTINGS_IN_PLACE_OF.items():
            if isinstance(layer, cls) and getattr(layer, "update_running_mean", True):
                return (
                    f"{cls.__name__} keeps statistics that checkpoints do not hold, so evaluations "
                    f"and resumes differ from training. Use --set {setting}=true in its place."
                )
    return None


def apply_wrapper(env: Env, wrapper: Wrapper) -> Env:
    name, stock = wrapper.name, gymnasium.wrappers.__all__
    if ":" not in name and name not in stock:
        raise UserError(
            f"Gymnasium has no wrapper '{name}'; name your own as module:Class. "
            + did_you_mean(name, stock)
        )
    cls = import_target(name if ":" in name else f"gymnasium.wrappers:{name}")
    if not (inspect.isclass(cls) and issubclass(cls, gymnasium.Wrapper)):
        raise UserError(f"'{name}' is not a subclass of gymnasium.Wrapper.")
    parameters = inspect.signature(cls.__init__).parameters
    try:
        kwargs = {k: _as_declared(v, parameters.get(k)) for k, v in wrapper.kwargs.items()}
        return cls(env, **kwargs)
    except Exception as error:
        raise UserError(f"Cannot apply the wrapper {name} ({describe(error)}).") from error


def _as_declared(value: Any, parameter: inspect.Parameter | None) -> Any:
    """Files can write only lists, so one becomes the tuple or array that the parameter declares."""
    if parameter is None or not isinstance(value, list):
        return value
    declared = f"{parameter.annotation} {type(parameter.default)}".lower()
    if "list" in declared or "sequence" in declared:
        return value
    if "ndarray" in declared:
        return np.array(value)
    return _tuples(value) if "tuple" in declared else value


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
