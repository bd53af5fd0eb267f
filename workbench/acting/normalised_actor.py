"""An actor together with the scaling of its observations."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.acting.normalisers import (
    BoundsScaler,
    Moments,
    ObservationNormaliser,
    RewardNormaliser,
)
from workbench.acting.observations import BYTE_MAX
from workbench.acting.spaces import Spaces
from workbench.core.state import Array, State
from workbench.interfaces.agent import Actor, Batch, Trajectory


@dataclass
class NormalisedActor:
    """An actor that takes encoded observations, and whose actions are checked.

    Observations are scaled by their bounds, and then standardised if there is a `normaliser`.
    """

    actor: Actor
    spaces: Spaces
    scaler: BoundsScaler
    normaliser: ObservationNormaliser | None

    @classmethod
    def untrained(cls, actor: Actor, spaces: Spaces, normalise: bool) -> "NormalisedActor":
        codec = spaces.observations
        normaliser = ObservationNormaliser(Moments.none(codec.shape)) if normalise else None
        return cls(actor, spaces, BoundsScaler(*codec.bounds()), normaliser)

    def prepare(self, observations: Array) -> Array:
        """From encoded observations to the float32 ones that the agent sees, of the same shape."""
        scaled = self.scaler(observations)
        return self.normaliser(scaled) if self.normaliser else scaled

    def prepare_trajectory(self, trajectory: Trajectory) -> Trajectory:
        return replace(trajectory, observations=self.prepare(trajectory.observations))

    def prepare_batch(self, batch: Batch, scale: RewardNormaliser) -> Batch:
        return replace(
            batch,
            observations=self.prepare(batch.observations),
            next_observations=self.prepare(batch.next_observations),
            rewards=scale(batch.rewards),
        )

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        # A copy, because the caller may keep the observations and the actor may write to them.
        actions = self.actor.act(self.prepare(observations.copy()), rng, deterministic)
        return self.spaces.actions.checked(actions, len(observations))

    def moments_of(self, observations: Array) -> Moments | None:
        return Moments.of(self.scaler(observations)) if self.normaliser else None

    def update_normaliser(self, moments: Moments | None) -> None:
        if self.normaliser and moments:
            self.normaliser = ObservationNormaliser(self.normaliser.moments + moments)

    def state(self) -> State:
        normaliser = self.normaliser.moments.state() if self.normaliser else None
        state: State = {"actor": self.actor.state(), "normaliser": normaliser}
        if self.scaler != self._implied_scaler():
            state["bounds"] = self.scaler.state()
        return state

    def load_state(self, state: State) -> None:
        self.actor.load_state(state["actor"])
        moments, bounds = state["normaliser"], state.get("bounds")
        self.scaler = BoundsScaler(**bounds) if bounds else self._implied_scaler()
        self.normaliser = ObservationNormaliser(Moments(**moments)) if moments else None

    def _implied_scaler(self) -> BoundsScaler:
        """That of a stored policy with no "bounds": images are divided by 255, and nothing else."""
        high = BYTE_MAX if self.spaces.observations.is_image else 1
        return BoundsScaler(np.array(0, np.float32), np.array(high, np.float32))
