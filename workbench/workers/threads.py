"""Holding torch and BLAS to a thread count, on which the bits of a result depend."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# threadpoolctl cannot reach Apple's Accelerate, which reads this when it is first used.
_ACCELERATE_VARIABLE = "VECLIB_MAXIMUM_THREADS"
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    _ACCELERATE_VARIABLE,
)


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Limit the libraries that are loaded now; torch is not imported for this."""
    torch = sys.modules.get("torch")
    usual = torch.get_num_threads() if torch else 0
    try:
        with threadpool_limits(count), _limited_accelerate(count):
            if torch:
                torch.set_num_threads(count)
            yield
    finally:
        if torch:
            torch.set_num_threads(usual)


@contextmanager
def _limited_accelerate(count: int) -> Iterator[None]:
    usual = os.environ.get(_ACCELERATE_VARIABLE)
    os.environ[_ACCELERATE_VARIABLE] = str(count)
    try:
        yield
    finally:
        if usual is None:
            os.environ.pop(_ACCELERATE_VARIABLE, None)
        else:
            os.environ[_ACCELERATE_VARIABLE] = usual
