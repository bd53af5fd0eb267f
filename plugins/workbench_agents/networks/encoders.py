"""What goes before a network's MLP: convolutions for images, or a module of the user's."""

import logging
import math
import pkgutil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from workbench import UserError

# Channels, kernel and stride of each layer. The first stack is that of Mnih et al. (2015).
_LARGE_STACK = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_SMALL_STACK = ((16, 3, 1), (32, 3, 2))
_SMALLEST_SIDE_FOR_LARGE = 36

_log = logging.getLogger("workbench")


class Encoder(NamedTuple):
    """A feature extractor, in evaluation mode."""

    module: nn.Module
    features: int
    # For a user's module, which may have a training mode: the seed of its dropout, and the
    # submodules that its constructor left in evaluation mode.
    seed: int | None = None
    frozen: tuple[str, ...] = ()


class Convolutions(nn.Module):
    """A CNN. The two largest neighbouring axes are the image, and the rest become channels."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        first = max(range(len(shape) - 1), key=lambda axis: min(shape[axis : axis + 2]))
        others = [axis for axis in range(len(shape)) if axis not in (first, first + 1)]
        self._order = [0, *(axis + 1 for axis in (*others, first, first + 1))]
        self._shape = (math.prod(shape[axis] for axis in others), *shape[first : first + 2])
        channels, *sides = self._shape
        self.layers = nn.Sequential()
        stack = _LARGE_STACK if min(sides) >= _SMALLEST_SIDE_FOR_LARGE else _SMALL_STACK
        for outputs, kernel, stride in stack:
            self.layers.extend([nn.Conv2d(channels, outputs, kernel, stride), nn.ReLU()])
            channels = outputs

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.layers(images.permute(self._order).reshape(-1, *self._shape))
        return features


def make_encoder(
    name: str | None, is_image: bool, shape: tuple[int, ...], rng: np.random.Generator
) -> Encoder:
    if not (name or is_image):
        return Encoder(nn.Flatten(), math.prod(shape))
    seed = int(rng.integers(2**63))
    # Modules draw their first weights from torch's global generator, so lend it for a moment.
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        try:
            cls = pkgutil.resolve_name(name) if name else Convolutions
            if not issubclass(cls, nn.Module):
                raise TypeError("it is not a torch module")
            module = cls(shape)
            frozen = tuple(path for path, each in module.named_modules() if not each.training)
            features = module.eval()(torch.zeros(1, *shape)).numel()
            is_random = _draws_random_numbers(module, shape)
        except Exception as error:
            raise UserError(
                f"Cannot use {name or 'convolutions'} on observations of shape {shape}: {error}"
            ) from error
    if is_random:
        _log.warning(
            "Warning: %s draws random numbers in evaluation mode, so the seed does not decide the "
            "run. Pass training=self.training to any functional dropout.",
            name,
        )
    return Encoder(module, features, seed if name else None, frozen)


def _draws_random_numbers(module: nn.Module, shape: tuple[int, ...]) -> bool:
    before = torch.get_rng_state()
    module(torch.zeros(1, *shape))
    return not torch.equal(before, torch.get_rng_state())
