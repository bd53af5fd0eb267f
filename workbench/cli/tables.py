"""Tables on standard output."""

import io
import shutil
import sys
from collections.abc import Iterable, Sequence

_UNLIMITED_WIDTH = 1_000_000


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
        table.add_column(justify="right" if numeric and index else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    width = shutil.get_terminal_size().columns if wrap and sys.stdout.isatty() else _UNLIMITED_WIDTH
    drawn = io.StringIO()
    Console(file=drawn, width=width, force_terminal=False, force_jupyter=False).print(table)
    print("\n".join(line.rstrip() for line in drawn.getvalue().splitlines()), flush=True)


def _printable(text: str) -> str:
    """With line ends and a terminal's control codes spelt out."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
