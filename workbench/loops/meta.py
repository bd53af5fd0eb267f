"""The meta loop: adapt to each of some tasks, then update across them."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from workbench.acting.episodes import Episode, EpisodeRunner
from workbench.acting.normalised_actor import NormalisedActor
from workbench.core.random_streams import draw_seed, random_stream
from workbench.interfaces.agent import MetaAgent, MetaOptions
from workbench.loops.base import Loop, LoopContext


def adapted(
    agent: MetaAgent, normalised_actor: NormalisedActor, episodes: list[Episode], step: int
) -> NormalisedActor:
    trajectories = [normalised_actor.prepared(episode.trajectory) for episode in episodes]
    return replace(normalised_actor, actor=agent.adapt(normalised_actor.actor, trajectories, step))


class MetaLoop(Loop):
    def __init__(self, parts: LoopContext, agent: MetaAgent) -> None:
        self._parts, self._agent = parts, agent

    def advance(self) -> None:
        parts, stats, normalised_actor = (
            self._parts,
            self._parts.stats,
            self._parts.normalised_actor,
        )
        rounds, metrics = self._play(), {}
        for step, by_task in enumerate(rounds):
            outcomes = [episode.outcome for episodes in by_task for episode in episodes]
            metrics[f"adaptation/{step}"] = fmean(outcome.total for outcome in outcomes)
            for outcome in outcomes:
                stats.steps += outcome.length
                stats.record_episode(outcome)
        tasks = [
            [
                [normalised_actor.prepared(episode.trajectory) for episode in episodes]
                for episodes in task
            ]
            for task in zip(*rounds, strict=True)
        ]
        stats.record_update(metrics | self._agent.update(tasks, parts.progress))
        seen = [episode.trajectory.observations for episodes in rounds[-1] for episode in episodes]
        normalised_actor.learn_moments(normalised_actor.moments_of(np.concatenate(seen)))

    def _play(self) -> list[list[list[Episode]]]:
        """Episodes by the number of adaptations before them, and then by task."""
        parts = self._parts
        options: MetaOptions = self._agent.options
        rng = random_stream(parts.config.seed, "tasks", parts.stats.updates)
        tasks = [parts.runner.env_builder.factory.sample_task(rng) for _ in range(options.tasks)]
        controllers = [parts.normalised_actor] * options.tasks
        rounds: list[list[list[Episode]]] = []
        for step in range(options.adaptation_steps + 1):
            jobs = []
            for index, task in enumerate(tasks):
                if step:
                    played = rounds[-1][index]
                    controllers[index] = adapted(self._agent, controllers[index], played, step - 1)
                seeds = [draw_seed(rng) for _ in range(options.episodes)]
                jobs.append(
                    parts.executor.submit(EpisodeRunner.explore, controllers[index], seeds, task)
                )
            rounds.append([job.result() for job in jobs])
        return rounds
