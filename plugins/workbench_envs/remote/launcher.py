"""A server that we start, and that never outlives us."""

import contextlib
import subprocess
import sys
import threading
from collections import deque
from pathlib import Path

_KEEPER = Path(__file__).with_name("keeper.py")
_LINES_KEPT = 3


class StartedServer:
    """The process of `env.command`, under a keeper that stops it when our process ends."""

    def __init__(self, command: str) -> None:
        # In a session of its own (on Windows, a group) it is spared Ctrl-C, so that the run can
        # save first.
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", _KEEPER, command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._last_lines: deque[bytes] = deque(maxlen=_LINES_KEPT)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._keeper.poll() is None

    def stop(self) -> str:
        """Returns the last lines that it printed."""
        assert self._keeper.stdin
        with contextlib.suppress(OSError):
            self._keeper.stdin.close()
        self._keeper.wait()
        self._reader.join(1)
        return b" ".join(list(self._last_lines)).decode(errors="replace")

    def _read(self) -> None:
        assert self._keeper.stdout
        with self._keeper.stdout as lines:
            for line in lines:
                self._last_lines.append(line)
