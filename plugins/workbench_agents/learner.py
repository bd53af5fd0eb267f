"""What the gradient agents share: saving their parts, and twin critics."""

from abc import abstractmethod
from collections.abc import Mapping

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


class Critics:
    """Q networks with their slow targets. The lowest of them is taken, against overestimates."""

    def __init__(self, options: NetworkOptions, context: AgentContext, count: int) -> None:
        self.networks = [
            make_network(options, context, 1, context.action_size) for _ in range(count)
        ]
        self.targets = [network.copy() for network in self.networks]

    def target_value(self, observations: Array, actions: Array) -> Array:
        lowest: Array = np.min([each(observations, actions)[:, 0] for each in self.targets], axis=0)
        return lowest

    def fit(self, batch: Batch, next_values: Array, rate: float) -> Metrics:
        """One step on half the squared Bellman error."""
        wanted, loss = batch.rewards + batch.discounts * next_values, 0.0
        for network in self.networks:
            values = network.forward(batch.observations, batch.actions)[:, 0]
            errors = values - wanted
            gradient = batch.weights * errors / len(errors)
            network.backward(gradient[:, None])
            network.step(rate)
            batch.errors[:] += np.abs(errors) / len(self.networks)
            loss += float(gradient @ errors) / len(self.networks)
        return {"loss/critic": loss, "value": float(values.mean())}

    def value_and_slope(
        self, observations: Array, actions: Array, count: int
    ) -> tuple[Array, Array]:
        """The lowest Q of the first `count` critics, and its gradient for the action."""
        networks = self.networks[:count]
        values = np.array([network.forward(observations, actions) for network in networks])
        lowest = values.argmin(0)
        slopes = [
            network.action_gradient(lowest == index) for index, network in enumerate(networks)
        ]
        return values.min(0)[:, 0], np.sum(slopes, axis=0)

    def move_targets(self, share: float) -> None:
        for target, network in zip(self.targets, self.networks, strict=True):
            target.follow(network, share)

    def parts(self) -> dict[str, Parameters]:
        groups = {"critic": self.networks, "target": self.targets}
        return {
            f"{name}{i}": each for name, group in groups.items() for i, each in enumerate(group)
        }
