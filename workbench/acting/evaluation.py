"""Measuring a policy. It draws on no stream of training and changes no normaliser."""

from dataclasses import dataclass
from statistics import fmean, pstdev

from workbench.acting.episodes import EpisodeRunner
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.stepper import Outcome
from workbench.core.random_streams import draw_seed, random_stream
from workbench.interfaces.agent import Agent, MetaAgent, Metrics
from workbench.loops.meta import adapted
from workbench.loops.stats import term_metrics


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
    runner: EpisodeRunner,
    agent: Agent,
    normalised_actor: NormalisedActor,
    least_adaptations: int = 0,
) -> Evaluation:
    config = runner.env_builder.config
    seed = config.seed if config.eval.seed is None else config.eval.seed
    trained = agent.options.adaptation_steps if isinstance(agent, MetaAgent) else 0
    steps = max(trained, least_adaptations) if trained else 0
    trials = [
        _trial(runner, agent, normalised_actor, seed, episode, steps)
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
    runner: EpisodeRunner,
    agent: Agent,
    normalised_actor: NormalisedActor,
    seed: int,
    episode: int,
    steps: int,
) -> list[Outcome]:
    """One episode, and for a meta agent one more after each adaptation to an unseen task."""
    rng, deterministic = (
        random_stream(seed, "eval", episode),
        not runner.env_builder.config.eval.sample,
    )
    scored_seed = [draw_seed(rng)]
    task = runner.env_builder.factory.sample_task(rng) if steps else None
    outcomes = [runner.play(normalised_actor, scored_seed, deterministic, task)[0].outcome]
    for step in range(steps):
        assert isinstance(agent, MetaAgent)
        seeds = [draw_seed(rng) for _ in range(agent.options.episodes)]
        normalised_actor = adapted(
            agent, normalised_actor, runner.explore(normalised_actor, seeds, task), step
        )
        outcomes.append(runner.play(normalised_actor, scored_seed, deterministic, task)[0].outcome)
    return outcomes
