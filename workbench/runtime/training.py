"""Starting and resuming runs."""

import contextlib
import itertools
import re
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.config import trust as trusting
from workbench.config.plan import Plan, make_plan
from workbench.config.schema import PLACE_KEYS, RECORD_KEYS
from workbench.config.script_components import (
    AgentChoice,
    EnvChoice,
    Extensions,
    LoggerChoice,
    register_from_script,
)
from workbench.config.settings import Settings, merged, nested, read_file, to_toml
from workbench.core.errors import EnvironmentLostError, RunError, UserError, describe
from workbench.core.options import MayChange, fields
from workbench.core.state import State, leaves
from workbench.discovery.registry import Registry
from workbench.runtime.assembly import Assembly, assemble, start_from
from workbench.runtime.scheduler import Scheduler
from workbench.runtime.signals import Interrupted, catching_signals
from workbench.storage import atomic
from workbench.storage.checkpoint import Checkpoint, Summary, reporting_damage
from workbench.storage.run_folder import RunFolder

_STOPPING_KEYS = ("budget", "target_return", "max_episodes", "time_limit")
_FREE_ON_RESUME = (*_STOPPING_KEYS, *PLACE_KEYS, *RECORD_KEYS, "threads", "device")


@dataclass(frozen=True)
class Inputs:
    """What a new run takes from files, read beforehand by a machine that has them."""

    assets: State | None = None
    first_policy: Checkpoint | None = None


def run(
    env: EnvChoice | None = None,
    agent: AgentChoice | None = None,
    budget: float | str | None = None,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    loggers: Iterable[LoggerChoice] = (),
    extensions: Extensions | None = None,
    **keys: Any,
) -> Summary:
    """Train an agent in a new run folder, and return where the run stands.

    `config` is a file of settings. `settings` goes over it and has the keys of `--set`, as in
    {"agent.gamma": 0.9}. Top-level keys can also be given by name, as in `seed=1, workers=0`.
    """
    names, registry = register_from_script(env, agent, loggers, extensions)
    from_file = nested(read_file(Path(config))) if config else {}
    given = merged(from_file, names, _overrides(settings, budget=budget, **keys))
    plan = make_plan(given, registry)
    return start(plan, RunFolder(Path(out).expanduser() if out else _new_path(plan)))


def start(plan: Plan, folder: RunFolder, inputs: Inputs | None = None) -> Summary:
    folder.check_free()
    with ExitStack() as cleanup:
        assembly = _from_the_start(plan, folder, inputs, cleanup)
        cleanup.enter_context(folder.locked())
        # Another process may have taken the folder while this one was building.
        folder.check_free()
        return _train(assembly, folder, resumed=False)


def resume(
    path: str | Path,
    budget: float | str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    trust: bool = False,
    env: EnvChoice | None = None,
    agent: AgentChoice | None = None,
    loggers: Iterable[LoggerChoice] = (),
    extensions: Extensions | None = None,
    **keys: Any,
) -> Summary:
    """Go on with a run, up to its budget or to a new total.

    Only settings that leave learning as it is can change. Pass `env`, `agent`, `loggers` and
    `extensions` again if they were a script's own objects.
    """
    folder = _folder_to_resume(Path(path).expanduser())
    names, registry = register_from_script(env, agent, loggers, extensions)
    return resume_folder(
        folder, merged(names, _overrides(settings, budget=budget, **keys)), registry, trust
    )


def start_or_resume(plan: Plan, folder: RunFolder, inputs: Inputs | None = None) -> Summary:
    if not folder.holds_a_run():
        return start(plan, folder, inputs)
    # The plan is the user's own, and it names again all that the folder may hold.
    return resume_folder(folder, plan.settings(secrets=True), plan.registry, False, inputs)


def resume_folder(
    folder: RunFolder,
    given: Settings,
    registry: Registry,
    trust: bool,
    inputs: Inputs | None = None,
) -> Summary:
    with ExitStack() as cleanup:
        cleanup.enter_context(folder.locked())
        last = Checkpoint.read(folder.path) if folder.last.exists() else None
        stored = last.config if last else nested(read_file(folder.config))
        before, plan = make_plan(stored, registry), make_plan(merged(stored, given), registry)
        _check_changes(before, plan)
        if last and _is_over(last.summary, before, plan):
            return last.summary
        if not trust:
            trusting.check(_risks(plan), given, registry)
        if not last:
            return _train(_from_the_start(plan, folder, inputs, cleanup), folder, resumed=False)
        return _train(assemble(plan, folder.path, last.assets, cleanup), folder, resumed=True)


def _overrides(settings: Mapping[str, Any] | None, **keys: Any) -> Settings:
    named = {key: value for key, value in keys.items() if value is not None}
    return merged(nested(named), nested(settings or {}))


def _new_path(plan: Plan) -> Path:
    name = f"{plan.env.name}-{plan.agent.name}-{time.strftime('%Y%m%d-%H%M%S')}"
    name = re.sub(r"[^\w-]+", "_", name)
    paths = (Path("runs", f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _folder_to_resume(path: Path) -> RunFolder:
    if path.is_file():
        if path != RunFolder(path.parent.parent).last:
            raise UserError(
                f"resume takes a run folder. To train on from {path}, use run --init-from."
            )
        path = path.parent.parent
    RunFolder(path).check_holds_a_run()
    return RunFolder(path)


def _check_changes(before: Plan, after: Plan) -> None:
    old, new = dict(leaves(before.settings())), dict(leaves(after.settings()))
    marked = (
        prefix + key
        for prefix, options in after.components()
        for key, field in fields(type(options))
        if MayChange in field.metadata
    )
    free = tuple(f"{key}." for key in (*_FREE_ON_RESUME, *marked))
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key) and not f"{key}.".startswith(free):
            raise UserError(
                f"{key} cannot change on a resume. Start a new run, with --init-from to keep "
                "the policy."
            )


def _is_over(summary: Summary, before: Plan, after: Plan) -> bool:
    if after.config.budget < summary.steps and after.config.budget != before.config.budget:
        raise UserError(
            f"The run is already at step {summary.steps:,}, and --budget is the new total."
        )
    if summary.stopped_by in ("budget", "target_return", "max_episodes"):
        key = summary.stopped_by
        return bool(getattr(before.config, key) == getattr(after.config, key))
    return summary.stopped_by == "logger" and before.config.budget == after.config.budget


def _risks(plan: Plan) -> Iterator[trusting.Risk]:
    yield from trusting.env_risks(plan.config, plan.env)
    yield from trusting.env_risks(plan.config, plan.eval_env)
    yield from trusting.option_risks(plan.config, "")
    for prefix, options in plan.components():
        yield from trusting.option_risks(options, prefix)


def dry_build(plan: Plan, folder: RunFolder) -> Inputs:
    """Build a run, to find what is wrong with it, without starting it."""
    with ExitStack() as cleanup:
        first_policy = Checkpoint.read(plan.config.init_from) if plan.config.init_from else None
        assembly = _from_the_start(plan, folder, Inputs(None, first_policy), cleanup)
        return Inputs(assembly.parts.runner.env_builder.factory.assets(), first_policy)


def _from_the_start(
    plan: Plan, folder: RunFolder, inputs: Inputs | None, cleanup: ExitStack
) -> Assembly:
    inputs = inputs or Inputs()
    assembly = assemble(plan, folder.path, inputs.assets, cleanup)
    if plan.config.init_from:
        source = inputs.first_policy or Checkpoint.read(plan.config.init_from)
        start_from(source, assembly.parts.normalised_actor)
    return assembly


def _train(assembly: Assembly, folder: RunFolder, resumed: bool) -> Summary:
    scheduler = Scheduler(assembly, folder)
    with catching_signals() as request:
        if resumed:
            with reporting_damage(folder.last):
                scheduler.load(Checkpoint.read(folder.path, training=True))
        try:
            atomic.write_text(folder.config, to_toml(assembly.plan.settings()))
            folder.failure.unlink(missing_ok=True)
            summary = scheduler.run(request)
        except Exception as error:
            raise _failure(error, assembly, folder) from error
    if request.signal_number:
        raise Interrupted(summary, request.signal_number)
    return summary


def _failure(error: Exception, assembly: Assembly, folder: RunFolder) -> Exception:
    details = ""
    # The disk may be what failed.
    with contextlib.suppress(OSError):
        folder.failure.write_text("".join(traceback.format_exception(error)), encoding="utf-8")
        details = f" The traceback is in {folder.failure}."
    if isinstance(error, UserError):
        return UserError(str(error))
    cause = str(error) if isinstance(error, RunError) else describe(error)
    cause = ": ".join([*getattr(error, "__notes__", ()), cause])
    kept = f"{folder.last} is intact." if folder.last.exists() else "Nothing was saved yet."
    if isinstance(error, EnvironmentLostError):
        kept = f"It is saved up to that step; `workbench resume {folder.path}` goes on."
    return RunError(
        f"The run failed at step {assembly.parts.stats.steps:,}. {cause}\n{kept}{details}"
    )
