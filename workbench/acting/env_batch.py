"""Batches of environments that play one episode each, in lockstep."""

from typing import Any, Protocol

from gymnasium.vector import AutoresetMode

from workbench.acting.outcome import Outcome
from workbench.acting.spaces import Spaces
from workbench.acting.stepper import EnvStepper
from workbench.acting.vector_stepper import VectorStepper
from workbench.core.state import Array, State
from workbench.interfaces.environment import VectorEnv


class EnvBatch(Protocol):
    """N environments. Observations are encoded, and every array has a first axis of N."""

    @property
    def masks(self) -> Array | None:
        """The action masks of the latest observations."""

    def reset(self, seed: int, options: State | None) -> Array:
        """Start the episodes, and give their first observations."""

    def step(self, actions: Array) -> tuple[Array, Any, bool]:
        """The observations, the N rewards, and whether every episode has ended.

        The rows of an episode that had ended before mean nothing.
        """

    def endings(self) -> list[tuple[Outcome, bool]]:
        """At the end: each episode's totals, and whether it terminated."""


class SingleEnv:
    """One environment as an `EnvBatch`."""

    def __init__(self, stepper: EnvStepper, limit: float) -> None:
        self._stepper, self._limit = stepper, limit

    @property
    def masks(self) -> Array | None:
        return None if self._stepper.mask is None else self._stepper.mask[None]

    def reset(self, seed: int, options: State | None) -> Array:
        return self._stepper.reset(seed, options, self._limit)[None]

    def step(self, actions: Array) -> tuple[Array, Any, bool]:
        self._last = step = self._stepper.step(actions[0])
        return step.observation[None], (step.reward,), step.outcome is not None

    def endings(self) -> list[tuple[Outcome, bool]]:
        assert self._last.outcome
        return [(self._last.outcome, self._last.terminated)]


class VectorEnvBatch:
    """A Gymnasium VectorEnv as an `EnvBatch`, stepped as arrays."""

    def __init__(
        self, env: VectorEnv, spaces: Spaces, limit: int, reads_masks: bool = True
    ) -> None:
        self._stepper, self._limit = VectorStepper(env, spaces, reads_masks), limit
        self.masks: Array | None = None

    def reset(self, seed: int, options: State | None) -> Array:
        self._stepper.reset(seed, options)
        self._endings: dict[int, tuple[Outcome, bool]] = {}
        self._options, self._steps, self.masks = options, 0, self._stepper.masks
        return self._stepper.observations

    def step(self, actions: Array) -> tuple[Array, Any, bool]:
        step = self._stepper.step(actions)
        for row, outcome in step.outcomes.items():
            self._endings.setdefault(row, (outcome, bool(step.terminated[row])))
        if step.outcomes and self._stepper.autoreset is AutoresetMode.DISABLED:
            self._stepper.restart(step.ended, self._options)
        self._steps, self.masks = self._steps + 1, step.masks
        done = self._steps >= self._limit or len(self._endings) == self._stepper.count
        return step.observations, step.rewards, done

    def endings(self) -> list[tuple[Outcome, bool]]:
        rows = range(self._stepper.count)
        return [self._endings.get(row) or (self._stepper.outcome(row), False) for row in rows]
