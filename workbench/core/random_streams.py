"""Seeding: each component has its own random generator, derived from the run's seed.

A purpose's name is hashed into its seed, so renaming one changes how stored runs resume.
"""

import zlib

import numpy as np


def random_stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """A generator that is independent of those for every other purpose and index."""
    key = (zlib.crc32(purpose.encode()), *indices)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_seed(rng: np.random.Generator) -> int:
    # Many environments hand their seed to code that takes 32 signed bits.
    return int(rng.integers(2**31))
