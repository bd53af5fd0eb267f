"""Everything that brings the files of an earlier release up to today's format.

Files are migrated as they are read, and never rewritten for it. A run's settings say which format
it has, so that a checkpoint which another one carries is migrated too.
"""

from pathlib import Path
from typing import Any

import numpy as np

from workbench.config.schema import FORMAT, MAX_JOINT_ACTIONS
from workbench.config.settings import Settings, merged
from workbench.config.values import fingerprint
from workbench.core.random_streams import draw_seed, random_stream
from workbench.core.state import State

# A run of format 1 that lacks one of these keys was trained as if it had this value.
_IMPLIED = {
    "action_masks": False,
    "max_joint_actions": MAX_JOINT_ACTIONS,
    "detect_images": False,
    "hindsight": 0.0,
    "batched": False,
}
_IMPLIED_BY_NAME: dict[tuple[str, str], Settings] = {("env", "ellm"): {"ask_about": "scene"}}
# What the first release left out of a logger's state.
_LOGGER_STATES: dict[str, State] = {
    "tensorboard": {"file": "events.out.tfevents.workbench", "repeats": 0},
    "mlflow": {"waiting": "[]"},
}


def current_settings(stored: Settings) -> Settings:
    """A run's resolved settings, such that today's release trains as the run's own did."""
    if "format" in stored:
        return stored
    settings = merged(_IMPLIED, stored, {"format": FORMAT})
    settings.pop("probation", None)
    for (table, name), implied in _IMPLIED_BY_NAME.items():
        if _is_named(settings, table, name):
            settings[table] = implied | settings[table]
    if _is_named(settings, "agent", "openes"):
        _scale_weight_decay(settings["agent"])
    _fix_episodes(settings)
    return settings


def _fix_episodes(settings: Settings) -> None:
    """Every candidate for an archive played the same episodes, and no elite was replayed."""
    agent, seed = settings.get("agent"), settings.get("seed")
    if not (isinstance(agent, dict) and agent.get("measures")):
        return
    if agent.get("episode_seed") is None and isinstance(seed, int) and seed >= 0:
        agent["episode_seed"] = draw_seed(random_stream(seed, "archive"))


def _scale_weight_decay(openes: Settings) -> None:
    """Format 1 divided only the gradient by σ, and not the decay too."""
    decay, sigma = openes.get("weight_decay"), openes.get("sigma")
    if decay is None:
        decay = 0.0 if openes.get("constant_action") else 0.005
    if isinstance(decay, int | float) and isinstance(sigma, int | float):
        openes["weight_decay"] = sigma * decay


def _is_named(settings: Settings, table: str, name: str) -> bool:
    return isinstance(settings.get(table), dict) and settings[table].get("name") == name


def current_checkpoint(state: State, file: Path) -> State:
    """`state` is a checkpoint's, with its settings decoded."""
    if "format" in state["config"]:
        return state
    summary = state["summary"]
    if training := state.get("training"):
        _migrate_training(training, state["config"])
    if archive := state.get("archive"):
        archive["firsts"] = np.column_stack([archive["objectives"], archive["measures"]])
        archive["counts"] = np.ones(len(archive["firsts"]), np.int64)
    is_best = (
        summary["eval_return"] is not None and summary["eval_return"] == summary["best_return"]
    )
    return state | {
        "config": current_settings(state["config"]),
        "selected": is_best
        and summary["status"] == "running"
        and not file.name.startswith(("last", "step-", "milestone-")),
        "files": None,
        "spaces": {"max_joint_actions": MAX_JOINT_ACTIONS, "has_masks": False} | state["spaces"],
    }


def _migrate_training(training: State, config: Settings) -> None:
    rates = [value for value in config["agent"].values() if isinstance(value, float)]
    training["as_built"] = {"agent": _repeating(training["agent"], rates)}
    training["ledger"].setdefault("has_masks", False)
    for name, usual in _LOGGER_STATES.items():
        if own := training["loggers"].get(name):
            own |= usual | own
    loop = training["loop"]
    # The actor on probation was the kept policy, and the one that learned lay beside it.
    if probation := loop.pop("probation", None):
        training["learner"] = probation["learner"]
    if "replay" in loop:
        loop["replay"].setdefault("goal_infos", None)
    if "collector" not in loop:
        loop["keeper"] = None
        if "best" in loop:  # of `optimize`
            loop |= {"first": loop.get("first"), "stride": 0, "failures": 0}
        return
    usual = {"critic_warmup": 0, "is_cloned": False, "fork": [0, 0], "rollout": {}, "steps": None}
    loop |= usual | loop
    collector = loop["collector"]
    if curriculum := collector.setdefault("curriculum", None):
        curriculum["usual"] = [0, 0.0]
    if "episodes" not in collector:  # a batch
        collector["taken"] = len(loop["steps"]["kept"]) if loop["steps"] else 0
        if stepper := collector.get("stepper"):
            stepper["lacks_term"] = {name: sums == 0 for name, sums in stepper["terms"].items()}
        return
    collector |= {"taken": loop.get("taken", [0] * config["num_envs"]), "queue": loop["queue"]}
    for episode in collector["episodes"].values():
        episode["driver"] = {"task": None, "outcome": None, "goal_infos": None} | episode["driver"]
    collector.setdefault("between_episodes", {})


def _repeating(state: State, rates: list[float]) -> State:
    """The values that repeat an option. Format 1 does not say which ones training left alone."""
    return {
        key: _repeating(value, rates) if isinstance(value, dict) else value
        for key, value in state.items()
        if isinstance(value, dict) or (isinstance(value, float) and value in rates)
    }


def is_unedited(written: Settings, stored: Settings) -> bool:
    """Whether config.toml says what a checkpoint does. The first release wrote no null there."""
    return fingerprint(written) == fingerprint(_without_nulls(stored))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
