"""The host's implementation of `Policy`."""

from typing import Any

from workbench.acting.adaptation import adapted
from workbench.acting.env_batch import SingleEnv
from workbench.acting.episodes import record
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.observations import ObservationError
from workbench.acting.stepper import EnvStepper
from workbench.config.schema import Config
from workbench.core.errors import UserError
from workbench.core.random_streams import draw_seed, random_stream
from workbench.interfaces.agent import Actor, Agent, MetaAgent
from workbench.interfaces.environment import Env
from workbench.interfaces.policy import Policy
from workbench.workers.threads import limited_threads


class ActorPolicy(Policy):
    """An agent's actor behind the codecs of its spaces, after so many `adaptations`."""

    def __init__(
        self, agent: Agent, actor: NormalisedActor, config: Config, adaptations: int = 0
    ) -> None:
        self._agent, self.normalised_actor, self._config = agent, actor, config
        self._adaptations = adaptations
        self.observation_space = actor.spaces.observations.space
        self.action_space = actor.spaces.actions.space
        self.seed(config.seed)

    @property
    def actor(self) -> Actor:
        return self.normalised_actor.actor

    def seed(self, seed: int) -> None:
        self._rng = random_stream(seed, "policy", self._adaptations)

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        spaces = self.normalised_actor.spaces
        try:
            encoded = spaces.observations.encode(observation)
        except ObservationError as error:
            raise UserError(f"The policy takes one observation, and got {error}.") from None
        return spaces.actions.decode(
            self.normalised_actor.act(encoded[None], self._rng, deterministic)[0]
        )

    def adapt(self, env: Env, task: Any = None, steps: int = 1) -> Policy:
        agent, actor = self._agent, self.normalised_actor
        if not isinstance(agent, MetaAgent):
            raise UserError("Only the policy of a meta agent, such as maml, can adapt.")
        envs = SingleEnv(EnvStepper(env, actor.spaces), self._config.episode_limit)
        with limited_threads(self._config.threads):
            for step in range(self._adaptations, self._adaptations + steps):
                seeds = [draw_seed(self._rng) for _ in range(agent.options.episodes)]
                episodes = [record(envs, actor, seed, False, task)[0] for seed in seeds]
                actor = adapted(agent, actor, episodes, step)
        return ActorPolicy(agent, actor, self._config, self._adaptations + steps)
