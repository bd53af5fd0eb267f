"""The values that a setting can hold, and their forms in JSON and TOML.

What those formats lack is stored as a table with one tag, such as {"$tuple": [84, 84]}.
"""

import datetime
import json
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from pathlib import Path, PurePath
from typing import Any, Self, TypeAlias

import numpy as np

from workbench.core.errors import UserError

Settings: TypeAlias = dict[str, Any]

# YAML's aliases let a small file unfold into any number of values.
MAX_VALUES = 100_000


class _Written:
    """A number that prints as it was written: 1.10 may be a name, and 100.000 is no count."""

    text: str

    def written_as(self, text: str) -> Self:
        self.text = text
        return self

    def __str__(self) -> str:
        return self.text


class WrittenFloat(_Written, float):
    """A float from a file or from `--set`."""


class WrittenInt(_Written, int):
    """An integer from `--set`."""


def checked_copy(value: Any) -> Any:
    """A copy of the tables and sequences in it, or a UserError if there are too many values."""
    allowance: Iterator[int] = iter(range(MAX_VALUES))

    def copy(each: Any) -> Any:
        if next(allowance, None) is None or (
            isinstance(each, np.ndarray) and each.size > MAX_VALUES
        ):
            raise UserError(f"The settings hold more than {MAX_VALUES:,} values.")
        if isinstance(each, Mapping):
            return {key: copy(item) for key, item in each.items()}
        if isinstance(each, list | range):
            return [copy(item) for item in each]
        if isinstance(each, tuple):
            return tuple(map(copy, each))
        return each.item() if isinstance(each, np.generic) else each

    return copy(value)


def simplified(value: Any) -> Any:
    """Made of JSON's types alone, for an option whose declared type says what it means."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): simplified(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range | set | frozenset):
        return [simplified(each) for each in value]
    if isinstance(value, Enum):
        return simplified(value.value)
    return value if isinstance(value, str | int | float | None) else str(value)


def encoded(value: Any, tag_nulls: bool = False) -> Any:
    """Made of JSON's types, or with `tag_nulls` of TOML's, such that `decoded` gives it back."""

    def each_of(items: Any) -> list[Any]:
        return [encoded(item, tag_nulls) for item in items]

    match value:
        case None:
            return {"$null": True} if tag_nulls else None
        case bool():
            return value
        case int():
            return int(value)
        case float():
            return float(value)
        case str():
            return value.value if isinstance(value, Enum) else value
        case np.dtype():
            return str(value)
        case list():
            return each_of(value)
        case tuple():
            return {"$tuple": each_of(value)}
        case Mapping() if is_tagged(value) or not all(isinstance(key, str) for key in value):
            return {"$table": [each_of(pair) for pair in value.items()]}
        case Mapping():
            return dict(zip(value, each_of(value.values()), strict=True))
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"$array": [value.dtype.name, list(value.shape), value.ravel().tolist()]}
        case PurePath():
            return {"$path": str(value)}
        case datetime.datetime() | datetime.date() | datetime.time():
            kind = next(each for each in _TIMES if isinstance(value, each))
            return {f"${kind.__name__}": value.isoformat()}
    raise UserError(
        f"A setting cannot hold {value!r:.80}, which no file could repeat. Use numbers, text, "
        "lists, tuples, tables and numeric arrays, or build the object in your own environment."
    )


def decoded(value: Any) -> Any:
    """The inverse of `encoded`. It raises a ValueError for a tag with the wrong content."""
    if isinstance(value, list):
        return [decoded(each) for each in value]
    if not isinstance(value, dict):
        return value
    if not is_tagged(value):
        return {key: decoded(each) for key, each in value.items()}
    ((tag, content),) = value.items()
    try:
        return _DECODERS[tag](decoded(content))
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{content!r:.80} does not fit the tag {tag}") from error


def is_tagged(table: Mapping[Any, Any]) -> bool:
    return len(table) == 1 and next(iter(table)) in _DECODERS


def fingerprint(value: Any) -> str:
    """Text that is equal for equal values, NaN and arrays included. A tuple counts as a list."""
    return json.dumps(simplified(value), sort_keys=True)


def _array(content: Any) -> Any:
    dtype, shape, values = content
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(dtype)
    return np.array(values, dtype).reshape(shape)


_TIMES = (datetime.datetime, datetime.date, datetime.time)
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "$null": lambda _: None,
    "$tuple": tuple,
    "$table": dict,
    "$array": _array,
    "$path": Path,
    **{f"${kind.__name__}": kind.fromisoformat for kind in _TIMES},
}
