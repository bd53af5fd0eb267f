"""An environment's spaces, translated into the two simple forms that agents see."""

from gymnasium import spaces as gym

from workbench.acting.actions import ActionCodec
from workbench.acting.observations import ObservationCodec
from workbench.acting.space_parts import Space, parts_of, space_from_state, space_state
from workbench.core.errors import UserError
from workbench.core.state import State

_SUPPORTED = (gym.Box, gym.Discrete, gym.MultiDiscrete, gym.MultiBinary)


class Spaces:
    """The codecs of an observation space and an action space."""

    def __init__(self, observation: Space, action: Space, action_limit: float | None) -> None:
        for space in (*parts_of(observation), *parts_of(action)):
            if not isinstance(space, _SUPPORTED):
                raise UserError(
                    f"No agent handles the space {space}. Turn it into Box or Discrete spaces "
                    "with a wrapper (--set wrappers=[module:Class])."
                )
        self.observations = ObservationCodec(observation)
        self.actions = ActionCodec(action, action_limit)
        self._action_limit = action_limit

    def check_same(self, other: "Spaces", owner: str) -> None:
        """Refuse the spaces of `owner` if a policy for these cannot act in them."""
        if self._describe() != other._describe():
            raise UserError(
                f"The policy is for {self._describe()}, but {owner} has {other._describe()}."
            )

    def state(self) -> State:
        return {
            "observation": space_state(self.observations.space),
            "action": space_state(self.actions.space),
            "action_limit": self._action_limit,
        }

    @classmethod
    def from_state(cls, state: State) -> "Spaces":
        observation, action = (space_from_state(state[key]) for key in ("observation", "action"))
        return cls(observation, action, state["action_limit"])

    def _describe(self) -> str:
        shape, actions = self.observations.shape, self.actions
        return f"observations of shape {shape} and {actions.size} {actions.kind} actions"
