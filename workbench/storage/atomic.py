"""Replacing a file so that a reader, or a crash, finds either the old one or the new one."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.core.errors import RunError

# Windows refuses to replace a file while any program has it open.
_TRIES = 50
_SECONDS_BETWEEN_TRIES = 0.1


class FileInUseError(RunError):
    """Another program holds the file that was to be replaced. The new content is kept beside it."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write, and move it onto `path` if nothing is raised."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        _move(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())


def _move(partial: Path, path: Path) -> None:
    beside = path.with_name(f"{path.name}.new")
    for _ in range(_TRIES):
        try:
            partial.replace(path)
        except PermissionError:
            time.sleep(_SECONDS_BETWEEN_TRIES)
        else:
            return
    partial.replace(beside)
    raise FileInUseError(
        f"Cannot replace {path}: another program may have it open. Its new content is in {beside}."
    )
