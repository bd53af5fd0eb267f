"""What goes before a network's MLP: convolutions for images, or a module of the user's."""

import math
import pkgutil

import numpy as np
import torch
from torch import Tensor, nn

from workbench import UserError

# Channels, kernel and stride of each layer. The first stack is that of Mnih et al. (2015).
_LARGE_STACK = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
_SMALL_STACK = ((16, 3, 1), (32, 3, 2))
_SMALLEST_SIDE_FOR_LARGE = 36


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
) -> tuple[nn.Module, int]:
    """The module, and the number of features that it gives."""
    if not (name or is_image):
        return nn.Flatten(), math.prod(shape)
    # Modules draw their first weights from torch's global generator, so lend it for a moment.
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        try:
            cls = pkgutil.resolve_name(name) if name else Convolutions
            if not issubclass(cls, nn.Module):
                raise TypeError("it is not a torch module")
            encoder = cls(shape).eval()
            return encoder, encoder(torch.zeros(1, *shape)).numel()
        except Exception as error:
            raise UserError(
                f"Cannot use {name or 'convolutions'} on observations of shape {shape}: {error}"
            ) from error
