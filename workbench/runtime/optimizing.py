"""`optimize`: an evolutionary agent on a plain function, as an ordinary run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from workbench.config.plan import Plan, make_plan
from workbench.config.script_components import AgentChoice, LoggerChoice, register_from_script
from workbench.config.settings import Settings, flat, merged, nested
from workbench.core.errors import UserError
from workbench.core.paths import user_path
from workbench.core.state import Array
from workbench.discovery.registry import FUNCTION_NAME, Component, Registry
from workbench.interfaces.agent import EvolutionAgent
from workbench.interfaces.archive import Archive
from workbench.interfaces.measure import Measure
from workbench.interfaces.quality_diversity import QualityDiversityAgent
from workbench.loops.function import Objective
from workbench.runtime import starting
from workbench.runtime.elites import archive_of
from workbench.runtime.resuming import resume_folder
from workbench.storage.checkpoint import Checkpoint, Summary, reporting_damage
from workbench.storage.run_folder import RunFolder

# Ranges, as (low, high) or (low, high, cells): by name, or in the order of the function's columns.
Measures: TypeAlias = Mapping[str, Sequence[float]] | Sequence[Sequence[Any] | Measure]

_USUAL: Settings = {"workers": 0, "eval": {"every": 0}, "normalize": {"observations": False}}


@dataclass(frozen=True)
class Optimum:
    """The best row that the function was given, and its value. `summary.steps` counts the rows."""

    solution: Array
    value: float
    archive: Archive | None  # of a quality-diversity agent
    summary: Summary


def optimize(
    function: Callable[[Array], Any],
    start: ArrayLike,
    agent: AgentChoice,
    budget: float | str,
    minimize: bool = False,
    *,
    measures: Measures | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    settings: Mapping[str, Any] | None = None,
    loggers: Iterable[LoggerChoice] = (),
    **keys: Any,
) -> Optimum:
    """Search from the vector `start` for the function's maximum, in `budget` evaluations.

    The function takes float64 rows (B, len(start)) and returns values (B,). For a quality-diversity
    agent it returns (values, measures), with measures as (B, M) or a dict of (B,), and `measures`
    gives their ranges. With `resume`, the run in `out` goes on, if there is one.
    The rest is as in `run`.
    """
    objective = _objective(function, start, minimize)
    names, registry = register_from_script(None, agent, loggers)
    registry = registry.including([Component("envs", FUNCTION_NAME, objective, "the script")])
    named = {key: value for key, value in keys.items() if value is not None}
    given = merged(names, nested(named), nested(settings or {}), {"budget": budget})
    given |= {"env": {"name": FUNCTION_NAME}}
    if measures is not None:
        given = merged(given, {"agent": {"measures": _as_settings(measures)}})
    if resume and not out:
        raise UserError("With resume=True, name the run's folder as out.")
    if out and resume and (folder := RunFolder(user_path(out))).holds_a_run():
        _check_same_problem(folder, objective)
        _check_keys(given)
        return _optimum(resume_folder(folder, given, registry, trust=False))
    plan = _plan(given, registry)
    if out:
        return _optimum(starting.start(plan, RunFolder(user_path(out))))
    with starting.new_folder(plan) as folder:
        return _optimum(starting.start(plan, folder))


def _objective(function: Any, start: ArrayLike, minimize: bool) -> type[Objective]:
    if not callable(function):
        raise UserError(f"optimize takes a function first, not {function!r:.80}.")
    try:
        vector = np.array(start, np.float64)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.ndim != 1 or not len(vector) or not np.isfinite(vector).all():
        raise UserError(f"start must be one row of finite numbers, unlike {start!r:.80}.")
    parts = {"function": staticmethod(function), "start": vector, "minimize": bool(minimize)}
    return type("Function", (Objective,), parts)


def _as_settings(measures: Measures) -> list[Any]:
    def entry(name: str, given: Any) -> Any:
        if isinstance(given, Measure):
            return given.model_dump()
        if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
            parts = list(given)
            return parts if parts and isinstance(parts[0], str) else [name, *parts]
        return given

    if isinstance(measures, Mapping):
        return [entry(name, given) for name, given in measures.items()]
    return [entry(f"measure_{index}", given) for index, given in enumerate(measures)]


def _plan(given: Settings, registry: Registry) -> Plan:
    name, options = given["agent"]["name"], given["agent"]
    cls = registry.find("agents", name).load()
    if not (isinstance(cls, type) and issubclass(cls, EvolutionAgent)):
        raise UserError(f"optimize takes an evolutionary agent, such as cmaes, and not {name}.")
    if issubclass(cls, QualityDiversityAgent) and not options.get("measures"):
        raise UserError(f"{name} needs measures, as in measures={{'x': (-1, 1, 50), 'y': (0, 3)}}.")
    if "measures" in options and "measures" not in cls.Options.model_fields:
        raise UserError(f"{name} keeps no archive. For measures, use map-elites or cma-mae.")
    _check_keys(given)
    own = {"constant_action": True} if "constant_action" in cls.Options.model_fields else {}
    return make_plan(merged(_USUAL, {"agent": own}, given), registry)


def _check_keys(given: Settings) -> None:
    """Refuses the settings that are about episodes, and would do nothing."""
    flattened = dict(flat(given))
    for key in ("eval.every", "init_from", "wrappers", "normalize.observations"):
        if flattened.get(key):
            raise UserError(f"optimize plays no episodes, so it takes no {key}.")
    for key in ("agent.episodes", "frame_stack"):
        if flattened.get(key, 1) != 1:
            raise UserError(f"optimize plays no episodes, so it takes no {key}.")


def _check_same_problem(folder: RunFolder, objective: type[Objective]) -> None:
    if not folder.last.exists():
        return
    assets = Checkpoint.read(folder.path).assets
    is_same = np.array_equal(assets.get("start", ()), objective.start)
    if not (is_same and assets.get("minimize") == objective.minimize):
        raise UserError(f"The run in {folder.path} has another start or direction. Use a new out.")


def _optimum(summary: Summary) -> Optimum:
    file = RunFolder(Path(summary.path)).last
    with Checkpoint.opened(file) as checkpoint, reporting_damage(file):
        if not (best := (checkpoint.training or {})["loop"]["best"]):
            raise UserError("The run stopped before its first evaluation, so it has no solution.")
        archive = archive_of(checkpoint) if checkpoint.archive else None
        return Optimum(best["solution"], best["value"], archive, summary)
