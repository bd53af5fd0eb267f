"""What `olgen score` says about levels."""

from functools import partial
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from workbench_olgen.formats.text import NamedLevel
from workbench_olgen.platformer.players.runner.playthrough import TooMuchWorkError, play_level
from workbench_olgen.platformer.players.threads import on_all_cores
from workbench_olgen.scoring.played import PlayedLevel
from workbench_olgen.scoring.rewards import term_values
from workbench_olgen.scoring.terms import BENCHMARK_TERMS, TASKS

Report = dict[str, Any]
_FAILURES_SHOWN = 8
_WIDTH_WITHOUT_TERMINAL = 1000


def report_levels(levels: list[NamedLevel], task: str) -> list[Report]:
    return list(on_all_cores(partial(_report, task=task), levels))


def _report(named: NamedLevel, task: str) -> Report:
    try:
        level = PlayedLevel(named.grid, play_level(named.grid, limited=True))
    except TooMuchWorkError:
        raise TooMuchWorkError(named.name) from None
    segments = range(1, level.segments)
    terms = {k: term_values(term, level, segments).tolist() for k, term in BENCHMARK_TERMS.items()}
    total = sum(weight * sum(terms[key]) for key, weight in TASKS[task].weights.items())
    return {
        "path": named.name,
        "columns": level.grid.shape[1],
        "playable": not level.restarts,
        "restarts": level.restarts,
        "return": float(total),
        "terms": terms,
    }


def print_table(reports: list[Report], task: str) -> None:
    weights = TASKS[task].weights
    numbers = ("columns", "return", *(name.replace("_", "\n") for name in weights))
    table = Table(
        Column("level", overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
        "the runner",
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for report in reports:
        parts = (weight * sum(report["terms"][name]) for name, weight in weights.items())
        cells = (f"{value:.2f}" for value in (report["return"], *parts))
        table.add_row(report["path"], str(report["columns"]), *cells, _verdict(report["restarts"]))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_WITHOUT_TERMINAL
    console.print(table)
    console.print(f"{sum(each['playable'] for each in reports)} of {len(reports)} playable.")


def _verdict(restarts: list[int]) -> str:
    if not restarts:
        return "finishes"
    # A restart counts from 0 and is the column after the failure, so from 1 it is the failure's.
    places = ", ".join(map(str, restarts[:_FAILURES_SHOWN]))
    more = len(restarts) - _FAILURES_SHOWN
    return f"fails at column {places}" + (f" and {more} more" if more > 0 else "")
