"""Standard output and error that outlive their reader, as after `| head` or a closed terminal."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO


class _SurvivingStream:
    """A text stream that discards its output from the first write that fails."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            return self._stream.write(text)
        except OSError:
            self._discard_output()
            return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            self._discard_output()

    def _discard_output(self) -> None:
        # On the descriptor, so that C code and the flush at exit succeed too.
        with contextlib.suppress(OSError), open(os.devnull, "wb") as null:  # noqa: PTH123
            os.dup2(null.fileno(), self._stream.fileno())


@contextlib.contextmanager
def surviving_closed_pipes() -> Iterator[None]:
    """Inside, printing raises no `OSError`."""
    with contextlib.ExitStack() as restore:
        # The streams are global, and threads would not restore them in order.
        if threading.current_thread() is threading.main_thread():
            for stream, redirect in (
                (sys.stdout, contextlib.redirect_stdout),
                (sys.stderr, contextlib.redirect_stderr),
            ):
                if stream is not None:
                    surviving: Any = _SurvivingStream(stream)
                    restore.enter_context(redirect(surviving))
                    restore.callback(surviving.flush)
        yield
