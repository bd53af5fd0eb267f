"""Metrics as rows in a file: one for each episode, training period and evaluation."""

import csv
import io
import json
import os
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from workbench import Event, Heartbeat, Logger, Measured, RunView, Started, State

Row = dict[str, Any]


class _Table(Logger):
    """Appends whole lines only, so that the file can be read while the run goes on."""

    file_name: ClassVar[str]
    header_lines: ClassVar[int] = 0

    def __init__(self, options: Any, run: RunView) -> None:
        super().__init__(options, run)
        self.path = run.folder / self.file_name
        self._waiting: list[Row] = []
        self._written = 0

    @abstractmethod
    def text_of(self, rows: list[Row]) -> str: ...

    def handle(self, event: Event) -> None:
        if isinstance(event, Measured):
            place = {"kind": event.kind, "step": event.step, "time": round(event.time, 3)}
            self._waiting.append(place | dict(event.metrics))
        elif isinstance(event, Started):
            self._drop_unsaved_rows()
        elif isinstance(event, Heartbeat) and self._waiting:
            self._flush(sync=False)

    def state(self) -> State:
        self._flush(sync=True)
        return {"rows": self._written}

    def load_state(self, state: State) -> None:
        self._written = state["rows"]

    def outputs(self) -> Mapping[str, Path]:
        return {f"metrics ({self.path.suffix[1:]})": self.path}

    def close(self) -> None:
        # After a failure, the last rows help to find its cause; but the disk may be what failed.
        try:
            if self._waiting:
                self._flush(sync=False)
        except OSError:
            self._waiting = []

    def _drop_unsaved_rows(self) -> None:
        with self.path.open("ab+") as file:
            file.seek(0)
            sizes = [
                len(line)
                for line in islice(file, self._written and self._written + self.header_lines)
            ]
            file.truncate(sum(sizes))
        self._written = max(0, len(sizes) - self.header_lines)

    def _flush(self, sync: bool) -> None:
        text = self.text_of(self._waiting)
        with self.path.open("ab") as file:
            file.write(text.encode())
            file.flush()
            if sync:
                os.fsync(file.fileno())
        self._written += len(self._waiting)
        self._waiting = []


class JsonLines(_Table):
    """One JSON object a line, with `kind`, `step`, `time` and that kind's metrics."""

    file_name = "metrics.jsonl"

    def text_of(self, rows: list[Row]) -> str:
        return "".join(json.dumps(row, default=float) + "\n" for row in rows)


class Csv(_Table):
    """The rows of metrics.jsonl, with a column for every metric."""

    file_name = "metrics.csv"
    header_lines = 1

    def text_of(self, rows: list[Row]) -> str:
        rows = [{_as_text(name): value for name, value in row.items()} for row in rows]
        with self.path.open(newline="", encoding="utf-8") as file:
            known = next(csv.reader(file), [])
        columns = list(dict.fromkeys([*known, *(name for row in rows for name in row)]))
        if columns != known:
            self._widen(columns)
        text = io.StringIO()
        csv.DictWriter(text, columns, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def _widen(self, columns: Iterable[str]) -> None:
        partial = self.path.with_name(f".partial-{self.file_name}")
        with (
            self.path.open(newline="", encoding="utf-8") as old,
            partial.open("w", newline="", encoding="utf-8") as new,
        ):
            writer = csv.DictWriter(new, list(columns), lineterminator="\n")
            writer.writeheader()
            writer.writerows(csv.DictReader(old))
        partial.replace(self.path)


def _as_text(name: str) -> str:
    """One line, and nothing that a spreadsheet would take for a formula."""
    name = " ".join(name.split())
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
