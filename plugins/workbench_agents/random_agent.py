"""The baseline that every other agent should beat."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from workbench import (
    AgentContext,
    Array,
    Count,
    MaskedActor,
    Metrics,
    OnPolicyAgent,
    OnPolicyOptions,
    State,
    Trajectory,
)


class RandomActor(MaskedActor):
    """A uniform policy over the legal actions."""

    def __init__(self, context: AgentContext) -> None:
        self._uniform_actions = context.uniform_actions

    def act(
        self,
        observations: Array,
        rng: np.random.Generator,
        deterministic: bool,
        masks: Array | None = None,
    ) -> Array:
        return self._uniform_actions(len(observations), rng, masks)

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
    action_kinds = ("continuous", "discrete", "composite")

    def __init__(self, options: RandomOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self.actor = RandomActor(context)

    def update(self, rollout: Sequence[Trajectory], progress: float) -> list[Metrics]:
        return []
