"""Playing whole episodes, in this process or in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from workbench.acting.env_builder import EnvBuilder
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.spaces import Spaces
from workbench.acting.stepper import EnvStepper, Outcome
from workbench.core.errors import RunError
from workbench.core.random_streams import random_stream
from workbench.core.state import Array, State
from workbench.interfaces.agent import Trajectory
from workbench.interfaces.environment import Score


@dataclass
class TrajectoryBuilder:
    """A trajectory that is still growing."""

    observations: list[Array]
    actions: list[Array] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)

    def add(self, action: Array, reward: float, observation: Array) -> None:
        self.actions.append(action)
        self.rewards.append(reward)
        self.observations.append(observation)

    def trajectory(self, terminated: bool = False) -> Trajectory:
        arrays = (np.array(each) for each in (self.observations, self.actions, self.rewards))
        return Trajectory(next(arrays), next(arrays), next(arrays), terminated)

    @classmethod
    def of(cls, trajectory: Trajectory) -> "TrajectoryBuilder":
        return cls(
            list(trajectory.observations), list(trajectory.actions), list(trajectory.rewards)
        )


@dataclass(frozen=True)
class Episode:
    trajectory: Trajectory
    outcome: Outcome

    def scored(self, score: Score) -> "Episode":
        outcome = self.outcome.scored(score)
        rewards = self.trajectory.rewards + score.rewards
        return Episode(replace(self.trajectory, rewards=rewards), outcome)


def reset_options(task: Any) -> State | None:
    return None if task is None else {"task": task}


def play_episode(
    stepper: EnvStepper,
    normalised_actor: NormalisedActor,
    seed: int,
    deterministic: bool,
    limit: int,
    task: Any = None,
) -> Episode:
    """The seed decides the environment's chance and the actor's."""
    rng = random_stream(seed, "actions")
    trail = TrajectoryBuilder([stepper.reset(seed, reset_options(task), limit)])
    while True:
        action = normalised_actor.act(trail.observations[-1][None], rng, deterministic)[0]
        step = stepper.step(action)
        trail.add(action, step.reward, step.observation)
        if step.outcome:
            return Episode(trail.trajectory(step.terminated), step.outcome)


class EpisodeRunner:
    """Where jobs are carried out. Each worker has its own, with its own environment."""

    def __init__(
        self, env_builder: EnvBuilder, spaces: Spaces, borrowed: EnvStepper | None = None
    ) -> None:
        self.env_builder, self.spaces = env_builder, spaces
        if borrowed:
            self.stepper = borrowed
        self._owns_driver = borrowed is None

    @cached_property
    def stepper(self) -> EnvStepper:
        return EnvStepper(self.env_builder.make(), self.env_builder.factory, self.spaces)

    def score(self, job: State) -> Score:
        return self.env_builder.factory.score(job)

    def play(
        self,
        normalised_actor: NormalisedActor,
        seeds: Sequence[int],
        deterministic: bool,
        task: Any = None,
    ) -> list[Episode]:
        """An episode for each seed, with its late rewards."""
        limit, episodes = self.env_builder.config.episode_limit, []
        for seed in seeds:
            episode = play_episode(self.stepper, normalised_actor, seed, deterministic, limit, task)
            job = episode.outcome.job
            episodes.append(episode if job is None else episode.scored(self.score(job)))
        return episodes

    def explore(
        self, normalised_actor: NormalisedActor, seeds: Sequence[int], task: Any
    ) -> list[Episode]:
        """Like `play` with sampled actions, but as one batch where the environment offers that."""
        factory, spaces = self.env_builder.factory, self.spaces
        simple = not (self.env_builder.wraps or factory.late_rewards or spaces.discrete)
        vector = factory.make_vector(len(seeds)) if simple else None
        if vector is None:
            return self.play(normalised_actor, seeds, False, task)

        def stored(batch: Array) -> Array:
            return np.array(batch, spaces.observation_dtype).reshape(-1, *spaces.observation_shape)

        rng = random_stream(seeds[0], "actions")
        trail = TrajectoryBuilder(
            [stored(vector.reset(seed=seeds[0], options=reset_options(task))[0])]
        )
        running, lengths = np.ones(len(seeds), bool), np.zeros(len(seeds), int)
        terminated = np.zeros(len(seeds), bool)
        while running.any() and len(trail.actions) < self.env_builder.config.episode_limit:
            actions = normalised_actor.act(trail.observations[-1], rng, deterministic=False)
            scaled = spaces.scale(actions).reshape(vector.action_space.shape or ())
            observations, rewards, ended, cut, _ = vector.step(scaled.astype(spaces.action.dtype))
            trail.add(actions, rewards.copy(), stored(observations))
            lengths += running
            terminated |= running & ended
            running &= ~(ended | cut)
        vector.close()
        return _split(trail.trajectory(), lengths.tolist(), terminated.tolist())

    def close(self) -> None:
        if self._owns_driver and "stepper" in vars(self):
            self.stepper.close()


def _split(batch: Trajectory, lengths: list[int], terminated: list[bool]) -> list[Episode]:
    episodes = []
    for index, length in enumerate(lengths):
        observations, rewards = (
            batch.observations[: length + 1, index],
            batch.rewards[:length, index],
        )
        if not np.isfinite(rewards).all():
            raise RunError("The environment gave a reward that is NaN or infinite.")
        actions = batch.actions[:length, index]
        trajectory = Trajectory(observations, actions, rewards, terminated[index])
        episodes.append(Episode(trajectory, Outcome(length, float(rewards.sum()))))
    return episodes
