"""Levels as rows of separate cells: CSV, and lists in JSON such as MarioGAN's."""

import csv
import io
import re
from typing import Any

from workbench import UserError
from workbench_olgen.formats.legend import Legend, is_number
from workbench_olgen.formats.rows import check_width, sixteen_rows, stacked
from workbench_olgen.platformer.engine.grid import Grid

# Each row of cells, after the words that say where it is in its file.
_Rows = list[tuple[str, list[str]]]
_EMPTY_CELL = "it is empty. Write air as '-', or give \"\" a tile in a legend."
_TWO_NUMBERS = re.compile(r"\s*-?[0-9][0-9.eE+-]*[ ,;\t]+-?[0-9]")


def holds_numbers(text: str, legend: Legend) -> bool:
    """Whether a text file has separate numbers, as numpy's `savetxt` writes them."""
    separates = not legend.entries.keys() & set(" ,;\t")
    return legend.is_numbered and separates and _TWO_NUMBERS.match(text) is not None


def parse_csv(text: str, source: str, legend: Legend) -> Grid:
    start = text[:10_000]
    delimiter = max(",;\t", key=start.count) if re.search("[,;\t]", start) else " "
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [
            (f"line {reader.line_num}", [c.strip() for c in cells]) for cells in reader if cells
        ]
    except csv.Error as error:
        raise UserError(f"{source}, line {reader.line_num}: {error}.") from error
    if "" not in legend.entries:
        rows = _without_margins(rows)
    return _grid(rows, source, legend)


def parse_lists(document: list[Any], source: str, legend: Legend) -> list[Grid]:
    """A level is a list of rows, and a row is a string or a list of cells."""
    first = document[0] if document else None
    is_batch = isinstance(first, list) and any(
        isinstance(row, list)
        or (isinstance(row, str) and len(row) > 1 and not legend.character(row))
        for row in first[:1]
    )
    if not is_batch:
        return [_grid(_json_rows(document, source), source, legend)]
    places = (f"{source}, level {number}" for number in range(1, len(document) + 1))
    return [
        _grid(_json_rows(level, place), place, legend)
        for place, level in zip(places, document, strict=True)
    ]


def _json_rows(level: Any, source: str) -> _Rows:
    if not (isinstance(level, list) and all(isinstance(row, list | str) for row in level)):
        raise UserError(f"{source} is not level text, a Tiled map or a list of rows of tiles.")
    return [(f"row {number}", list(map(str, row))) for number, row in enumerate(level, start=1)]


def _without_margins(rows: _Rows) -> _Rows:
    """Spreadsheets save empty rows, and empty columns at the right."""
    filled = [index for index, (_, cells) in enumerate(rows) if any(cells)]
    rows = rows[filled[0] : filled[-1] + 1] if filled else []
    ends = (next((n for n in range(len(cells), 0, -1) if cells[n - 1]), 0) for _, cells in rows)
    width = max(ends, default=0)
    return [(place, cells[:width]) for place, cells in rows]


def _grid(rows: _Rows, source: str, legend: Legend) -> Grid:
    symbols = {cell for _, cells in rows for cell in cells}
    if not symbols:
        raise UserError(f"{source} holds no level.")
    if not legend.entries and all(map(is_number, symbols)):
        raise UserError(
            f"{source} is not level text: it holds numbers. If they are tiles, give a legend, "
            "such as --legend mariogan, to `olgen convert`."
        )
    characters = {symbol: legend.character(symbol) or "" for symbol in symbols}
    width = len(rows[0][1])
    check_width(width, source)
    lines = []
    for place, cells in rows:
        lines.append("".join([characters[cell] for cell in cells]))
        if len(lines[-1]) != len(cells):
            column = next(n for n, cell in enumerate(cells) if not characters[cell])
            symbol = cells[column]
            complaint = legend.complaint(symbol) if symbol else _EMPTY_CELL
            raise UserError(f"{source}, {place}, cell {column + 1}: {complaint}")
        if len(cells) != width:
            raise UserError(
                f"{source}, {place}: this row has {len(cells)} tiles, and the first has {width}."
            )
    return sixteen_rows(stacked(lines), source)
