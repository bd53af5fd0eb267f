"""The baseline that every other agent should beat."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from workbench import (
    Actor,
    AgentContext,
    Array,
    Count,
    Metrics,
    OnPolicyAgent,
    OnPolicyOptions,
    State,
    Trajectory,
)


class RandomActor(Actor):
    """A uniform policy over the action space."""

    def __init__(self, action_size: int, discrete: bool) -> None:
        self._size, self._discrete = action_size, discrete

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        if self._discrete:
            return rng.integers(self._size, size=len(observations))
        return rng.uniform(-1, 1, (len(observations), self._size))

    def state(self) -> State:
        return {}

    def load_state(self, state: State) -> None:
        return


class RandomOptions(OnPolicyOptions):
    """The options of `random`."""

    rollout: Count = Field(
        500, ge=1, description="Rollout length: steps between waits for late rewards."
    )


class Random(OnPolicyAgent):
    """Acts uniformly at random, in evaluation too, and never learns."""

    Options = RandomOptions

    def __init__(self, options: RandomOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self.actor = RandomActor(context.action_size, context.discrete)

    def update(self, rollout: Sequence[Trajectory], progress: float) -> list[Metrics]:
        return []
