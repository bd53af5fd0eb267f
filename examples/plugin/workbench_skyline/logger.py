"""A logger. Its state is its list, so a resume neither loses nor repeats a line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import workbench


class Records(workbench.Logger):
    """Writes records.txt: the step and return of each episode that beat all before it."""

    def __init__(self, options: Any, run: workbench.RunView) -> None:
        super().__init__(options, run)
        self.path = run.folder / "records.txt"
        self.records: list[tuple[int, float]] = []

    def handle(self, event: workbench.Event) -> None:
        if isinstance(event, workbench.Started):
            self.write()
        elif isinstance(event, workbench.EpisodeScored):
            value = event.metrics["return"]
            if not self.records or value > self.records[-1][1]:
                self.records.append((event.step, value))
                self.write()

    def write(self) -> None:
        self.path.write_text("".join(f"{step} {value:.3f}\n" for step, value in self.records))

    def state(self) -> workbench.State:
        return {"records": self.records}

    def load_state(self, state: workbench.State) -> None:
        self.records = state["records"]

    def outputs(self) -> Mapping[str, Path]:
        return {"records": self.path}
