"""The meta loop: adapt to each of some tasks, then update across them."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from workbench.acting.normalised_actor import Controller
from workbench.acting.episodes import Episode, Stage
from workbench.interfaces.agent import MetaAgent, MetaOptions
from workbench.loops.base import Loop, Parts
from workbench.core.state import draw_seed, random_stream


def adapted(
    agent: MetaAgent, controller: Controller, episodes: list[Episode], step: int
) -> Controller:
    trajectories = [controller.prepared(episode.trajectory) for episode in episodes]
    return replace(controller, actor=agent.adapt(controller.actor, trajectories, step))


class MetaLoop(Loop):
    def __init__(self, parts: Parts, agent: MetaAgent) -> None:
        self._parts, self._agent = parts, agent

    def advance(self) -> None:
        parts, ledger, controller = self._parts, self._parts.ledger, self._parts.controller
        rounds, metrics = self._play(), {}
        for step, by_task in enumerate(rounds):
            outcomes = [episode.outcome for episodes in by_task for episode in episodes]
            metrics[f"adaptation/{step}"] = fmean(outcome.total for outcome in outcomes)
            for outcome in outcomes:
                ledger.steps += outcome.length
                ledger.record_episode(outcome)
        tasks = [
            [[controller.prepared(episode.trajectory) for episode in episodes] for episodes in task]
            for task in zip(*rounds, strict=True)
        ]
        ledger.record_update(metrics | self._agent.update(tasks, parts.progress))
        seen = [episode.trajectory.observations for episodes in rounds[-1] for episode in episodes]
        controller.learn_moments(controller.moments_of(np.concatenate(seen)))

    def _play(self) -> list[list[list[Episode]]]:
        """Episodes by the number of adaptations before them, and then by task."""
        parts = self._parts
        options: MetaOptions = self._agent.options
        rng = random_stream(parts.config.seed, "tasks", parts.ledger.updates)
        tasks = [parts.stage.maker.factory.sample_task(rng) for _ in range(options.tasks)]
        controllers = [parts.controller] * options.tasks
        rounds: list[list[list[Episode]]] = []
        for step in range(options.adaptation_steps + 1):
            jobs = []
            for index, task in enumerate(tasks):
                if step:
                    played = rounds[-1][index]
                    controllers[index] = adapted(self._agent, controllers[index], played, step - 1)
                seeds = [draw_seed(rng) for _ in range(options.episodes)]
                jobs.append(parts.executor.submit(Stage.explore, controllers[index], seeds, task))
            rounds.append([job.result() for job in jobs])
        return rounds
