"""A task that any working learner solves, and an agent that fits any environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from pydantic import Field

from workbench.core.options import Options
from workbench.core.state import Array, State
from workbench.interfaces.agent import (
    Actor,
    AgentContext,
    Metrics,
    OnPolicyAgent,
    OnPolicyOptions,
    Trajectory,
)
from workbench.interfaces.environment import Env, EnvContext, Environment, Purpose, Score

MATCH_STEPS = 10


class MatchOptions(Options):
    discrete: bool = Field(False, description="Two actions, in place of one number.")
    late: bool = Field(False, description="Pay when the episode is over.")


class Match(Environment):
    """Observe -1 or 1, and answer with that sign. The best return is 10, and chance gets 5."""

    Options = MatchOptions

    def __init__(self, options: MatchOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        self.late_rewards = options.late

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        return _MatchEnv(self.options)

    def score(self, job: State) -> Score:
        return Score(job["rewards"], {"match": job["rewards"]})


class _MatchEnv(gymnasium.Env[Array, Any]):
    def __init__(self, options: MatchOptions) -> None:
        self._options = options
        self.observation_space = gymnasium.spaces.Box(-1, 1, (1,))
        discrete = gymnasium.spaces.Discrete(2)
        self.action_space = discrete if options.discrete else gymnasium.spaces.Box(-1, 1, (1,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._rewards: list[float] = []
        return self._ask(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        answer = 2 * action - 1 if self._options.discrete else float(action[0])
        self._rewards.append((1 + self._sign * answer) / 2)
        reward = 0.0 if self._options.late else self._rewards[-1]
        return self._ask(), reward, len(self._rewards) == MATCH_STEPS, False, {}

    def scoring_job(self) -> State:
        return {"rewards": np.array(self._rewards)}

    def _ask(self) -> Array:
        self._sign = 2 * int(self.np_random.integers(2)) - 1
        return np.array([self._sign], np.float32)


class _ChecksumActor(Actor):
    def __init__(self, context: AgentContext) -> None:
        self._size, self._discrete = context.action_size, context.discrete
        self.seen = np.zeros(2)

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        if self._discrete:
            return rng.integers(self._size, size=len(observations))
        return rng.uniform(-1, 1, (len(observations), self._size))

    def state(self) -> State:
        return {"seen": self.seen}

    def load_state(self, state: State) -> None:
        self.seen = state["seen"]


class ChecksumAgent(OnPolicyAgent):
    """Acts at random and sums all that it sees, so its checksum tells whether two runs agree."""

    actor: _ChecksumActor

    def __init__(self, options: OnPolicyOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        self.actor = _ChecksumActor(context)

    def update(self, rollout: Sequence[Trajectory], progress: float) -> list[Metrics]:
        for each in rollout:
            self.actor.seen += (each.observations.sum(), each.rewards.sum())
        return [{"loss/none": 0.0}]
