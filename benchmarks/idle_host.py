"""The host's steps a second, with 256 environments and an agent that do nothing.

python benchmarks/idle_host.py [OTHER_PYTHON]

It uses only what every release has, so another venv's python can run it beside this one.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv

import workbench
from workbench import Array

ENVS, ROLLOUT, EPISODE, SECONDS = 256, 128, 1000, 8
OBSERVATIONS, ACTIONS = Box(-1, 1, (4,)), Discrete(2)


class Idle(gymnasium.Env[Array, np.int64]):
    """Its episodes are truncated, and nothing else happens."""

    observation_space, action_space = OBSERVATIONS, ACTIONS

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._steps = 0
        return np.zeros(4, np.float32), {}

    def step(self, action: Any) -> Any:
        self._steps += 1
        return np.zeros(4, np.float32), 0.0, False, self._steps == EPISODE, {}


class IdleBatch(VectorEnv[Array, Array, Array]):
    """The same as arrays."""

    single_observation_space, single_action_space = OBSERVATIONS, ACTIONS

    def __init__(self, count: int) -> None:
        self.num_envs, self.metadata = count, {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self._steps = 0
        return np.zeros((self.num_envs, 4), np.float32), {}

    def step(self, actions: Array) -> Any:
        self._steps, count = (self._steps + 1) % (EPISODE + 1), self.num_envs
        ends = np.zeros(count, bool), np.full(count, self._steps == EPISODE)
        return np.zeros((count, 4), np.float32), np.zeros(count), *ends, {}


class Factory(workbench.Environment):
    """Of both forms."""

    def make(self, purpose: workbench.Purpose, render_mode: str | None = None) -> workbench.Env:
        return Idle()

    def make_vector(self, count: int) -> IdleBatch:
        return IdleBatch(count)


class FirstAction(workbench.Actor):
    """Has no weights."""

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        return np.zeros(len(observations), np.int64)

    def state(self) -> workbench.State:
        return {}

    def load_state(self, state: workbench.State) -> None:
        return


class OnPolicy(workbench.OnPolicyAgent):
    """Is handed rollouts."""

    actor = FirstAction()

    def update(
        self, rollout: Sequence[workbench.Trajectory], progress: float
    ) -> list[workbench.Metrics]:
        return [{}]


class OffPolicy(workbench.OffPolicyAgent):
    """Is handed a minibatch for each step of the batch."""

    actor = FirstAction()

    def update(self, batch: workbench.Batch, progress: float) -> workbench.Metrics:
        return {}


def steps_a_second(agent: type[workbench.Agent], options: dict[str, int]) -> float:
    """Of CPU time, with the usual loggers, less the start and the last save."""
    marks = []

    class Clock(workbench.Logger):
        def handle(self, event: workbench.Event) -> None:
            if isinstance(event, workbench.Heartbeat):
                marks.append((event.step, time.process_time()))

    settings = {"num_envs": ENVS, "time_limit": SECONDS, "workers": 0, "eval.every": 0}
    settings |= {"loggers.progress": False} | {f"agent.{k}": v for k, v in options.items()}
    with tempfile.TemporaryDirectory() as folder:
        workbench.run(Factory, agent, "1e10", out=folder, settings=settings, loggers=[Clock])
    steps, seconds = np.subtract(marks[-1], marks[len(marks) // 4])
    return float(steps / seconds)


if __name__ == "__main__":
    on = steps_a_second(OnPolicy, {"rollout": ROLLOUT})
    off = steps_a_second(OffPolicy, {"update_every": ENVS})
    print(
        f"{Path(workbench.__file__).parent}: on-policy {on:,.0f}, off-policy {off:,.0f}", flush=True
    )
    for other in sys.argv[1:]:
        subprocess.run([other, Path(__file__).resolve()], check=True)
