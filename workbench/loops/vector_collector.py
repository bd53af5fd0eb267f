"""Collecting experience from a vector environment, as arrays."""

from collections.abc import Callable

import numpy as np
from gymnasium.vector import AutoresetMode

from workbench.acting.envs import vector_state
from workbench.acting.failures import close_with_warning
from workbench.acting.stepping.vector_stepper import VectorStep, VectorStepper
from workbench.acting.trajectories import Situation
from workbench.core.random_streams import draw_seed
from workbench.core.state import Array, State
from workbench.interfaces.environment import VectorEnv
from workbench.loops.base import LoopContext
from workbench.loops.collector import Chooser, Collector
from workbench.loops.experience import Experience, Transitions

# Without `get_state`, a resume replays every action since the last seed. To bound its time and
# memory, all episodes are truncated and seeded anew after this many steps, or bytes of actions.
STEPS_PER_SEED = 1 << 14
_BYTES_PER_SEED = 1 << 28


class VectorCollector(Collector):
    """Steps all the training environments at once."""

    def __init__(self, context: LoopContext, experience: Experience, env: VectorEnv) -> None:
        super().__init__(context, experience)
        config, codec = context.config, context.runner.spaces.actions
        self._env, self._seed, self._taken = env, 0, 0
        self._stepper = VectorStepper(
            env, context.runner.spaces, config.action_masks, context.runner.stepper.goals
        )
        self._watched: Callable[[Array], VectorStep]
        self._watched = context.runner.env_builder.watch.sampling(self._step)
        self._is_running, self._has_state = False, vector_state.has_state(env)
        self._memory: Array | None = None
        self._actions: list[Array] = []  # since the seed
        step_bytes = env.num_envs * codec.dtype.itemsize * int(np.prod(codec.shape))
        self._steps_per_seed = min(STEPS_PER_SEED, max(1, _BYTES_PER_SEED // step_bytes))

    def in_episode(self) -> list[bool]:
        return [self._is_running] * self._stepper.count

    def step(self, choose: Chooser) -> None:
        stepper, stats, curriculum = self._stepper, self._stats, self._curriculum
        if not self._is_running:
            self._start()
        before = Situation(stepper.observations, stepper.masks, self._memory)
        stats.has_masks |= before.mask is not None
        actions, memory = choose(before)
        step = self._watched(actions)
        stats.steps += int(np.count_nonzero(step.taken))
        for row, outcome in step.outcomes.items():
            stats.record_episode(outcome)
            if curriculum:
                curriculum.report(row, outcome)
                self._assign(row)
        ended = step.ended
        if memory is not None:
            self._memory = np.where((step.taken & ~ended)[:, None], memory, np.float32(0))
        if not self._has_state:
            self._actions.append(actions)
            if len(self._actions) == self._steps_per_seed:
                self._is_running, ended = False, np.ones_like(ended)
        after = Situation(step.observations, step.masks, memory)
        self._experience.add_steps(
            Transitions(before, actions, step.rewards, after, step.taken, step.terminated, ended)
        )

    def gather(self, choose: Chooser, length: int) -> bool:
        self.step(choose)
        self._taken = self._taken + 1 if self._taken + 1 < length else 0
        return not self._taken

    def end_episodes(self) -> None:
        self._is_running = False
        self._cut_ended()

    def state(self) -> State:
        state = super().state() | {"taken": self._taken}
        if self._is_running:
            state |= {"seed": self._seed, "stepper": self._stepper.state(), "memory": self._memory}
            if self._has_state:
                state |= vector_state.state_of(self._env)
            else:
                state["actions"] = np.array(self._actions)
        return state

    def _restore_episodes(self, state: State) -> bool:
        if "episodes" in state:
            return not state["episodes"]
        self._taken = state["taken"]
        if "stepper" not in state:
            return True
        self._seed, self._memory, saved = state["seed"], state["memory"], state["stepper"]
        self._stepper.reset(self._seed)
        if "env" in state and self._has_state:
            vector_state.restore(self._env, state, saved["lengths"], saved["idle"])
            self._stepper.load_state(saved)
        else:
            self._actions = list(state.get("actions", ()))
            for actions in self._actions:
                self._step(actions)
        reached = self._stepper.state()
        self._is_running = all(
            np.array_equal(reached[name], saved[name]) for name in ("observations", "totals")
        )
        return self._is_running

    def close(self) -> None:
        close_with_warning(self._env.close)

    def _start(self) -> None:
        self._seed, self._actions = draw_seed(self._seeds), []
        self._stepper.reset(self._seed)
        self._memory = self._actor.first_memory(self._stepper.count)
        if self._curriculum:
            for row in range(self._stepper.count):
                self._assign(row)
        self._is_running = True

    def _step(self, actions: Array) -> VectorStep:
        step = self._stepper.step(actions)
        is_disabled = self._stepper.autoreset is AutoresetMode.DISABLED
        if step.outcomes and is_disabled and not self._curriculum:
            self._stepper.restart(step.ended)
        return step

    def _assign(self, row: int) -> None:
        assert self._curriculum
        only = np.arange(self._stepper.count) == row
        self._stepper.restart(only, {"task": self._curriculum.next_task(row)})
