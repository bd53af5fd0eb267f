"""The evolution loop: ask for candidates, play them on the workers, and tell their returns."""

import copy
from dataclasses import replace
from statistics import fmean

import numpy as np

from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.normalisers import Moments
from workbench.acting.outcome import Outcome
from workbench.acting.runner import EpisodeRunner
from workbench.core.random_streams import draw_seed, random_stream
from workbench.core.state import State
from workbench.interfaces.agent import EvolutionAgent
from workbench.loops.base import Loop, LoopContext


def _try_candidate(
    runner: EpisodeRunner, actor: NormalisedActor, candidate: State, seeds: list[int]
) -> tuple[list[Outcome], Moments | None]:
    actor = replace(actor, actor=copy.deepcopy(actor.actor))
    actor.actor.load_state(candidate)
    with runner.isolated():
        episodes = runner.episodes(actor, seeds, deterministic=True)
    seen = np.concatenate([episode.trajectory.observations[:-1] for episode in episodes])
    return [episode.outcome for episode in episodes], actor.moments_of(seen)


class EvolutionLoop(Loop):
    """One advance is a generation."""

    def __init__(self, context: LoopContext, agent: EvolutionAgent) -> None:
        self._context, self._agent = context, agent

    def advance(self) -> None:
        context, stats = self._context, self._context.stats
        # On common seeds, candidates differ by merit and not by luck.
        rng = random_stream(context.config.seed, "generation", stats.updates)
        seeds = [draw_seed(rng) for _ in range(self._agent.options.episodes)]
        jobs = [
            context.executor.submit(_try_candidate, context.actor, candidate, seeds)
            for candidate in self._agent.ask()
        ]
        trials = [job.result() for job in jobs]
        for outcomes, moments in trials:
            context.actor.update_normaliser(moments)
            for outcome in outcomes:
                stats.steps += outcome.length
                stats.record_episode(outcome)
        returns = np.array([fmean(outcome.total for outcome in outcomes) for outcomes, _ in trials])
        metrics = {
            "candidates/mean": float(returns.mean()),
            "candidates/best": float(returns.max()),
        }
        fitness = np.array([fmean(each.fitness for each in outcomes) for outcomes, _ in trials])
        stats.record_update(self._agent.tell(fitness, context.progress), metrics)
