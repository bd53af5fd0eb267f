"""Proximal policy optimisation (Schulman et al., 2017)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from workbench import (
    AgentContext,
    Array,
    Count,
    Metrics,
    OnPolicyAgent,
    OnPolicyOptions,
    Trajectory,
)
from workbench_agents.actors import LOG_SQRT_TAU, StochasticActor
from workbench_agents.advantages import generalised_advantages, standardised
from workbench_agents.learner import Learner, annealed
from workbench_agents.networks import NetworkOptions, Width, make_network
from workbench_agents.networks.base import Parameters, clip_gradients

_LARGEST_LOG_RATIO = 20


class PPOOptions(NetworkOptions, OnPolicyOptions):
    hidden: list[Width] = Field([64, 64], description="Widths of the hidden layers.")
    activation: Literal["relu", "tanh"] = Field("tanh", description="Of the hidden layers.")
    learning_rate: float = Field(3e-4, gt=0, description="Of Adam.")
    anneal: bool = Field(False, description="Lower the rate and clip to a tenth over the horizon.")
    epochs: Count = Field(10, ge=1, description="Passes over a rollout; 1 for A2C.")
    batch_size: Count = Field(64, description="Steps in a minibatch; 0, for A2C, is all of them.")
    clip: float = Field(
        0.2, gt=0, description="Change in an action's odds beyond which no more pays."
    )
    gae_lambda: float = Field(0.95, ge=0, le=1, description="Of the advantages; 1 for A2C.")
    normalize_advantages: bool = Field(True, description="In each minibatch; false for A2C.")
    entropy_weight: float = Field(0.0, ge=0, description="Of the entropy bonus.")
    value_weight: float = Field(0.5, ge=0, description="Of the value's squared error.")
    max_gradient_norm: float = Field(0.5, gt=0, description="Of all gradients together.")
    std: float = Field(1.0, gt=0, description="The first spread of continuous actions.")


class Steps(NamedTuple):
    observations: Array
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array


class Categorical:
    def __init__(self, logits: Array, actions: Array) -> None:
        shifted = logits - logits.max(1, keepdims=True)
        self._logs = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
        self._probs, self._chosen = np.exp(self._logs), (np.arange(len(actions)), actions)
        self.log_probs = self._logs[self._chosen]
        self.entropies = -(self._probs * self._logs).sum(1)

    def gradients(self, by_log_prob: Array, by_entropy: float) -> tuple[Array, Array]:
        """A loss's gradients for the outputs and the log stds, of which there are none."""
        surprises = self._logs + self.entropies[:, None]
        by_logit = -self._probs * (by_log_prob[:, None] + by_entropy * surprises)
        by_logit[self._chosen] += by_log_prob
        return by_logit, np.empty(0)


class Gaussian:
    def __init__(self, means: Array, log_std: Array, actions: Array) -> None:
        self._std = np.exp(log_std)
        self._noise = (actions - means) / self._std
        self.log_probs = (-0.5 * self._noise**2 - log_std - LOG_SQRT_TAU).sum(1)
        self.entropies = np.full(len(means), np.sum(log_std + LOG_SQRT_TAU + 0.5))

    def gradients(self, by_log_prob: Array, by_entropy: float) -> tuple[Array, Array]:
        by_log_std = by_log_prob @ (self._noise**2 - 1) + by_entropy * len(by_log_prob)
        return by_log_prob[:, None] * self._noise / self._std, by_log_std


class PPO(Learner, OnPolicyAgent):
    """Policy gradients with a clipped ratio and GAE. With the settings that say so, it is A2C."""

    Options = PPOOptions
    actor: StochasticActor

    def __init__(self, options: PPOOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self.policy = make_network(options, context, context.action_size, gain=0.01)
        self.actor = StochasticActor(
            self.policy, context.discrete, context.action_size, options.std
        )
        self.critic = make_network(options, context, 1)

    def update(self, rollout: Sequence[Trajectory], progress: float) -> list[Metrics]:
        options: PPOOptions = self.options
        steps = Steps(*map(np.concatenate, zip(*map(self._steps, rollout), strict=True)))
        count, scale = len(steps.actions), annealed(progress, options.anneal)
        # Minibatches of nearly equal size, so that a remainder of one step never makes its own.
        minibatches = max(1, round(count / (options.batch_size or count)))
        return [
            self._learn(Steps(*(each[rows] for each in steps)), scale)
            for _ in range(options.epochs)
            for rows in np.array_split(self.context.rng.permutation(count), minibatches)
        ]

    def _steps(self, trajectory: Trajectory) -> Steps:
        options: PPOOptions = self.options
        values, observations = (
            self.critic(trajectory.observations)[:, 0],
            trajectory.observations[:-1],
        )
        advantages = generalised_advantages(
            trajectory.rewards, values, not trajectory.terminated, options.gamma, options.gae_lambda
        ).astype(np.float32)
        log_probs = self._distribution(self.policy(observations), trajectory.actions).log_probs
        return Steps(
            observations, trajectory.actions, log_probs, advantages, advantages + values[:-1]
        )

    def _distribution(self, outputs: Array, actions: Array) -> Categorical | Gaussian:
        if self.context.discrete:
            return Categorical(outputs, actions)
        return Gaussian(outputs, self.actor.log_std.values, actions)

    def _learn(self, steps: Steps, scale: float) -> Metrics:
        options: PPOOptions = self.options
        size, clip, advantages = len(steps.actions), options.clip * scale, steps.advantages
        if options.normalize_advantages:
            advantages = standardised(advantages)

        # The actor's loss is minus the mean of min(ratio * A, clipped ratio * A) and the entropy.
        distribution = self._distribution(self.policy.forward(steps.observations), steps.actions)
        log_ratios = np.minimum(distribution.log_probs - steps.log_probs, _LARGEST_LOG_RATIO)
        ratios = np.exp(log_ratios)
        gains, capped = ratios * advantages, ratios.clip(1 - clip, 1 + clip) * advantages
        by_log_prob, by_entropy = -gains * (gains <= capped) / size, -options.entropy_weight / size
        by_output, self.actor.log_std.gradient[:] = distribution.gradients(by_log_prob, by_entropy)
        self.policy.backward(by_output)

        errors = self.critic.forward(steps.observations) - steps.returns[:, None]
        self.critic.backward(2 * options.value_weight * errors / size)
        parts = list(self.parts().values())
        clip_gradients(parts, options.max_gradient_norm)
        for part in parts:
            part.step(options.learning_rate * scale)
        return {
            "loss/actor": -float(np.minimum(gains, capped).mean()),
            "loss/critic": float(np.mean(errors**2)),
            "entropy": float(distribution.entropies.mean()),
            "kl": float(np.mean(ratios - 1 - log_ratios)),
            "clipped": float(np.mean(gains > capped)),
            "learning_rate": options.learning_rate * scale,
        }

    def parts(self) -> dict[str, Parameters]:
        return {"policy": self.policy, "log_std": self.actor.log_std, "critic": self.critic}
