"""Learning a decoder from levels, as one half of a variational autoencoder."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn import functional

from workbench import Array, UserError
from workbench_olgen.decoders import columns
from workbench_olgen.decoders.decoder import Decoder
from workbench_olgen.decoders.tiles import CLASSES, LATENT_SIZE, to_classes
from workbench_olgen.platformer.engine.grid import ROWS, SEGMENT, Grid

_BATCH = 64
_RATE = 2e-3
# Above 1, so that the windows fill the box and a random action lands on one of them.
_PRIOR_WEIGHT = 4.0
_SHARPENING_SHARE = 0.4
_AIR = CLASSES.index("-")
_ENCODER_LAYERS = {
    "read": (ROWS * len(CLASSES), 48),
    "gather": (SEGMENT * 48, 256),
    "locate": (256, 2 * LATENT_SIZE),
}

Weights = dict[str, torch.Tensor]


def cut_windows(levels: Sequence[Grid], stride: int) -> Array:
    """The distinct 16-column windows, as classes with the axes window, column, row."""
    windows = [
        sliding_window_view(to_classes(grid).astype(np.uint8), SEGMENT, axis=1)[:, ::stride]
        for grid in levels
        if grid.shape[1] >= SEGMENT
    ]
    if not windows:
        raise UserError(f"A decoder needs a level of at least {SEGMENT} columns to learn from.")
    return np.unique(np.concatenate(windows, axis=1).transpose(1, 2, 0), axis=0)


def train(windows: Array, updates: int, seed: int, on_update: Callable[[], object]) -> Decoder:
    """Learn the windows, and then learn not to draw mixtures of them."""
    threads = torch.get_num_threads()
    # The bits depend on the number of threads, and more than one gains little at this size.
    torch.set_num_threads(1)
    try:
        return _train(windows, updates, seed, on_update)
    finally:
        torch.set_num_threads(threads)


def _train(windows: Array, updates: int, seed: int, on_update: Callable[[], object]) -> Decoder:
    generator = torch.Generator().manual_seed(seed)
    encoder, decoder = _initial(_ENCODER_LAYERS, generator), _initial(columns.LAYERS, generator)
    corpus = _Corpus(windows)

    def autoencoder_loss(progress: float) -> torch.Tensor:
        batch = corpus.windows[torch.randint(len(windows), (_BATCH,), generator=generator)]
        mean, log_std = _encode(encoder, batch)
        normal = mean + log_std.exp() * torch.randn(mean.shape, generator=generator)
        # This maps the normal prior onto the uniform box that a designer acts in.
        scores = columns.scores(torch, decoder, torch.erf(normal / math.sqrt(2)))
        divergence = (0.5 * (mean**2 + (2 * log_std).exp() - 1) - log_std).sum()
        return corpus.error(scores, batch) + _PRIOR_WEIGHT * min(1, 4 * progress) * divergence

    first_part = round(updates * (1 - _SHARPENING_SHARE))
    _descend([*encoder.values(), *decoder.values()], autoencoder_loss, first_part, on_update)
    # Taught by its own changing output, the decoder would collapse onto a few windows.
    teacher = {name: weight.detach().clone() for name, weight in decoder.items()}

    def sharpening_loss(progress: float) -> torch.Tensor:
        latents = 2 * torch.rand(_BATCH, LATENT_SIZE, generator=generator) - 1
        nearest = corpus.likeliest(columns.scores(torch, teacher, latents))
        return corpus.error(columns.scores(torch, decoder, latents), nearest)

    _descend(list(decoder.values()), sharpening_loss, updates - first_part, on_update)
    return Decoder("columns", {name: weight.detach().numpy() for name, weight in decoder.items()})


class _Corpus:
    def __init__(self, windows: Array) -> None:
        self.windows = torch.from_numpy(windows).long()
        # Where the decoder is unsure, the commonest class wins. Rare ones need a little help.
        counts = torch.bincount(self.windows.flatten(), minlength=len(CLASSES)).clamp(min=1)
        self._class_weights = ((counts.max() / counts) ** 0.15).clamp(max=2.5)
        # Most cells are air, so a window is kept as the places of the others among the scores.
        cells = self.windows.flatten(1)
        self._places = (torch.arange(cells.shape[1]) * len(CLASSES) + cells)[cells != _AIR]
        lengths = (cells != _AIR).sum(1)
        self._firsts = lengths.cumsum(0) - lengths

    def error(self, scores: torch.Tensor, windows: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(
            scores.flatten(0, 2), windows.flatten(), self._class_weights, reduction="sum"
        )

    def likeliest(self, scores: torch.Tensor) -> torch.Tensor:
        """For each segment's scores, the window to which they give the highest probability."""
        odds = (scores - scores[..., _AIR, None]).flatten(1).T.contiguous()
        totals = functional.embedding_bag(self._places, odds, self._firsts, mode="sum")
        return self.windows[totals.argmax(0)]


def _descend(
    weights: list[torch.Tensor],
    loss: Callable[[float], torch.Tensor],
    updates: int,
    on_update: Callable[[], object],
) -> None:
    optimiser = torch.optim.Adam(weights, _RATE, fused=True)
    for update in range(updates):
        progress = update / updates
        optimiser.param_groups[0]["lr"] = _RATE * min(1, 0.01 + 50 * progress, 2.5 * (1 - progress))
        optimiser.zero_grad()
        torch.autograd.backward(loss(progress) / _BATCH)
        torch.nn.utils.clip_grad_norm_(weights, 100)
        optimiser.step()
        on_update()


def _initial(layers: dict[str, tuple[int, int]], generator: torch.Generator) -> Weights:
    weights = {}
    for name, (inputs, outputs) in layers.items():
        weights[f"{name}_weight"] = torch.randn(inputs, outputs, generator=generator) / inputs**0.5
        weights[f"{name}_bias"] = torch.zeros(outputs)
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _encode(weights: Weights, batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    def layer(name: str, inputs: torch.Tensor) -> torch.Tensor:
        return inputs @ weights[f"{name}_weight"] + weights[f"{name}_bias"]

    cells = torch.eye(len(CLASSES))[batch].flatten(2)
    hidden = layer("gather", layer("read", cells).relu().flatten(1)).relu()
    mean, log_std = layer("locate", hidden).chunk(2, dim=1)
    return mean, log_std.clamp(-6, 2)
