"""Showing how far a long job has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SECONDS_UNSEEN = 2
_SECONDS_A_LINE = 5


@contextmanager
def progress(label: str, announce: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function that takes the share done, and perhaps a few words on how it goes.

    It shows a bar, or with no terminal a line now and then: at once if you `announce` the job, and
    otherwise when it has taken two seconds.
    """
    display = _Bar(label) if sys.stderr and sys.stderr.isatty() else _Lines(label)
    timer = threading.Timer(_SECONDS_UNSEEN, display.show)
    if announce:
        display.show()
    else:
        timer.start()
    try:
        yield display.report
    finally:
        if not announce:
            timer.cancel()
            timer.join()
        display.hide()


class _Lines:
    def __init__(self, label: str) -> None:
        self._label, self._said = label, time.monotonic()

    def show(self) -> None:
        print(f"{self._label}...", file=sys.stderr)

    def report(self, share: float, note: str = "") -> None:
        if time.monotonic() - self._said >= _SECONDS_A_LINE:
            self._said = time.monotonic()
            print(f"{self._label}: {share:.0%}" + (note and f", {note}"), file=sys.stderr)

    def hide(self) -> None:
        return


class _Bar:
    """It pulses until the first report."""

    def __init__(self, label: str) -> None:
        from rich import progress as rich
        from rich.console import Console

        text = rich.TextColumn("{task.description}", markup=False)
        columns: Any = text, rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeElapsedColumn()
        # What goes to a file or a pipe must not be drawn above the bar instead.
        self._bar = rich.Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._label, self._task = label, self._bar.add_task(label, total=None)

    def show(self) -> None:
        self._bar.start()

    def report(self, share: float, note: str = "") -> None:
        words = f"{self._label}: {note}" if note else self._label
        self._bar.update(self._task, total=1, completed=share, description=words)

    def hide(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
