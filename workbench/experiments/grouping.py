"""Grouping runs by what differs between them: their task, and the method that was tried on it."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.config.schema import PLACE_KEYS, RECORD_KEYS, CurriculumOptions
from workbench.config.settings import Settings, flat, nested
from workbench.config.values import fingerprint
from workbench.core.errors import UserError
from workbench.discovery.registry import installed
from workbench.experiments.listing import FoundRun
from workbench.storage.checkpoint import reporting_damage

_NAMES = ("env.name", "agent.name")
_IGNORED = (*PLACE_KEYS, *RECORD_KEYS, "seed", "preset", "horizon", "forked_from")

_log = logging.getLogger("workbench")


@dataclass(frozen=True)
class Replicates:
    """Runs that differ only in their seeds. `settings` are those that set them apart."""

    runs: list[FoundRun]
    settings: Settings
    task: str  # the environment, with its option `task` if that differs between the runs
    method: str  # the agent, with what else differs between its runs on that task

    @property
    def label(self) -> str:
        return _words(self.settings)


def group_runs(runs: Iterable[FoundRun]) -> list[Replicates]:
    members: dict[str, list[FoundRun]] = defaultdict(list)
    for run in runs:
        try:
            with reporting_damage(run.folder.last):
                members[_identity(run.config)].append(run)
        except UserError as error:
            _log.warning("Warning: %s is left out: %s", run.folder.path, error)
    everyones = [json.loads(identity) for identity in members]
    tasks = [_task(own, everyones) for own in everyones]
    groups = []
    for own, task, each in zip(everyones, tasks, members.values(), strict=True):
        rivals = [other for other, its in zip(everyones, tasks, strict=True) if its == task]
        method = {"agent.name": own["agent.name"]} | _distinction(own, rivals)
        shown = method.keys() | (task.keys() - {"env.name"})
        shown |= _differing(own, everyones).keys() & {"env.name", "budget"}
        settings = {key: own[key] for key in (*_NAMES, *own) if key in shown}
        groups.append(Replicates(_without_copies(each), settings, _words(task), _words(method)))
    return groups


def _words(settings: Settings) -> str:
    return " ".join(str(v) if key in _NAMES else f"{key}={v}" for key, v in settings.items())


def _without_copies(runs: list[FoundRun]) -> list[FoundRun]:
    """Of runs with one seed, one that is behind another or has its policy is a copy of it."""
    kept: dict[int, list[FoundRun]] = defaultdict(list)
    for run in sorted(runs, key=lambda each: -each.summary.steps):
        own = run.summary
        for other in (each.summary for each in kept[run.seed]):
            if own.steps < other.steps or own.policy_sha256 == other.policy_sha256:
                _log.warning("Warning: %s repeats %s, and counts once.", own.path, other.path)
                break
        else:
            kept[run.seed].append(run)
    return [run for run in runs if run in kept[run.seed]]


def _identity(config: Settings) -> str:
    kept = {key: value for key, value in config.items() if key not in _IGNORED}
    # These change what a score means.
    kept["eval"] = {key: config["eval"][key] for key in ("env", "sample")}
    if config["horizon"] != config["budget"]:
        kept["horizon"] = config["horizon"]
    if origin := config.get("forked_from"):
        kept["forked_from"] = f"{origin['path']}@{origin['steps']}"
    if not config.get("curriculum", {}).get("method"):
        kept["curriculum"] = CurriculumOptions().model_dump(include={"method"})
    return fingerprint(dict(flat(kept)))


def _differing(own: Settings, others: list[Settings]) -> Settings:
    """Options that merely come with another curriculum are left out."""

    def peers(key: str) -> list[Settings]:
        is_option = key.startswith("curriculum.") and key != "curriculum.method"
        method = own["curriculum.method"]
        return [each for each in others if not is_option or each["curriculum.method"] == method]

    return {k: v for k, v in own.items() if any(repr(each.get(k)) != repr(v) for each in peers(k))}


def _task(own: Settings, everyones: list[Settings]) -> Settings:
    peers = [other for other in everyones if other["env.name"] == own["env.name"]]
    keys = ["env.name", "env.task"] if "env.task" in _differing(own, peers) else ["env.name"]
    return {key: own[key] for key in keys}


def _distinction(own: Settings, rivals: list[Settings]) -> Settings:
    """What differs on one task. Options that merely come with another agent are left out."""
    alike = [other for other in rivals if other["agent.name"] == own["agent.name"]]
    of_the_task = {key for key in own if key.startswith("env.")} - _agents_switches(own["env.name"])
    shown = _differing(own, alike).keys() | (_differing(own, rivals).keys() & of_the_task)
    return {key: value for key, value in own.items() if key in shown}


def _agents_switches(env: str) -> set[str]:
    """What some agent's preset turns on, such as an environment's offer of an action set."""
    presets = (each for each in installed().presets if each.env == env and each.agent)
    return {key for each in presets for key, value in flat(nested(each.settings)) if value is True}
