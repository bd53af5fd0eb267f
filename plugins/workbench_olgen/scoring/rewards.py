"""A task's reward: its terms and their weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench import Array, Score, UserError, did_you_mean
from workbench_olgen.scoring.played import PlayedLevel
from workbench_olgen.scoring.terms import TASKS, TERMS, USUAL_NOVELTY, Term, level_novelty


@dataclass(frozen=True)
class Reward:
    terms: dict[str, Term]
    weights: dict[str, float]

    @classmethod
    def of(
        cls, task: str, weights: Mapping[str, float], added: Mapping[str, Callable[[], Term]]
    ) -> "Reward":
        """`weights` go over the task's. `added` loads the terms of other plugins."""
        weights = TASKS[task].weights | dict(weights)
        for name in weights:
            if name not in TERMS and name not in added:
                hint = did_you_mean(name, [*TERMS, *added])
                raise UserError(f"olgen has no reward term '{name}'. {hint}")
        used = {name: weight for name, weight in weights.items() if weight}
        return cls({name: TERMS.get(name) or added[name]() for name in used}, used)

    def score(self, level: PlayedLevel, novelty: float = USUAL_NOVELTY, first: int = 1) -> Score:
        """The rewards of the segments from `first` on, with each term's weighted part."""
        segments, parts = range(first, level.segments), {}
        for name, term in self.terms.items():
            aimed = partial(level_novelty, target=novelty) if term is level_novelty else term
            parts[name] = self.weights[name] * term_values(aimed, level, segments)
        return Score(sum(parts.values(), np.zeros(len(segments))), parts)


def term_values(term: Term, level: PlayedLevel, segments: range) -> Array:
    return np.array([term(level, segment) for segment in segments], float)
