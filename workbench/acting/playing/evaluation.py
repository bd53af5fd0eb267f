"""Evaluating a policy. It uses no random generator of training, and changes no normaliser."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean, pstdev

from numpy.random import Generator

from workbench.acting.actors.adaptation import adapted
from workbench.acting.actors.normalised_actor import NormalisedActor
from workbench.acting.outcome import Outcome, success_metrics, term_means, warn_not_finite
from workbench.acting.playing.batching import evaluates_in_batches
from workbench.acting.playing.runner import EpisodeRunner
from workbench.core.errors import RunError
from workbench.core.random_streams import draw_seed, random_stream
from workbench.interfaces.agent import Agent, InnerLoop, Metrics
from workbench.interfaces.environment import RunView

_ROW_NAMES = ("step", "time", "kind", "mean_return", "std_return", "mean_length")
_ROW_GROUPS = ("terms/", "adaptation/")


@dataclass(frozen=True)
class Evaluation:
    """A policy's returns. A meta agent's come after the adaptation steps that it trained for."""

    mean_return: float
    std_return: float
    returns: list[float]
    mean_length: float
    terms: dict[str, float]
    adaptation: list[float] | None  # a meta agent's mean return after 0, 1, ... steps
    success_rate: float | None = None  # if the environment reports success, or has goals
    stored_objective: float | None = None  # an elite's, on the episodes that selected it
    stored_count: int | None = None  # the evaluations of which that is the mean


def metrics_of(evaluation: Evaluation) -> Metrics:
    return {
        "mean_return": evaluation.mean_return,
        "std_return": evaluation.std_return,
        "mean_length": evaluation.mean_length,
        **({} if evaluation.success_rate is None else {"success_rate": evaluation.success_rate}),
        **{f"terms/{name}": value for name, value in evaluation.terms.items()},
        **{f"adaptation/{step}": mean for step, mean in enumerate(evaluation.adaptation or ())},
    }


def policy_metrics(run: RunView) -> Metrics:
    """The environment's own figures of the policy, fit to go in a row beside `metrics_of`."""
    metrics = {}
    for name, value in run.environment.policy_metrics(run).items():
        if name in _ROW_NAMES or name.startswith(_ROW_GROUPS):
            raise RunError(f"The policy metric '{name}' has a name that the host uses. Rename it.")
        if math.isfinite(value):
            metrics[name] = float(value)
        else:
            warn_not_finite(f"the policy metric '{name}'", "It is left out there.")
    return metrics


def measure(
    runner: EpisodeRunner,
    agent: Agent,
    actor: NormalisedActor,
    min_adaptations: int = 0,
    report: Callable[[float], None] | None = None,
) -> Evaluation:
    """Play the evaluation episodes of the runner's configuration."""
    config = runner.env_builder.config
    seed = config.seed if config.eval.seed is None else config.eval.seed
    if not (inner := agent.inner_loop()):
        streams = (random_stream(seed, "eval", each) for each in range(config.eval.episodes))
        return measure_on_seeds(runner, actor, [draw_seed(rng) for rng in streams], report)
    with runner.isolated():
        per_task = [
            _adapting(runner, inner, actor, random_stream(seed, "eval", episode), min_adaptations)
            for episode in _reported(list(range(config.eval.episodes)), report)
        ]
    by_step = [fmean(outcome.total for outcome in each) for each in zip(*per_task, strict=True)]
    return _summarised([outcomes[inner.steps] for outcomes in per_task], by_step)


def measure_on_seeds(
    runner: EpisodeRunner,
    actor: NormalisedActor,
    seeds: list[int],
    report: Callable[[float], None] | None = None,
) -> Evaluation:
    deterministic = not runner.env_builder.config.eval.sample
    if evaluates_in_batches(runner):
        return _summarised(runner.batched_outcomes(actor, seeds, deterministic))
    with runner.isolated():
        taken = _reported(seeds, report)
        return _summarised([runner.outcome(actor, seed, deterministic, None) for seed in taken])


def _reported(episodes: list[int], report: Callable[[float], None] | None) -> Iterator[int]:
    for done, each in enumerate(episodes, start=1):
        yield each
        if report:
            report(done / len(episodes))


def _summarised(outcomes: list[Outcome], adaptation: list[float] | None = None) -> Evaluation:
    returns = [outcome.total for outcome in outcomes]
    return Evaluation(
        mean_return=fmean(returns),
        std_return=pstdev(returns),
        returns=returns,
        mean_length=fmean(outcome.length for outcome in outcomes),
        terms=term_means(outcomes),
        adaptation=adaptation,
        success_rate=success_metrics(outcomes).get("success_rate"),
    )


def _adapting(
    runner: EpisodeRunner, inner: InnerLoop, actor: NormalisedActor, rng: Generator, min_steps: int
) -> list[Outcome]:
    """An episode of an unseen task, and one more after each of a meta agent's adaptations."""
    deterministic, scored_seed = not runner.env_builder.config.eval.sample, draw_seed(rng)
    task = runner.env_builder.factory.sample_task(rng)
    outcomes = [runner.outcome(actor, scored_seed, deterministic, task)]
    for step in range(max(inner.steps, min_steps)):
        seeds = [draw_seed(rng) for _ in range(inner.episodes)]
        actor = adapted(inner, actor, runner.explore(actor, seeds, task), step)
        outcomes.append(runner.outcome(actor, scored_seed, deterministic, task))
    return outcomes
