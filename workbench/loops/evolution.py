"""The evolution loop: ask for candidates, play them on the workers, and tell their returns."""

import copy
from dataclasses import replace
from statistics import fmean

import numpy as np

from workbench.acting.normalised_actor import Controller
from workbench.acting.stepper import Outcome
from workbench.acting.episodes import Stage
from workbench.acting.normalisers import Moments
from workbench.interfaces.agent import EvolutionAgent
from workbench.loops.base import Loop, Parts
from workbench.core.state import State, draw_seed, random_stream


def _try_candidate(
    stage: Stage, controller: Controller, candidate: State, seeds: list[int]
) -> tuple[list[Outcome], Moments | None]:
    actor = copy.deepcopy(controller.actor)
    actor.load_state(candidate)
    episodes = stage.play(replace(controller, actor=actor), seeds, deterministic=True)
    seen = np.concatenate([episode.trajectory.observations[:-1] for episode in episodes])
    return [episode.outcome for episode in episodes], controller.moments_of(seen)


class EvolutionLoop(Loop):
    def __init__(self, parts: Parts, agent: EvolutionAgent) -> None:
        self._parts, self._agent = parts, agent

    def advance(self) -> None:
        parts, ledger = self._parts, self._parts.ledger
        # On common seeds, candidates differ by merit and not by luck.
        rng = random_stream(parts.config.seed, "generation", ledger.updates)
        seeds = [draw_seed(rng) for _ in range(self._agent.options.episodes)]
        jobs = [
            parts.executor.submit(_try_candidate, parts.controller, candidate, seeds)
            for candidate in self._agent.ask()
        ]
        trials = [job.result() for job in jobs]
        for outcomes, moments in trials:
            parts.controller.learn_moments(moments)
            for outcome in outcomes:
                ledger.steps += outcome.length
                ledger.record_episode(outcome)
        returns = np.array([fmean(outcome.total for outcome in outcomes) for outcomes, _ in trials])
        metrics = {
            "candidates/mean": float(returns.mean()),
            "candidates/best": float(returns.max()),
        }
        ledger.record_update(metrics | self._agent.tell(returns, parts.progress))
