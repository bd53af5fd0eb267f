"""Keeping a warm start's policy until the learner that began from it scores as well.

New critics, an empty replay buffer and fresh exploration can each ruin a trained actor for
thousands of updates, and no length of warm-up rules that out.
"""

import copy
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from statistics import fmean, pstdev

from workbench.acting.runner import EpisodeRunner
from workbench.core.random_streams import draw_seed, random_stream
from workbench.core.state import State
from workbench.interfaces.agent import EvolutionAgent
from workbench.loops.base import Loop, LoopContext

UPDATES_BETWEEN_TRIALS = 250
_GENERATIONS_BETWEEN_TRIALS = 2
_TRIAL_EPISODES = 10
# In a row, because a learner can pass a few trials on its way down.
_PASSES_NEEDED = 4
# As a share of the standard deviation of the first policy's returns.
_TOLERANCE = 0.1

_log = logging.getLogger("workbench")


@dataclass
class _Record:
    """A probation so far. Checkpoints store these fields by name."""

    learner: State
    deterministic: bool
    next_trial: int  # in updates
    passes: int = 0
    pass_mark: float | None = None
    kept_score: float = 0.0


class ProbationLoop(Loop):
    """Another loop, whose learner has the actor only during an advance while it is on probation.

    At all other times, and so in evaluations and checkpoints, the actor is the kept policy: the
    first one, or a later one that scored higher in a trial.
    """

    def __init__(self, context: LoopContext, inner: Loop) -> None:
        self._context, self.inner = context, inner
        self._is_exclusive = context.runner.env_builder.factory.exclusive
        evolves = isinstance(context.agent, EvolutionAgent)
        self._interval = _GENERATIONS_BETWEEN_TRIALS if evolves else UPDATES_BETWEEN_TRIALS
        self._record: _Record | None = None
        self._kept: State = {}

    def start(self, held_updates: int) -> None:
        """Keep the present policy. The learner will not differ from it for `held_updates`."""
        self._kept, deterministic = self._actor_state(), not self._context.config.eval.sample
        self._record = _Record(self._actor_state(), deterministic, held_updates + self._interval)

    def advance(self) -> None:
        record = self._record
        if not record:
            self.inner.advance()
            return
        stats = self._context.stats
        before = stats.steps
        with self._as_learner(record):
            self.inner.advance()
        # A hybrid's updates take no steps, and leave its actor as it was until the next generation.
        is_due = stats.updates >= record.next_trial and stats.steps > before
        if is_due and (self.between_episodes or not self._is_exclusive):
            self._hold_trial(record)

    @contextmanager
    def _as_learner(self, record: _Record) -> Iterator[None]:
        self._context.actor.load_state(record.learner)
        try:
            yield
        finally:
            record.learner = self._actor_state()
            self._context.actor.load_state(self._kept)

    def _hold_trial(self, record: _Record) -> None:
        if record.pass_mark is None:
            first = self._returns(record.deterministic)
            record.kept_score = fmean(first)
            record.pass_mark = record.kept_score - _TOLERANCE * pstdev(first)
        with self._as_learner(record):
            score = fmean(self._returns(record.deterministic))
        updates = self._context.stats.updates
        record.next_trial = updates + max(self._interval, updates // 10)
        record.passes = record.passes + 1 if score >= record.pass_mark else 0
        if score > record.kept_score or record.passes == _PASSES_NEEDED:
            self._kept, record.kept_score = copy.deepcopy(record.learner), score
            self._context.actor.load_state(self._kept)
        if record.passes == _PASSES_NEEDED:
            self._record = None

    def _returns(self, deterministic: bool) -> list[float]:
        """The present actor's, on the same seeds every time."""
        context, own = self._context, self._context.runner
        rng = random_stream(context.config.seed, "probation")
        borrowed = own.stepper if self._is_exclusive else None
        runner = EpisodeRunner(own.env_builder, own.spaces, borrowed)
        with closing(runner), runner.isolated():
            return [
                runner.outcome(context.actor, draw_seed(rng), deterministic, None).fitness
                for _ in range(_TRIAL_EPISODES)
            ]

    def _actor_state(self) -> State:
        return copy.deepcopy(self._context.actor.state())

    @property
    def between_episodes(self) -> bool:
        return self.inner.between_episodes

    def end_episodes(self) -> None:
        self.inner.end_episodes()

    def report_pending(self) -> None:
        self.inner.report_pending()
        if self._record and self._context.stats.updates:
            _log.warning(
                "Warning: the learner has not yet held the first policy's score for long, so the "
                "run's policy is still that one, or a later one that beat it. Resume to go on, or "
                "start a run with --set probation=false."
            )

    def state(self) -> State:
        return self.inner.state() | {"probation": vars(self._record) if self._record else None}

    def load_state(self, state: State) -> None:
        """After the run's policy has been loaded."""
        self.inner.load_state(state)
        if stored := state.get("probation"):
            self._record, self._kept = _Record(**stored), self._actor_state()

    def begin_fork(self, has_state: bool) -> None:
        self.inner.begin_fork(has_state)

    def close(self) -> None:
        self.inner.close()
