"""A live run's present counts, which are ahead of its last checkpoint."""

import contextlib
import json
from typing import Any

from workbench.storage.run_folder import RunFolder

_FIELDS = ("steps", "updates", "episodes", "seconds", "recent_return")


def write_progress(folder: RunFolder, *values: float | None) -> None:
    """It is only for display, so it is not synced, and a failure costs no training."""
    partial = folder.progress.with_suffix(".partial")
    with contextlib.suppress(OSError):
        partial.write_text(json.dumps(values))
        partial.replace(folder.progress)


def read_progress(folder: RunFolder) -> dict[str, Any]:
    """By the names of `Summary`; empty if there is none yet."""
    try:
        return dict(zip(_FIELDS, json.loads(folder.progress.read_bytes()), strict=True))
    except (OSError, ValueError, TypeError):
        return {}
