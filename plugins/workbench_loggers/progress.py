"""Showing a run's progress on standard error."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import Field
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

import workbench
from workbench import Duration, Evaluated, Event, Heartbeat, RunView, Started, Stopped

_RATE_MEMORY = 120  # heartbeats


class ProgressOptions(workbench.Options):
    """The options of the `progress` logger."""

    interval: Duration = Field(
        10.0, description="Logging interval, in seconds, when standard error is not a terminal."
    )


class _Console(Console):
    """A console that falls silent when nothing reads it. rich's own ends the process.

    The host guards the standard streams too, but only for a run on the main thread.
    """

    def on_broken_pipe(self) -> None:
        self.quiet = True
        # Or else Python fails again when it flushes the stream at exit.
        with contextlib.suppress(OSError, ValueError), Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


class Progress(workbench.Logger):
    """Steps, rate, time left, and the recent return with its terms."""

    Options = ProgressOptions

    def __init__(self, options: Any, run: RunView) -> None:
        super().__init__(options, run)
        self._console = _Console(stderr=True, highlight=False, markup=False)
        self._console.soft_wrap = not self._console.is_terminal
        self._live: Live | None = None
        self._recent_beats: deque[Event] = deque(maxlen=_RATE_MEMORY)
        self._unprinted: Heartbeat | None = None
        self._printed = 0.0

    def handle(self, event: Event) -> None:
        with self._surviving_a_closed_stream():
            self._show(event)

    def close(self) -> None:
        if self._live:
            with self._surviving_a_closed_stream():
                self._live.stop()

    @contextlib.contextmanager
    def _surviving_a_closed_stream(self) -> Iterator[None]:
        try:
            yield
        # A terminal that has hung up gives EIO, and a closed pipe on Windows EINVAL.
        except OSError:
            self._console.on_broken_pipe()

    def _show(self, event: Event) -> None:
        if isinstance(event, Started):
            self._start(event)
        elif isinstance(event, Heartbeat):
            self._recent_beats.append(event)
            if self._live:
                self._live.update(self._bar(event), refresh=True)
            elif event.time - self._printed >= self.options.interval:
                self._print_line(event)
            else:
                self._unprinted = event
        elif isinstance(event, Evaluated):
            mean, std = event.metrics["mean_return"], event.metrics["std_return"]
            self._console.print(f"Evaluation at step {event.step:,}: {mean:.2f} ± {std:.2f}")
        elif isinstance(event, Stopped) and self._unprinted:
            self._print_line(self._unprinted)

    def _start(self, event: Started) -> None:
        config = self.run.config
        what = f"{config['agent']['name']} on {config['env']['name']}"
        self._console.print(f"Training {what} from step {event.step:,}, in {self.run.folder}")
        self._recent_beats.append(event)
        self._printed = event.time
        if self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(console=self._console, auto_refresh=False)
            self._live.start()

    def _print_line(self, beat: Heartbeat) -> None:
        self._printed, self._unprinted = beat.time, None
        self._console.print(f"{self._rate_and_eta(beat)}  {_returns(beat)}".rstrip())

    def _bar(self, beat: Heartbeat) -> Group:
        row = Table.grid(padding=(0, 1), expand=True)
        row.add_column(ratio=1)
        row.add_column(no_wrap=True)
        row.add_row(
            ProgressBar(self.run.config["budget"], beat.step), Text(self._rate_and_eta(beat))
        )
        return Group(row, Text(_returns(beat)))

    def _rate_and_eta(self, beat: Heartbeat) -> str:
        budget, first = self.run.config["budget"], self._recent_beats[0]
        rate = (beat.step - first.step) / max(beat.time - first.time, 1e-9)
        left = timedelta(seconds=round(max(0, budget - beat.step) / rate)) if rate else "?"
        return f"{beat.step:,}/{budget:,} steps  {rate:,.0f} steps/s  {left} left"


def _returns(beat: Heartbeat) -> str:
    if beat.recent_return is None:
        return ""
    terms = ", ".join(f"{name} {value:.2f}" for name, value in beat.recent_terms.items())
    return f"return {beat.recent_return:.2f}" + (f" ({terms})" if terms else "")
