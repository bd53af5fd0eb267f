"""A trained policy, as users hold it."""

from typing import Any

from workbench.acting.episodes import play_episode
from workbench.acting.normalised_actor import NormalisedActor
from workbench.acting.stepper import EnvStepper
from workbench.config.schema import Config
from workbench.core.errors import UserError
from workbench.core.random_streams import draw_seed, random_stream
from workbench.interfaces.agent import Agent, MetaAgent
from workbench.interfaces.environment import Env
from workbench.interfaces.policy import Policy
from workbench.loops.meta import adapted
from workbench.workers.threads import limited_threads


class ActorPolicy(Policy):
    """Takes the environment's own observations and gives its own actions. See `load_policy`."""

    def __init__(
        self, agent: Agent, normalised_actor: NormalisedActor, config: Config, adaptations: int = 0
    ) -> None:
        self._agent, self._normalised_actor, self._config = agent, normalised_actor, config
        self._adaptations = adaptations
        self.observation_space = normalised_actor.spaces.observation
        self.action_space = normalised_actor.spaces.action
        self.seed(config.seed)

    def seed(self, seed: int) -> None:
        """Restart the stream from which actions are sampled."""
        self._rng = random_stream(seed, "policy", self._adaptations)

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        spaces = self._normalised_actor.spaces
        try:
            stored = spaces.encode(observation)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise UserError(
                f"The policy takes one observation from {self.observation_space} ({error})."
            ) from error
        return spaces.decode(self._normalised_actor.act(stored[None], self._rng, deterministic)[0])

    def adapt(self, env: Env, task: Any = None, steps: int = 1) -> "Policy":
        """For a meta agent: a new policy, adapted by playing in `env`. This one is unchanged."""
        agent, normalised_actor = self._agent, self._normalised_actor
        if not isinstance(agent, MetaAgent):
            raise UserError("Only the policy of a meta agent, such as maml, can adapt.")
        stepper, limit = EnvStepper(env, None, normalised_actor.spaces), self._config.episode_limit
        with limited_threads(self._config.threads):
            for step in range(self._adaptations, self._adaptations + steps):
                episodes = [
                    play_episode(
                        stepper, normalised_actor, draw_seed(self._rng), False, limit, task
                    )
                    for _ in range(agent.options.episodes)
                ]
                normalised_actor = adapted(agent, normalised_actor, episodes, step)
        return ActorPolicy(agent, normalised_actor, self._config, self._adaptations + steps)
