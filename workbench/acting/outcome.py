"""An episode's totals."""

import functools
import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from workbench.core.errors import RunError
from workbench.core.state import State
from workbench.interfaces.agent import Metrics
from workbench.interfaces.environment import Score

_log = logging.getLogger("workbench")


@dataclass
class Outcome:
    """An episode's totals. While `job` is set, its late rewards are still missing."""

    length: int = 0
    total: float = 0.0  # the environment's own return
    terms: dict[str, float] = field(default_factory=dict)
    job: State | None = None
    shaped_total: float | None = None  # the return after the run's wrappers, if it has any
    success: bool | None = None  # if the environment tells
    masked: bool = False  # whether the environment gave action masks

    @property
    def fitness(self) -> float:
        """The return that an agent learns from."""
        return self.total if self.shaped_total is None else self.shaped_total

    def add_terms(self, terms: Mapping[str, Any]) -> None:
        """Add to the sums of the named reward terms. A value that is not finite counts as 0."""
        try:
            for name, value in terms.items():
                if not math.isfinite(number := float(value)):
                    warn_not_finite(f"the reward term '{name}'", "It counts as 0 there.")
                    number = 0.0
                self.terms[name] = self.terms.get(name, 0.0) + number
        except (AttributeError, TypeError, ValueError):
            raise RunError(
                f"Reward terms must map names to numbers, unlike {terms!r:.80}."
            ) from None

    def scored(self, score: Score) -> "Outcome":
        """These totals with the episode's late rewards."""
        if np.shape(score.rewards) != (self.length,):
            raise RunError(
                f"The scorer gave rewards of shape {np.shape(score.rewards)} for an episode of "
                f"{self.length} steps. Does a wrapper skip or repeat steps?"
            )
        if not math.isfinite(late := float(np.sum(score.rewards))):
            raise RunError("The scorer gave a reward that is NaN or infinite.")
        outcome = replace(self, total=self.total + late, terms=dict(self.terms), job=None)
        if outcome.shaped_total is not None:
            outcome.shaped_total += late
        outcome.add_terms({name: np.sum(values) for name, values in score.terms.items()})
        return outcome


def term_means(outcomes: Iterable[Outcome]) -> Metrics:
    """The mean of each named reward term."""
    terms = [outcome.terms for outcome in outcomes]
    names = dict.fromkeys(name for each in terms for name in each)
    return {name: fmean(each.get(name, 0.0) for each in terms) for name in names}


def success_metrics(outcomes: Iterable[Outcome]) -> Metrics:
    """The success rate, if any of these episodes tells. One that does not has failed."""
    successes = [outcome.success for outcome in outcomes]
    is_known = any(each is not None for each in successes)
    return {"success_rate": fmean(map(bool, successes))} if is_known else {}


@functools.lru_cache(maxsize=256)
def warn_not_finite(what: str, consequence: str) -> None:
    """Once for each. A figure that is only recorded is not worth failing a run."""
    _log.warning("Warning: %s was NaN or infinite. %s", what, consequence)
