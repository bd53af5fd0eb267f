"""Hindsight experience replay (Andrychowicz et al., 2017), with the "future" strategy."""

from dataclasses import dataclass

import numpy as np

from workbench.acting.goals import Goals
from workbench.core.state import Array
from workbench.interfaces.agent import Trajectory


@dataclass
class Hindsight:
    """Gives a `share` of transitions a goal that their episode went on to achieve."""

    goals: Goals
    share: float
    # Whether reaching a goal has been seen to terminate an episode.
    ends_at_goal: bool = False

    def note_ending(self, episode: Trajectory) -> None:
        if episode.terminated and not self.ends_at_goal:
            self.ends_at_goal = self.goals.is_success(episode.observations[-1])

    def draw_offsets(self, steps_left: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Which transitions of a batch to relabel, and how many steps ahead each goal lies."""
        chosen = np.flatnonzero(rng.random(len(steps_left)) < self.share)
        return chosen, rng.integers(1, steps_left[chosen], endpoint=True)

    def outcomes(self, reached: Array, new_goals: Array, terminated: Array) -> tuple[Array, Array]:
        """The rewards and terminations, under new goals, of steps that led to these observations.

        `terminated` is as it was under the old goals.
        """
        goals = self.goals
        achieved, old_goals = reached[:, goals.achieved], reached[:, goals.desired]
        rewards, by_rule = goals.rewards(achieved, new_goals), goals.terminated(achieved, new_goals)
        if by_rule is not None:
            return rewards, by_rule
        if self.ends_at_goal:
            failed = terminated & ~goals.reached(goals.rewards(achieved, old_goals), old_goals)
            terminated = failed | goals.reached(rewards, new_goals)
        return rewards, terminated
