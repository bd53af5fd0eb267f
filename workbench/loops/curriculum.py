"""Prioritised level replay (Jiang et al., 2021), and ACCEL (Parker-Holder et al., 2022).

A task's score is the variance of its latest returns, with one imagined return added: that of a
usual task. So one surprising episode scores high, and a task that is always won, or never, fades
with each replay. The agent learns from every episode.
"""

import json
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from workbench.acting.outcome import Outcome
from workbench.config.schema import CurriculumOptions
from workbench.core.errors import UserError
from workbench.core.state import Array, State
from workbench.interfaces.agent import Metrics
from workbench.interfaces.environment import Environment

_RESULTS_KEPT = 8
# The usual return is a moving average over about this many fresh tasks.
_USUAL_SPAN = 200
# Weighing the buffer costs more than a quick episode, so draws are made this many at a time.
_DRAWN_AHEAD = 32


@dataclass
class _Assignment:
    """An environment's task: a replay from a slot of the buffer, or else a new one on trial."""

    task: Any
    slot: int | None = None
    results: list[float] = field(default_factory=list)
    is_fresh: bool = False


class Curriculum:
    """Gives each environment its next task: a fresh one, a replay, or an edit of one."""

    def __init__(
        self, options: CurriculumOptions, factory: Environment, rng: np.random.Generator, envs: int
    ) -> None:
        self._options, self._factory, self._rng = options, factory, rng
        self._tasks: list[Any] = []
        self._results = np.full((options.size, max(_RESULTS_KEPT, options.trials)), np.nan)
        self._scores, self._played_at = np.zeros(options.size), np.zeros(options.size, np.int64)
        self._draws = self._fresh_episodes = 0
        self._usual_return = 0.0
        self._drawn: list[int] = []
        self._assigned: list[_Assignment | None] = [None] * envs
        self._check_tasks()

    def next_task(self, env: int) -> Any:
        """It stays the same until an episode of it has been reported."""
        assigned = self._assigned[env] = self._assigned[env] or self._draw()
        return json.loads(json.dumps(assigned.task))  # a copy, which the environment may change

    def report(self, env: int, outcome: Outcome) -> None:
        assigned, self._assigned[env] = self._assigned[env], None
        assert assigned
        if assigned.is_fresh:
            self._fresh_episodes += 1
            span = min(self._fresh_episodes, _USUAL_SPAN)
            self._usual_return += (outcome.fitness - self._usual_return) / span
        if (slot := assigned.slot) is None:
            assigned.results.append(outcome.fitness)
            if len(assigned.results) < self._options.trials:
                self._assigned[env] = assigned
            else:
                self._offer(assigned.task, assigned.results)
        elif self._tasks[slot] == assigned.task:  # unless another has taken its place meanwhile
            self._set_results(slot, [outcome.fitness, *self._results[slot, :-1]])

    def metrics(self) -> Metrics:
        scores = self._scores[: len(self._tasks)]
        mean = float(scores.mean()) if len(scores) else 0.0
        return {"curriculum/tasks": len(scores), "curriculum/learnability": mean}

    def state(self) -> State:
        return {
            "rng": self._rng.bit_generator.state,
            "tasks": self._tasks,
            "results": self._results,
            "scores": self._scores,
            "played_at": self._played_at,
            "draws": [self._draws, self._drawn],
            "usual": [self._fresh_episodes, self._usual_return],
            "assigned": [each and vars(each) for each in self._assigned],
        }

    def load_state(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._tasks, self._results = state["tasks"], state["results"]
        self._scores, self._played_at = state["scores"], state["played_at"]
        self._draws, self._drawn = state["draws"]
        self._fresh_episodes, self._usual_return = state["usual"]
        self._assigned = [each and _Assignment(**each) for each in state["assigned"]]

    def _draw(self) -> _Assignment:
        options, rng = self._options, self._rng
        # Shares of the episodes.
        edited = options.replay / 2 if options.method == "accel" and self._tasks else 0
        replayed = (options.replay - edited) * self._fullness()
        # A new task takes several episodes.
        fresh_odds, edit_odds = (1 - replayed - edited) / options.trials, edited / options.trials
        ticket = rng.random() * (fresh_odds + edit_odds + replayed)
        if ticket < fresh_odds:
            return _Assignment(_storable(self._factory.sample_task(rng)), is_fresh=True)
        if not self._drawn:
            self._drawn = rng.choice(len(self._tasks), _DRAWN_AHEAD, p=self._chances()).tolist()
        slot = self._drawn.pop()
        if ticket < fresh_odds + edit_odds:
            return _Assignment(self._edited(self._tasks[slot], rng))
        self._played_at[slot] = self._draws = self._draws + 1
        return _Assignment(self._tasks[slot], slot)

    def _fullness(self) -> float:
        """The effective share of the buffer that teaches. A few good tasks would be memorised."""
        total, squares = float(self._scores.sum()), float(self._scores @ self._scores)
        return total**2 / squares / len(self._scores) if squares else 0.0

    def _chances(self) -> Array:
        count, options = len(self._tasks), self._options
        # Not by rank, which gives a few of many good tasks most of the replays.
        scores = self._scores[:count] + np.finfo(float).tiny
        by_score = (scores / scores.max()) ** (1 / options.temperature)
        ages = 1 + self._draws - self._played_at[:count]
        mix = options.staleness
        return np.asarray((1 - mix) * by_score / by_score.sum() + mix * ages / ages.sum())

    def _offer(self, task: Any, results: list[float]) -> None:
        if (slot := len(self._tasks)) < self._options.size:
            self._tasks.append(task)
        elif self._score(results) >= self._scores[slot := int(self._scores.argmin())]:
            self._tasks[slot] = task
        else:
            return
        self._played_at[slot] = self._draws
        self._set_results(slot, results)

    def _set_results(self, slot: int, latest_first: list[float]) -> None:
        row = self._results[slot]
        row[:] = np.nan
        row[: len(latest_first)] = latest_first
        self._scores[slot] = self._score(row[~np.isnan(row)].tolist())

    def _score(self, results: list[float]) -> float:
        mean = fmean(returns := [*results, self._usual_return])
        return fmean([(each - mean) ** 2 for each in returns])

    def _edited(self, task: Any, rng: np.random.Generator) -> Any:
        for _ in range(self._options.edits):
            task = _storable(self._factory.mutate_task(_storable(task), rng))
        return task

    def _check_tasks(self) -> None:
        rng, name = np.random.default_rng(0), self._options.method
        if (task := _storable(self._factory.sample_task(rng))) is None:
            raise UserError("A curriculum chooses among tasks, and this environment has none.")
        if name == "accel" and self._factory.mutate_task(task, rng) is None:
            raise UserError(
                "accel edits tasks, and this environment has no mutate_task method. "
                "Use curriculum.method=plr."
            )


def _storable(task: Any) -> Any:
    """As it will be after a resume: tuples and arrays become lists."""
    try:
        return json.loads(json.dumps(task, default=lambda array: array.tolist()))
    except (AttributeError, TypeError):
        raise UserError(
            f"A curriculum's tasks are numbers, text, lists and dicts, unlike {task!r:.80}."
        ) from None
