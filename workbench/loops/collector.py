"""What both kinds of collector share: seeds, the curriculum, and how a run is put back."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from workbench.acting.trajectories import Situation
from workbench.core.state import Array, State
from workbench.loops.base import LoopContext
from workbench.loops.curriculum import Curriculum
from workbench.loops.experience import Experience

# From a batch of situations to checked actions, and the next memory.
Chooser: TypeAlias = Callable[[Situation], tuple[Array, Array | None]]

_log = logging.getLogger("workbench")


class Collector(ABC):
    """Steps the training environments, reports their episodes, and fills `experience`."""

    def __init__(self, context: LoopContext, experience: Experience) -> None:
        config, factory = context.config, context.runner.env_builder.factory
        self._stats, self._actor, self._experience = context.stats, context.actor, experience
        self._seeds, self._curriculum = context.random_stream("episodes"), None
        if config.curriculum.method:
            rng = context.random_stream("curriculum")
            self._curriculum = Curriculum(config.curriculum, factory, rng, config.num_envs)
            context.stats.gauges.append(self._curriculum.metrics)

    @abstractmethod
    def step(self, choose: Chooser) -> None:
        """Step every environment, with the actions that `choose` gives in their situations."""

    @abstractmethod
    def gather(self, choose: Chooser, length: int) -> bool:
        """Step those that lack `length` steps. True when all have them, and they are handed on."""

    @abstractmethod
    def in_episode(self) -> list[bool]: ...

    @abstractmethod
    def end_episodes(self) -> None: ...

    def _cut_ended(self) -> None:
        self._experience.cut(np.logical_not(self.in_episode()))

    def report_pending(self) -> None:
        return

    def state(self) -> State:
        curriculum = self._curriculum.state() if self._curriculum else None
        return {"seeds": self._seeds.bit_generator.state, "curriculum": curriculum}

    def load_state(self, state: State) -> None:
        self._seeds.bit_generator.state = state["seeds"]
        if self._curriculum:
            self._curriculum.load_state(state["curriculum"])
        if not self._restore_episodes(state):
            _log.warning(
                "Warning: the environment could not be put back in the middle of its episode, so "
                "that episode is truncated. The run goes on, but not to the same bits."
            )
        self._cut_ended()

    @abstractmethod
    def _restore_episodes(self, state: State) -> bool:
        """Whether that worked for all. The state may be that of the other kind of collector."""

    @abstractmethod
    def close(self) -> None: ...
