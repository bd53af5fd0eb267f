"""Settings before they are checked: nested dicts from files, `--set` and presets."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from workbench.core.errors import UserError, describe

Settings: TypeAlias = dict[str, Any]

MAX_FILE_BYTES = 1 << 20
# YAML's aliases let a small file unfold into any number of values.
MAX_VALUES = 100_000


def read_file(path: Path) -> Settings:
    """A TOML, YAML or JSON file, as it is written."""
    parsers: dict[str, Callable[[str], Any]]
    parsers = {".toml": tomllib.loads, ".yaml": _yaml, ".yml": _yaml, ".json": _json}
    if path.suffix.lower() not in parsers:
        raise UserError(f"{path} must end in .toml, .yaml, .yml or .json.")
    text = ""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MB")
        text = re.sub(r"\r+\n?", "\n", data.decode(json.detect_encoding(data)))
        document = plain(parsers[path.suffix.lower()](text))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"Cannot read {path}: save it as UTF-8 ({error}).") from error
    except RecursionError as error:
        raise UserError(f"Cannot read {path}: it is nested too deeply.") from error
    except ValueError as error:
        raise UserError(f"Cannot read {path}: {_with_its_line(error, text)}") from error
    if not isinstance(document, dict | None):
        raise UserError(f"{path} must hold a table of settings.")
    return document or {}


def _with_its_line(error: ValueError, text: str) -> str:
    """Quoted, the line shows what an editor hides, such as a tab or a no-break space."""
    message, lines = " ".join(str(error).split()), text.split("\n")
    place = re.search(r"line (\d+),? column", message)
    if place and 0 < int(place[1]) <= len(lines):
        return f"{message}. That line is {lines[int(place[1]) - 1]!r:.80}."
    return f"{message}."


def parse_settings(assignments: Iterable[str]) -> Settings:
    """The settings that these `KEY=VALUE` texts of `--set` stand for."""
    return merged(*(nested(dict([parse_assignment(each)])) for each in assignments))


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """The key and the value of a `--set KEY=VALUE`."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (equals and key):
        raise UserError(f"--set takes KEY=VALUE, not '{assignment}'.")
    is_structured = text.startswith(("[", "{", '"', "'"))
    for parse in (lambda text: tomllib.loads(f"value = {text}")["value"], _yaml):
        try:
            value = plain(parse(text))
        except (ValueError, RecursionError):
            continue
        is_simple = isinstance(value, int | float | None) and text and "#" not in text
        return key, value if is_structured or is_simple else text
    if is_structured:
        raise UserError(f"Cannot read the value in --set {assignment}: is a bracket or quote open?")
    return key, text


def nested(settings: Mapping[str, Any]) -> Settings:
    """Unfold dotted keys, and the short forms `env = NAME` and `loggers = [NAME, ...]`."""
    result: Settings = {}
    for key, value in plain(settings).items():
        if key in ("env", "agent") and isinstance(value, str):
            value = {"name": value}
        elif key == "loggers" and isinstance(value, list | str):
            value = {str(name): {} for name in ([value] if isinstance(value, str) else value)}
        result = merged(result, _unfolded(key, value))
    return result


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win; tables are merged key by key."""
    result: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping):
                under = result.get(key)
                value = merged(under if isinstance(under, Mapping) else {}, value)
            result[key] = value
    return result


def to_toml(settings: Settings) -> str:
    import tomli_w

    def without_nulls(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_nulls(each) for key, each in value.items() if each is not None}
        return [without_nulls(each) for each in value] if isinstance(value, list) else value

    try:
        return tomli_w.dumps(without_nulls(settings))
    except TypeError as error:
        raise UserError(f"The configuration cannot be saved ({describe(error)}).") from error


def _unfolded(key: str, value: Any) -> Settings:
    if isinstance(value, dict):
        value = merged(*(_unfolded(*item) for item in value.items()))
    for part in reversed(key.split(".")):
        value = {part: value}
    return dict(value)


def plain(value: Any) -> Any:
    """A copy made of JSON's types alone."""
    return _plain(value, iter(range(MAX_VALUES)))


def _plain(value: Any, allowance: Iterator[int]) -> Any:
    if next(allowance, None) is None:
        raise UserError(f"The settings hold more than {MAX_VALUES:,} values.")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each, allowance) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(each, allowance) for each in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _yaml(text: str) -> Any:
    # YAML 1.2, in which 3e-4 is a number and `no` is a word.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, TypeError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f" (at line {mark.line + 1}, column {mark.column + 1})" if mark else ""
        raise ValueError(f"{problem}{place}") from error


def _json(text: str) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> Settings:
        result: Settings = {}
        for key, value in pairs:
            if key in result:
                raise ValueError(f"the key '{key}' is given twice")
            result[key] = value
        return result

    return json.loads(text, object_pairs_hook=table)
