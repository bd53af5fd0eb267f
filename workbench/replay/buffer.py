"""The replay buffer: a ring of observations, each stored once and linked to the one after it."""

import numpy as np

from workbench.acting.spaces import Spaces
from workbench.core.errors import RunError, UserError
from workbench.core.state import Array, State, copy_rows
from workbench.interfaces.agent import Batch, ReplayOptions, Trajectory
from workbench.replay.priorities import SumTree

_NO_ROW = -1
# The importance-sampling exponent of prioritised replay, which rises to 1 over the horizon.
_INITIAL_BETA = 0.4
_SMALLEST_ERROR = 1e-5


class ReplayBuffer:
    """A row is an observation and the step taken from it. An episode's last row has no step."""

    def __init__(self, options: ReplayOptions, spaces: Spaces, rng: np.random.Generator) -> None:
        self._options, self._rng, size = options, rng, options.buffer_size
        try:
            # Zeros take no memory until they are written.
            self._observations = np.zeros(
                (size, *spaces.observations.shape), spaces.observations.dtype
            )
            dtype = np.int32 if spaces.actions.discrete else np.float32
            self._actions: Array = np.zeros((size, *spaces.actions.shape), dtype)
            self._rewards = np.zeros(size, np.float32)
            self._terminated = np.zeros(size, bool)
            self._next: Array = np.zeros(size, np.int32 if size < 2**31 else np.int64)
            self._priorities = SumTree(size) if options.priority else None
        except (MemoryError, ValueError) as error:
            raise UserError(
                f"A replay buffer of {size:,} observations does not fit in memory. "
                "Lower agent.buffer_size."
            ) from error
        self._top_priority = 1.0
        self._rows_written = 0
        self._open_rows: dict[str, int] = {}  # each environment's latest observation
        self.transitions = 0

    def add(
        self,
        env: int,
        observation: Array,
        action: Array,
        reward: float,
        next_observation: Array,
        terminated: bool,
    ) -> None:
        """Add a step to the environment's episode, until `end_episode`."""
        key = str(env)
        row = self._open_rows[key] if key in self._open_rows else self._write(observation)
        self._next[row] = self._open_rows[key] = self._write(next_observation)
        self._actions[row], self._rewards[row], self._terminated[row] = action, reward, terminated
        if self._priorities:
            self._priorities.set(row, self._top_priority)
        self.transitions += 1

    def end_episode(self, env: int) -> None:
        self._open_rows.pop(str(env), None)

    def add_episode(self, episode: Trajectory) -> None:
        """Add a whole episode; of one longer than the buffer, the end."""
        steps, size = len(episode.actions), len(self._next)
        kept = min(steps, size - 1)
        self._rows_written += steps + 1
        rows = np.arange(self._rows_written - kept - 1, self._rows_written) % size
        with_step, last = rows[:-1], rows[-1]
        self._observations[rows] = episode.observations[-kept - 1 :]
        self._actions[with_step] = episode.actions[-kept:]
        self._rewards[with_step] = episode.rewards[-kept:]
        self._terminated[with_step] = False
        self._terminated[rows[-2]] = episode.terminated
        self._next[with_step], self._next[last] = rows[1:], _NO_ROW
        if self._priorities:
            self._priorities.set(with_step, self._top_priority)
            self._priorities.set(last, 0.0)
        self.transitions += steps

    def sample(self, progress: float) -> tuple[Array, Batch]:
        """Rows and their transitions, with observations and rewards as they were stored."""
        rows, weights = self._draw(progress)
        gamma, last = np.float32(self._options.gamma), rows
        rewards, discounts = self._rewards[rows], np.full(len(rows), gamma)
        for _ in range(self._options.n_step - 1):
            following = self._next[last]
            goes_on = self._next[following] != _NO_ROW
            rewards = rewards + goes_on * discounts * self._rewards[following]
            discounts = np.where(goes_on, discounts * gamma, discounts)
            last = np.where(goes_on, following, last)
        return rows, Batch(
            observations=self._observations.take(rows, axis=0),
            actions=self._actions.take(rows, axis=0),
            rewards=rewards,
            next_observations=self._observations.take(self._next[last], axis=0),
            discounts=discounts * ~self._terminated[last],
            weights=weights,
            # Negative zeros, by which `reprioritise` tells that nothing was written or added.
            errors=np.full(len(rows), -0.0, np.float32),
        )

    def reprioritise(self, rows: Array, errors: Array) -> None:
        if self._priorities:
            if not errors.any() and np.signbit(errors).all():
                raise UserError(
                    "This agent does not write its TD errors to batch.errors, so it cannot use "
                    "prioritised replay. Set agent.priority=0."
                )
            if not np.isfinite(errors).all():
                raise RunError("The agent wrote a TD error that is NaN or infinite.")
            priorities = (np.abs(errors, dtype=float) + _SMALLEST_ERROR) ** self._options.priority
            self._priorities.set(rows, priorities)
            self._top_priority = max(self._top_priority, float(priorities.max()))

    def state(self) -> State:
        state: State = {name: array[: self._filled] for name, array in self._arrays().items()}
        return state | {
            "counts": [self._rows_written, self.transitions],
            "open_rows": self._open_rows,
            "top_priority": self._top_priority,
            "rng": self._rng.bit_generator.state,
        }

    def load_state(self, state: State) -> None:
        self._rows_written, self.transitions = state["counts"]
        self._open_rows, self._top_priority = state["open_rows"], state["top_priority"]
        self._rng.bit_generator.state = state["rng"]
        for name, array in self._arrays().items():
            copy_rows(array[: self._filled], state[name])
        if self._priorities:
            self._priorities.set(np.arange(self._filled), state["priorities"])

    @property
    def _filled(self) -> int:
        return min(self._rows_written, len(self._next))

    def _arrays(self) -> dict[str, Array]:
        names = ("observations", "actions", "rewards", "terminated", "next")
        arrays = {name: getattr(self, f"_{name}") for name in names}
        return arrays | ({"priorities": self._priorities.leaves} if self._priorities else {})

    def _write(self, observation: Array) -> int:
        # The oldest row goes first, so a row's successor always outlives it.
        row = self._rows_written % len(self._next)
        self._rows_written += 1
        self._observations[row], self._next[row] = observation, _NO_ROW
        if self._priorities:
            self._priorities.set(row, 0.0)
        return row

    def _draw(self, progress: float) -> tuple[Array, Array]:
        count = self._options.batch_size
        if self._priorities:
            rows = self._priorities.draw(count, self._rng)
            priorities = self._priorities.leaves[rows]
            beta = _INITIAL_BETA + (1 - _INITIAL_BETA) * progress
            return rows, ((priorities.min() / priorities) ** beta).astype(np.float32)
        rows = np.empty(0, np.int64)
        while len(rows) < count:
            drawn = self._rng.integers(self._filled, size=2 * count)
            rows = np.concatenate([rows, drawn[self._next[drawn] != _NO_ROW]])
        return rows[:count], np.ones(count, np.float32)
