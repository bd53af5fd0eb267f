"""Searching for good settings with Optuna.

A trial is an ordinary run that is extended from one evaluation to the next. That costs no bit of
its result, and lets a killed study go on in the middle of a trial.
"""

import sqlite3
import statistics
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from workbench.config.plan import Plan, make_plan
from workbench.config.schema import PLACE_KEYS
from workbench.config.script_components import (
    AgentChoice,
    EnvChoice,
    Extensions,
    register_from_script,
)
from workbench.config.settings import Settings, merged, nested
from workbench.config.values import simplified
from workbench.core.checksum import sha256
from workbench.core.errors import RunError, UserError, describe, import_extra
from workbench.core.streams import surviving_closed_pipes
from workbench.discovery.registry import Registry
from workbench.experiments.grid import out_folder, read_spec
from workbench.experiments.space import TuningFile, parse_space, probes, settings_of, suggest
from workbench.runtime.resuming import start_or_resume
from workbench.runtime.starting import dry_build
from workbench.storage.checkpoint import Summary, inspect
from workbench.storage.config_file import write_config
from workbench.storage.run_folder import RunFolder

if TYPE_CHECKING:
    import optuna

_STUDY = "workbench"


@dataclass(frozen=True)
class Tuning:
    """A study's result. `trial_return` is biased upwards; `mean_return` is of fresh seeds."""

    config: str  # a file that repeats the winning trial
    settings: Settings  # the values that it took from the space
    trial: str
    trial_return: float
    mean_return: float
    returns: dict[int, float]  # by seed
    trials: dict[str, int]  # how many are complete, pruned and failed


def tune(
    spec: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    env: EnvChoice | None = None,
    agent: AgentChoice | None = None,
    extensions: Extensions | None = None,
) -> Tuning:
    """Carry out what is left of the study in a tuning file, or in a dict like one."""
    file = read_spec(TuningFile, spec)
    names, registry = register_from_script(env, agent, (), extensions)
    base = merged(names, nested(file.base), nested(settings or {}))
    tuner = _Tuner(file, base, registry, out_folder(spec, out))
    import_extra("optuna", "tune")
    tuner.check()
    tuner.folder.mkdir(parents=True, exist_ok=True)
    try:
        with ExitStack() as cleanup:
            cleanup.enter_context(filelock.FileLock(tuner.folder / ".lock", timeout=0))
            cleanup.enter_context(surviving_closed_pipes())
            return tuner.conclude(tuner.search(cleanup))
    except filelock.Timeout as error:
        raise UserError(f"Another process is tuning in {tuner.folder}.") from error


class _Tuner:
    """Runs a study's trials, and then rescores its winner."""

    def __init__(self, file: TuningFile, base: Settings, registry: Registry, folder: Path) -> None:
        self._file, self._base, self._registry, self.folder = file, base, registry, folder
        self._space = parse_space(file.space)

    def check(self) -> None:
        for chosen in probes(self._space):
            try:
                plan = self._plan(chosen)
                dry_build(plan, RunFolder(self.folder))
            except (UserError, RunError) as error:
                raise type(error)(f"With {chosen}: {error}") from error
            if not plan.config.eval.every:
                raise UserError("Trials are scored by evaluation, so eval.every cannot be 0.")

    def search(self, cleanup: ExitStack) -> "optuna.Study":
        import optuna
        from optuna.trial import TrialState

        study, unfinished = self._open_study(cleanup)
        while unfinished or len(study.trials) < self._file.trials:
            # A sampler of its own makes a trial the same whether or not the study was stopped.
            number = unfinished[0].number if unfinished else len(study.trials)
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=self._file.startup, seed=self._file.seed + number
            )
            trial = unfinished.pop(0) if unfinished else study.ask()
            chosen = suggest(self._space, trial)
            trial.set_user_attr("settings", simplified(chosen))
            try:
                score = self._try(trial, chosen, study.trials[number].intermediate_values)
                study.tell(trial, score, TrialState.PRUNED if score is None else None)
                verdict = "pruned" if score is None else f"{score:.2f}"
            except (RunError, UserError) as error:
                study.tell(trial, state=TrialState.FAIL)
                verdict = f"failed: {describe(error)}"
            print(f"[{number + 1}/{self._file.trials}] {chosen} {verdict}", file=sys.stderr)
        return study

    def conclude(self, study: "optuna.Study") -> Tuning:
        states = [trial.state.name for trial in study.trials]
        if "COMPLETE" not in states:
            raise RunError(f"Every trial failed. Their folders are in {self.folder / 'trials'}.")
        best = study.best_trial
        chosen = settings_of(self._space, best.params)
        winner, config = self._plan(chosen), self.folder / "best.toml"
        write_config(config, winner.toml())
        returns = {}
        for seed in range(winner.config.seed + 1, winner.config.seed + 1 + self._file.rescore):
            folder = RunFolder(self.folder / "rescored" / f"trial-{best.number:04d}-seed{seed}")
            plan = self._quiet_plan(chosen, {"seed": seed, "eval": {"seed": None}})
            returns[seed] = _score(start_or_resume(plan, folder))
            print(f"The winner on seed {seed}: {returns[seed]:.2f}", file=sys.stderr)
        names = {"complete": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL"}
        return Tuning(
            config=str(config),
            settings=chosen,
            trial=str(self._trial_folder(best.number).path),
            trial_return=study.best_value,
            mean_return=statistics.fmean(returns.values()),
            returns=returns,
            trials={name: states.count(state) for name, state in names.items()},
        )

    def _open_study(self, cleanup: ExitStack) -> tuple["optuna.Study", list["optuna.Trial"]]:
        """The study, and the trials that a kill left running."""
        import optuna
        from sqlalchemy.exc import DatabaseError

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        file, path = self._file, self.folder.absolute() / "study.db"
        # The path stays out of the URL, since versions of SQLAlchemy differ in how it is quoted.
        opening = {"creator": lambda: sqlite3.connect(path)}
        try:
            storage = optuna.storages.RDBStorage("sqlite://", engine_kwargs=opening)
        except DatabaseError as error:
            raise UserError(f"Cannot open the study in {path}: {error.orig}.") from error
        cleanup.callback(storage.engine.dispose)
        cleanup.callback(storage.remove_session)
        # The first evaluation comes too early to judge by.
        pruner = optuna.pruners.MedianPruner(file.startup, n_warmup_steps=1)
        study = optuna.create_study(
            storage=storage,
            study_name=_STUDY,
            direction="maximize",
            pruner=pruner if file.prune else optuna.pruners.NopPruner(),
            load_if_exists=True,
        )
        base = {key: value for key, value in self._base.items() if key not in PLACE_KEYS}
        # A digest, since the settings may hold credentials.
        identity = sha256(simplified({"base": base, "space": file.space}))
        if study.user_attrs.get("identity", identity) != identity:
            raise UserError(f"{self.folder} holds a study of other settings. Choose another --out.")
        study.set_user_attr("identity", identity)
        study_id = storage.get_study_id_from_name(_STUDY)
        running = (each.number for each in study.trials if not each.state.is_finished())
        ids = (storage.get_trial_id_from_study_id_trial_number(study_id, n) for n in running)
        return study, [optuna.Trial(study, each) for each in ids]

    def _try(
        self, trial: "optuna.Trial", chosen: Settings, known: dict[int, float]
    ) -> float | None:
        """The trial's last evaluation, or None if it was pruned."""
        whole, folder = self._plan(chosen).config, self._trial_folder(trial.number)
        period = whole.eval.every if self._file.prune and not whole.time_limit else None
        pauses = range(period, whole.budget, period) if period else range(0)
        for index, steps in enumerate(pauses):
            if index not in known:
                trial.report(self._advance(chosen, folder, steps), index)
            if index >= len(known) - 1 and trial.should_prune():
                return None
        return self._advance(chosen, folder, whole.budget)

    def _advance(self, chosen: Settings, folder: RunFolder, steps: int) -> float:
        # A generation can pass several pauses at once.
        if folder.last.exists() and (summary := inspect(folder.path)).steps > steps:
            if summary.status == "finished":
                return _score(summary)
            steps = summary.steps
        plan = self._quiet_plan(chosen, {"budget": steps})
        return _score(start_or_resume(plan, folder))

    def _plan(self, chosen: Settings) -> Plan:
        return make_plan(merged(self._base, nested(chosen)), self._registry)

    def _quiet_plan(self, chosen: Settings, changes: Settings) -> Plan:
        # Over resolved settings, so that conditional presets see only what the user wrote.
        whole, quiet = self._plan(chosen), {"loggers": self._registry.displays_off()}
        return make_plan(merged(whole.settings(secrets=True), quiet, changes), self._registry)

    def _trial_folder(self, number: int) -> RunFolder:
        return RunFolder(self.folder / "trials" / f"trial-{number:04d}")


def _score(summary: Summary) -> float:
    assert summary.eval_return is not None
    return summary.eval_return
