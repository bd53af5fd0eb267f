"""The scheduler: budget, evaluation, checkpoints and stopping, for any loop."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.acting.evaluation import measure, metrics_of
from workbench.core.errors import EnvironmentLostError
from workbench.core.periods import period_passed
from workbench.core.state import State, sha256
from workbench.interfaces.logger import Evaluated, Started, Stopped
from workbench.runtime.assembly import Assembly
from workbench.runtime.signals import StopRequest
from workbench.storage.checkpoint import Checkpoint, Summary
from workbench.storage.run_folder import RunFolder

_HEARTBEAT_SECONDS = 0.25
_MILESTONES = 5
_STATUS_AFTER = {"target_return": "solved", "signal": "interrupted"}


@dataclass
class _SchedulerState:
    """What the scheduler has done so far."""

    logged_at: int = 0
    evaluated_at: int = 0
    eval_return: float | None = None
    best_return: float | None = None
    first_return: float | None = None  # where the way to the target began
    milestones: int = 0
    policy_metrics: dict[str, float] = field(default_factory=dict)


class Scheduler:
    def __init__(self, assembly: Assembly, folder: RunFolder) -> None:
        self._assembly, self._folder = assembly, folder
        self._parts, self._loop = assembly.parts, assembly.loop
        self._config, self._stats = assembly.parts.config, assembly.parts.stats
        self._marks = _SchedulerState()
        self._started = self._beaten = self._saved = self._kept = time.monotonic()

    def load(self, checkpoint: Checkpoint) -> None:
        parts, training = self._parts, checkpoint.training or {}
        parts.normalised_actor.load_state(checkpoint.policy)
        parts.agent.load_state(training["agent"])
        parts.agent.context.rng.bit_generator.state = training["agent_rng"]
        self._stats.load_state(training["ledger"])
        self._loop.load_state(training["loop"])
        self._marks = _SchedulerState(**training["scheduler"])
        for name, logger in self._stats.loggers.items():
            if name in training["loggers"]:
                logger.load_state(training["loggers"][name])

    def run(self, request: StopRequest) -> Summary:
        stats = self._stats
        stats.emit(Started(stats.steps, stats.time))
        self._save_last()
        self._started = self._kept = time.monotonic()
        try:
            reason = self._train(request)
        except EnvironmentLostError:
            self._loop.end_episodes()
            self._save_last()
            raise
        stats.beat()
        stats.emit(Stopped(stats.steps, stats.time, _STATUS_AFTER.get(reason, "finished")))
        return self._save_last(reason)

    def _train(self, request: StopRequest) -> str:
        stats = self._stats
        while not (reason := self._reason_to_stop(request)):
            before = stats.steps
            self._loop.advance()
            self._act_on_steps(before)
            self._act_on_clock()

        self._loop.report_pending()
        if reason != "signal":
            if self._marks.logged_at < stats.steps:
                self._log()
            if self._config.eval.every and self._marks.evaluated_at < stats.steps:
                if self._parts.runner.env_builder.factory.exclusive:
                    self._loop.end_episodes()
                self._evaluate()
        return reason

    def _reason_to_stop(self, request: StopRequest) -> str | None:
        config, stats = self._config, self._stats
        target = config.target_return
        if target is not None and (mean := stats.window_return) is not None and mean >= target:
            return "target_return"
        if stats.steps >= config.budget:
            return "budget"
        if config.max_episodes and stats.episodes >= config.max_episodes:
            return "max_episodes"
        if config.time_limit and time.monotonic() - self._started >= config.time_limit:
            return "time_limit"
        if self._assembly.view._stop_requested:
            return "logger"
        return "signal" if request.signal_number else None

    def _act_on_steps(self, before: int) -> None:
        config, steps = self._config, self._stats.steps
        if period_passed(config.log_every, before, steps):
            self._log()
        if period_passed(config.eval.every, self._marks.evaluated_at, steps) and (
            self._loop.between_episodes or not self._parts.runner.env_builder.factory.exclusive
        ):
            self._evaluate()
        if config.target_return is not None:
            self._save_milestones(config.target_return)
        listed = any(before < step <= steps for step in config.checkpoint.at)
        if listed or period_passed(config.checkpoint.every, before, steps):
            self._save(self._folder.at_step(steps))
            self._save_last()

    def _act_on_clock(self) -> None:
        now, checkpoint = time.monotonic(), self._config.checkpoint
        if now - self._beaten >= _HEARTBEAT_SECONDS:
            self._beaten = now
            self._stats.beat()
        if checkpoint.timed and now - self._kept >= checkpoint.timed:
            self._kept = now
            self._save(self._folder.at_step(self._stats.steps))
            self._save_last()
        elif checkpoint.interval and now - self._saved >= checkpoint.interval:
            self._save_last()

    def _log(self) -> None:
        self._marks.logged_at = self._stats.steps
        self._stats.report_training()

    def _evaluate(self) -> None:
        marks, stats = self._marks, self._stats
        evaluation = measure(
            self._assembly.eval_runner, self._parts.agent, self._parts.normalised_actor
        )
        marks.evaluated_at, marks.eval_return = stats.steps, evaluation.mean_return
        view = self._assembly.view
        marks.policy_metrics = dict(view.environment.policy_metrics(view))
        stats.emit(
            Evaluated(stats.steps, stats.time, metrics_of(evaluation) | marks.policy_metrics)
        )
        # Among equals the later policy wins: it has had more training.
        if marks.best_return is None or evaluation.mean_return >= marks.best_return:
            marks.best_return = evaluation.mean_return
            self._save(self._folder.best)

    def _save_milestones(self, target: float) -> None:
        marks, mean = self._marks, self._stats.window_return
        if mean is None:
            return
        if marks.first_return is None:
            marks.first_return = min(mean, target)
        while marks.milestones < _MILESTONES:
            fifths_left = _MILESTONES - marks.milestones - 1
            if mean < target - (target - marks.first_return) * fifths_left / _MILESTONES:
                return
            marks.milestones += 1
            self._save(self._folder.at_milestone(100 * marks.milestones // _MILESTONES))

    def _save(self, path: Path) -> None:
        self._checkpoint(None).write(path)

    def _save_last(self, reason: str | None = None) -> Summary:
        checkpoint = replace(self._checkpoint(reason), training=self._training_state())
        checkpoint.write(self._folder.last)
        self._saved = time.monotonic()
        return checkpoint.summary

    def _training_state(self) -> State:
        agent = self._parts.agent
        return {
            "agent": agent.state(),
            "agent_rng": agent.context.rng.bit_generator.state,
            "ledger": self._stats.state(),
            "loop": self._loop.state(),
            "scheduler": vars(self._marks),
            "loggers": {name: logger.state() for name, logger in self._stats.loggers.items()},
        }

    def _checkpoint(self, reason: str | None) -> Checkpoint:
        plan, stats, normalised_actor = (
            self._assembly.plan,
            self._stats,
            self._parts.normalised_actor,
        )
        policy = normalised_actor.state()
        summary = Summary(
            path=str(self._folder.path),
            env=plan.env.name,
            agent=plan.agent.name,
            budget=self._config.budget,
            status=_STATUS_AFTER.get(reason, "finished") if reason else "running",
            stopped_by=reason,
            steps=stats.steps,
            updates=stats.updates,
            episodes=stats.episodes,
            seconds=stats.time,
            recent_return=stats.recent_return,
            eval_return=self._marks.eval_return,
            best_return=self._marks.best_return,
            policy_sha256=sha256(policy),
            policy_metrics=self._marks.policy_metrics,
            outputs={
                label: str(path).removeprefix(f"{self._folder.path}/")
                for logger in stats.loggers.values()
                for label, path in logger.outputs().items()
            },
        )
        assets = self._parts.runner.env_builder.factory.assets()
        return Checkpoint(summary, plan.settings(), normalised_actor.spaces.state(), policy, assets)
