"""The executor that sends jobs to a Ray cluster."""

import contextlib
import logging
import pickle
import uuid
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from functools import partial
from typing import Any, TypeVar

from workbench.core.errors import RunError, UserError, describe, import_extra
from workbench.workers.process import TRIES, as_reportable, pickled
from workbench.workers.threads import limited_threads

Result = TypeVar("Result")

# In a Ray worker: the resident of the executor that it last served.
_residents: dict[str, Any] = {}


def _run_job(token: str, build: bytes, threads: int, job: bytes) -> bytes:
    """All travels as plain pickles, because Ray's own would hand over read-only arrays."""
    try:
        if token not in _residents:
            while _residents:
                _residents.popitem()[1].close()
            _residents[token] = pickle.loads(build)()
        function, arguments = pickle.loads(job)
        with limited_threads(threads):
            return pickle.dumps((True, function(_residents[token], *arguments)))
    except Exception as error:
        return pickle.dumps((False, as_reportable(error)))


class RayExecutor:
    """It joins a cluster and never starts one. Ray runs a lost worker's job again."""

    def __init__(self, build: Callable[[], Any], address: str | None, threads: int) -> None:
        self._ray = ray = import_extra("ray", "ray")
        self._joined = not ray.is_initialized()
        if self._joined:
            try:
                ray.init(address or "auto", log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise UserError(
                    f"Cannot join a Ray cluster at {address or 'RAY_ADDRESS or on this machine'}.\n"
                    + describe(error)
                ) from error
        remote = ray.remote(num_cpus=threads, max_retries=TRIES - 1)(_run_job)
        self._start = partial(remote.remote, uuid.uuid4().hex, ray.put(pickled(build)), threads)
        self._unfinished: dict[Future[Any], Any] = {}

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._unfinished[future] = reference = self._start(pickled((function, arguments)))
        reference.future().add_done_callback(partial(self._deliver, future))
        return future

    def close(self, gently: bool = False) -> None:
        for future, reference in list(self._unfinished.items()):
            future.cancel()
            self._ray.cancel(reference)
        if self._joined:
            self._ray.shutdown()

    def _deliver(self, future: Future[Any], reply: Future[bytes]) -> None:
        self._unfinished.pop(future, None)
        try:
            succeeded, value = pickle.loads(reply.result())
        except Exception as error:
            succeeded, value = False, RunError(f"A job failed on the cluster: {describe(error)}")
        with contextlib.suppress(InvalidStateError):
            (future.set_result if succeeded else future.set_exception)(value)
