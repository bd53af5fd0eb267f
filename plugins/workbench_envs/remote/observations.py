"""A server's named numbers as one vector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import Array, UserError, did_you_mean
from workbench_envs.remote.dialects import Json
from workbench_envs.remote.errors import BadReplyError
from workbench_envs.remote.options import RemoteOptions
from workbench_envs.remote.schemas import BOOKKEEPING, NUMERIC, properties

_LARGEST = float(np.finfo(np.float32).max)
# Lists of the actions that may be taken next, whose length changes.
_LEGAL_ACTIONS = (
    "legal_actions",
    "legal_moves",
    "valid_actions",
    "valid_moves",
    "available_actions",
)


@dataclass(frozen=True)
class ObservationFormat:
    """Which fields of a reply are observed, and how many numbers each holds."""

    sizes: dict[str, int]  # of each observed field, in order
    nullable: list[str]  # those whose null counts as 0

    @classmethod
    def of(cls, first: Json, schema: Any, options: RemoteOptions) -> "ObservationFormat":
        """From a first observation, since schemas seldom give lengths."""
        nullable = [
            name
            for name, field in properties(schema).items()
            if field.get("nullable") and field.get("type") in NUMERIC
        ]
        found = {name: len(_numbers(first, name, nullable)) for name in first}
        unobserved = (*BOOKKEEPING, *_LEGAL_ACTIONS)
        usable = [name for name, size in found.items() if size and name not in unobserved]
        for name in options.observation_fields or ():
            if not found.get(name):
                hint = did_you_mean(name, usable)
                raise UserError(f"The server's observation has no numbers in '{name}'. {hint}")
        sizes = {name: found[name] for name in options.observation_fields or usable}
        if not sizes:
            raise UserError("The server's observation holds no numbers, and agents need some.")
        if options.observation_size not in (None, sum(sizes.values())):
            raise UserError(
                f"The observation holds {sum(sizes.values())} numbers ({', '.join(sizes)}), "
                f"not {options.observation_size}. Choose some with env.observation_fields."
            )
        return cls(sizes, nullable)

    def legal_actions(self, observation: Json) -> list[Any] | None:
        """The reply's list of them, unless it has none or the list is observed as numbers."""
        lists = (observation.get(name) for name in _LEGAL_ACTIONS if name not in self.sizes)
        return next((each for each in lists if isinstance(each, list)), None)

    def vector(self, observation: Json) -> Array:
        """The observed numbers: float32 (sum of sizes,)."""
        values: list[float] = []
        for name, size in self.sizes.items():
            numbers = _numbers(observation, name, self.nullable)
            if len(numbers) != size or not all(abs(each) <= _LARGEST for each in numbers):
                raise BadReplyError(
                    f"an observation whose '{name}' is not {size} finite number(s). "
                    "env.observation_fields can leave it out"
                )
            values += numbers
        return np.array(values, np.float32)


def _numbers(observation: Json, name: str, nullable: list[str]) -> list[float]:
    value = observation.get(name)
    return [0.0] if value is None and name in nullable else list(_leaves(value))


def _leaves(value: Any) -> Iterator[float]:
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, dict | list):
        for each in [value[key] for key in sorted(value)] if isinstance(value, dict) else value:
            yield from _leaves(each)
