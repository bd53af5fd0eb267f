"""Searching for fixed settings with Optuna's TPE sampler and median pruning."""

import sqlite3
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

from workbench.config.settings import Settings
from workbench.config.values import simplified
from workbench.core.errors import RunError, UserError, describe, import_extra
from workbench.experiments.space import settings_of, suggest
from workbench.experiments.trials import Stage, Trials, Winner

if TYPE_CHECKING:
    import optuna

_STUDY = "workbench"


class TpeSearch:
    """Runs trials one after another, each with settings that the earlier ones suggest."""

    def __init__(self, trials: Trials) -> None:
        import_extra("optuna", "tune")
        trials.check()
        self._trials, self._file = trials, trials.file

    def run(self) -> Winner:
        with ExitStack() as cleanup:
            study, unfinished = self._open_study(cleanup)
            self._search(study, unfinished)
            return self._winner(study)

    def _search(self, study: "optuna.Study", unfinished: list["optuna.Trial"]) -> None:
        import optuna
        from optuna.trial import TrialState

        while unfinished or len(study.trials) < self._file.trials:
            # A sampler of its own makes a trial the same whether or not the study was stopped.
            number = unfinished[0].number if unfinished else len(study.trials)
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=self._file.startup, seed=self._file.seed + number
            )
            trial = unfinished.pop(0) if unfinished else study.ask()
            chosen = suggest(self._trials.space, trial)
            trial.set_user_attr("settings", simplified(chosen))
            try:
                score = self._try(trial, chosen, study.trials[number].intermediate_values)
                study.tell(trial, score, TrialState.PRUNED if score is None else None)
                verdict = "pruned" if score is None else f"{score:.2f}"
            except (RunError, UserError) as error:
                study.tell(trial, state=TrialState.FAIL)
                verdict = f"failed: {describe(error)}"
            print(f"[{number + 1}/{self._file.trials}] {chosen} {verdict}", file=sys.stderr)

    def _winner(self, study: "optuna.Study") -> Winner:
        states = [trial.state.name for trial in study.trials]
        if "COMPLETE" not in states:
            raise self._trials.all_failed()
        best = study.best_trial
        chosen = settings_of(self._trials.space, best.params)
        plan = self._trials.plan(chosen)
        names = {"complete": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL"}
        return Winner(
            schedule=[Stage(0, chosen, str(self._trials.folder_of(best.number).path))],
            plan=plan,
            score=study.best_value,
            trials={name: states.count(state) for name, state in names.items()},
            last_seed=plan.config.seed,
        )

    def _open_study(self, cleanup: ExitStack) -> tuple["optuna.Study", list["optuna.Trial"]]:
        """The study, and the trials that a kill left running."""
        import optuna
        from sqlalchemy.exc import DatabaseError

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        file, path = self._file, self._trials.record.absolute()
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
        identity = self._trials.identity()
        if study.user_attrs.get("identity", identity) != identity:
            raise self._trials.other_study()
        study.set_user_attr("identity", identity)
        study_id = storage.get_study_id_from_name(_STUDY)
        running = (each.number for each in study.trials if not each.state.is_finished())
        ids = (storage.get_trial_id_from_study_id_trial_number(study_id, n) for n in running)
        return study, [optuna.Trial(study, each) for each in ids]

    def _try(
        self, trial: "optuna.Trial", chosen: Settings, known: dict[int, float]
    ) -> float | None:
        """The trial's last evaluation, or None if it was pruned."""
        plan, folder = self._trials.plan(chosen), self._trials.folder_of(trial.number)
        whole = plan.config
        period = whole.eval.every if self._file.prune and not whole.time_limit else None
        pauses = range(period, whole.budget, period) if period else range(0)
        for index, steps in enumerate(pauses):
            if index not in known:
                trial.report(self._trials.advance(plan, folder, steps), index)
            if index >= len(known) - 1 and trial.should_prune():
                return None
        return self._trials.advance(plan, folder, whole.budget)
