"""Driving one environment through its episodes, and putting it back after a resume."""

import copy
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from workbench.acting.spaces import Spaces
from workbench.core.errors import RunError
from workbench.core.state import Array, State
from workbench.interfaces.environment import Env, Environment, Score

# These keep nothing that changes an episode's course, or only a count that a resume can set.
_TRANSPARENT_WRAPPERS = (gymnasium.wrappers.PassiveEnvChecker, gymnasium.wrappers.OrderEnforcing)


@dataclass
class Outcome:
    """An episode's totals. While `job` is set, its late rewards are still missing."""

    length: int = 0
    total: float = 0.0
    terms: dict[str, float] = field(default_factory=dict)
    job: State | None = None

    def scored(self, score: Score) -> "Outcome":
        if np.shape(score.rewards) != (self.length,):
            raise RunError(
                f"The scorer gave rewards of shape {np.shape(score.rewards)} for an episode of "
                f"{self.length} steps. Does a wrapper skip or repeat steps?"
            )
        if not np.isfinite(score.rewards).all():
            raise RunError("The scorer gave a reward that is NaN or infinite.")
        terms = dict(self.terms)
        for name, values in score.terms.items():
            terms[name] = terms.get(name, 0.0) + float(np.sum(values))
        return replace(self, total=self.total + float(np.sum(score.rewards)), terms=terms, job=None)


class Step(NamedTuple):
    observation: Array
    reward: float
    terminated: bool
    outcome: Outcome | None  # set on an episode's last step


class EnvStepper:
    def __init__(self, env: Env, factory: Environment | None, spaces: Spaces) -> None:
        self.env, self._spaces = env, spaces
        self._late = bool(factory and factory.late_rewards)
        self._replayable = not (factory and factory.exclusive)
        self._limit = math.inf
        self._seed = 0
        self._actions: list[Array] = []
        self._outcome = Outcome()

    def reset(self, seed: int, options: State | None = None, limit: float = math.inf) -> Array:
        """Start an episode. `limit` cuts it short only if the environment declares no limit."""
        self._limit = math.inf if limit == math.inf or self._has_time_limit() else limit
        self._seed, self._actions, self._outcome = seed, [], Outcome()
        return self._encoded(self.env.reset(seed=seed, options=options)[0])

    def step(self, action: Array) -> Step:
        observation, paid, terminated, truncated, info = self.env.step(self._spaces.decode(action))
        reward = float(paid if isinstance(paid, float | int) else np.asarray(paid).item())
        if not math.isfinite(reward):
            raise RunError(f"The environment gave a reward of {reward}.")
        self._actions.append(action)
        outcome = self._outcome
        outcome.length += 1
        outcome.total += reward
        for name, value in info.get("reward_terms", {}).items():
            outcome.terms[name] = outcome.terms.get(name, 0.0) + float(value)
        if not (terminated or truncated or outcome.length >= self._limit):
            return Step(self._encoded(observation), reward, False, None)
        if self._late:
            # The environment may reuse its arrays while the job waits.
            outcome.job = copy.deepcopy(self.env.get_wrapper_attr("scoring_job")())
        return Step(self._encoded(observation), reward, bool(terminated), outcome)

    def state(self) -> State:
        state = {"seed": self._seed, "actions": np.array(self._actions)}
        if self._offers_state():
            own: Any = self.env.unwrapped
            state |= {"env": own.get_state(), "outcome": vars(self._outcome)}
        return state

    def restore(self, state: State, observation: Array, limit: float) -> bool:
        """Return to the middle of an episode, and say whether that worked."""
        if "env" in state and self._offers_state():
            self.reset(state["seed"], None, limit)
            own: Any = self.env.unwrapped
            own.set_state(state["env"])
            self._actions, self._outcome = list(state["actions"]), Outcome(**state["outcome"])
            for layer in self._wrappers():
                if isinstance(layer, gymnasium.wrappers.TimeLimit):
                    vars(layer)["_elapsed_steps"] = self._outcome.length
            return True
        if not self._replayable:
            return False
        reached = self.reset(state["seed"], None, limit)
        for action in state["actions"]:
            reached, _, _, outcome = self.step(action)
            if outcome:
                return False
        return np.array_equal(reached, observation)

    def close(self) -> None:
        self.env.close()

    def _encoded(self, observation: Any) -> Array:
        encoded = self._spaces.encode(observation)
        if not np.isfinite(encoded).all():
            raise RunError("The environment gave an observation that is NaN or infinite.")
        return encoded

    def _wrappers(self) -> list[Env]:
        layers, env = [], self.env
        while isinstance(env, gymnasium.Wrapper):
            layers.append(env)
            env = env.env
        return list(layers)

    def _has_time_limit(self) -> bool:
        return any(isinstance(layer, gymnasium.wrappers.TimeLimit) for layer in self._wrappers())

    def _offers_state(self) -> bool:
        """An environment's own state leaves out that of any other wrapper around it."""
        known = (*_TRANSPARENT_WRAPPERS, gymnasium.wrappers.TimeLimit)
        return (
            hasattr(self.env.unwrapped, "get_state")
            and hasattr(self.env.unwrapped, "set_state")
            and all(type(layer) in known for layer in self._wrappers())
        )
