"""Turning Ctrl-C and SIGTERM into a request to stop."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

from workbench.storage.checkpoint import Summary

# Tools such as `timeout` signal the process and then its group, which is one request and not two.
_SAME_REQUEST_SECONDS = 1.0


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after it was saved. It stops a script as Ctrl-C always does."""

    def __init__(self, summary: Summary, signal_number: int) -> None:
        super().__init__(f"the run in {summary.path} was saved at step {summary.steps}")
        self.summary, self.signal_number = summary, signal_number


@dataclass
class StopRequest:
    signal_number: int = 0
    time: float = 0.0


@contextmanager
def catching_signals() -> Iterator[StopRequest]:
    """The first signal is only noted. A second one stops at once, without saving."""
    request = StopRequest()

    def note(number: int, frame: FrameType | None) -> None:
        if not request.signal_number:
            request.signal_number, request.time = number, time.monotonic()
        elif time.monotonic() - request.time > _SAME_REQUEST_SECONDS:
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    usual = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
