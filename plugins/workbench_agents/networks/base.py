"""Parameters on one flat buffer, Adam, and what every network offers."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import Array, State

if TYPE_CHECKING:
    import torch

_BETAS = (0.9, 0.999)
_EPSILON = 1e-8
# Too small to move a weight, but it keeps a dead unit's moments from becoming denormal numbers,
# on which many processors are far slower.
_FLOOR = 1e-15


class Parameters:
    """`values` and `gradient` are flat numpy arrays here; a subclass may use torch tensors."""

    def __init__(self, values: Any) -> None:
        self.values = values
        self.gradient = values * 0
        self._moments: list[Any] = []
        self._steps = 0

    def step(self, rate: float) -> None:
        """One step of Adam down `gradient`, which this overwrites."""
        if not self._moments:
            self._moments = [self.values * 0, self.values * 0]
        (first, second), scratch = self._moments, self.gradient
        self._steps += 1
        scratch *= 1 - _BETAS[0]
        scratch += _FLOOR
        first *= _BETAS[0]
        first += scratch
        scratch *= scratch
        scratch *= (1 - _BETAS[1]) / (1 - _BETAS[0]) ** 2
        second *= _BETAS[1]
        second += scratch
        first_bias, second_bias = (1 - beta**self._steps for beta in _BETAS)
        spread = second**0.5
        spread += _EPSILON * math.sqrt(second_bias)
        spread *= first_bias / math.sqrt(second_bias)
        change = first / spread
        change *= rate
        self.values -= change

    def follow(self, leader: "Parameters", share: float) -> None:
        """Move this share of the way to the leader's values."""
        self.values *= 1 - share
        self.values += share * leader.values

    def weights(self) -> State:
        return {"values": self.values}

    def load_weights(self, weights: State) -> None:
        self.values[:] = weights["values"]

    def optimiser_state(self) -> State:
        moments = {str(index): self._to_array(each) for index, each in enumerate(self._moments)}
        return {"steps": self._steps, "moments": moments}

    def load_optimiser_state(self, state: State) -> None:
        self._steps = state["steps"]
        self._moments = [self._from_array(each) for _, each in sorted(state["moments"].items())]

    def _to_array(self, values: Any) -> Array:
        return np.asarray(values)

    def _from_array(self, array: Array) -> Any:
        return array


class Network(Parameters, ABC):
    @abstractmethod
    def __call__(self, observations: Array, actions: Array | None = None) -> Array:
        """The outputs, with nothing remembered."""

    @abstractmethod
    def forward(self, observations: Array, actions: Array | None = None) -> Array:
        """The outputs, remembering the pass for one of the next two methods."""

    @abstractmethod
    def backward(self, output_gradient: Array) -> None:
        """Set `gradient`."""

    @abstractmethod
    def action_gradient(self, output_gradient: Array) -> Array: ...

    @abstractmethod
    def copy(self) -> "Network": ...

    @abstractmethod
    def to_torch(self) -> "torch.nn.Module": ...


def clip_gradients(group: list[Parameters], limit: float) -> None:
    """Scale the gradients together so that their norm is at most `limit`."""
    norm = math.sqrt(sum(float(each.gradient @ each.gradient) for each in group))
    if norm > limit:
        for each in group:
            each.gradient *= limit / norm
