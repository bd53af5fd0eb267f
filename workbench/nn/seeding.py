"""Lending torch's global generators, from which its layers and distributions draw."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def seeded_from(rng: np.random.Generator | None, device: torch.device) -> Iterator[None]:
    """Seed torch from `rng`, or else with 0, and afterwards leave its generators as they were.

    So torch's own state never needs saving: the host saves `rng`.
    """
    generators = [torch.default_generator]
    if device.type == "cuda":
        torch.cuda.init()
        index = torch.cuda.current_device() if device.index is None else device.index
        generators.append(torch.cuda.default_generators[index])
    seed, states = int(rng.integers(2**63)) if rng else 0, [g.get_state() for g in generators]
    for generator in generators:
        generator.manual_seed(seed)
    if device.type == "mps":
        torch.mps.manual_seed(seed)
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
