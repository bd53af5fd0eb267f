"""Finding runs, and reading their metrics."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.errors import UserError
from workbench.core.paths import user_path
from workbench.storage.run_folder import RunFolder

if TYPE_CHECKING:
    import pandas


def find_runs(paths: Iterable[str | Path]) -> list[RunFolder]:
    """The runs in these folders, at any depth, each once."""
    found: dict[Path, RunFolder] = {}
    for path in map(user_path, paths):
        folders = [RunFolder(each.parent) for each in sorted(path.rglob("checkpoints"))]
        runs = [folder for folder in folders if folder.holds_a_run()]
        if not runs:
            raise UserError(f"There is no run in {path}.")
        found |= {run.path.resolve(): run for run in runs}
    return list(found.values())


def read_rows(folder: RunFolder) -> Iterator[dict[str, Any]]:
    """The rows of metrics.jsonl, up to a damaged one, which is a UserError."""
    if not folder.metrics.exists():
        return
    try:
        with folder.metrics.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                if row := _row(line):
                    yield row
                # A live or killed run may have written part of its last line.
                elif line.strip() and (line.endswith("\n") or not line.startswith("{")):
                    raise UserError(f"{folder.metrics}, line {number}, is not a row of metrics.")
    except UnicodeError as error:
        raise UserError(f"Cannot read {folder.metrics}: it is not UTF-8 text.") from error
    except OSError as error:
        raise UserError(f"Cannot read {folder.metrics}: {error.strerror}.") from error


def _row(line: str) -> dict[str, Any] | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(row, dict) and isinstance(row.get("kind"), str)):
        return None
    # A metric that was NaN or infinite is written as null.
    metrics = (value for key, value in row.items() if key != "kind" and value is not None)
    is_placed = row.get("step") is not None and row.get("time") is not None
    return row if is_placed and all(isinstance(value, int | float) for value in metrics) else None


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
