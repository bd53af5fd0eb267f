"""Collecting experience from single environments, here or in a process each."""

import contextlib
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from workbench.acting.outcome import Outcome
from workbench.acting.stepping.resumable import ResumableStepper
from workbench.acting.stepping.stepper import Step
from workbench.acting.trajectories import Episode, Situation, TrajectoryBuilder, stacked
from workbench.core.errors import EnvironmentLostError, RunError
from workbench.core.random_streams import draw_seed
from workbench.core.state import State
from workbench.interfaces.agent import Trajectory
from workbench.loops.base import LoopContext
from workbench.loops.collector import Chooser, Collector
from workbench.loops.experience import Experience
from workbench.loops.scoring import ScoringQueue
from workbench.workers.process import InlineWorker, Worker, WorkerLostError


class SingleCollector(Collector):
    """An environment is reset only when its next step is wanted, so it is free in between.

    With late rewards, episode k is handed on when episode k + `lag` ends, or its rollout does.
    """

    def __init__(self, context: LoopContext, experience: Experience, lag: float) -> None:
        super().__init__(context, experience)
        config, runner, builder = context.config, context.runner, context.runner.env_builder
        self._score, self._queue, self._lag = runner.score, ScoringQueue(context), lag
        self._late = builder.factory.late_rewards
        # Hindsight looks ahead to an episode's end, and late rewards come after it.
        self._must_end = self._late or experience.relabels
        self._by_step = experience.takes_single_steps and not self._must_end
        self._limit = config.episode_limit if self._must_end or self._curriculum else math.inf
        self._envs = range(config.num_envs)
        self._taken = [0] * config.num_envs  # each environment's steps in this rollout
        self._trajectories: dict[int, TrajectoryBuilder] = {}
        self._situations: dict[int, Situation] = {}  # of those that are in an episode
        self._was_cut = False  # by `end_episodes`, just before the run stops
        build = partial(ResumableStepper.open, builder, runner.spaces)
        self._workers: Sequence[Worker | InlineWorker]
        self._own_workers: Sequence[Worker | InlineWorker]
        if config.vector == "subprocess":
            self._workers = [Worker(build, config.threads, config.job_timeout) for _ in self._envs]
            self._own_workers = self._workers
        else:
            self._own_workers = [InlineWorker(build()) for _ in self._envs[1:]]
            self._workers = [InlineWorker(runner.stepper), *self._own_workers]
        for env in self._envs if experience.relabels else ():
            self._call(env, ResumableStepper.keep_goal_infos)

    def in_episode(self) -> list[bool]:
        return [env in self._situations for env in self._envs]

    def step(self, choose: Chooser, envs: Sequence[int] = ()) -> None:
        current, workers, envs = self._situations, self._workers, envs or self._envs
        for env in envs:
            if env not in current:
                current[env] = self._start_episode(env)
        batch = stacked([current[env] for env in envs])
        self._stats.has_masks |= batch.mask is not None
        actions, memory = choose(batch)
        # Indexed, because iterating over a small array costs more than the rest of this loop.
        for index, env in enumerate(envs):
            workers[env].send(ResumableStepper.step, actions[index])
        steps = self._receive(envs)
        self._stats.steps += len(envs)
        for index, step in enumerate(steps):
            env, action = envs[index], actions[index]
            before = current.pop(env)
            after = Situation(
                step.observation, step.mask, None if memory is None else memory[index]
            )
            if not step.outcome:
                current[env] = after
            elif self._curriculum:
                self._curriculum.report(env, self._scored_now(step.outcome))
            self._taken[env] += 1
            if self._by_step:
                self._experience.add_step(env, before, action, step)
            else:
                if env not in self._trajectories:
                    self._trajectories[env] = TrajectoryBuilder([before])
                self._trajectories[env].add(action, step.reward, after)
            if step.outcome:
                self._finish(env, step, step.outcome)
        if self._late:
            self._hand_on_scored(self._lag)

    def gather(self, choose: Chooser, length: int) -> bool:
        if unfinished := self._unfinished(length):
            self.step(choose, unfinished)
        if self._unfinished(length):
            return False
        self._hand_on_scored(0)
        for env in sorted(self._trajectories):
            self._experience.add_episode(self._trajectories.pop(env).build(), (), env, ended=False)
        self._taken = [0] * len(self._envs)
        return True

    def _unfinished(self, length: int) -> list[int]:
        """With late rewards, each plays on to the end of its episode, and then waits."""
        going = self._situations if self._late else ()
        return [env for env, taken in enumerate(self._taken) if taken < length or env in going]

    def _start_episode(self, env: int) -> Situation:
        seed, memory = draw_seed(self._seeds), self._actor.first_memory(1)
        task = self._curriculum.next_task(env) if self._curriculum else None
        first: Situation = self._call(env, ResumableStepper.start_episode, seed, self._limit, task)
        return first if memory is None else first._replace(memory=memory[0])

    def _finish(self, env: int, step: Step, outcome: Outcome) -> None:
        if not self._by_step:
            trajectory = self._trajectories.pop(env).build(step.terminated)
            if self._late:
                self._queue.add(Episode(trajectory, outcome))
                return
            self._experience.add_episode(trajectory, step.goal_infos, env)
        self._stats.record_episode(outcome)

    def _hand_on_scored(self, left_waiting: float) -> None:
        while len(self._queue) > left_waiting:
            self._experience.add_episode(self._queue.take())

    def _scored_now(self, outcome: Outcome) -> Outcome:
        """The next task depends on the return, so a curriculum cannot wait for the queue."""
        return outcome if outcome.job is None else outcome.scored(self._score(outcome.job))

    def end_episodes(self) -> None:
        self._situations.clear()
        self._was_cut = True
        self._cut_ended()

    def _cut_ended(self) -> None:
        super()._cut_ended()
        for env in sorted(self._trajectories.keys() - self._situations.keys()):
            trajectory = self._trajectories.pop(env).build()
            if not self._must_end:
                self._experience.add_episode(trajectory, (), env)

    def report_pending(self) -> None:
        self._queue.report_all()

    def state(self) -> State:
        episodes, between_episodes = {}, {}
        for env in self._envs:
            if env in self._situations:
                stepper = self._call(env, ResumableStepper.state)
                episodes[str(env)] = self._situations[env]._asdict() | {"driver": stepper}
                continue
            # The run may be saved for the very reason that this environment is lost.
            with contextlib.suppress(Exception if self._was_cut else EnvironmentLostError):
                if carried := self._call(env, ResumableStepper.state_between_episodes):
                    between_episodes[str(env)] = carried
        return super().state() | {
            "episodes": episodes,
            "between_episodes": between_episodes,
            "trails": {str(env): vars(each.build()) for env, each in self._trajectories.items()},
            "taken": self._taken,
            "queue": self._queue.state(),
        }

    def _restore_episodes(self, state: State) -> bool:
        if "episodes" not in state:
            return False
        self._taken = state["taken"]
        self._queue.load_state(state["queue"])
        for key, each in state["trails"].items():
            self._trajectories[int(key)] = TrajectoryBuilder.of(Trajectory(**each))
        for key, carried in state["between_episodes"].items():
            self._call(int(key), ResumableStepper.restore_between_episodes, carried, self._limit)
        for key, episode in state["episodes"].items():
            env, stepper, situation = int(key), episode.pop("driver"), Situation(**episode)
            if self._call(
                env, ResumableStepper.restore, stepper, situation.observation, self._limit
            ):
                self._situations[env] = situation
        return len(self._situations) == len(state["episodes"])

    def close(self) -> None:
        for worker in self._own_workers:
            worker.close()

    def _call(self, env: int, method: Callable[..., Any], *arguments: Any) -> Any:
        self._workers[env].send(method, *arguments)
        return self._receive([env])[0]

    def _receive(self, envs: Sequence[int]) -> list[Any]:
        """Every reply is read before an error is raised, so that the workers can still be saved."""
        replies, errors = [], []
        for env in envs:
            try:
                replies.append(self._workers[env].receive())
            except RunError as error:
                errors.append(error)
        if not errors:
            return replies
        if isinstance(errors[0], WorkerLostError):
            raise EnvironmentLostError(f"An environment's process was lost. {errors[0]}")
        raise errors[0]
