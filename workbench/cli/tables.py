"""Tables on standard output."""

import io
import shutil
import sys
from collections.abc import Iterable, Sequence

_UNLIMITED_WIDTH = 1_000_000
_NARROWEST_TEXT = 30


def print_table(rows: Iterable[Sequence[str]], numeric: bool = False, wrap: bool = False) -> None:
    """Cells are plain text, never markup, and none is cut.

    `numeric` aligns all columns but the first to the right. With `wrap`, and only on a terminal,
    long cells take several lines.
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[Text(_printable(cell)) for cell in row] for row in rows]
    table = Table.grid(padding=(0, 2))
    for index in range(max(map(len, cells), default=0)):
        if numeric and index:
            table.add_column(justify="right", no_wrap=True)
        else:
            table.add_column(overflow="fold")
    for row in cells:
        table.add_row(*row)
    width = _UNLIMITED_WIDTH
    if wrap and sys.stdout.isatty():
        columns = list(zip(*cells, strict=True))[1:] if numeric else []
        unwrapped = sum(2 + max(cell.cell_len for cell in column) for column in columns)
        width = max(shutil.get_terminal_size().columns, unwrapped + _NARROWEST_TEXT)
    drawn = io.StringIO()
    Console(file=drawn, width=width, force_terminal=False, force_jupyter=False).print(table)
    print("\n".join(line.rstrip() for line in drawn.getvalue().splitlines()), flush=True)


def _printable(text: str) -> str:
    """With line ends and a terminal's control codes spelt out."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
