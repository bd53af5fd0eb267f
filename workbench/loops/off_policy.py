"""The off-policy loop: act, store, and update from replay."""

from dataclasses import replace

from workbench.acting.episodes import Episode
from workbench.acting.normalisers import RewardScale
from workbench.core.errors import UserError
from workbench.core.random_streams import random_stream
from workbench.core.state import Array, State
from workbench.interfaces.agent import OffPolicyAgent, OffPolicyOptions
from workbench.loops.base import Loop, LoopContext
from workbench.loops.collector import Collector, Transition
from workbench.loops.scoring import ScoringQueue
from workbench.replay.buffer import ReplayBuffer


class OffPolicyLoop(Loop):
    """With late rewards, episode k reaches replay when episode k + lag ends."""

    def __init__(self, parts: LoopContext, agent: OffPolicyAgent) -> None:
        config = parts.config
        self._parts, self._agent = parts, agent
        self._options: OffPolicyOptions = agent.options
        if self._options.buffer_size < 4 * config.num_envs:
            raise UserError("agent.buffer_size must be at least four times num_envs.")
        self._late = parts.runner.env_builder.factory.late_rewards
        rng = random_stream(config.seed, "replay")
        self._replay = ReplayBuffer(self._options, parts.normalised_actor.spaces, rng)
        self._scale = RewardScale(config.normalize.rewards, self._options.gamma, config.num_envs)
        self._queue = ScoringQueue(parts)
        self._collector = Collector(parts, keep_trails=self._late)

    def advance(self) -> None:
        for transition in self._collector.step(self._collector.envs, self._choose):
            if self._late:
                self._queue_if_ended(transition)
            else:
                self._store(transition)
        options = self._options
        earned = int((self._replay.transitions - options.warmup) / options.update_every)
        for _ in range(earned - earned % options.update_burst - self._parts.stats.updates):
            self._update()

    def _choose(self, observations: Array) -> Array:
        parts = self._parts
        parts.normalised_actor.learn_moments(parts.normalised_actor.moments_of(observations))
        # A policy that the user brought is a better start than chance.
        if parts.stats.steps < self._options.warmup and not parts.config.init_from:
            return self._agent.warmup_actions(len(observations))
        return self._collector.explore(observations)

    def _store(self, transition: Transition) -> None:
        env, observation, action, step = transition
        self._replay.add(env, observation, action, step.reward, step.observation, step.terminated)
        self._scale.observe(env, [step.reward], step.outcome is not None)
        if step.outcome:
            self._replay.end_episode(env)
            self._parts.stats.record_episode(step.outcome)

    def _queue_if_ended(self, transition: Transition) -> None:
        if outcome := transition.step.outcome:
            trajectory = self._collector.take_trail(transition.env, transition.step.terminated)
            self._queue.add(Episode(trajectory, outcome))
            if len(self._queue) > self._parts.config.lag:
                scored = self._queue.take()
                self._replay.add_episode(scored)
                self._scale.observe(0, scored.rewards, ended=True)

    def _update(self) -> None:
        progress, prepare = self._parts.progress, self._parts.normalised_actor.prepare
        rows, batch = self._replay.sample(progress)
        batch = replace(
            batch,
            observations=prepare(batch.observations),
            next_observations=prepare(batch.next_observations),
            rewards=self._scale(batch.rewards),
        )
        self._parts.stats.record_update(self._agent.update(batch, progress))
        self._replay.reprioritise(rows, batch.errors)

    @property
    def between_episodes(self) -> bool:
        return not self._collector.in_episode(0)

    def end_episodes(self) -> None:
        self._collector.end_episodes()
        self._forget_cut_episodes()

    def _forget_cut_episodes(self) -> None:
        for env in self._collector.envs:
            if not self._collector.in_episode(env):
                self._replay.end_episode(env)
                self._collector.trails.pop(env, None)

    def report_pending(self) -> None:
        self._queue.report_all()

    def state(self) -> State:
        return {
            "collector": self._collector.state(),
            "replay": self._replay.state(),
            "queue": self._queue.state(),
            "reward_scale": self._scale.state(),
        }

    def load_state(self, state: State) -> None:
        self._collector.load_state(state["collector"])
        self._replay.load_state(state["replay"])
        self._queue.load_state(state["queue"])
        self._scale.load_state(state["reward_scale"])
        self._forget_cut_episodes()

    def close(self) -> None:
        self._collector.close()
