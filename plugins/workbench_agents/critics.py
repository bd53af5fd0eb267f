"""The Q networks of the actor-critic agents."""

from functools import reduce

import numpy as np

from workbench import AgentContext, Array, Batch, Metrics
from workbench_agents.networks import NetworkOptions, make_network
from workbench_agents.networks.base import Parameters


class Critics:
    """Q networks and their target networks. Their minimum is used (clipped double Q-learning).

    Each can have several `outputs`, one value function a column. Rewards go to the first.
    """

    def __init__(
        self, options: NetworkOptions, context: AgentContext, count: int, outputs: int = 1
    ) -> None:
        self.networks = [
            make_network(options, context, outputs, context.action_size) for _ in range(count)
        ]
        self.targets = [network.copy() for network in self.networks]

    def target_q(self, observations: Array, actions: Array) -> Array:
        """The minimum over the target networks: float32 (batch, outputs)."""
        min_q: Array = reduce(np.minimum, [each(observations, actions) for each in self.targets])
        return min_q

    def update(
        self, batch: Batch, next_values: Array, learning_rate: float, huber: float | None = None
    ) -> Metrics:
        """One Adam step on half the squared TD error, or on the Huber loss with δ = `huber`.

        `next_values` is float32 (batch, outputs).
        """
        td_target, loss = batch.discounts[:, None] * next_values, 0.0
        td_target[:, 0] += batch.rewards
        weights = batch.weights[:, None] / len(td_target)
        for network in self.networks:
            q = network.forward(batch.observations, batch.actions)
            td_errors = q - td_target
            grad_q = weights * (td_errors.clip(-huber, huber) if huber else td_errors)
            network.backward(grad_q)
            network.step(learning_rate)
            batch.errors[:] += np.abs(td_errors[:, 0]) / len(self.networks)
            loss += float(np.vdot(grad_q, td_errors)) / len(self.networks)
        return {"loss/critic": loss, "value": float(q[:, 0].sum()) / len(q)}

    def q_and_dq_da(self, observations: Array, actions: Array, count: int) -> tuple[Array, Array]:
        """The minimum Q of the first `count` critics, summed over outputs, and its gradient ∂Q/∂a.

        They are float32 (batch,) and (batch, action_size).
        """
        networks = self.networks[:count]
        q = np.array([network.forward(observations, actions) for network in networks])
        lowest = q.argmin(0)
        dq_da = [network.action_gradient(lowest == index) for index, network in enumerate(networks)]
        return q.min(0).sum(1), reduce(np.add, dq_da)

    def update_targets(self, tau: float) -> None:
        for target, network in zip(self.targets, self.networks, strict=True):
            target.polyak_update(network, tau)

    def parameter_groups(self) -> dict[str, Parameters]:
        groups = {"critic": self.networks, "target": self.targets}
        return {
            f"{name}{i}": each for name, group in groups.items() for i, each in enumerate(group)
        }
