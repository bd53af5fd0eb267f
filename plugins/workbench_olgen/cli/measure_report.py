"""What `olgen measure` says about levels."""

from collections.abc import Iterable
from dataclasses import astuple, fields
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from rich import box
from rich.table import Column, Table

from workbench_olgen.cli import shared
from workbench_olgen.formats.files import read_levels
from workbench_olgen.scoring.measures import LevelMeasures, measure_level

_NAMES = [field.name for field in fields(LevelMeasures)]
_COUNTS = _NAMES[_NAMES.index("enemies") :]


class MeasuredLevel(NamedTuple):
    """A level's measures, with the folder whose levels it is summarised and plotted among."""

    name: str
    group: str
    measures: LevelMeasures


def measure_groups(paths: Iterable[Path], legend: str | None) -> list[MeasuredLevel]:
    """A folder or a batch is a group. Single files are grouped by the folder that they are in."""
    measured = []
    for path in paths:
        levels = read_levels(path, legend)
        group = click.format_filename(path if path.is_dir() or len(levels) > 1 else path.parent)
        measured += [MeasuredLevel(each.name, group, measure_level(each.grid)) for each in levels]
    return measured


def by_group(levels: list[MeasuredLevel]) -> dict[str, list[LevelMeasures]]:
    groups: dict[str, list[LevelMeasures]] = {}
    for level in levels:
        groups.setdefault(level.group, []).append(level.measures)
    return groups


def print_table(levels: list[MeasuredLevel]) -> None:
    """A row for each level, and the mean and standard deviation of each group of several."""
    rows = [
        (click.format_filename(level.name), [_cell(value) for value in astuple(level.measures)])
        for level in levels
    ]
    for group, members in by_group(levels).items():
        if len(members) > 1:
            values = np.array([astuple(each) for each in members])
            rows.append((f"{group}: mean of {len(members)}", _summary_cells(values.mean(0))))
            rows.append((f"{group}: std", _summary_cells(values.std(0, ddof=1))))
    # Two tables, because one would not fit a terminal.
    for names in ([name for name in _NAMES if name not in _COUNTS], _COUNTS):
        table = Table(
            Column("level", overflow="fold"),
            *(Column(name, justify="right", no_wrap=True) for name in names),
            box=box.SIMPLE_HEAD,
            show_edge=False,
            padding=0,
        )
        for number, (label, cells) in enumerate(rows, start=1):
            chosen = (cells[_NAMES.index(name)] for name in names)
            table.add_row(label, *chosen, end_section=number == len(levels))
        if names is _COUNTS:
            click.echo()
        shared.print_plainly(table)


def _cell(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.3f}"


def _summary_cells(values: Iterable[float]) -> list[str]:
    return [
        f"{value:.1f}" if field.type is int else f"{value:.3f}"
        for field, value in zip(fields(LevelMeasures), values, strict=True)
    ]
