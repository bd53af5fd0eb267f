"""A group of runs in a comparison, and its table as text or CSV."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.config.settings import Settings

_CSV_FIELDS = ("unfinished", "iqm", "low", "high", "steps", "seconds")


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seeds. A run's score is its latest evaluation.

    `iqm` is the interquartile mean of the scores. `low` and `high` are a 95% bootstrap interval for
    it; one run has none.
    """

    label: str
    settings: Settings  # those that set it apart
    runs: list[str]
    unfinished: int
    scores: list[float]
    iqm: float
    low: float | None
    high: float | None
    steps: float  # the median of its runs, as is `seconds`
    seconds: float
    # The interquartile mean of each of `Summary.policy_metrics`, over the runs that have it.
    policy_metrics: dict[str, float] = field(default_factory=dict)


def metric_names(groups: Sequence[Group]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group.policy_metrics))


def table_rows(groups: Sequence[Group]) -> list[list[str]]:
    """A header, and a row of text for each group."""
    names = metric_names(groups)
    rows = [["group", "runs", "interquartile mean", "95% interval", *names, "steps", "seconds"]]
    for group in groups:
        runs = f"{len(group.runs)}" + (f" ({group.unfinished} unfinished)" * bool(group.unfinished))
        interval = "" if group.low is None else f"{group.low:.2f} to {group.high:.2f}"
        own = group.policy_metrics
        metrics = (f"{own[name]:.2f}" if name in own else "" for name in names)
        costs = (f"{cost:,.0f}" for cost in (group.steps, group.seconds))
        rows.append([group.label, runs, f"{group.iqm:.2f}", interval, *metrics, *costs])
    return rows


def write_csv(groups: Sequence[Group], path: Path) -> None:
    names, header = metric_names(groups), ["group", "runs", *_CSV_FIELDS]
    # The environment's figures come last, so that the other columns keep their places.
    header += [_as_text(f"policy/{name}" if name in header else name) for name in names]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for group in groups:
            numbers = [getattr(group, name) for name in _CSV_FIELDS]
            metrics = map(group.policy_metrics.get, names)
            writer.writerow([_as_text(group.label), len(group.runs), *numbers, *metrics])


def _as_text(text: str) -> str:
    """Nothing that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
