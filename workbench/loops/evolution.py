"""The evolution loop: ask for candidates, play them on the workers, and tell their returns."""

import copy
from dataclasses import replace
from statistics import fmean

import numpy as np

from workbench.acting.episodes import EpisodeRunner
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.normalisers import Moments
from workbench.acting.stepper import Outcome
from workbench.core.random_streams import draw_seed, random_stream
from workbench.core.state import State
from workbench.interfaces.agent import EvolutionAgent
from workbench.loops.base import Loop, LoopContext


def _try_candidate(
    runner: EpisodeRunner, normalised_actor: NormalisedActor, candidate: State, seeds: list[int]
) -> tuple[list[Outcome], Moments | None]:
    actor = copy.deepcopy(normalised_actor.actor)
    actor.load_state(candidate)
    episodes = runner.play(replace(normalised_actor, actor=actor), seeds, deterministic=True)
    seen = np.concatenate([episode.trajectory.observations[:-1] for episode in episodes])
    return [episode.outcome for episode in episodes], normalised_actor.moments_of(seen)


class EvolutionLoop(Loop):
    def __init__(self, parts: LoopContext, agent: EvolutionAgent) -> None:
        self._parts, self._agent = parts, agent

    def advance(self) -> None:
        parts, stats = self._parts, self._parts.stats
        # On common seeds, candidates differ by merit and not by luck.
        rng = random_stream(parts.config.seed, "generation", stats.updates)
        seeds = [draw_seed(rng) for _ in range(self._agent.options.episodes)]
        jobs = [
            parts.executor.submit(_try_candidate, parts.normalised_actor, candidate, seeds)
            for candidate in self._agent.ask()
        ]
        trials = [job.result() for job in jobs]
        for outcomes, moments in trials:
            parts.normalised_actor.learn_moments(moments)
            for outcome in outcomes:
                stats.steps += outcome.length
                stats.record_episode(outcome)
        returns = np.array([fmean(outcome.total for outcome in outcomes) for outcomes, _ in trials])
        metrics = {
            "candidates/mean": float(returns.mean()),
            "candidates/best": float(returns.max()),
        }
        stats.record_update(metrics | self._agent.tell(returns, parts.progress))
