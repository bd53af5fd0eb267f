"""State: what a component needs to go on exactly where it was."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Nested dicts with text keys, whose leaves are numeric arrays or JSON values.
State: TypeAlias = dict[str, Any]


def random_stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """A generator that is independent of those for every other purpose and index."""
    key = (zlib.crc32(purpose.encode()), *indices)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_seed(rng: np.random.Generator) -> int:
    # Many environments hand their seed to code that takes 32 signed bits.
    return int(rng.integers(2**31))


def numbered(states: list[State]) -> State:
    """A list of states as one state."""
    return {str(index): state for index, state in enumerate(states)}


def in_order(state: State) -> list[State]:
    """The inverse of `numbered`."""
    return [state[str(index)] for index in range(len(state))]


def leaves(state: State, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in sorted(state.items()):
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def sha256(state: State) -> str:
    digest = hashlib.sha256()
    for name, value in leaves(state):
        if isinstance(value, np.ndarray):
            digest.update(f"{name} {value.dtype.str} {value.shape}".encode() + value.tobytes())
        else:
            digest.update(f"{name} {json.dumps(value)}".encode())
    return digest.hexdigest()
