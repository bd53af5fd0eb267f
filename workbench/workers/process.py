"""A worker: a process that keeps one object and calls functions on it.

multiprocessing is not used because it runs the user's script again in each child, and lets
children outlive a parent that is killed.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import IO, Any

import cloudpickle

from workbench.core.errors import RunError, UserError, describe

# How often a job is started before its lost workers count as a failure.
TRIES = 3
_LENGTH_BYTES = 8
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# The child takes the parent's import path from its arguments, and so finds the same modules.
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from workbench.workers.process import serve; serve()"
)


class WorkerLostError(RunError):
    """A worker died, or was killed for taking too long."""


class InlineWorker:
    """A worker's interface, in this process."""

    def __init__(self, resident: Any) -> None:
        self.resident = resident
        self._result: Any = None

    def send(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._result = function(self.resident, *arguments)

    def receive(self) -> Any:
        return self._result

    def close(self) -> None:
        self.resident.close()


class Worker:
    def __init__(self, build: Callable[[], Any], threads: int, background: bool = False) -> None:
        """`build` makes the resident object. A `background` worker yields to the learner."""
        first_message = pickled((build, background))
        # In a process group of its own, Ctrl-C reaches the parent alone, which then saves the run.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
            process_group=0,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._unsent: bytes | None = first_message
        self._busy = False

    def send(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Start `function(resident, *arguments)`."""
        message = pickled((function, arguments))
        # If the worker is dead, `receive` will say so.
        with contextlib.suppress(OSError, ValueError):
            if self._unsent:
                _write(self._requests, self._unsent)
                self._unsent = None
            _write(self._requests, message)

    def receive(self) -> Any:
        reply = _read(self._replies)
        if reply is None:
            raise WorkerLostError(f"A worker stopped with exit status {self._process.wait()}.")
        succeeded, value = pickle.loads(reply)
        if not succeeded:
            raise value
        return value

    @contextlib.contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Kill the worker if the block takes longer than this; 0 is never."""
        self._busy = True
        timer = threading.Timer(seconds, self._process.kill)
        if seconds:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self._busy = False

    def abandon_job(self, gently: bool) -> None:
        if self._busy:
            (self._process.terminate if gently else self._process.kill)()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.wait()
        self._replies.close()


def as_reportable(error: Exception) -> Exception:
    """An error from another process that keeps its own traceback, and is sure to unpickle."""
    if isinstance(error, UserError):
        return UserError(str(error))
    if isinstance(error, RunError):
        return RunError(str(error))
    where = "".join(traceback.format_exception(error)).rstrip()
    return RunError(f"A worker raised {describe(error)}\n{where}")


def serve() -> None:
    """The worker's side."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    setup, resident = inbox.get(), None
    while setup and (message := inbox.get()):
        try:
            if resident is None:
                build, background = pickle.loads(setup)
                if background and hasattr(os, "nice"):
                    os.nice(5)
                resident = build()
            function, arguments = pickle.loads(message)
            reply = pickle.dumps((True, function(resident, *arguments)))
        except Exception as error:
            reply = pickle.dumps((False, as_reportable(error)))
        with contextlib.suppress(OSError):
            _write(replies, reply)
    if resident is not None:
        resident.close()
    sys.stdout.flush()
    os._exit(0)


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[bytes | None]") -> None:
    while message := _read(requests):
        inbox.put(message)
    # The parent has closed the pipe or died. Give the resident a moment to close, and no more.
    inbox.put(None)
    threading.Event().wait(1)
    os._exit(0)


def pickled(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise UserError(
            f"The environment or actor cannot be sent to a worker ({describe(error)}). "
            "Run it with --workers 0."
        ) from error


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES) + message)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes | None:
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    message = pipe.read(length)
    return message if 0 < length == len(message) else None
