"""Refusing, before the first step, a setting that cannot fit in memory."""

import numpy as np
import psutil

from workbench.acting.spaces import Spaces
from workbench.core.errors import UserError

# A low estimate of a network's hidden units. Each has an activation and a gradient for each row.
_LEAST_UNITS = 64


def check_fits(rows: int, spaces: Spaces, setting: str, options: object = None) -> None:
    """Raise a `UserError` if an agent cannot be handed this many transitions at once.

    Pass the agent's `options` if all rows go through its network together.
    """
    hidden = getattr(options, "hidden", None)
    units = sum(n for n in hidden if isinstance(n, int)) if isinstance(hidden, list) else 0
    numbers = 2 * int(np.prod(spaces.observations.shape)) + int(np.prod(spaces.actions.shape))
    needed = 4 * rows * (numbers + 2 * max(units, _LEAST_UNITS))
    if needed > psutil.virtual_memory().total or not _can_allocate(needed):
        raise UserError(
            f"{rows:,} transitions at once need at least {needed / 2**30:,.1f} GB, which does not "
            f"fit in memory. Lower {setting}."
        )


def _can_allocate(size: int) -> bool:
    """Finds a limit that is set on the process. The pages are never touched."""
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        return False
    return True
