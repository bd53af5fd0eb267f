"""Deep Q-learning (Mnih et al., 2015), with double targets and a dueling head."""

from typing import Any

import numpy as np
from pydantic import Field

from workbench import AgentContext, Array, Batch, Count, Metrics, OffPolicyAgent, OffPolicyOptions
from workbench_agents.actors import NetworkActor
from workbench_agents.learner import Learner, annealed
from workbench_agents.networks import NetworkOptions, Width, make_network
from workbench_agents.networks.base import Network, Parameters, clip_gradients

_MAX_GRADIENT_NORM = 10.0


class DQNOptions(NetworkOptions, OffPolicyOptions):
    hidden: list[Width] = Field([128, 128], description="Widths of the hidden layers.")
    batch_size: Count = Field(64, ge=1, description="Transitions in an update.")
    update_every: float = Field(2.0, gt=0, description="Transitions gathered for each update.")
    buffer_size: Count = Field(100_000, ge=16, description="Observations that replay keeps.")
    learning_rate: float = Field(5e-4, gt=0, description="Of Adam.")
    anneal: bool = Field(False, description="Lower the rate to a tenth over the horizon.")
    target_every: Count = Field(250, ge=1, description="Updates between copies to the target.")
    double: bool = Field(True, description="Let the learning network choose the target's action.")
    dueling: bool = Field(True, description="Learn a state's value and its actions' advantages.")
    final_epsilon: float = Field(0.05, ge=0, le=1, description="The last share of random actions.")
    exploration: float = Field(
        0.2, gt=0, le=1, description="Share of the horizon over which that falls from 1."
    )


class GreedyActor(NetworkActor):
    def __init__(self, network: Network, actions: int, epsilon: float) -> None:
        super().__init__(network, discrete=True)
        self._actions, self._epsilon = actions, epsilon

    def likeliest(self, xp: Any, outputs: Any) -> Any:
        return outputs[:, : self._actions].argmax(1)

    def sampled(self, outputs: Array, rng: np.random.Generator) -> Array:
        return self.mixed(outputs, rng, self._epsilon)

    def mixed(self, outputs: Array, rng: np.random.Generator, epsilon: float) -> Array:
        by_chance = rng.integers(self._actions, size=len(outputs))
        return np.where(rng.random(len(outputs)) < epsilon, by_chance, self.likeliest(np, outputs))


class DQN(Learner, OffPolicyAgent):
    """Learns each action's value, and explores with a falling share of random actions."""

    Options = DQNOptions
    action_kinds = ("discrete",)
    actor: GreedyActor

    def __init__(self, options: DQNOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        # A dueling network has the state's value as one more output.
        self.network = make_network(options, context, context.action_size + options.dueling)
        self.target = self.network.copy()
        self.actor = GreedyActor(self.network, context.action_size, options.final_epsilon)

    def epsilon(self, progress: float) -> float:
        options: DQNOptions = self.options
        return 1 - (1 - options.final_epsilon) * min(1, progress / options.exploration)

    def explore(self, observations: Array, progress: float) -> Array:
        return self.actor.mixed(
            self.network(observations), self.context.rng, self.epsilon(progress)
        )

    def update(self, batch: Batch, progress: float) -> Metrics:
        options: DQNOptions = self.options
        if self.updates % options.target_every == 0:
            self.target.follow(self.network, 1)
        self.updates += 1
        rows = np.arange(len(batch.actions))
        next_q = self._q(self.target(batch.next_observations))
        chooser = self._q(self.network(batch.next_observations)) if options.double else next_q
        wanted = batch.rewards + batch.discounts * next_q[rows, chooser.argmax(1)]
        q = self._q(self.network.forward(batch.observations))
        batch.errors[:] = errors = q[rows, batch.actions] - wanted

        # The loss is Huber's, whose slope is the error clipped to [-1, 1].
        slopes, by_q = errors.clip(-1, 1), np.zeros_like(q)
        by_q[rows, batch.actions] = batch.weights * slopes / len(rows)
        self.network.backward(self._output_gradient(by_q))
        clip_gradients([self.network], _MAX_GRADIENT_NORM)
        rate = options.learning_rate * annealed(progress, options.anneal)
        self.network.step(rate)
        return {
            "loss/critic": float(np.mean(batch.weights * slopes * (errors - slopes / 2))),
            "value": float(q.max(1).mean()),
            "epsilon": self.epsilon(progress),
            "learning_rate": rate,
        }

    def _q(self, outputs: Array) -> Array:
        if not self.options.dueling:
            return outputs
        advantages = outputs[:, :-1]
        q: Array = outputs[:, -1:] + advantages - advantages.mean(1, keepdims=True)
        return q

    def _output_gradient(self, by_q: Array) -> Array:
        if not self.options.dueling:
            return by_q
        return np.hstack([by_q - by_q.mean(1, keepdims=True), by_q.sum(1, keepdims=True)])

    def parts(self) -> dict[str, Parameters]:
        return {"network": self.network, "target": self.target}
