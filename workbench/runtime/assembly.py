"""Building a run's objects from its plan."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from workbench.acting.env_builder import EnvBuilder
from workbench.acting.episodes import EpisodeRunner
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.normalisers import Moments, ObservationNormaliser
from workbench.acting.policy import ActorPolicy
from workbench.acting.spaces import Spaces
from workbench.acting.stepper import EnvStepper
from workbench.config.plan import Choice, Plan
from workbench.config.schema import Config
from workbench.core.errors import UserError
from workbench.core.random_streams import random_stream
from workbench.core.state import State, leaves
from workbench.discovery.registry import Registry
from workbench.interfaces.action_set import ActionSet
from workbench.interfaces.agent import Agent, AgentContext
from workbench.interfaces.environment import EnvContext, Environment
from workbench.loops import make_loop
from workbench.loops.base import Loop, LoopContext
from workbench.loops.stats import RunStats
from workbench.runtime.run_view import OpenRun
from workbench.storage.checkpoint import Checkpoint
from workbench.workers.executors import Executor, InlineExecutor, make_executor
from workbench.workers.threads import limited_threads


@dataclass(frozen=True)
class Assembly:
    plan: Plan
    parts: LoopContext
    loop: Loop
    eval_runner: EpisodeRunner
    view: OpenRun


def assemble(plan: Plan, folder: Path, assets: State | None, cleanup: ExitStack) -> Assembly:
    """Build and check everything. Nothing is written yet; `cleanup` closes what was opened."""
    config = plan.config
    cleanup.enter_context(limited_threads(config.threads))
    factory = eval_factory = make_factory(plan.env, assets, plan.registry, cleanup)
    if factory.exclusive and (config.num_envs > 1 or config.vector != "inline" or config.eval.env):
        raise UserError(
            f"There can be only one '{plan.env.name}', so num_envs, vector and eval.env must stay "
            "as they are."
        )
    if config.eval.env:
        eval_factory = make_factory(plan.eval_env, factory.assets(), plan.registry, cleanup)
    runner = open_runner(EnvBuilder(factory, config, "train"), cleanup)
    spaces, eval_env_builder = runner.spaces, EnvBuilder(eval_factory, config, "eval")
    if factory.exclusive or not config.eval.every:
        eval_runner = EpisodeRunner(eval_env_builder, spaces, runner.stepper)
    else:
        eval_runner = open_runner(eval_env_builder, cleanup)
        check_same_spaces(spaces, eval_runner.spaces, "the evaluation environment")

    _check_action_kind(plan, spaces)
    agent, normalised_actor = make_agent(
        plan.agent,
        config,
        spaces,
        _device(config.device),
        lambda: factory.action_set(factory.assets()),
    )
    # Again, because building the agent may have imported torch.
    cleanup.enter_context(limited_threads(config.threads))
    executor: Executor
    if factory.exclusive:
        executor = InlineExecutor(EpisodeRunner(runner.env_builder, spaces, runner.stepper))
    else:
        executor = make_executor(partial(EpisodeRunner, runner.env_builder, spaces), config)
    cleanup.callback(executor.close)
    parts = LoopContext(config, agent, normalised_actor, runner, executor, RunStats(config.window))
    loop = make_loop(parts)
    cleanup.callback(loop.close)

    view = OpenRun(
        folder, plan.settings(), ActorPolicy(agent, normalised_actor, config), eval_env_builder
    )
    for name, choice in plan.loggers.items():
        if choice:
            parts.stats.loggers[name] = logger = choice.cls(choice.options, view)
            cleanup.callback(logger.close)
    return Assembly(plan, parts, loop, eval_runner, view)


def make_factory(
    choice: Choice[Environment], assets: State | None, registry: Registry, cleanup: ExitStack
) -> Environment:
    factory = choice.cls(choice.options, EnvContext(choice.name, assets, registry.loaders))
    cleanup.callback(factory.close)
    return factory


def open_runner(env_builder: EnvBuilder, cleanup: ExitStack) -> EpisodeRunner:
    env = env_builder.make()
    cleanup.callback(env.close)
    spaces = Spaces(env.observation_space, env.action_space, env_builder.config.action_limit)
    return EpisodeRunner(env_builder, spaces, EnvStepper(env, env_builder.factory, spaces))


def make_agent(
    choice: Choice[Agent],
    config: Config,
    spaces: Spaces,
    device: str,
    action_set: Callable[[], ActionSet | None],
) -> tuple[Agent, NormalisedActor]:
    rng = random_stream(config.seed, "agent")
    shape = spaces.observation_shape
    context = AgentContext(shape, spaces.action_size, spaces.discrete, rng, device, action_set)
    try:
        agent = choice.cls(choice.options, context)
    except MemoryError as error:
        raise UserError(f"The agent's networks do not fit in memory ({error}).") from error
    normalises = config.normalize.observations and not spaces.is_image
    normaliser = ObservationNormaliser(Moments.none(shape)) if normalises else None
    return agent, NormalisedActor(agent.actor, spaces, normaliser)


def check_same_spaces(expected: Spaces, found: Spaces, what: str) -> None:
    if expected.describe() != found.describe():
        raise UserError(
            f"The policy is for {expected.describe()}, but {what} has {found.describe()}."
        )


def start_from(source: Checkpoint, normalised_actor: NormalisedActor) -> None:
    """Take another run's actor and normaliser."""
    path = source.summary.path
    check_same_spaces(Spaces.from_state(source.spaces), normalised_actor.spaces, "this environment")
    theirs, ours = (
        {name: np.shape(value) for name, value in leaves(state)}
        for state in (source.policy["actor"], normalised_actor.actor.state())
    )
    for name in sorted(theirs.keys() | ours.keys()):
        there, here = theirs.get(name, "missing"), ours.get(name, "missing")
        if there != here:
            raise UserError(
                f"The policy in {path} ({source.summary.agent}) does not fit this agent: the shape "
                f"of '{name}' is {there} there and {here} here."
            )
    if bool(source.policy["normaliser"]) != bool(normalised_actor.normaliser):
        wanted = str(bool(source.policy["normaliser"])).lower()
        raise UserError(f"The policy in {path} needs --set normalize.observations={wanted}.")
    normalised_actor.load_state(source.policy)


def _check_action_kind(plan: Plan, spaces: Spaces) -> None:
    kind = "discrete" if spaces.discrete else "continuous"
    if kind in plan.agent.cls.action_kinds:
        return
    able = []
    for name, component in plan.registry.of_kind("agents").items():
        try:
            if kind in getattr(component.load(), "action_kinds", ()):
                able.append(name)
        except UserError:
            continue
    raise UserError(
        f"{plan.agent.name} cannot handle the {kind} actions of {plan.env.name} ({spaces.action}). "
        f"These agents can: {', '.join(able)}."
    )


def _device(name: str) -> str:
    if name == "cpu":
        return name
    import torch

    kind, _, index = name.partition(":")
    if kind == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    count = torch.cuda.device_count() if kind == "cuda" else torch.backends.mps.is_available()
    if int(index or 0) >= count:
        raise UserError(f"torch finds no device '{name}' here. Use --device cpu or auto.")
    return name
