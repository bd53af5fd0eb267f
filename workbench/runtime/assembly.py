"""Building a run's objects from its plan."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from workbench.acting.env_builder import EnvBuilder
from workbench.acting.policy import ActorPolicy
from workbench.acting.resumable import ResumableStepper
from workbench.acting.runner import EpisodeRunner
from workbench.acting.spaces import Spaces
from workbench.acting.wrappers import changes_rewards, unsaved_statistics
from workbench.config.plan import Plan
from workbench.core.errors import UserError
from workbench.core.state import State
from workbench.interfaces.agent import EvolutionAgent, MetaAgent
from workbench.interfaces.hybrid import HybridAgent
from workbench.loops import make_loop
from workbench.loops.base import Loop, LoopContext
from workbench.loops.stats import RunStats
from workbench.runtime.components import choose_device, make_agent, make_factory
from workbench.runtime.run_view import OpenRun
from workbench.workers.executors import Executor, InlineExecutor, make_executor
from workbench.workers.threads import limited_threads

_log = logging.getLogger("workbench")


@dataclass(frozen=True)
class Assembly:
    """A run that is built and checked, and ready for the scheduler."""

    plan: Plan
    context: LoopContext
    loop: Loop
    eval_runner: EpisodeRunner
    view: OpenRun


def assemble(
    plan: Plan, folder: Path, assets: State | None, cleanup: ExitStack, resumed: bool = False
) -> Assembly:
    """Build and check everything. Nothing is written yet; `cleanup` closes what was opened."""
    config = plan.config
    cleanup.enter_context(limited_threads(config.threads))
    runner, eval_runner = _open_runners(plan, assets, cleanup)
    _check_wrappers(runner, resumed)
    _check_action_kind(plan, runner.spaces)
    builder, spaces, factory = runner.env_builder, runner.spaces, runner.env_builder.factory

    device = choose_device(config.device)
    agent, actor = make_agent(
        plan.agent, config, spaces, device, lambda: factory.action_set(factory.assets())
    )
    # Again, because building the agent may have imported torch.
    cleanup.enter_context(limited_threads(config.threads))
    executor: Executor
    if factory.exclusive:
        executor = InlineExecutor(EpisodeRunner(builder, spaces, runner.stepper))
    else:
        # Only these agents' jobs carry an actor.
        sends_actors = isinstance(agent, EvolutionAgent | HybridAgent | MetaAgent)
        job_device = device if sends_actors else "cpu"
        executor = make_executor(partial(EpisodeRunner, builder, spaces), config, job_device)
    cleanup.callback(executor.close)
    context = LoopContext(config, agent, actor, runner, executor, RunStats(config.window))
    loop = make_loop(context)
    cleanup.callback(loop.close)

    policy = ActorPolicy(agent, actor, config)
    view = OpenRun(folder, plan.settings(), policy, eval_runner.env_builder)
    for name, choice in plan.loggers.items():
        if choice:
            context.stats.loggers[name] = logger = choice.cls(choice.options, view)
            cleanup.callback(logger.close)
    return Assembly(plan, context, loop, eval_runner, view)


def _open_runners(
    plan: Plan, assets: State | None, cleanup: ExitStack
) -> tuple[EpisodeRunner, EpisodeRunner]:
    """Those of training and of evaluation."""
    config = plan.config
    factory = eval_factory = make_factory(plan.env, assets, plan.registry, cleanup)
    if factory.exclusive and (config.num_envs > 1 or config.vector != "inline" or config.eval.env):
        raise UserError(
            f"There can be only one '{plan.env.name}', so num_envs, vector and eval.env must stay "
            "as they are."
        )
    if config.eval.env:
        eval_factory = make_factory(plan.eval_env, factory.assets(), plan.registry, cleanup)
    runner = EpisodeRunner.open(EnvBuilder(factory, config, "train"), ResumableStepper)
    cleanup.callback(runner.close)
    eval_builder = EnvBuilder(eval_factory, config, "eval", runner.env_builder.watch)
    if factory.exclusive or not config.eval.every:
        return runner, EpisodeRunner(eval_builder, runner.spaces, runner.stepper)
    eval_runner = EpisodeRunner.open(eval_builder)
    cleanup.callback(eval_runner.close)
    runner.spaces.check_same(eval_runner.spaces, "the evaluation environment")
    return runner, eval_runner


def _check_wrappers(runner: EpisodeRunner, resumed: bool) -> None:
    env = runner.stepper.env
    if problem := unsaved_statistics(env):
        if not resumed:
            raise UserError(problem)
        _log.warning("Warning: %s", problem)
    if runner.env_builder.factory.late_rewards and changes_rewards(env):
        _log.warning("Warning: this environment's rewards come late, and pass no reward wrapper.")


def _check_action_kind(plan: Plan, spaces: Spaces) -> None:
    kind = spaces.actions.kind
    if kind in plan.agent.cls.action_kinds:
        return
    able = []
    for name, component in plan.registry.of_kind("agents").items():
        try:
            if kind in getattr(component.load(), "action_kinds", ()):
                able.append(name)
        except UserError:
            continue
    why = ""
    if spaces.actions.choices:
        most = f"have more than {plan.config.max_joint_actions:,} combinations (max_joint_actions)"
        why = f", which {'mix discrete and continuous' if spaces.actions.spans.any() else most}"
    raise UserError(
        f"{plan.agent.name} cannot handle the {kind} actions of {plan.env.name} "
        f"({spaces.actions.space}){why}. These agents can: {', '.join(able)}."
    )
