"""An actor together with all that stands between it and the environment."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.acting.normalisers import Moments, ObservationNormaliser
from workbench.acting.spaces import Spaces
from workbench.core.errors import RunError
from workbench.core.state import Array, State
from workbench.interfaces.agent import Actor, Trajectory

PIXEL_RANGE = np.float32(255)


@dataclass
class NormalisedActor:
    actor: Actor
    spaces: Spaces
    normaliser: ObservationNormaliser | None

    def prepare(self, observations: Array) -> Array:
        """From stored observations to those that the agent sees."""
        if self.spaces.is_image:
            return observations / PIXEL_RANGE
        floats = observations.astype(np.float32, copy=False)
        return self.normaliser(floats) if self.normaliser else floats

    def prepared(self, trajectory: Trajectory) -> Trajectory:
        return replace(trajectory, observations=self.prepare(trajectory.observations))

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        return self.checked(self.actor.act(self.prepare(observations), rng, deterministic))

    def checked(self, actions: Array) -> Array:
        if self.spaces.discrete:
            return np.asarray(actions, np.int64)
        if not np.isfinite(actions).all():
            raise RunError("The agent chose an action that is NaN or infinite.")
        return np.asarray(actions, np.float32)

    def moments_of(self, observations: Array) -> Moments | None:
        return Moments.of(observations) if self.normaliser else None

    def learn_moments(self, moments: Moments | None) -> None:
        if self.normaliser and moments:
            self.normaliser = ObservationNormaliser(self.normaliser.moments + moments)

    def state(self) -> State:
        normaliser = self.normaliser.moments.state() if self.normaliser else None
        return {"actor": self.actor.state(), "normaliser": normaliser}

    def load_state(self, state: State) -> None:
        self.actor.load_state(state["actor"])
        moments = state["normaliser"]
        self.normaliser = ObservationNormaliser(Moments(**moments)) if moments else None
