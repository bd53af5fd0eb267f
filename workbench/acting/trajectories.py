"""Trajectories as they grow, and whole episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from workbench.acting.outcome import Outcome
from workbench.core.state import Array
from workbench.interfaces.agent import Trajectory
from workbench.interfaces.environment import Score


@dataclass
class TrajectoryBuilder:
    """A trajectory that is still growing."""

    observations: list[Array]
    actions: list[Array] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, trajectory: Trajectory) -> "TrajectoryBuilder":
        return cls(
            list(trajectory.observations), list(trajectory.actions), list(trajectory.rewards)
        )

    def add(self, action: Array, reward: Any, observation: Array) -> None:
        self.actions.append(action)
        self.rewards.append(reward)
        self.observations.append(observation)

    def build(self, terminated: bool = False) -> Trajectory:
        return Trajectory(
            np.array(self.observations), np.array(self.actions), np.array(self.rewards), terminated
        )


@dataclass(frozen=True)
class Episode:
    """A whole episode's steps, with encoded observations, and its totals."""

    trajectory: Trajectory
    outcome: Outcome
    measures: Mapping[str, Any] = field(default_factory=dict)  # as reported, and so unchecked

    def scored(self, score: Score) -> "Episode":
        """This episode with its late rewards."""
        outcome = self.outcome.scored(score)
        rewards = self.trajectory.rewards + score.rewards
        measures = {**self.measures, **score.measures}
        return Episode(replace(self.trajectory, rewards=rewards), outcome, measures)
