"""Playing whole episodes: for evaluation, evolution, adaptation and videos alike."""

from collections.abc import Iterator
from typing import Any

from workbench.acting.env_batch import EnvBatch
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.trajectories import Episode, TrajectoryBuilder
from workbench.core.random_streams import random_stream
from workbench.core.state import Array
from workbench.interfaces.agent import Trajectory


def play(
    envs: EnvBatch, actor: NormalisedActor, seed: int, deterministic: bool, task: Any = None
) -> Iterator[tuple[Any, Any, Array]]:
    """Play an episode in each environment. The seed decides theirs and the actor's randomness.

    Yields the actions, rewards and next observations of each step. The first is the reset, whose
    actions and rewards are None.
    """
    rng = random_stream(seed, "actions")
    observations, done = envs.reset(seed, None if task is None else {"task": task}), False
    yield None, None, observations
    while not done:
        actions = actor.act(observations, rng, deterministic)
        observations, rewards, done = envs.step(actions)
        yield actions, rewards, observations


def record(
    envs: EnvBatch, actor: NormalisedActor, seed: int, deterministic: bool, task: Any = None
) -> list[Episode]:
    """`play`, keeping every step."""
    steps = play(envs, actor, seed, deterministic, task)
    builder = TrajectoryBuilder([next(steps)[-1]])
    for step in steps:
        builder.add(*step)
    batch, episodes = builder.build(), []
    for index, (outcome, terminated) in enumerate(envs.endings()):
        end = outcome.length
        trajectory = Trajectory(
            batch.observations[: end + 1, index],
            batch.actions[:end, index],
            batch.rewards[:end, index],
            terminated,
        )
        episodes.append(Episode(trajectory, outcome))
    return episodes
