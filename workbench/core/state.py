"""State: what a component needs to go on exactly where it was."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Nested dicts with text keys, whose leaves are numeric arrays or JSON values.
State: TypeAlias = dict[str, Any]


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
