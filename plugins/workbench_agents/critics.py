"""What the gradient agents share: saving their parts, and twin critics."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import reduce

import numpy as np

from workbench import Agent, AgentContext, Array, Batch, Metrics, State
from workbench_agents.networks import NetworkOptions, make_network
from workbench_agents.networks.base import Parameters


class Learner(Agent):
    """An agent whose state is its `parts`, their optimisers and a count of updates."""

    updates = 0

    @abstractmethod
    def parts(self) -> Mapping[str, Parameters]: ...

    def state(self) -> State:
        state: State = {
            name: {"weights": part.weights(), "adam": part.optimiser_state()}
            for name, part in self.parts().items()
        }
        return state | {"updates": self.updates}

    def load_state(self, state: State) -> None:
        self.updates = state["updates"]
        for name, part in self.parts().items():
            part.load_weights(state[name]["weights"])
            part.load_optimiser_state(state[name]["adam"])


def annealed(progress: float, anneal: bool) -> float:
    """The share of a rate that is left: with `anneal`, it falls to a tenth over the horizon."""
    return 1 - 0.9 * progress * anneal


class Critics:
    """Q networks with their slow targets. The lowest of them is taken, against overestimates.

    A value can have several `parts`, in columns. The first holds the rewards.
    """

    def __init__(
        self, options: NetworkOptions, context: AgentContext, count: int, parts: int = 1
    ) -> None:
        self.networks = [
            make_network(options, context, parts, context.action_size) for _ in range(count)
        ]
        self.targets = [network.copy() for network in self.networks]

    def target_value(self, observations: Array, actions: Array) -> Array:
        lowest: Array = reduce(np.minimum, [each(observations, actions) for each in self.targets])
        return lowest

    def fit(
        self, batch: Batch, next_values: Array, rate: float, huber: float | None = None
    ) -> Metrics:
        """One step on half the squared Bellman error, which past `huber` grows linearly."""
        wanted, loss = batch.discounts[:, None] * next_values, 0.0
        wanted[:, 0] += batch.rewards
        weights = batch.weights[:, None] / len(wanted)
        for network in self.networks:
            values = network.forward(batch.observations, batch.actions)
            errors = values - wanted
            gradient = weights * (errors.clip(-huber, huber) if huber else errors)
            network.backward(gradient)
            network.step(rate)
            batch.errors[:] += np.abs(errors[:, 0]) / len(self.networks)
            loss += float(np.vdot(gradient, errors)) / len(self.networks)
        return {"loss/critic": loss, "value": float(values[:, 0].sum()) / len(values)}

    def value_and_slope(
        self, observations: Array, actions: Array, count: int
    ) -> tuple[Array, Array]:
        """The first `count` critics' lowest parts, summed, and their gradient for the action."""
        networks = self.networks[:count]
        values = np.array([network.forward(observations, actions) for network in networks])
        lowest = values.argmin(0)
        slopes = [
            network.action_gradient(lowest == index) for index, network in enumerate(networks)
        ]
        return values.min(0).sum(1), reduce(np.add, slopes)

    def move_targets(self, share: float) -> None:
        for target, network in zip(self.targets, self.networks, strict=True):
            target.follow(network, share)

    def parts(self) -> dict[str, Parameters]:
        groups = {"critic": self.networks, "target": self.targets}
        return {
            f"{name}{i}": each for name, group in groups.items() for i, each in enumerate(group)
        }
