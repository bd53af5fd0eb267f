"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: str | Path) -> Path:
    """With a leading `~` expanded, since no shell does that inside quotes, files or Python."""
    # Unlike pathlib's, this leaves a name such as "~backup" as it is.
    return Path(os.path.expanduser(path))  # noqa: PTH111
