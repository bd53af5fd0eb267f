"""What every loop is given, and what the scheduler asks of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.runner import EpisodeRunner
from workbench.config.schema import Config
from workbench.core.state import State
from workbench.interfaces.agent import Agent
from workbench.loops.stats import RunStats
from workbench.workers.executors import Executor


@dataclass(frozen=True)
class LoopContext:
    """The objects of a run that a loop works with."""

    config: Config
    agent: Agent
    actor: NormalisedActor
    runner: EpisodeRunner  # this process's; the executor's workers each have a copy
    executor: Executor
    stats: RunStats

    @property
    def progress(self) -> float:
        """The fraction of the horizon that has passed."""
        return min(1.0, self.stats.steps / (self.config.horizon or self.config.budget))


class Loop(ABC):
    """Gathers experience and hands it to one kind of agent."""

    @abstractmethod
    def advance(self) -> None:
        """Take the smallest amount of training after which the state can be saved."""

    @property
    def between_episodes(self) -> bool:
        """Whether evaluation may borrow an exclusive environment now."""
        return True

    def end_episodes(self) -> None:
        """Cut short the episodes that are going on."""
        return

    def report_pending(self) -> None:
        """At a stop: score and report the episodes that wait, without learning from them."""
        return

    def state(self) -> State:
        return {}

    def load_state(self, state: State) -> None:
        return

    def begin_fork(self, has_state: bool) -> None:
        """A fork has taken another run's counts, and with `has_state` its loop's state too."""
        return

    def close(self) -> None:
        return
