"""Files of settings: reading TOML, YAML and JSON, and writing TOML."""

import json
import re
from pathlib import Path

import tomli_w

from workbench.config.syntax import parse_json, parse_toml, parse_yaml
from workbench.config.values import Settings, checked_copy, encoded
from workbench.core.errors import UserError, describe
from workbench.core.paths import user_path

MAX_FILE_BYTES = 1 << 20
_PARSERS = {".toml": parse_toml, ".yaml": parse_yaml, ".yml": parse_yaml, ".json": parse_json}


def read_file(path: str | Path) -> Settings:
    """A TOML, YAML or JSON file, as it is written."""
    path, text = user_path(path), ""
    if path.suffix.lower() not in _PARSERS:
        raise UserError(f"{path} must end in .toml, .yaml, .yml or .json.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MB")
        text = re.sub(r"\r+\n?", "\n", data.decode(json.detect_encoding(data)))
        document = checked_copy(_PARSERS[path.suffix.lower()](text))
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


def to_toml(settings: Settings) -> str:
    """Text from which `read_file` gives these settings back."""
    text = tomli_w.dumps(encoded(settings, tag_nulls=True))
    try:
        size = len(text.encode())
    except UnicodeError as error:
        raise UserError(f"The configuration cannot be saved ({describe(error)}).") from error
    if size > MAX_FILE_BYTES:
        raise UserError(f"The configuration is over the limit of {MAX_FILE_BYTES >> 20} MB.")
    return text


def _with_its_line(error: ValueError, text: str) -> str:
    """Quoted, the line shows what an editor hides, such as a tab."""
    message, lines = " ".join(str(error).split()), text.split("\n")
    # YAML takes this for part of a word, and so fails only at a later line.
    for number, line in enumerate(lines, start=1):
        if "\xa0" in line.partition("#")[0]:
            return f"{message}. There is a no-break space in line {number}: {line!r:.80}."
    place = re.search(r"line (\d+),? column", message)
    if place and 0 < int(place[1]) <= len(lines):
        return f"{message}. That line is {lines[int(place[1]) - 1]!r:.80}."
    return f"{message}."
