"""Holding torch and BLAS to a thread count, on which the bits of a result depend."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Limit the libraries that are loaded now; torch is not imported for this."""
    torch = sys.modules.get("torch")
    usual = torch.get_num_threads() if torch else 0
    try:
        with threadpool_limits(count):
            if torch:
                torch.set_num_threads(count)
            yield
    finally:
        if torch:
            torch.set_num_threads(usual)
