"""The checksum of a state, such as `policy_sha256`."""

import hashlib
import json

import numpy as np

from workbench.core.state import State, leaves


def sha256(state: State) -> str:
    """Covers every key and value, and each array's type and shape."""
    digest = hashlib.sha256()
    for name, value in leaves(state):
        if isinstance(value, np.ndarray):
            digest.update(f"{name} {value.dtype.str} {value.shape}".encode() + value.tobytes())
        else:
            digest.update(f"{name} {json.dumps(value)}".encode())
    return digest.hexdigest()
