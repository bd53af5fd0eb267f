"""The evolution loop: ask for candidates, play them on the workers, and tell their returns."""

import copy
from dataclasses import replace
from statistics import fmean
from typing import TypeAlias

import numpy as np

from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.normalisers import Moments
from workbench.acting.outcome import Outcome
from workbench.acting.runner import EpisodeRunner
from workbench.core.errors import EnvironmentLostError
from workbench.core.random_streams import draw_seed, random_stream
from workbench.core.state import State
from workbench.interfaces.agent import EvolutionAgent
from workbench.loops.base import Loop, LoopContext
from workbench.loops.memory import check_fits

# A candidate's episodes, and the moments of what it observed.
_Trial: TypeAlias = tuple[list[Outcome], Moments | None]


def _try_candidate(
    runner: EpisodeRunner, actor: NormalisedActor, candidate: State, seeds: list[int]
) -> _Trial:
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
        check_fits(agent.options.episodes, context.actor.spaces, "agent.episodes")

    def advance(self) -> None:
        context, stats = self._context, self._context.stats
        # On common seeds, candidates differ by merit and not by luck.
        rng = random_stream(context.config.seed, "generation", stats.updates)
        seeds = [draw_seed(rng) for _ in range(self._agent.options.episodes)]
        trials = self._try_generation(seeds)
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

    def _try_generation(self, seeds: list[int]) -> list[_Trial]:
        context, generator = self._context, self._agent.context.rng.bit_generator
        before_asking = generator.state
        try:
            jobs = [
                context.executor.submit(_try_candidate, context.actor, candidate, seeds)
                for candidate in self._agent.ask()
            ]
            return [job.result() for job in jobs]
        except EnvironmentLostError:
            # The run is saved now, and its resume should draw this generation again.
            generator.state = before_asking
            raise
