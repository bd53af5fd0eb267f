"""Soft actor-critic (Haarnoja et al., 2018), with a learned temperature."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from workbench import AgentContext, Array, Batch, Metrics, OffPolicyAgent, OffPolicyOptions
from workbench_agents.actors import LOG_SQRT_TAU, NetworkActor
from workbench_agents.learner import Critics, Learner, annealed
from workbench_agents.networks import NetworkOptions, make_network
from workbench_agents.networks.base import Parameters

LOG_STD_RANGE = (-10, 2)
# Keeps the logarithm of tanh's slope finite at the edge of the box.
SLOPE_FLOOR = 1e-6


class SACOptions(NetworkOptions, OffPolicyOptions):
    learning_rate: float = Field(3e-4, gt=0, description="Of Adam, for every part.")
    anneal: bool = Field(False, description="Lower the rate to a tenth over the horizon.")
    tau: float = Field(
        0.005, gt=0, le=1, description="Share by which the targets follow an update."
    )
    huber: float | None = Field(
        None, gt=0, description="A critic's errors pull no harder than one of this size."
    )
    temperature: float = Field(1.0, gt=0, description="The first weight of entropy.")
    target_entropy: float | None = Field(
        None, description="What the temperature steers to; unset, minus the number of actions."
    )
    cooldown: float = Field(
        0, ge=0, lt=1, description="Last share of the horizon, in which the temperature falls 80%."
    )


class Sample(NamedTuple):
    """Actions tanh(mean + std * noise), with what their gradients need."""

    actions: Array
    log_probs: Array
    offsets: Array  # std * noise
    std_is_free: Array

    @classmethod
    def draw(cls, outputs: Array, rng: np.random.Generator) -> "Sample":
        size = outputs.shape[1] // 2
        log_std = outputs[:, size:].clip(*LOG_STD_RANGE)
        noise = rng.standard_normal(log_std.shape, np.float32)
        offsets = np.exp(log_std) * noise
        actions = np.tanh(outputs[:, :size] + offsets)
        densities = -0.5 * noise**2 - log_std - LOG_SQRT_TAU - np.log(1 - actions**2 + SLOPE_FLOOR)
        return cls(actions, densities.sum(1), offsets, log_std == outputs[:, size:])

    def output_gradient(self, by_action: Array, by_log_prob: Array | float) -> Array:
        """A loss's gradient for the means and log stds, from that for the actions and log probs."""
        slope = 1 - self.actions**2
        by_mean = slope * (by_action + by_log_prob * 2 * self.actions / (slope + SLOPE_FLOOR))
        by_log_std = (by_mean * self.offsets - by_log_prob) * self.std_is_free
        return np.concatenate([by_mean, by_log_std], axis=1)


class Temperature(Parameters):
    """The weight of entropy, learned as its logarithm."""

    def __init__(self, options: SACOptions, action_size: int) -> None:
        super().__init__(np.array([math.log(options.temperature)], np.float32))
        self._target = -action_size if options.target_entropy is None else options.target_entropy
        self._cooldown = options.cooldown

    def at(self, progress: float) -> float:
        # Much colder, or at once, and the policy runs to corners that its critics have not seen.
        return math.exp(self.values[0]) * (1 - 0.8 * self._cooled(progress))

    def steer(self, entropy: float, rate: float, progress: float) -> None:
        if not self._cooled(progress):
            self.gradient[0] = entropy - self._target
            self.step(rate)

    def _cooled(self, progress: float) -> float:
        return max(0, 1 - (1 - progress) / self._cooldown) if self._cooldown else 0


class SquashedActor(NetworkActor):
    def likeliest(self, xp: Any, outputs: Any) -> Any:
        return xp.tanh(outputs[:, : outputs.shape[1] // 2])

    def sampled(self, outputs: Array, rng: np.random.Generator) -> Array:
        """As `Sample.draw`, less what only gradients need."""
        size = outputs.shape[1] // 2
        std = np.exp(np.minimum(np.maximum(outputs[:, size:], LOG_STD_RANGE[0]), LOG_STD_RANGE[1]))
        actions: Array = np.tanh(outputs[:, :size] + std * rng.standard_normal(std.shape, "f4"))
        return actions


class SAC(Learner, OffPolicyAgent):
    """Maximises return plus entropy, with a tanh-squashed Gaussian policy and twin critics."""

    Options = SACOptions
    action_kinds = ("continuous",)

    def __init__(self, options: SACOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self.policy = make_network(options, context, 2 * context.action_size)
        self.actor = SquashedActor(self.policy)
        self.critics = Critics(options, context, 2)
        self.temperature = Temperature(options, context.action_size)

    def update(self, batch: Batch, progress: float) -> Metrics:
        rate = self.options.learning_rate * annealed(progress, self.options.anneal)
        temperature, size, rng = self.temperature.at(progress), len(batch.rewards), self.context.rng

        following = Sample.draw(self.policy(batch.next_observations), rng)
        next_values = self.critics.target_value(batch.next_observations, following.actions)
        next_values -= temperature * following.log_probs[:, None]
        metrics = self.critics.fit(batch, next_values, rate, self.options.huber)
        self.critics.move_targets(self.options.tau)

        # The actor's loss is the mean of temperature * log_prob - Q.
        sample = Sample.draw(self.policy.forward(batch.observations), rng)
        values, slopes = self.critics.value_and_slope(batch.observations, sample.actions, 2)
        self.policy.backward(sample.output_gradient(-slopes / size, temperature / size))
        self.policy.step(rate)

        entropy = -float(sample.log_probs.sum()) / size
        self.temperature.steer(entropy, rate, progress)
        actor_loss = -temperature * entropy - float(values.sum()) / size
        return metrics | {"loss/actor": actor_loss, "entropy": entropy, "temperature": temperature}

    def parts(self) -> dict[str, Parameters]:
        return self.critics.parts() | {"policy": self.policy, "temperature": self.temperature}
