"""A script that runs a command until its own input ends, as it does when our process dies."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

import psutil

_GRACE_SECONDS = 5


def command_arguments(command: str) -> str | list[str]:
    """For `Popen`. On Windows a program splits its own command line, and \\ is no escape."""
    return command.strip() if sys.platform == "win32" else shlex.split(command)


def keep(command: str) -> None:
    has_groups = hasattr(os, "killpg") and hasattr(signal, "SIGKILL")
    try:
        server = subprocess.Popen(
            command_arguments(command), stdin=subprocess.DEVNULL, start_new_session=has_groups
        )
    except OSError as error:
        sys.exit(f"{error.filename or 'env.command'}: {error.strerror}")
    over = threading.Event()

    def set_after(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (server.wait, lambda: os.read(0, 1)):
        threading.Thread(target=set_after, args=[wait], daemon=True).start()
    over.wait()
    # Its descendants too, since the command may be a script that starts the server.
    if has_groups:
        _stop_group(server)
    else:
        _stop_descendants()


def _stop_group(leader: "subprocess.Popen[bytes]") -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        # macOS gives EPERM for a group that holds only zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(leader.pid, number)
            leader.wait(_GRACE_SECONDS)


def _stop_descendants() -> None:
    """For Windows, where no process can ignore `terminate`."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(descendants, _GRACE_SECONDS)


if __name__ == "__main__":
    keep(sys.argv[1])
