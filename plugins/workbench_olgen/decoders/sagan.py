"""The network of the NCERL benchmark's decoder: a GAN generator with self-attention."""

import functools
from collections.abc import Mapping
from types import ModuleType

import numpy as np

from workbench import Array
from workbench_olgen.decoders.tiles import CLASSES, LATENT_SIZE, Tensor

# By its place in the published module: input channels, output channels, kernel, stride, padding.
CONVOLUTIONS = {
    0: (LATENT_SIZE, 128, 4, 1, 0),
    3: (128, 64, 4, 2, 1),
    7: (64, 32, 4, 2, 1),
    11: (32, len(CLASSES), 3, 1, 1),
}
ATTENTIONS = {6: 64, 10: 32}
SHAPES: dict[str, tuple[int, ...]] = {}
for _place, (_inputs, _outputs, _kernel, _, _) in CONVOLUTIONS.items():
    SHAPES[f"{_place}_weight"] = (_inputs, _kernel * _kernel * _outputs)
    SHAPES[f"{_place}_bias"] = (_outputs,)
for _place, _inputs in ATTENTIONS.items():
    for _part, _outputs in (("query", _inputs // 8), ("key", _inputs // 8), ("value", _inputs)):
        SHAPES[f"{_place}_{_part}_weight"] = (_inputs, _outputs)
        SHAPES[f"{_place}_{_part}_bias"] = (_outputs,)


def classes(xp: ModuleType, weights: Mapping[str, Tensor], latents: Tensor) -> Tensor:
    """Images have the axes segment, pixel, channel. Batch norm is folded into the weights."""
    image = _convolve(xp, weights, 0, latents[:, None], 1).clip(0)
    image = _attend(xp, weights, 6, _convolve(xp, weights, 3, image, 4).clip(0))
    image = _attend(xp, weights, 10, _convolve(xp, weights, 7, image, 8).clip(0))
    return _convolve(xp, weights, 11, image, 16).argmax(-1).reshape(-1, 16, 16)


def _convolve(
    xp: ModuleType, weights: Mapping[str, Tensor], place: int, image: Tensor, side: int
) -> Tensor:
    """A transposed convolution: each pixel makes a patch, and overlapping patches add up."""
    _, outputs, kernel, stride, padding = CONVOLUTIONS[place]
    patches = (image @ weights[f"{place}_weight"]).reshape(-1, (side * kernel) ** 2, outputs)
    patches = xp.concatenate([patches, xp.zeros_like(patches[:, :1])], 1)
    sources = xp.asarray(_patch_cells(side, kernel, stride, padding))
    return patches[:, sources].sum(1) + weights[f"{place}_bias"]


@functools.cache
def _patch_cells(side: int, kernel: int, stride: int, padding: int) -> Array:
    """For each output pixel, a column of the patch cells on it, filled up with the zero cell."""
    out_side = (side - 1) * stride - 2 * padding + kernel
    sources: list[list[int]] = [[] for _ in range(out_side**2)]
    for cell, (y, x, down, across) in enumerate(np.ndindex(side, side, kernel, kernel)):
        row, column = stride * y + down - padding, stride * x + across - padding
        if 0 <= row < out_side and 0 <= column < out_side:
            sources[row * out_side + column].append(cell)
    most, zero = max(map(len, sources)), (side * kernel) ** 2
    return np.array([cells + [zero] * (most - len(cells)) for cells in sources]).T.copy()


def _attend(xp: ModuleType, weights: Mapping[str, Tensor], place: int, image: Tensor) -> Tensor:
    query, key, value = (
        image @ weights[f"{place}_{part}_weight"] + weights[f"{place}_{part}_bias"]
        for part in ("query", "key", "value")
    )
    products = key @ query.swapaxes(1, 2)
    # Far smaller shares add nothing, and would be slow denormal numbers.
    shares = xp.exp((products - xp.amax(products, 1)[:, None]).clip(-60))
    return image + (shares.swapaxes(1, 2) @ value) / shares.sum(1)[..., None]
