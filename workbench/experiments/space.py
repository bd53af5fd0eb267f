"""A tuning file, and its search space."""

import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from workbench.config.settings import Settings
from workbench.core.errors import UserError
from workbench.core.options import Count, Options, validated
from workbench.experiments.grid import MAX_RUNS

if TYPE_CHECKING:
    import optuna


class TuningFile(Options):
    base: dict[str, Any] = Field({}, description="Settings of every trial.")
    space: dict[str, Any] = Field(
        min_length=1, description="For any key, a list of choices, or a range with low and high."
    )
    trials: Count = Field(20, ge=1, le=MAX_RUNS, description="Trials in all.")
    prune: bool = Field(True, description="Stop a trial whose evaluations trail the median.")
    startup: Count = Field(5, description="Trials that are drawn at random and never pruned.")
    rescore: Count = Field(3, ge=1, le=1000, description="Fresh seeds that score the winner.")
    seed: Count = Field(0, lt=2**31, description="Decides which settings are tried.")


class Range(Options):
    low: float = Field(description="The smallest value.")
    high: float = Field(description="The largest value.")
    log: bool = Field(False, description="Draw evenly in the logarithm.")
    integer: bool = Field(False, description="Draw whole numbers.")

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not be above high, and with log it must be above 0")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("low and high must be whole numbers")
        return self


Space = dict[str, Range | list[Any]]


def parse_space(table: Settings, prefix: str = "") -> Space:
    space: Space = {}
    for name, value in table.items():
        key = prefix + name
        if isinstance(value, list) and value:
            space[key] = value
        elif isinstance(value, dict) and value.keys() & {"low", "high"}:
            space[key] = validated(Range, value, f"space.{key}.")
        elif isinstance(value, dict) and value:
            space |= parse_space(value, f"{key}.")
        else:
            raise UserError(f"Bad space.{key}: give a list of choices, or low and high.")
    if "seed" in space:
        raise UserError("The seed cannot be tuned: a lucky one says nothing about the next.")
    return space


def probes(space: Space) -> Iterator[Settings]:
    """Settings that between them hold every choice, and each range's ends and middle."""
    values = {key: _samples(each) for key, each in space.items()}
    firsts = {key: each[0] for key, each in values.items()}
    yield firsts
    for key, each in values.items():
        yield from (firsts | {key: value} for value in each[1:])


def suggest(space: Space, trial: "optuna.Trial") -> Settings:
    chosen: Settings = {}
    for key, each in space.items():
        if isinstance(each, list):
            # Optuna stores only simple values, and a choice may be a list or a table.
            texts = [json.dumps(choice) for choice in each]
            chosen[key] = json.loads(trial.suggest_categorical(key, texts))
        elif each.integer:
            chosen[key] = trial.suggest_int(key, int(each.low), int(each.high), log=each.log)
        else:
            chosen[key] = trial.suggest_float(key, each.low, each.high, log=each.log)
    return chosen


def _samples(each: Range | list[Any]) -> list[Any]:
    if isinstance(each, list):
        return each
    if each.integer:
        return [int(each.low), int(each.high)]
    # An awkward middle shows up an option that needs `integer = true`.
    return [each.low, each.high, each.low + (each.high - each.low) / math.pi]
