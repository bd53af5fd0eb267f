"""Model-agnostic meta-learning (Finn, Abbeel and Levine, 2017), with TRPO as the outer step."""

import copy
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.distributions import Categorical, Distribution, Independent, Normal, kl_divergence

from workbench import Actor, AgentContext, MetaAgent, MetaOptions, Metrics, Trajectory
from workbench_agents.actors import StochasticActor
from workbench_agents.advantages import linear_baseline_advantages
from workbench_agents.networks import Width
from workbench_agents.networks.autograd import run_mlp
from workbench_agents.networks.mlp import Mlp
from workbench_agents.trust_region import backtrack, natural_step

# The curvature only aims the step, whose true KL is then checked, so a sample of steps will do.
_CURVATURE_STEPS = 400


class MAMLOptions(MetaOptions):
    hidden: list[Width] = Field([64, 64], description="Widths of the hidden layers.")
    activation: Literal["relu", "tanh"] = Field("relu", description="Of the hidden layers.")
    gamma: float = Field(0.99, ge=0, le=1, description="Discount factor.")
    gae_lambda: float = Field(1.0, ge=0, le=1, description="Of the advantages.")
    inner_rate: float = Field(0.1, gt=0, description="Size of an adaptation step.")
    later_rate: float = Field(
        0.5, gt=0, description="Share of that size for steps beyond those trained for."
    )
    max_kl: float = Field(0.01, gt=0, description="Trust region of the outer step.")
    first_order: bool = Field(False, description="Leave out the adaptation's second derivatives.")
    std: float = Field(1.0, gt=0, description="The first spread of continuous actions.")


class Steps(NamedTuple):
    observations: Tensor
    actions: Tensor
    advantages: Tensor

    def thinned(self, rng: np.random.Generator) -> "Steps":
        rows = torch.from_numpy(rng.permutation(len(self.actions))[:_CURVATURE_STEPS])
        return Steps(*(each[rows] for each in self))


class MAML(MetaAgent):
    """Learns a policy from which a few policy-gradient steps solve a new task."""

    Options = MAMLOptions
    actor: StochasticActor

    def __init__(self, options: MAMLOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self._sizes = [context.observation_size, *options.hidden, context.action_size]
        network = Mlp(self._sizes, options.activation, context.rng, gain=0.1)
        self.actor = StochasticActor(network, context.discrete, context.action_size, options.std)

    def adapt(self, actor: Actor, episodes: Sequence[Trajectory], step: int) -> Actor:
        adapted = copy.deepcopy(actor)
        assert isinstance(adapted, StochasticActor)
        parameters = self.inner_step(parameters_of(adapted), self.steps(episodes), step, False)
        _assign(adapted, parameters)
        return adapted

    def update(self, tasks: Sequence[Sequence[Sequence[Trajectory]]], progress: float) -> Metrics:
        options: MAMLOptions = self.options
        samples = [[self.steps(episodes) for episodes in task] for task in tasks]
        start, second_order = parameters_of(self.actor), not options.first_order

        gradient, sampled_by = torch.zeros_like(start), []
        for rounds in samples:
            adapted = self.adapted(start, rounds, second_order)
            with torch.no_grad():
                sampled_by.append(self.policy(adapted, rounds[-1]))
            gain = self.surrogate(self.policy(adapted, rounds[-1]), sampled_by[-1], rounds[-1])
            gradient += torch.autograd.grad(gain, start)[0] / len(samples)

        def gain_and_kl(candidate: Tensor) -> tuple[float, float]:
            gain = kl = 0.0
            for rounds, old in zip(samples, sampled_by, strict=True):
                new = self.policy(self.adapted(candidate, rounds, False).detach(), rounds[-1])
                gain += float(self.surrogate(new, old, rounds[-1]) - rounds[-1].advantages.mean())
                kl += float(kl_divergence(old, new).mean())
            return gain / len(samples), kl / len(samples)

        kl = torch.stack([self._kl_from_itself(start, rounds) for rounds in samples]).mean()
        step = natural_step(start, gradient, kl, options.max_kl)
        reached, gained, moved = backtrack(start, step, gain_and_kl, options.max_kl)
        _assign(self.actor, reached)
        entropy = float(torch.stack([old.entropy().mean() for old in sampled_by]).mean())
        return {"gain": gained, "kl": moved, "entropy": entropy, "gradient": float(gradient.norm())}

    def steps(self, episodes: Sequence[Trajectory]) -> Steps:
        advantages = linear_baseline_advantages(
            episodes, self.options.gamma, self.options.gae_lambda
        )
        observations = np.concatenate([episode.observations[:-1] for episode in episodes])
        return Steps(
            torch.from_numpy(observations).flatten(1),
            torch.from_numpy(np.concatenate([episode.actions for episode in episodes])),
            torch.from_numpy(advantages).float(),
        )

    def policy(self, parameters: Tensor, steps: Steps) -> Distribution:
        outputs = run_mlp(parameters, self._sizes, self.options.activation, steps.observations)
        if self.context.discrete:
            return Categorical(logits=outputs, validate_args=False)
        std = parameters[-self.context.action_size :].exp()
        return Independent(Normal(outputs, std, validate_args=False), 1, validate_args=False)

    def inner_step(self, parameters: Tensor, steps: Steps, step: int, second_order: bool) -> Tensor:
        """One policy-gradient step. If `second_order`, autograd sees through its gradient."""
        options: MAMLOptions = self.options
        rate = options.inner_rate * (options.later_rate if step >= options.adaptation_steps else 1)
        gain = (self.policy(parameters, steps).log_prob(steps.actions) * steps.advantages).mean()
        (gradient,) = torch.autograd.grad(gain, parameters, create_graph=second_order)
        return parameters + rate * gradient

    def adapted(self, parameters: Tensor, rounds: Sequence[Steps], second_order: bool) -> Tensor:
        """After a step on each round but the last, which is kept to judge the result."""
        for step, steps in enumerate(rounds[:-1]):
            parameters = self.inner_step(parameters, steps, step, second_order)
        return parameters

    @staticmethod
    def surrogate(new: Distribution, old: Distribution, steps: Steps) -> Tensor:
        ratios = (new.log_prob(steps.actions) - old.log_prob(steps.actions)).exp()
        return (ratios * steps.advantages).mean()

    def _kl_from_itself(self, start: Tensor, rounds: Sequence[Steps]) -> Tensor:
        """Zero, but its second derivative is the adapted policy's Fisher matrix."""
        rounds = [steps.thinned(self.context.rng) for steps in rounds]
        adapted = self.adapted(start, rounds, not self.options.first_order)
        old, new = self.policy(adapted.detach(), rounds[-1]), self.policy(adapted, rounds[-1])
        return kl_divergence(old, new).mean()


def parameters_of(actor: StochasticActor) -> Tensor:
    flat = np.concatenate([actor.network.values, actor.log_std.values])
    return torch.from_numpy(flat).requires_grad_()


def _assign(actor: StochasticActor, parameters: Tensor) -> None:
    split = np.split(parameters.detach().numpy(), [len(actor.network.values)])
    actor.network.values[:], actor.log_std.values[:] = split
