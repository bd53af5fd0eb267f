"""Metrics as JSON Lines and as CSV: a row for each episode, training period and evaluation."""

import contextlib
import csv
import functools
import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from workbench_loggers.row_file import Row, RowFile

_PLACE = ("kind", "step", "time")
_TIME = rb"(?P<time>-?\d+(?:\.\d+)?)"
_JSON = json.JSONEncoder(default=float)


class JsonLines(RowFile):
    """One JSON object a line, with `kind`, `step`, `time` and that kind's metrics.

    JSON has no NaN or infinity, so those are null.
    """

    file_name = "metrics.jsonl"
    row_pattern = re.compile(rb'\{"kind": "[^"]*", "step": (?P<step>\d+), "time": %b.*\}' % _TIME)

    def append(self, rows: list[Row]) -> None:
        lines = (
            _JSON.encode({name: _finite(value) for name, value in row.items()}) + "\n"
            for row in rows
        )
        with self.path.open("ab") as file:
            file.write("".join(lines).encode())

    def is_own_header(self, lines: list[bytes]) -> bool:
        return True

    def recovered(self, content: bytes) -> list[Row]:
        return list(_json_rows(content))


class Csv(RowFile):
    """The rows of metrics.jsonl, with a column for every metric."""

    file_name = "metrics.csv"
    header_lines = 1
    row_pattern = re.compile(rb"\w+,(?P<step>\d+),%b(?:,[\w.,+-]*)?" % _TIME)

    def append(self, rows: list[Row]) -> None:
        rows = [{_as_text(name): value for name, value in row.items()} for row in rows]
        with self.path.open(newline="", encoding="utf-8") as file:
            known = next(csv.reader(file), [])
        columns = list(dict.fromkeys([*known, *(name for row in rows for name in row)]))
        if columns != known:
            self._widen(columns)
        with self.path.open("a", newline="", encoding="utf-8") as file:
            csv.DictWriter(file, columns, lineterminator="\n").writerows(rows)

    def is_own_header(self, lines: list[bytes]) -> bool:
        header = b"".join(lines).decode(errors="replace")
        return not lines or bool(re.fullmatch("kind,step,time(,[^\r\ufffd]*)?", header))

    def recovered(self, content: bytes) -> list[Row]:
        """A spreadsheet rounds numbers and respells them, so the rows come from metrics.jsonl."""
        source = self.path.with_name(JsonLines.file_name)
        rows = _json_rows(source.read_bytes() if source.exists() else b"")
        unwritten = [[row[key] for key in _PLACE] for row in self.waiting[:1]]
        return list(itertools.takewhile(lambda r: [r[k] for k in _PLACE] not in unwritten, rows))

    def _widen(self, columns: list[str]) -> None:
        partial = self.path.with_name(f".partial-{self.file_name}")
        with (
            self.path.open(newline="", encoding="utf-8") as old,
            partial.open("w", newline="", encoding="utf-8") as new,
        ):
            writer = csv.writer(new, lineterminator="\n")
            writer.writerow(columns)
            for row in itertools.islice(csv.reader(old), 1, None):
                writer.writerow(row + [""] * (len(columns) - len(row)))
        partial.replace(self.path)


def _json_rows(content: bytes) -> Iterator[Row]:
    """The lines that are rows of metrics."""
    for line in content.splitlines():
        with contextlib.suppress(ValueError, TypeError, KeyError):
            row = json.loads(line)
            yield {"kind": row["kind"], "step": int(row["step"]), "time": row["time"]} | {
                name: value for name, value in row.items() if name not in _PLACE
            }


def _finite(value: Any) -> object:
    return None if hasattr(value, "__float__") and not math.isfinite(value) else value


@functools.lru_cache(maxsize=4096)
def _as_text(name: str) -> str:
    """One line, and nothing that a spreadsheet would take for a formula."""
    name = " ".join(name.split())
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
