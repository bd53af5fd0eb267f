"""Negatively correlated ensemble reinforcement learning (Wang, Hu, Liu and Yao, 2024)."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from workbench import AgentContext, Array, Batch, Count, Metrics, OffPolicyAgent
from workbench_agents.actors import NetworkActor
from workbench_agents.learner import Critics, Learner, annealed
from workbench_agents.networks import make_network
from workbench_agents.networks.base import Network, Parameters
from workbench_agents.sac import LOG_STD_RANGE, SACOptions, Sample, Temperature

# Keeps the slope of a distance finite where two heads are the same.
DISTANCE_FLOOR = 1e-8


class NCERLOptions(SACOptions):
    heads: Count = Field(5, ge=2, le=64, description="Gaussians in the mixture.")
    diversity: float = Field(0.2, ge=0, description="Weight of the distances between the heads.")
    far_enough: float = Field(
        0.6, gt=0, description="Heads earn nothing for more distance than this times √actions."
    )
    actor_batch_size: Count = Field(
        64, ge=1, description="Transitions of a batch on which the actor tries every head."
    )


class Mixture:
    """A batch of a policy's outputs: each head's means and log stds, and then the heads' logits."""

    def __init__(self, outputs: Array, heads: int) -> None:
        self.heads = outputs[:, :-heads].reshape(len(outputs), heads, -1)
        odds = np.exp(outputs[:, -heads:] - outputs[:, -heads:].max(1, keepdims=True))
        self.weights = odds / odds.sum(1, keepdims=True)

    def draw(self, rng: np.random.Generator) -> Sample:
        chances = rng.random((len(self.weights), 1))
        chosen = (self.weights.cumsum(1)[:, :-1] < chances).sum(1)
        return Sample.draw(self.heads[np.arange(len(chosen)), chosen], rng)


class Spread:
    """The regulariser: the sum over pairs of heads of their weights times their capped distance.

    The distance is the 2-Wasserstein one between Gaussians that match the heads after the tanh.
    """

    def __init__(self, mixture: Mixture, far_enough: float) -> None:
        means, log_stds = np.split(mixture.heads, 2, axis=2)
        self._weights, self._centres = mixture.weights, np.tanh(means)
        self._std_is_free = (log_stds >= LOG_STD_RANGE[0]) & (log_stds <= LOG_STD_RANGE[1])
        self._widths = np.exp(log_stds.clip(*LOG_STD_RANGE)) * (1 - self._centres**2)
        self._points = np.concatenate([self._centres, self._widths], axis=2)
        gaps = self._points[:, :, None] - self._points[:, None]
        self._distances = np.sqrt(np.einsum("bijk,bijk->bij", gaps, gaps) + DISTANCE_FLOOR)
        self._cap = far_enough * math.sqrt(means.shape[2])
        self.by_weight = np.einsum("bij,bj->bi", self._distances.clip(0, self._cap), self._weights)
        self.values = (self._weights * self.by_weight).sum(1) / 2

    def by_head(self) -> Array:
        """The gradient of `values` for the heads' means and log stds."""
        pairs = self._weights[:, :, None] * self._weights[:, None]
        pushes = pairs * (self._distances < self._cap) / self._distances
        pushes *= 1 - np.eye(pairs.shape[1], dtype=np.float32)
        by_point = pushes.sum(2, keepdims=True) * self._points - pushes @ self._points
        by_centre, by_width = np.split(by_point, 2, axis=2)
        by_log_std = by_width * self._widths
        by_mean = by_centre * (1 - self._centres**2) - 2 * self._centres * by_log_std
        return np.concatenate([by_mean, by_log_std * self._std_is_free], axis=2)


class MixtureActor(NetworkActor):
    def __init__(self, network: Network, heads: int, action_size: int) -> None:
        super().__init__(network)
        self._heads, self._action_size = heads, action_size

    def likeliest(self, xp: Any, outputs: Any) -> Any:
        heads = outputs[:, : -self._heads].reshape(-1, self._heads, 2 * self._action_size)
        chosen = outputs[:, -self._heads :].argmax(1)[:, None] == xp.arange(self._heads)
        return xp.tanh((heads[:, :, : self._action_size] * chosen[:, :, None]).sum(1))

    def sampled(self, outputs: Array, rng: np.random.Generator) -> Array:
        return Mixture(outputs, self._heads).draw(rng).actions


class NCERL(Learner, OffPolicyAgent):
    """SAC with a mixture of Gaussians, which is also paid for the distances between them.

    Each critic has two outputs: the soft Q value, and U, the value of the regulariser to come.
    """

    Options = NCERLOptions
    action_kinds = ("continuous",)

    def __init__(self, options: NCERLOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self.policy = make_network(options, context, options.heads * (2 * context.action_size + 1))
        self.actor = MixtureActor(self.policy, options.heads, context.action_size)
        self.critics = Critics(options, context, 2, parts=2)
        self.temperature = Temperature(options, context.action_size)

    def update(self, batch: Batch, progress: float) -> Metrics:
        options: NCERLOptions = self.options
        rate = options.learning_rate * annealed(progress, options.anneal)
        # One head drawn by its weight stands for their weighted sum, at a fraction of the cost.
        mixture = Mixture(self.policy(batch.next_observations), options.heads)
        following = mixture.draw(self.context.rng)
        next_values = self.critics.target_value(batch.next_observations, following.actions)
        next_values[:, 0] -= self.temperature.at(progress) * following.log_probs
        next_values[:, 1] += options.diversity * Spread(mixture, options.far_enough).values
        metrics = self.critics.fit(batch, next_values, rate, options.huber)
        self.critics.move_targets(options.tau)
        return metrics | self._improve(
            batch.observations[: options.actor_batch_size], rate, progress
        )

    def _improve(self, observations: Array, rate: float, progress: float) -> Metrics:
        """The actor gains the heads' weighted Q + U - temperature * log_prob, and the spread."""
        options: NCERLOptions = self.options
        temperature, size = self.temperature.at(progress), len(observations)
        mixture = Mixture(self.policy.forward(observations), options.heads)
        spread, weights = Spread(mixture, options.far_enough), mixture.weights
        sample = Sample.draw(mixture.heads.reshape(weights.size, -1), self.context.rng)
        repeated = observations.repeat(options.heads, axis=0)
        values, slopes = self.critics.value_and_slope(repeated, sample.actions, 2)
        gains = (values - temperature * sample.log_probs).reshape(weights.shape)

        by_head = sample.output_gradient(slopes, -temperature) * weights.reshape(-1, 1)
        by_head = by_head.reshape(size, -1) + options.diversity * spread.by_head().reshape(size, -1)
        by_weight = gains + options.diversity * spread.by_weight
        by_logit = weights * (by_weight - (weights * by_weight).sum(1, keepdims=True))
        self.policy.backward(-np.hstack([by_head, by_logit]) / size)
        self.policy.step(rate)

        entropy = -float(weights.ravel() @ sample.log_probs) / size
        self.temperature.steer(entropy, rate, progress)
        mean_spread = float(spread.values.mean())
        return {
            "loss/actor": -float(np.vdot(weights, gains)) / size - options.diversity * mean_spread,
            "entropy": entropy,
            "temperature": temperature,
            "spread": mean_spread,
        }

    def parts(self) -> dict[str, Parameters]:
        return self.critics.parts() | {"policy": self.policy, "temperature": self.temperature}
