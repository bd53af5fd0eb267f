"""Metrics as a TensorBoard event file."""

import io
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench import Event, Heartbeat, Logger, Measured, RunView, Started, State, import_extra


class TensorBoard(Logger):
    """Scalars named KIND/METRIC, in one file that a resume cuts back to its checkpoint."""

    def __init__(self, options: Any, run: RunView) -> None:
        super().__init__(options, run)
        self._event = import_extra("tensorboard.compat.proto.event_pb2", "tensorboard").Event
        records = import_extra("tensorboard.summary.writer.record_writer", "tensorboard")
        self._waiting = io.BytesIO()
        self._records = records.RecordWriter(self._waiting)
        self._path = run.folder / "tensorboard" / "events.out.tfevents.workbench"
        self._size = 0

    def handle(self, event: Event) -> None:
        if isinstance(event, Measured):
            record = self._event(wall_time=time.time(), step=event.step)
            for name, value in event.metrics.items():
                record.summary.value.add(tag=f"{event.kind}/{name}", simple_value=value)
            self._records.write(record.SerializeToString())
        elif isinstance(event, Started):
            self._cut_back()
        elif isinstance(event, Heartbeat):
            self._flush(sync=False)

    def state(self) -> State:
        self._flush(sync=True)
        return {"size": self._size}

    def load_state(self, state: State) -> None:
        self._size = state["size"]

    def outputs(self) -> Mapping[str, Path]:
        return {"tensorboard": self._path.parent}

    def _cut_back(self) -> None:
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("ab") as file:
            self._size = file.truncate(self._size if self._size <= file.tell() else 0)
        if not self._size:
            # Version 2 tells readers that a late reward's earlier step is no sign of a restart.
            header = self._event(wall_time=time.time(), file_version="brain.Event:2")
            self._records.write(header.SerializeToString())

    def _flush(self, sync: bool) -> None:
        with self._path.open("ab") as file:
            self._size += file.write(self._waiting.getvalue())
            file.flush()
            if sync:
                os.fsync(file.fileno())
        self._waiting.seek(0)
        self._waiting.truncate()
