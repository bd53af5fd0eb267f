"""Finding runs, and reading their metrics."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.errors import UserError
from workbench.storage.run_folder import RunFolder

if TYPE_CHECKING:
    import pandas


def find_runs(paths: Iterable[str | Path]) -> list[RunFolder]:
    """The runs in these folders, at any depth, each once."""
    found: dict[Path, RunFolder] = {}
    for path in map(Path, paths):
        folders = [RunFolder(each.parent) for each in sorted(path.rglob("checkpoints"))]
        runs = [folder for folder in folders if folder.holds_a_run()]
        if not runs:
            raise UserError(f"There is no run in {path}.")
        found |= {run.path.resolve(): run for run in runs}
    return list(found.values())


def read_rows(folder: RunFolder) -> Iterator[dict[str, Any]]:
    if not folder.metrics.exists():
        return
    with folder.metrics.open("rb") as file:
        for number, line in enumerate(file, start=1):
            # A live or killed run may have written part of its last line.
            if not line.endswith(b"\n"):
                return
            try:
                row = json.loads(line)
                if not {"kind", "step", "time"} <= row.keys():
                    raise ValueError
            except (ValueError, AttributeError):
                raise UserError(f"{folder.metrics}, line {number}, is damaged.") from None
            yield row


def load_metrics(*paths: str | Path, kind: str | None = None) -> "pandas.DataFrame":
    """The metrics of all runs in these folders, with the folder of each in the column `run`.

    `kind` keeps only the rows of "episode", "train" or "eval".
    """
    import pandas

    if kind not in (None, "episode", "train", "eval"):
        raise UserError(f"kind must be episode, train or eval, not {kind!r}.")
    return pandas.DataFrame(
        {"run": str(folder.path)} | row
        for folder in find_runs(paths)
        for row in read_rows(folder)
        if kind in (None, row["kind"])
    )
