"""Stepping several environments together, for the off-policy and on-policy loops."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.acting.env_builder import EnvBuilder
from workbench.acting.episodes import TrajectoryBuilder
from workbench.acting.spaces import Spaces
from workbench.acting.stepper import EnvStepper, Step
from workbench.core.random_streams import draw_seed, random_stream
from workbench.core.state import Array, State
from workbench.interfaces.agent import Trajectory
from workbench.loops.base import LoopContext
from workbench.workers.process import InlineWorker, Worker

_log = logging.getLogger("workbench")


class Transition(NamedTuple):
    env: int
    observation: Array
    action: Array
    step: Step


def _new_driver(env_builder: EnvBuilder, spaces: Spaces) -> EnvStepper:
    return EnvStepper(env_builder.make(), env_builder.factory, spaces)


class Collector:
    """An environment is reset only when its next step is wanted, so it is free in between."""

    def __init__(self, parts: LoopContext, keep_trails: bool) -> None:
        config, runner = parts.config, parts.runner
        self._parts, self._keep_trails = parts, keep_trails
        self.envs = range(config.num_envs)
        self.trails: dict[int, TrajectoryBuilder] = {}
        self._observations: dict[int, Array] = {}  # of those that are in an episode
        self._seeds = random_stream(config.seed, "episodes")
        # Whole episodes are needed for their scores, so they must end.
        self._limit = config.episode_limit if runner.env_builder.factory.late_rewards else np.inf
        build = partial(_new_driver, runner.env_builder, parts.normalised_actor.spaces)
        self._workers: list[Worker | InlineWorker]
        if config.vector == "subprocess":
            self._workers = [Worker(build, config.threads) for _ in self.envs]
        else:
            self._workers = [InlineWorker(runner.stepper if i == 0 else build()) for i in self.envs]

    def in_episode(self, env: int) -> bool:
        return env in self._observations

    def step(self, envs: Sequence[int], choose: Callable[[Array], Array]) -> list[Transition]:
        """Step these environments with the actions that `choose` gives for their observations."""
        for env in envs:
            if env not in self._observations:
                seed = draw_seed(self._seeds)
                self._observations[env] = self._call(env, EnvStepper.reset, seed, None, self._limit)
        actions = choose(np.array([self._observations[env] for env in envs]))
        for env, action in zip(envs, actions, strict=True):
            self._workers[env].send(EnvStepper.step, action)
        transitions = []
        for env, action in zip(envs, actions, strict=True):
            observation, step = self._observations.pop(env), self._workers[env].receive()
            if not step.outcome:
                self._observations[env] = step.observation
            if self._keep_trails:
                if env not in self.trails:
                    self.trails[env] = TrajectoryBuilder([observation])
                self.trails[env].add(action, step.reward, step.observation)
            transitions.append(Transition(env, observation, action, step))
        self._parts.stats.steps += len(envs)
        return transitions

    def explore(self, observations: Array) -> Array:
        parts: Any = self._parts
        actions = parts.agent.explore(parts.normalised_actor.prepare(observations), parts.progress)
        return self._parts.normalised_actor.checked(actions)

    def take_trail(self, env: int, terminated: bool = False) -> Trajectory:
        return self.trails.pop(env).trajectory(terminated)

    def end_episodes(self) -> None:
        self._observations.clear()

    def state(self) -> State:
        return {
            "seeds": self._seeds.bit_generator.state,
            "episodes": {
                str(env): {"observation": observation, "driver": self._call(env, EnvStepper.state)}
                for env, observation in self._observations.items()
            },
            "trails": {str(env): vars(trail.trajectory()) for env, trail in self.trails.items()},
        }

    def load_state(self, state: State) -> None:
        """Afterwards, an environment whose episode could not be restored is not `in_episode`."""
        self._seeds.bit_generator.state = state["seeds"]
        self.trails = {
            int(k): TrajectoryBuilder.of(Trajectory(**v)) for k, v in state["trails"].items()
        }
        for key, episode in state["episodes"].items():
            observation = episode["observation"]
            if self._call(
                int(key), EnvStepper.restore, episode["driver"], observation, self._limit
            ):
                self._observations[int(key)] = observation
            else:
                _log.warning(
                    "Warning: the environment could not be put back in the middle of its episode, "
                    "so that episode is truncated. The run goes on, but not to the same bits."
                )

    def close(self) -> None:
        # The first inline environment is the stage's.
        for worker in self._workers[isinstance(self._workers[0], InlineWorker) :]:
            worker.close()

    def _call(self, env: int, method: Callable[..., Any], *arguments: Any) -> Any:
        self._workers[env].send(method, *arguments)
        return self._workers[env].receive()
