"""Batches of environments that play one episode each, in lockstep."""

from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from workbench.acting.observations import ObservationError
from workbench.acting.outcome import Outcome
from workbench.acting.spaces import Spaces
from workbench.acting.stepper import EnvStepper
from workbench.core.errors import RunError
from workbench.core.state import Array, State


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
    """A Gymnasium VectorEnv with Box spaces as an `EnvBatch`, stepped as arrays."""

    masks = None

    def __init__(
        self, env: gymnasium.vector.VectorEnv[Any, Any, Any], spaces: Spaces, limit: int
    ) -> None:
        self._env, self._spaces, self._limit, self._count = env, spaces, limit, env.num_envs
        self._autoreset = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def reset(self, seed: int, options: State | None) -> Array:
        self._running, self._terminated = np.ones(self._count, bool), np.zeros(self._count, bool)
        self._lengths, self._totals = np.zeros(self._count, int), np.zeros(self._count)
        self._terms: dict[str, Array] = {}
        self._options, self._steps = options, 0
        return self._encode(self._env.reset(seed=seed, options=options)[0])

    def step(self, actions: Array) -> tuple[Array, Any, bool]:
        codec, running = self._spaces.actions, self._running
        values = codec.values(actions).reshape(self._count, *codec.space.shape or ())
        observations, paid, terminated, truncated, info = self._env.step(
            values.astype(codec.space.dtype)
        )
        rewards, ended = np.where(running, paid, 0.0), terminated | truncated
        if np.count_nonzero(np.isfinite(rewards)) < self._count:
            raise RunError("The environment gave a reward that is NaN or infinite.")
        if self._autoreset is AutoresetMode.SAME_STEP and ended.any():
            observations = np.array(observations)
            observations[ended] = np.stack(info["final_obs"][ended])
            self._add_terms(info["final_info"], running & ended)
            self._add_terms(info, running & ~ended)
        else:
            self._add_terms(info, running)
        encoded = self._encode(observations)
        self._steps += 1
        self._lengths += running
        self._totals += rewards
        self._terminated |= running & terminated
        self._running = running & ~ended
        if self._autoreset is AutoresetMode.DISABLED and ended.any():
            self._env.reset(options={**(self._options or {}), "reset_mask": ended})
        return encoded, rewards, self._steps >= self._limit or not self._running.any()

    def endings(self) -> list[tuple[Outcome, bool]]:
        outcomes = list(map(Outcome, self._lengths.tolist(), self._totals.tolist()))
        for index, outcome in enumerate(outcomes):
            outcome.add_terms({name: sums[index] for name, sums in self._terms.items()})
        return list(zip(outcomes, self._terminated.tolist(), strict=True))

    def _add_terms(self, info: dict[str, Any], counted: Array) -> None:
        terms = info.get("reward_terms", {})
        for name, values in terms.items():
            # Gymnasium adds a mask "_name" beside each array.
            if not (name.startswith("_") and name[1:] in terms):
                self._terms[name] = self._terms.get(name, 0.0) + np.where(counted, values, 0.0)

    def _encode(self, observations: Array) -> Array:
        try:
            return self._spaces.observations.encode_batch(observations, self._count)
        except ObservationError as error:
            raise RunError(f"The vector environment gave {error}.") from None
