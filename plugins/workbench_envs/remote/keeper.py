"""A script that runs a command until its own input ends, as it does when our process dies."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

_GRACE_SECONDS = 5


def keep(command: list[str]) -> None:
    try:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    over = threading.Event()

    def set_after(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (server.wait, lambda: os.read(0, 1)):
        threading.Thread(target=set_after, args=[wait], daemon=True).start()
    over.wait()
    # The whole group, since the command may be a script that starts the server.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(server.pid, number)
            server.wait(_GRACE_SECONDS)


if __name__ == "__main__":
    keep(sys.argv[1:])
