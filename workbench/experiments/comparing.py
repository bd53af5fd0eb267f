"""Grouping runs by what differs between them, and summing each group up."""

import csv
import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workbench.config.schema import PLACE_KEYS, RECORD_KEYS
from workbench.config.settings import Settings
from workbench.core.errors import UserError
from workbench.core.state import leaves
from workbench.experiments.estimates import bootstrap_interval, interquartile_mean
from workbench.experiments.metrics import find_runs
from workbench.storage.checkpoint import Checkpoint, Summary, inspect

_NAMES = ("env.name", "agent.name")
_IGNORED = (*PLACE_KEYS, *RECORD_KEYS, "seed", "preset", "horizon")

_log = logging.getLogger("workbench")


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seeds. A run's score is its latest evaluation.

    `low` and `high` are a 95% bootstrap interval for `iqm`; one run has none.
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


def compare(*paths: str | Path, report: str | Path | None = None) -> list[Group]:
    """Group the runs in these folders, the best first, and write an HTML report if one is named."""
    members: dict[str, list[Summary]] = defaultdict(list)
    for folder in find_runs(paths):
        try:
            summary = inspect(folder.path)
            if _score(summary) is None:
                raise UserError("it has no return yet.")
            members[_identity(Checkpoint.read(folder.path).config)].append(summary)
        except UserError as error:
            _log.warning("Warning: %s is left out: %s", folder.path, error)
    if not members:
        raise UserError("None of these runs has a return to compare.")
    all_settings = [json.loads(identity) for identity in members]
    groups = [
        _group(_distinction(settings, all_settings), summaries)
        for settings, summaries in zip(all_settings, members.values(), strict=True)
    ]
    groups.sort(key=lambda group: -group.iqm)
    if report:
        from workbench.experiments.report import write_report

        write_report(groups, Path(report))
    return groups


def write_csv(groups: Iterable[Group], path: Path) -> None:
    def as_text(text: str) -> str:
        return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text

    numbers = ("unfinished", "iqm", "low", "high", "steps", "seconds")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["group", "runs", *numbers])
        for group in groups:
            row = [as_text(group.label), len(group.runs), *(getattr(group, n) for n in numbers)]
            writer.writerow(row)


def table_rows(groups: Iterable[Group]) -> list[list[str]]:
    """A header, and a row of text for each group."""
    rows = [["group", "runs", "interquartile mean", "95% interval", "steps", "seconds"]]
    for group in groups:
        runs = f"{len(group.runs)}" + (f" ({group.unfinished} unfinished)" * bool(group.unfinished))
        interval = "" if group.low is None else f"{group.low:.2f} to {group.high:.2f}"
        costs = (f"{cost:,.0f}" for cost in (group.steps, group.seconds))
        rows.append([group.label, runs, f"{group.iqm:.2f}", interval, *costs])
    return rows


def _score(summary: Summary) -> float | None:
    return summary.recent_return if summary.eval_return is None else summary.eval_return


def _identity(config: Settings) -> str:
    kept = {key: value for key, value in config.items() if key not in _IGNORED}
    # These change what a score means.
    kept["eval"] = {key: config["eval"][key] for key in ("env", "sample")}
    if config["horizon"] != config["budget"]:
        kept["horizon"] = config["horizon"]
    return json.dumps(dict(leaves(kept)))


def _distinction(own: Settings, everyones: list[Settings]) -> Settings:
    """Its agent, and what differs. Options that merely come with another agent are left out."""

    def differs(key: str, others: Iterable[dict[str, Any]]) -> bool:
        return any(other.get(key) != own.get(key) for other in others)

    alike = [other for other in everyones if all(other[name] == own[name] for name in _NAMES)]
    always = {"agent.name", *(key for key in ("env.name", "budget") if differs(key, everyones))}
    env_peers = alike if "env.name" in always else everyones
    rest = {key for key in own if differs(key, env_peers if key.startswith("env.") else alike)}
    return {key: own[key] for key in (*_NAMES, *own) if key in always | rest}


def _group(settings: Settings, summaries: list[Summary]) -> Group:
    scores = np.array([_score(summary) for summary in summaries])
    low, high = bootstrap_interval(scores).tolist() if len(scores) > 1 else (None, None)
    words = (str(v) if key in _NAMES else f"{key}={v}" for key, v in settings.items())
    return Group(
        label=" ".join(words),
        settings=settings,
        runs=[summary.path for summary in summaries],
        unfinished=sum(summary.status not in ("finished", "solved") for summary in summaries),
        scores=scores.tolist(),
        iqm=float(interquartile_mean(scores)),
        low=low,
        high=high,
        steps=float(np.median([summary.steps for summary in summaries])),
        seconds=float(np.median([summary.seconds for summary in summaries])),
    )
