"""A trained policy, as users hold it."""

from typing import Any

from workbench.acting.normalised_actor import Controller
from workbench.acting.stepper import Driver
from workbench.acting.episodes import play_episode
from workbench.config.schema import Config
from workbench.core.errors import UserError
from workbench.interfaces.agent import Agent, MetaAgent
from workbench.interfaces.environment import Env
from workbench.loops.meta import adapted
from workbench.core.state import draw_seed, random_stream
from workbench.workers.threads import limited_threads


class Policy:
    """Takes the environment's own observations and gives its own actions. See `load_policy`."""

    def __init__(
        self, agent: Agent, controller: Controller, config: Config, adaptations: int = 0
    ) -> None:
        self._agent, self._controller, self._config = agent, controller, config
        self._adaptations = adaptations
        self.observation_space = controller.spaces.observation
        self.action_space = controller.spaces.action
        self.seed(config.seed)

    def seed(self, seed: int) -> None:
        """Restart the stream from which actions are sampled."""
        self._rng = random_stream(seed, "policy", self._adaptations)

    def act(self, observation: Any, deterministic: bool = True) -> Any:
        spaces = self._controller.spaces
        try:
            stored = spaces.encode(observation)
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise UserError(
                f"The policy takes one observation from {self.observation_space} ({error})."
            ) from error
        return spaces.decode(self._controller.act(stored[None], self._rng, deterministic)[0])

    def adapt(self, env: Env, task: Any = None, steps: int = 1) -> "Policy":
        """For a meta agent: a new policy, adapted by playing in `env`. This one is unchanged."""
        agent, controller = self._agent, self._controller
        if not isinstance(agent, MetaAgent):
            raise UserError("Only the policy of a meta agent, such as maml, can adapt.")
        driver, limit = Driver(env, None, controller.spaces), self._config.episode_limit
        with limited_threads(self._config.threads):
            for step in range(self._adaptations, self._adaptations + steps):
                episodes = [
                    play_episode(driver, controller, draw_seed(self._rng), False, limit, task)
                    for _ in range(agent.options.episodes)
                ]
                controller = adapted(agent, controller, episodes, step)
        return Policy(agent, controller, self._config, self._adaptations + steps)
