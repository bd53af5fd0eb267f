"""States as HDF5 files. docs/checkpoints.md gives the layout."""

import io
import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from workbench.core.errors import UserError, describe
from workbench.core.state import Array, State
from workbench.storage.atomic import replacing

FORMAT_VERSION = 1
# Holds a group's JSON values. Quoting keeps every key from taking this name.
_JSON = "@json"
_NUMERIC = "biuf"
_CHUNK_BYTES = 1 << 20
_MAX_DEPTH = 32
MAX_BYTES = 64 << 30


class _PatientFile(io.FileIO):
    """Keeps a full disk's error for later, because HDF5 cannot close a file after seeing one."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data)
        while rest and not self.failure:
            try:
                rest = rest[super().write(rest) :]
            except OSError as error:
                self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0


def write_state(path: str | Path, kind: str, state: State) -> None:
    """Write a state atomically, with checksums. `kind` says what the file is, as in "decoder"."""
    with replacing(Path(path)) as partial, _PatientFile(partial, "w+") as raw:
        try:
            with h5py.File(raw, "w", libver=("v110", "v110")) as file:
                file.attrs["kind"] = np.bytes_(kind)
                file.attrs["format_version"] = FORMAT_VERSION
                _write_group(file, state)
        finally:
            if raw.failure:
                raise raw.failure
        if partial.stat().st_size > MAX_BYTES:
            raise UserError(
                f"{path} would be over the limit of {MAX_BYTES >> 30} GB, and so unreadable. "
                "For a run, lower agent.buffer_size."
            )


def read_state(path: str | Path, kind: str, skip: Collection[str] = ()) -> State:
    """Read what `write_state` wrote, less the top-level groups in `skip`."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no {kind} at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 30} GB for a {kind}.")
    try:
        with path.open("rb") as raw, h5py.File(raw, "r") as file:
            _check_header(file, path, kind)
            return _Reader(file.id.get_filesize()).group(file, 0, skip)
    except MemoryError as error:
        raise UserError(f"{path} does not fit in memory.") from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, OverflowError) as error:
        raise UserError(f"{path} is damaged or is not a {kind} ({describe(error)}).") from error


def _has_arrays(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_arrays, value.values()))
    return isinstance(value, np.ndarray)


def _write_group(group: h5py.Group, state: State) -> None:
    plain = {}
    for key, value in state.items():
        if not _has_arrays(value):
            plain[key] = value
            continue
        name = quote(key, safe="") if key.strip(".") else "%2E" * len(key)
        if isinstance(value, dict):
            _write_group(group.create_group(name), value)
        else:
            _write_array(group, name, value)
    if plain:
        text = json.dumps(plain, default=_python_scalar)
        _write_array(group, _JSON, np.frombuffer(text.encode(), np.uint8))


def _python_scalar(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a state holds arrays, dicts and JSON values, not {type(value).__name__}")


def _write_array(group: h5py.Group, name: str, array: Array) -> None:
    if array.dtype.kind not in _NUMERIC:
        raise TypeError(f"'{name}' is an array of {array.dtype}; a state holds only numeric ones")
    if array.size == 0:
        group.create_dataset(name, data=array)
        return
    # Only a chunked dataset can have a checksum, and a scalar cannot be chunked.
    rows = np.atleast_1d(array)
    chunk_rows = math.ceil(len(rows) / math.ceil(rows.nbytes / _CHUNK_BYTES))
    chunks = (chunk_rows, *rows.shape[1:])
    dataset = group.create_dataset(name, data=rows, chunks=chunks, fletcher32=True)
    if array.ndim == 0:
        dataset.attrs["scalar"] = 1


def _check_header(file: h5py.File, path: Path, kind: str) -> None:
    found = file.attrs.get("kind")
    if not isinstance(found, bytes) or found != kind.encode():
        raise UserError(f"{path} is an HDF5 file, but not a workbench {kind}.")
    if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, and this rl-workbench reads up to {FORMAT_VERSION}. "
            "Upgrade rl-workbench."
        )


class _Reader:
    """Reads no other file, and no more bytes than the file holds."""

    def __init__(self, file_bytes: int) -> None:
        self._bytes_left = file_bytes
        self._seen: set[Any] = set()

    def group(self, group: h5py.Group, depth: int, skip: Collection[str] = ()) -> State:
        if depth > _MAX_DEPTH or group.id in self._seen:
            raise ValueError("its groups form a loop or are nested too deeply")
        self._seen.add(group.id)
        state: State = {}
        for name in group:
            if not isinstance(group.get(name, getlink=True), h5py.HardLink):
                raise ValueError(f"'{name}' is a link to another place or file")
            if name in skip:
                continue
            item = group[name]
            if isinstance(item, h5py.Group):
                state[unquote(name)] = self.group(item, depth + 1)
            elif name == _JSON:
                state.update(json.loads(self._array(item).tobytes()))
            else:
                state[unquote(name)] = self._array(item)
        return state

    def _array(self, dataset: Any) -> Array:
        if not isinstance(dataset, h5py.Dataset) or dataset.dtype.kind not in _NUMERIC:
            raise ValueError(f"'{dataset.name}' is not a numeric array")
        if dataset.is_virtual or dataset.external:
            raise ValueError(f"'{dataset.name}' keeps its data in another file")
        layout = dataset.id.get_create_plist()
        filters = {layout.get_filter(index)[0] for index in range(layout.get_nfilters())}
        if filters - {h5py.h5z.FILTER_FLETCHER32}:
            raise ValueError(f"'{dataset.name}' is compressed")
        declared = dataset.dtype.itemsize * math.prod(dataset.shape)
        self._bytes_left -= declared
        # A sparse file can have any size, so the data must also have been written.
        if self._bytes_left < 0 or declared > dataset.id.get_storage_size():
            raise ValueError(f"'{dataset.name}' declares more data than the file holds")
        array = np.asarray(dataset[()])
        return array.reshape(()) if "scalar" in dataset.attrs else array
