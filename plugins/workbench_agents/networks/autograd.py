"""Networks in torch: for encoders, for GPUs, and for export."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from workbench import Array, State
from workbench_agents.networks.base import Network, Parameters
from workbench_agents.networks.kernels import BETAS, FLOOR
from workbench_agents.networks.mlp import Mlp, named_layers, split_layers


def run_mlp(flat: Tensor, sizes: Sequence[int], activation: str, signal: Tensor) -> Tensor:
    """What an `Mlp` with these parameters computes."""
    for index, (weight, bias) in enumerate(split_layers(flat, sizes)):
        if index:
            signal = signal.relu() if activation == "relu" else signal.tanh()
        signal = torch.addmm(bias, signal, weight)
    return signal


class Stack(nn.Module):
    """An encoder of observations, and an MLP over its features and any actions."""

    def __init__(self, encoder: nn.Module, mlp: Mlp) -> None:
        super().__init__()
        self.encoder, self.sizes, self.activation = encoder, mlp.sizes, mlp.activation
        self.mlp = nn.Parameter(torch.tensor(mlp.values))

    def forward(self, observations: Tensor, actions: Tensor | None = None) -> Tensor:
        features = self.encoder(observations).flatten(1)
        inputs = features if actions is None else torch.cat([features, actions], 1)
        return run_mlp(self.mlp, self.sizes, self.activation, inputs)


class Headed(nn.Module):
    """A network followed by the function that turns its outputs into actions."""

    def __init__(self, network: nn.Module, head: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self.head = network, head

    def forward(self, observations: Tensor) -> Tensor:
        return self.head(self.network(observations))


class AutogradNetwork(Network):
    def __init__(self, encoder: nn.Module, mlp: Mlp, device: str) -> None:
        self._device = device
        # In evaluation mode dropout draws nothing and acting changes no statistics.
        self._adopt(Stack(encoder, mlp).to(device).eval())

    def _adopt(self, module: Stack) -> None:
        self._module = module
        self._trained = [each for each in module.parameters() if each.requires_grad]
        super().__init__(torch.cat([each.detach().flatten() for each in self._trained]))
        # This makes each parameter a view of the flat buffer.
        nn.utils.vector_to_parameters(self.values, self._trained)

    def __call__(self, observations: Array, actions: Array | None = None) -> Array:
        with torch.no_grad():
            return self._to_array(self._module(*self._tensors(observations, actions)))

    def forward(self, observations: Array, actions: Array | None = None) -> Array:
        self._inputs = self._tensors(observations, actions)
        if actions is not None:
            self._inputs[1].requires_grad_()
        with torch.enable_grad():
            self._outputs = self._module(*self._inputs)
        return self._to_array(self._outputs)

    def backward(self, output_gradient: Array) -> None:
        parts = self._gradients(self._trained, output_gradient)
        self.gradient = torch.cat([part.flatten() for part in parts])

    def action_gradient(self, output_gradient: Array) -> Array:
        return self._to_array(self._gradients(self._inputs[1:], output_gradient)[0])

    def _gradients(self, inputs: Sequence[Tensor], output_gradient: Array) -> Sequence[Tensor]:
        seed = self._from_array(output_gradient)
        return torch.autograd.grad(self._outputs, inputs, seed, materialize_grads=True)

    def _descend(self, rate: float, epsilon: float) -> None:
        first, second = self._moments
        first.lerp_(self.gradient + FLOOR, 1 - BETAS[0])
        second.lerp_((self.gradient + FLOOR).square_(), 1 - BETAS[1])
        self.values.addcdiv_(first, second.sqrt().add_(epsilon), value=-rate)

    def follow(self, leader: Parameters, share: float) -> None:
        self.values.lerp_(leader.values, share)

    def weights(self) -> State:
        return {name: self._to_array(tensor) for name, tensor in self._named().items()}

    def load_weights(self, weights: State) -> None:
        for name, tensor in self._named().items():
            tensor.copy_(torch.as_tensor(weights[name]).reshape(tensor.shape))

    def _named(self) -> dict[str, Tensor]:
        """The MLP's parts have an `Mlp`'s names, so that what a GPU trained opens without one."""
        tensors = dict(self._module.state_dict())
        return named_layers(tensors.pop("mlp"), self._module.sizes) | tensors

    def copy(self) -> "AutogradNetwork":
        twin = copy.copy(self)
        twin._adopt(copy.deepcopy(self._module))
        return twin

    def to_torch(self) -> nn.Module:
        return self._module

    def _tensors(self, observations: Array, actions: Array | None) -> list[Tensor]:
        return [self._from_array(each) for each in (observations, actions) if each is not None]

    def _to_array(self, values: Tensor) -> Array:
        return values.detach().cpu().numpy()

    def _from_array(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)
