"""Levels as text: reading the field's formats, and writing the Mario AI Framework's."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench import UserError
from workbench_olgen.platformer.engine.grid import CHARACTERS, MAX_COLUMNS, ROWS, SKY, Grid

MAX_FILE_BYTES = 64 << 20
_SUFFIXES = (".txt", ".lvl", ".lvls")
_PATH_MARK = "x"
_UNKNOWN = re.compile(f"[^{re.escape(CHARACTERS + _PATH_MARK)}]")
_VGLC_ROWS = 14
_BUTTON_MASKS = 32


class NamedLevel(NamedTuple):
    name: str  # its file, followed by `#N` if that holds several levels
    grid: Grid


def level_text(grid: Grid) -> str:
    return "".join(row.tobytes().decode() + "\n" for row in grid)


def parse_level(text: str, source: str = "level") -> Grid:
    return _only(parse_levels(text, source), source)


def parse_levels(text: str, source: str) -> list[Grid]:
    """The levels in a text, where a line that holds `;` separates two."""
    batches: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(re.split(r"\r*\n|\r", text), start=1):
        if line.strip() == ";":
            batches.append([])
        elif line.strip():
            batches[-1].append((number, line.rstrip()))
    if not any(batches):
        raise UserError(f"{source} holds no level.")
    return [_grid(lines, source) for lines in batches if lines]


def read_level(path: Path) -> Grid:
    return _only([level.grid for level in read_levels([path])], str(path))


def read_levels(paths: Iterable[Path]) -> Iterator[NamedLevel]:
    """Every level in these files and folders."""
    for path in paths:
        for file in _level_files(path):
            grids = parse_levels(_read_text(file), str(file))
            for number, grid in enumerate(grids, start=1):
                yield NamedLevel(f"{file}#{number}" if len(grids) > 1 else str(file), grid)


def read_buttons(path: Path) -> list[int]:
    """Button masks, separated by white space."""
    masks = []
    for number, line in enumerate(_read_text(path).splitlines(), start=1):
        for word in line.split():
            if not (re.fullmatch("[0-9]{1,2}", word) and int(word) < _BUTTON_MASKS):
                raise UserError(f"{path}, line {number}: {word!r:.20} is not a mask from 0 to 31.")
            masks.append(int(word))
    return masks


def _only(grids: list[Grid], source: str) -> Grid:
    if len(grids) > 1:
        raise UserError(f"{source} holds {len(grids)} levels, and this takes one.")
    return grids[0]


def _level_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and file.is_file()
        and not file.name.lower().startswith((".", "license", "licence", "readme"))
    ]
    if not files:
        raise UserError(f"{path} holds no level files ({', '.join(_SUFFIXES)}).")
    return files


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB a level file.")
        return data.decode(json.detect_encoding(data), errors="replace")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _grid(lines: list[tuple[int, str]], source: str) -> Grid:
    widths = [len(line) for _, line in lines]
    width = int(np.median(widths[: 2 * ROWS - 1])) if len(lines) > 2 else widths[0]
    if width > MAX_COLUMNS:
        raise UserError(f"{source} is {width:,} columns wide; the limit is {MAX_COLUMNS:,}.")
    for number, line in lines:
        if unknown := _UNKNOWN.search(line):
            raise UserError(
                f"{source}, line {number}, column {unknown.start() + 1}: "
                f"{unknown.group()!r} is not a tile. Empty space is '-'."
            )
        if len(line) != width:
            raise UserError(
                f"{source}, line {number}, column {min(len(line), width) + 1}: "
                f"this row has {len(line)} tiles, and the others have {width}."
            )
    text = "".join(line for _, line in lines).replace(_PATH_MARK, "-")
    grid = np.frombuffer(text.encode(), np.uint8).reshape(len(lines), width)
    if (grid[:-ROWS] != SKY).any():
        raise UserError(
            f"{source}, line {lines[0][0]}: the level has {len(grid)} rows, and only sky can be "
            f"cut to make {ROWS}. Separate the levels of one file with a line that holds ';'."
        )
    if len(grid) == _VGLC_ROWS and (grid[-1] != grid[-2]).any():
        grid = np.vstack([grid, _second_ground_row(grid[-1])])
    return np.pad(grid[-ROWS:], ((max(0, ROWS - len(grid)), 0), (0, 0)), constant_values=SKY)


def _second_ground_row(ground: Grid) -> Grid:
    """The Video Game Level Corpus draws one row of ground where the game has two."""
    return np.where(np.isin(ground, list(b"X#S[]tT|")), ground, SKY).astype(np.uint8)
