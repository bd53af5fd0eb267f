"""Measuring a policy. It draws on no stream of training and changes no normaliser."""

from dataclasses import dataclass
from statistics import fmean, pstdev

from workbench.acting.normalised_actor import Controller
from workbench.acting.stepper import Outcome
from workbench.acting.episodes import Stage
from workbench.interfaces.agent import Agent, MetaAgent, Metrics
from workbench.loops.stats import term_metrics
from workbench.loops.meta import adapted
from workbench.core.state import draw_seed, random_stream


@dataclass(frozen=True)
class Evaluation:
    """For a meta agent, `returns` come after the adaptation steps that it trained for."""

    mean_return: float
    std_return: float
    returns: list[float]
    mean_length: float
    terms: dict[str, float]
    adaptation: list[float] | None  # a meta agent's mean return after 0, 1, ... steps


def metrics_of(evaluation: Evaluation) -> Metrics:
    return {
        "mean_return": evaluation.mean_return,
        "std_return": evaluation.std_return,
        "mean_length": evaluation.mean_length,
        **{f"terms/{name}": value for name, value in evaluation.terms.items()},
        **{f"adaptation/{step}": mean for step, mean in enumerate(evaluation.adaptation or ())},
    }


def measure(
    stage: Stage, agent: Agent, controller: Controller, least_adaptations: int = 0
) -> Evaluation:
    config = stage.maker.config
    seed = config.seed if config.eval.seed is None else config.eval.seed
    trained = agent.options.adaptation_steps if isinstance(agent, MetaAgent) else 0
    steps = max(trained, least_adaptations) if trained else 0
    trials = [
        _trial(stage, agent, controller, seed, episode, steps)
        for episode in range(config.eval.episodes)
    ]
    outcomes = [trial[trained] for trial in trials]
    returns = [outcome.total for outcome in outcomes]
    by_step = [fmean(outcome.total for outcome in each) for each in zip(*trials, strict=True)]
    return Evaluation(
        mean_return=fmean(returns),
        std_return=pstdev(returns),
        returns=returns,
        mean_length=fmean(outcome.length for outcome in outcomes),
        terms={key.removeprefix("terms/"): mean for key, mean in term_metrics(outcomes).items()},
        adaptation=by_step if trained else None,
    )


def _trial(
    stage: Stage, agent: Agent, controller: Controller, seed: int, episode: int, steps: int
) -> list[Outcome]:
    """One episode, and for a meta agent one more after each adaptation to an unseen task."""
    rng, deterministic = random_stream(seed, "eval", episode), not stage.maker.config.eval.sample
    scored_seed = [draw_seed(rng)]
    task = stage.maker.factory.sample_task(rng) if steps else None
    outcomes = [stage.play(controller, scored_seed, deterministic, task)[0].outcome]
    for step in range(steps):
        assert isinstance(agent, MetaAgent)
        seeds = [draw_seed(rng) for _ in range(agent.options.episodes)]
        controller = adapted(agent, controller, stage.explore(controller, seeds, task), step)
        outcomes.append(stage.play(controller, scored_seed, deterministic, task)[0].outcome)
    return outcomes
