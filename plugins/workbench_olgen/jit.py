"""How olgen's kernels are compiled, and where their machine code is kept."""

import atexit
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numba.extending
import platformdirs
import psutil
from filelock import BaseFileLock, FileLock
from numba.core import event
from numba.core.caching import UserProvidedCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.np.arrayobj import populate_array

from workbench import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts, which would triple the
# cost of a frame.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PATIENCE = 120  # seconds of waiting for another process to compile


def rule(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `rule`, for the few functions that are merged into each caller."""
    compile_ = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return cast(Function, compile_(function))


def spliced(function: Function) -> Function:
    """Like `inlined`, but merged before compiling, so that numba optimises it only once."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk if that is possible."""
    with _caching(function) as cache:
        dispatcher = numba.njit(cache=cache, nogil=True, **_OPTIONS)(function)
    dispatcher.compile = _one_process_at_a_time(function)(dispatcher.compile)
    return cast(Function, dispatcher)


class Library:
    """A function that is compiled once, and that compiled code calls by name, as `call`.

    numba would otherwise compile all of it again in each new process, and optimise it again for
    each caller. It must be loaded before any caller is. While it compiles, so does the module
    `callers`. It has about this many `parts`.
    """

    def __init__(
        self, function: Callable[..., Any], signature: Any, what: str, parts: int, callers: str
    ) -> None:
        self._function, self._what, self._parts, self._callers = function, what, parts, callers
        self.call = numba.types.ExternalFunction(f"{__name__}.{function.__name__}", signature)
        self._compiled = None

    def load(self) -> None:
        if self._compiled is not None:
            return
        function = self._function
        with _one_process_at_a_time(function), _caching(function) as cache, ExitStack() as shown:
            if self._compiled is not None:
                return
            if not _is_cached(function):
                compile_ahead(function, self._callers)
                report = shown.enter_context(progress(_compiling(function, self._what)))
                counter = _PartCounter(report, self._parts)
                shown.enter_context(event.install_listener("numba:compile", counter))
            self.stand_in(function, cache)

    def stand_in(self, function: Callable[..., Any], cache: bool = False) -> None:
        """From now on, callers in this process get that function."""
        options = _OPTIONS | {"no_cfunc_wrapper": False}
        compiled = numba.cfunc(self.call.sig, cache=cache, **options)(function)
        llvmlite.binding.add_symbol(self.call.symbol, compiled.address)
        self._compiled = compiled


class _PartCounter(event.Listener):  # type: ignore[misc]
    def __init__(self, report: Callable[[float], None], expected: int) -> None:
        self._report, self._expected, self._done = report, expected, 0

    def on_start(self, event: Any) -> None:
        return

    def on_end(self, event: Any) -> None:
        self._done += 1
        self._report(min(self._done / self._expected, 0.95))


def compile_ahead(function: Callable[..., Any], module: str) -> None:
    """Unless the function's machine code is kept already, run that module on a spare core.

    It ends with this process at the latest. What it leaves undone is compiled when it is called.
    """
    function = getattr(function, "py_func", function)
    folder = _cache_folder(_source_folder(function))
    if folder is None or _is_cached(function) or os.cpu_count() == 1:
        return
    with suppress(OSError, NotImplementedError, psutil.Error):
        # Of a run's processes, only the first starts one.
        (lock := FileLock(folder / f"{_cache_key(function)}.lock")).acquire(blocking=False)
        helper = psutil.Popen(
            [sys.executable, "-P", "-m", module],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(_end, helper, lock)
        helper.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))


def _end(helper: psutil.Popen, lock: BaseFileLock) -> None:
    if helper.poll() is None:
        helper.kill()
        helper.wait()
    lock.release()


def _array_at(typing: Any, address: Any, length: Any, dtype: Any) -> Any:
    """`numba.carray` in one dimension, which does not need reference counts as that does."""
    array = numba.types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view, item = context.make_array(array)(context, builder), context.get_data_type(array.dtype)
        size = context.get_constant(numba.intp, context.get_abi_sizeof(item))
        data = builder.bitcast(arguments[0], view.data.type)
        populate_array(view, data, [arguments[1]], [size], size, None)
        return view._getvalue()

    return array(address, length, dtype), generate


array_at = numba.extending.intrinsic(_array_at)


@functools.cache
def announce_compile(function: Callable[..., Any], what: str) -> None:
    """Say why the first call of an entry point is about to take some seconds, if it is."""
    dispatcher = cast(Any, function)
    if not (dispatcher.signatures or _is_cached(dispatcher.py_func)):
        print(f"{_compiling(dispatcher.py_func, what)}...", file=sys.stderr)


def _compiling(function: Callable[..., Any], what: str) -> str:
    is_kept = _cache_folder(_source_folder(function)) is not None
    how_often = "once" if is_kept else "on every start, because no cache folder is writable"
    return f"Compiling {what} to machine code ({how_often})"


def _is_cached(function: Callable[..., Any]) -> bool:
    folder = _cache_folder(_source_folder(function))
    pattern = f"{_cache_key(function)}/*.{function.__name__}-*.nbc"
    return folder is not None and any(folder.glob(pattern))


def _cache_key(function: Callable[..., Any]) -> str:
    """numba keeps the code of each installed copy apart."""
    return str(UserProvidedCacheLocator.get_suitable_cache_subpath(function.__code__.co_filename))


@contextmanager
def _caching(function: Callable[..., Any]) -> Iterator[bool]:
    """Points numba at the function's cache folder, and says whether there is one."""
    folder = _cache_folder(_source_folder(function))
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        yield folder is not None
    finally:
        numba.config.CACHE_DIR = usual


@contextmanager
def _one_process_at_a_time(function: Callable[..., Any]) -> Iterator[None]:
    """So that a run's other processes load what the first compiles, and leave it the cores."""
    with global_compiler_lock, ExitStack() as held:
        if folder := _cache_folder(_source_folder(function)):
            # With no lock, each only compiles for itself.
            with suppress(OSError, NotImplementedError):
                held.enter_context(FileLock(folder / f"{function.__name__}.lock", _PATIENCE))
        yield


def _source_folder(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@functools.cache
def _cache_folder(source_folder: Path) -> Path | None:
    # numba notices a change only in an entry point's own file, so the name covers all that it may
    # call: the modules beside it, and its game's engine.
    engines = (folder / "engine" for folder in source_folder.parents[:2])
    beside = (path for folder in (source_folder, *engines) for path in folder.glob("*.py"))
    sources = sorted({Path(__file__), *beside})
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("rl-workbench"))
    folder = root / f"{source_folder.name}-{digest}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
