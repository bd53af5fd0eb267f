"""Grouping runs by what differs between them, and summing each group up."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from workbench.config.schema import PLACE_KEYS, RECORD_KEYS
from workbench.config.settings import Settings, flat, nested
from workbench.config.values import fingerprint
from workbench.core.errors import UserError
from workbench.core.paths import user_path
from workbench.discovery.registry import installed
from workbench.experiments.estimates import bootstrap_interval, interquartile_mean
from workbench.experiments.groups import Group
from workbench.experiments.metrics import find_runs
from workbench.storage.checkpoint import Checkpoint, Summary, inspect, reporting_damage

_NAMES = ("env.name", "agent.name")
_IGNORED = (*PLACE_KEYS, *RECORD_KEYS, "seed", "preset", "horizon", "forked_from")

_log = logging.getLogger("workbench")


def compare(*paths: str | Path, report: str | Path | None = None) -> list[Group]:
    """Group the runs in these folders, the best first, and write an HTML report if one is named."""
    if report and Path(report).suffix.lower() not in (".html", ".htm", ""):
        raise UserError(
            f"The report is a web page, so its name must end in .html, unlike {report}."
        )
    members: dict[str, list[tuple[int, Summary]]] = defaultdict(list)
    for folder in find_runs(paths):
        try:
            summary = inspect(folder.path)
            if _score(summary) is None:
                raise UserError("it has no return yet.")
            config = Checkpoint.read(folder.path).config
            with reporting_damage(folder.last):
                members[_identity(config)].append((config["seed"], summary))
        except UserError as error:
            _log.warning("Warning: %s is left out: %s", folder.path, error)
    if not members:
        raise UserError("None of these runs has a return to compare.")
    all_settings = [json.loads(identity) for identity in members]
    groups = [
        _group(_distinction(settings, all_settings), _without_copies(runs))
        for settings, runs in zip(all_settings, members.values(), strict=True)
    ]
    groups.sort(key=lambda group: -group.iqm)
    if report:
        # Here, because matplotlib takes long to import.
        from workbench.experiments.report import write_report

        write_report(groups, user_path(report))
    return groups


def _without_copies(runs: list[tuple[int, Summary]]) -> list[Summary]:
    """Of runs with one seed, one that is behind another or has its policy is a copy of it."""
    kept: dict[int, list[Summary]] = defaultdict(list)
    for seed, run in sorted(runs, key=lambda each: -each[1].steps):
        for other in kept[seed]:
            if run.steps < other.steps or run.policy_sha256 == other.policy_sha256:
                _log.warning("Warning: %s repeats %s, and counts once.", run.path, other.path)
                break
        else:
            kept[seed].append(run)
    return [run for seed, run in runs if run in kept[seed]]


def _score(summary: Summary) -> float | None:
    return summary.recent_return if summary.eval_return is None else summary.eval_return


def _identity(config: Settings) -> str:
    kept = {key: value for key, value in config.items() if key not in _IGNORED}
    # These change what a score means.
    kept["eval"] = {key: config["eval"][key] for key in ("env", "sample")}
    if config["horizon"] != config["budget"]:
        kept["horizon"] = config["horizon"]
    if origin := config.get("forked_from"):
        kept["forked_from"] = f"{origin['path']}@{origin['steps']}"
    return fingerprint(dict(flat(kept)))


def _distinction(own: Settings, everyones: list[Settings]) -> Settings:
    """Its agent, and what differs. Options that merely come with another agent are left out."""

    def differs(key: str, others: Iterable[dict[str, Any]]) -> bool:
        return any(repr(other.get(key)) != repr(own.get(key)) for other in others)

    alike = [other for other in everyones if all(other[name] == own[name] for name in _NAMES)]
    always = {"agent.name", *(key for key in ("env.name", "budget") if differs(key, everyones))}
    env_peers = alike if "env.name" in always else everyones
    of_the_task = {key for key in own if key.startswith("env.")} - _agents_switches(own["env.name"])
    rest = {key for key in own if differs(key, env_peers if key in of_the_task else alike)}
    return {key: own[key] for key in (*_NAMES, *own) if key in always | rest}


def _agents_switches(env: str) -> set[str]:
    """What some agent's preset turns on, such as an environment's offer of an action set."""
    presets = (each for each in installed().presets if each.env == env and each.agent)
    return {key for each in presets for key, value in flat(nested(each.settings)) if value is True}


def _group(settings: Settings, summaries: list[Summary]) -> Group:
    scores = np.array([_score(summary) for summary in summaries])
    low, high = bootstrap_interval(scores).tolist() if len(scores) > 1 else (None, None)
    words = (str(v) if key in _NAMES else f"{key}={v}" for key, v in settings.items())
    metrics: dict[str, list[float]] = defaultdict(list)
    for summary in summaries:
        for name, value in summary.policy_metrics.items():
            metrics[name].append(value)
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
        policy_metrics={
            name: float(interquartile_mean(np.array(v))) for name, v in metrics.items()
        },
    )
