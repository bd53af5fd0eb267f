"""Robust prioritised level replay (Jiang et al., 2021), and ACCEL (Parker-Holder et al., 2022).

A task's score is its learnability: the variance of its latest results, which for a win rate w is
w (1 - w). A result is an episode's success if the environment reports that, and else its return.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.acting.outcome import Outcome
from workbench.config.schema import CurriculumOptions
from workbench.core.errors import UserError
from workbench.core.state import Array, State
from workbench.interfaces.agent import Metrics
from workbench.interfaces.environment import Environment

_RESULTS_KEPT = 8
# Ranking the buffer costs more than a quick episode, so draws are made this many at a time.
_DRAWN_AHEAD = 32


@dataclass
class _Assignment:
    """An environment's task: a replay from a slot of the buffer, or else a new one on trial."""

    task: Any
    slot: int | None = None
    results: list[float] = field(default_factory=list)


class Curriculum:
    """Gives each environment its next task. `trains` says whose episodes the agent learns from."""

    def __init__(
        self, options: CurriculumOptions, factory: Environment, rng: np.random.Generator, envs: int
    ) -> None:
        self._options, self._factory, self._rng = options, factory, rng
        self._tasks: list[Any] = []
        self._results = np.full((options.size, max(_RESULTS_KEPT, options.trials)), np.nan)
        self._scores, self._played_at = np.zeros(options.size), np.zeros(options.size, np.int64)
        self._draws = 0
        self._drawn: list[int] = []
        self._assigned: list[_Assignment | None] = [None] * envs
        self.trains = np.zeros(envs, bool)
        self._check_tasks()

    def next_task(self, env: int) -> Any:
        """It stays the same until an episode of it has been reported."""
        assigned = self._assigned[env] = self._assigned[env] or self._draw()
        self.trains[env] = assigned.slot is not None
        return json.loads(json.dumps(assigned.task))  # a copy, which the environment may change

    def report(self, env: int, outcome: Outcome) -> None:
        assigned, options = self._assigned[env], self._options
        assert assigned
        result = outcome.fitness if outcome.success is None else float(outcome.success)
        self._assigned[env] = None
        if (slot := assigned.slot) is None:
            assigned.results.append(result)
            if len(assigned.results) < options.trials:
                self._assigned[env] = assigned
            else:
                self._offer(assigned.task, assigned.results)
            return
        if self._tasks[slot] == assigned.task:  # unless another has taken its place meanwhile
            self._set_results(slot, [result, *self._results[slot, :-1]])
        # So edited tasks get as many episodes as replays do.
        if options.method == "accel" and self._rng.random() < 1 / options.trials:
            self._assigned[env] = _Assignment(self._edited(assigned.task, self._rng))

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
            "assigned": [each and vars(each) for each in self._assigned],
            "trains": self.trains,
        }

    def load_state(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._tasks, self._results = state["tasks"], state["results"]
        self._scores, self._played_at = state["scores"], state["played_at"]
        self._draws, self._drawn = state["draws"]
        self._assigned = [each and _Assignment(**each) for each in state["assigned"]]
        self.trains = state["trains"]

    def _draw(self) -> _Assignment:
        options, rng = self._options, self._rng
        # A new task takes several episodes, and `replay` is a share of episodes.
        odds_of_new = (1 - options.replay) / (options.replay * options.trials)
        if 2 * len(self._tasks) < options.size or rng.random() < odds_of_new / (1 + odds_of_new):
            return _Assignment(_storable(self._factory.sample_task(rng)))
        if not self._drawn:
            self._drawn = rng.choice(len(self._tasks), _DRAWN_AHEAD, p=self._chances()).tolist()
        slot = self._drawn.pop()
        self._played_at[slot] = self._draws = self._draws + 1
        return _Assignment(self._tasks[slot], slot)

    def _chances(self) -> Array:
        count, options = len(self._tasks), self._options
        _, groups, sizes = np.unique(-self._scores[:count], return_inverse=True, return_counts=True)
        # Equal scores share their mean rank.
        ranks = (np.cumsum(sizes) - (sizes - 1) / 2)[groups]
        by_score = (ranks / ranks.min()) ** (-1 / options.temperature)
        ages = 1 + self._draws - self._played_at[:count]
        mix = options.staleness
        return np.asarray((1 - mix) * by_score / by_score.sum() + mix * ages / ages.sum())

    def _offer(self, task: Any, results: list[float]) -> None:
        if (slot := len(self._tasks)) < self._options.size:
            self._tasks.append(task)
        elif np.var(results) >= self._scores[slot := int(self._chances().argmin())]:
            self._tasks[slot] = task
        else:
            return
        self._played_at[slot] = self._draws
        self._set_results(slot, results)

    def _set_results(self, slot: int, latest_first: list[float]) -> None:
        row = self._results[slot]
        row[:] = np.nan
        row[: len(latest_first)] = latest_first
        # Rounded, so that the order of the same results cannot break a tie.
        self._scores[slot] = np.float32(row[~np.isnan(row)].var())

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
