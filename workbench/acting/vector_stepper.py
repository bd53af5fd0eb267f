"""Stepping a Gymnasium `VectorEnv` as arrays, whichever way it resets itself."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from workbench.acting.masks import IGNORE_MASKS, MaskError, encode_masks, warn_masks_ignored
from workbench.acting.observations import ObservationError
from workbench.acting.outcome import Outcome
from workbench.acting.spaces import Spaces
from workbench.core.errors import RunError
from workbench.core.state import Array, State
from workbench.interfaces.environment import VectorEnv

_STATE = ("observations", "masks", "idle", "_lengths", "_totals", "_terms")


class VectorStep(NamedTuple):
    """What followed N actions. An episode that ended has its last observation."""

    taken: Array  # bool (N,): false where the environment only reset itself
    observations: Array  # encoded
    masks: Array | None
    rewards: Array
    terminated: Array
    ended: Array
    outcomes: dict[int, Outcome]  # of the rows that ended


class VectorStepper:
    """`observations` and `masks` are what to act on next. `idle` rows are between two episodes."""

    observations: Array
    masks: Array | None

    def __init__(self, env: VectorEnv, spaces: Spaces, reads_masks: bool) -> None:
        self.env, self.count = env, env.num_envs
        self.autoreset = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._spaces, self._reads_masks = spaces, reads_masks

    def reset(self, seed: int, options: State | None = None) -> None:
        self.idle = np.zeros(self.count, bool)
        self._lengths, self._totals = np.zeros(self.count, int), np.zeros(self.count)
        self._terms: dict[str, Array] = {}
        observations, info = self.env.reset(seed=seed, options=options)
        self.observations, self.masks = self._encode(observations), self._masks(info, self.idle)

    def restart(self, rows: Array, options: State | None = None) -> None:
        """With autoreset disabled: begin new episodes where `rows` is true."""
        observations, info = self.env.reset(options={**(options or {}), "reset_mask": rows.copy()})
        self.observations, self.idle = self._encode(observations), self.idle & ~rows
        if (masks := self._masks(info, ~rows)) is not None:
            self.masks = np.where(rows[:, None], masks, True if self.masks is None else self.masks)

    def step(self, actions: Array) -> VectorStep:
        taken = ~self.idle
        result = self.env.step(self._spaces.actions.decode_batch(actions))
        try:
            observations, paid, terminated, truncated, info = result
            # Copies, since the environment may reuse its arrays.
            rewards = np.array(paid, np.float64).reshape(self.count)
            terminated = np.logical_and(terminated, taken).reshape(self.count)
            ended = terminated | np.logical_and(truncated, taken).reshape(self.count)
        except (TypeError, ValueError):
            raise RunError(
                f"The vector environment's step gave {result!r:.120}, not (observations, rewards, "
                f"terminations, truncations, info) for {self.count} environments."
            ) from None
        rewards[self.idle] = 0
        if np.count_nonzero(np.isfinite(rewards)) < self.count:
            raise RunError("The environment gave a reward that is NaN or infinite.")
        self._lengths += taken
        self._totals += rewards
        any_ended = np.count_nonzero(ended) > 0
        has_restarted = self.autoreset is AutoresetMode.SAME_STEP
        self.idle = np.zeros_like(ended) if has_restarted else ended
        self.observations, self.masks = self._encode(observations), self._masks(info, self.idle)
        following, masks = self.observations, self.masks
        if has_restarted and any_ended:
            self._add_terms(info, ~ended)
            following = self._with_final(info, ended)
            info = info.get("final_info", {})
            self._add_terms(info, ended)
            if masks is not None:
                final = self._reported_masks(info.get("action_mask"), info, np.ones_like(ended))
                masks = np.where(ended[:, None], True if final is None else final, masks)
        else:
            self._add_terms(info, taken)
        outcomes = self._end_episodes(ended, info) if any_ended else {}
        return VectorStep(taken, following, masks, rewards, terminated, ended, outcomes)

    def outcome(self, row: int) -> Outcome:
        """The totals of a row's episode so far."""
        outcome = Outcome(int(self._lengths[row]), float(self._totals[row]))
        outcome.add_terms({name: sums[row] for name, sums in self._terms.items()})
        outcome.masked = self.masks is not None
        return outcome

    def state(self) -> State:
        """Less the environment's own."""
        return {name.lstrip("_"): getattr(self, name) for name in _STATE}

    def load_state(self, state: State) -> None:
        vars(self).update({name: state[name.lstrip("_")] for name in _STATE})

    def _end_episodes(self, ended: Array, info: State) -> dict[int, Outcome]:
        outcomes = {row: self.outcome(row) for row in np.flatnonzero(ended).tolist()}
        key = "is_success" if "is_success" in info else "success"
        for row, outcome in outcomes.items():
            if key in info and (f"_{key}" not in info or info[f"_{key}"][row]):
                outcome.success = bool(info[key][row])
        for sums in (self._lengths, self._totals, *self._terms.values()):
            sums[ended] = 0
        return outcomes

    def _add_terms(self, info: State, counted: Array) -> None:
        terms = info.get("reward_terms", {})
        for name, values in terms.items():
            # Gymnasium adds a mask "_name" beside each array.
            if not (name.startswith("_") and name[1:] in terms):
                self._terms[name] = self._terms.get(name, 0.0) + np.where(counted, values, 0.0)

    def _with_final(self, info: State, ended: Array) -> Array:
        if "final_obs" not in info:
            raise RunError(
                "The vector environment resets in the same step, but gives no info['final_obs']."
            )
        following, final = self.observations.copy(), info["final_obs"]
        try:
            following[ended] = [
                self._spaces.observations.encode(final[i]) for i in ended.nonzero()[0]
            ]
        except ObservationError as error:
            raise RunError(f"The vector environment gave {error}.") from None
        return following

    def _masks(self, info: State, unused: Array) -> Array | None:
        if not self._reads_masks:
            return None
        reported = info.get("action_mask")
        if reported is None and hasattr(self.env, "action_masks"):
            reported = self.env.action_masks()
        return self._reported_masks(reported, info, unused)

    def _reported_masks(self, reported: Any, info: State, unused: Array) -> Array | None:
        if reported is None:
            return None
        if not self._spaces.actions.mask_size:
            warn_masks_ignored("its actions are continuous")
            return None
        given = info.get("_action_mask", np.ones(self.count, bool))
        try:
            return encode_masks(self._spaces.actions, reported, given, unused)
        except MaskError as error:
            raise RunError(f"The vector environment gave {error}. {IGNORE_MASKS}") from None

    def _encode(self, observations: Any) -> Array:
        try:
            return self._spaces.observations.encode_batch(observations, self.count)
        except ObservationError as error:
            raise RunError(f"The vector environment gave {error}.") from None
