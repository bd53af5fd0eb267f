"""The actors that the agents train."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import Actor, Array, State
from workbench_agents.networks.base import Network, Parameters

if TYPE_CHECKING:
    import torch

LOG_SQRT_2PI = 0.5 * math.log(math.tau)


class NetworkActor(Actor):
    """A deterministic policy: the network's outputs are the action, or the actions' scores."""

    def __init__(self, network: Network, discrete: bool = False) -> None:
        self.network, self.discrete = network, discrete

    def deterministic_actions(self, xp: Any, outputs: Any) -> Any:
        """(batch,) indices or (batch, action_size) floats. `xp` is numpy, or torch to export."""
        return outputs.argmax(1) if self.discrete else outputs

    def sampled_actions(self, outputs: Array, rng: np.random.Generator) -> Array:
        actions: Array = self.deterministic_actions(np, outputs)
        return actions

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        outputs = self.network(observations)
        return (
            self.deterministic_actions(np, outputs)
            if deterministic
            else self.sampled_actions(outputs, rng)
        )

    def state(self) -> State:
        return self.network.weights()

    def load_state(self, state: State) -> None:
        self.network.load_weights(state)

    def to_torch(self) -> "torch.nn.Module":
        import torch

        from workbench_agents.networks.autograd import PolicyModule, as_module

        return PolicyModule(
            as_module(self.network), lambda outputs: self.deterministic_actions(torch, outputs)
        )


class StochasticActor(NetworkActor):
    """A categorical policy, or a Gaussian one with a state-independent standard deviation."""

    def __init__(self, network: Network, discrete: bool, action_size: int, std: float) -> None:
        super().__init__(network, discrete)
        self.log_std = Parameters(
            np.full(0 if discrete else action_size, math.log(std), np.float32)
        )

    def sampled_actions(self, outputs: Array, rng: np.random.Generator) -> Array:
        if self.discrete:
            return super().sampled_actions(outputs + rng.gumbel(size=outputs.shape), rng)
        noise = rng.standard_normal(outputs.shape, np.float32)
        actions: Array = outputs + np.exp(self.log_std.values) * noise
        return actions

    def state(self) -> State:
        return super().state() | {"log_std": self.log_std.values}

    def load_state(self, state: State) -> None:
        super().load_state(state)
        self.log_std.values[:] = state["log_std"]
