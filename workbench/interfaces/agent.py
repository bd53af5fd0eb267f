"""The four kinds of agent. None steps an environment, writes a file or prints."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from pydantic import Field

from workbench.core.errors import UserError
from workbench.core.options import Count, Options
from workbench.core.state import Array, State
from workbench.interfaces.action_set import ActionSet

if TYPE_CHECKING:
    import torch

# Named numbers from one update, such as {"loss/critic": 0.3}.
Metrics: TypeAlias = dict[str, float]


def _no_action_set() -> None:
    return None


@dataclass(frozen=True)
class AgentContext:
    """What an agent is told of its run. The host turns every space into these two simple forms.

    Observations are float32 vectors, or images scaled to [0, 1]. An action is an index below
    `action_size` if `discrete`, else `action_size` numbers that the host clips to [-1, 1].
    """

    observation_shape: tuple[int, ...]
    action_size: int
    discrete: bool
    rng: np.random.Generator  # the agent's only source of chance; the host saves its state
    device: str = "cpu"
    # Gives what `Environment.action_set` offers. Call it in `__init__`, and only if you need it.
    action_set: Callable[[], ActionSet | None] = _no_action_set

    @property
    def observation_size(self) -> int:
        return int(np.prod(self.observation_shape))


@dataclass(frozen=True)
class Batch:
    """Transitions for an off-policy update: Q(s, a) should be reward + discount * V(next s)."""

    observations: Array
    actions: Array
    rewards: Array  # summed over the n steps, with their discounts
    next_observations: Array
    discounts: Array  # 0 after a termination, and not after a truncation
    weights: Array  # importance weights; all 1 unless replay is prioritised
    errors: Array  # for prioritised replay, the agent writes each transition's TD error here


@dataclass(frozen=True)
class Trajectory:
    """Consecutive steps of one episode, with one more observation than actions."""

    observations: Array
    actions: Array
    rewards: Array
    terminated: bool  # if not, the last observation still has a value


class Actor(ABC):
    """The part of an agent that acts. It is all that a checkpoint needs to evaluate."""

    @abstractmethod
    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        """An action for each observation of a batch. It must not change the actor."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def load_state(self, state: State) -> None: ...

    def to_torch(self) -> "torch.nn.Module":
        """A module that gives the deterministic actions, for `workbench export`."""
        raise UserError(f"{type(self).__name__} cannot be exported: it has no to_torch method.")


class Agent(ABC):
    """A learner. Subclass one of the four kinds below, and set `actor` in `__init__`."""

    Options: ClassVar[type[Options]] = Options
    action_kinds: ClassVar[tuple[str, ...]] = ("continuous", "discrete")
    normalize_observations: ClassVar[bool] = False

    actor: Actor

    def __init__(self, options: Any, context: AgentContext) -> None:
        self.options = options
        self.context = context

    def state(self) -> State:
        """All that training changes, apart from the actor and `context.rng`."""
        return {}

    def load_state(self, state: State) -> None:
        """Called after the actor's `load_state`."""
        return


class _SteppingAgent(Agent):
    def explore(self, observations: Array, progress: float) -> Array:
        """Actions for training. `progress` runs from 0 to 1 over the run's horizon."""
        return self.actor.act(observations, self.context.rng, deterministic=False)


class OffPolicyOptions(Options):
    gamma: float = Field(0.99, ge=0, le=1, description="Discount factor.")
    batch_size: Count = Field(256, ge=1, description="Transitions in an update.")
    update_every: float = Field(1.0, gt=0, description="Transitions gathered for each update.")
    update_burst: Count = Field(1, ge=1, description="Updates that are saved up and made together.")
    warmup: Count = Field(1000, description="Steps of random actions before the first update.")
    buffer_size: Count = Field(1_000_000, ge=16, description="Observations that replay keeps.")
    n_step: Count = Field(1, ge=1, le=100, description="Rewards summed before bootstrapping.")
    priority: float = Field(
        0.0, ge=0, le=1, description="Exponent of prioritised replay; 0 samples uniformly."
    )


class OffPolicyAgent(_SteppingAgent):
    """Learns from batches that the host draws from a replay buffer."""

    Options: ClassVar[type[OffPolicyOptions]] = OffPolicyOptions

    @abstractmethod
    def update(self, batch: Batch, progress: float) -> Metrics: ...


class OnPolicyOptions(Options):
    gamma: float = Field(0.99, ge=0, le=1, description="Discount factor.")
    rollout: Count = Field(2048, ge=1, description="Steps of each environment between updates.")


class OnPolicyAgent(_SteppingAgent):
    """Learns from what its present actor has just done."""

    Options: ClassVar[type[OnPolicyOptions]] = OnPolicyOptions

    @abstractmethod
    def update(self, rollout: Sequence[Trajectory], progress: float) -> list[Metrics]:
        """Learn from a rollout, and return the metrics of each gradient step taken."""


class EvolutionOptions(Options):
    episodes: Count = Field(1, ge=1, description="Episodes that score a candidate.")


class EvolutionAgent(Agent):
    """Proposes actors and is told their returns. Its actor must pickle, to go to the workers."""

    Options: ClassVar[type[EvolutionOptions]] = EvolutionOptions

    @abstractmethod
    def ask(self) -> list[State]:
        """A generation of candidates, each a state for the actor."""

    @abstractmethod
    def tell(self, returns: Array, progress: float) -> Metrics:
        """Take each candidate's mean return, and update the actor."""


class MetaOptions(Options):
    tasks: Count = Field(20, ge=1, description="Tasks in an update.")
    episodes: Count = Field(20, ge=1, description="Episodes of a task for each adaptation step.")
    adaptation_steps: Count = Field(1, ge=1, description="Adaptation steps that it trains for.")


class MetaAgent(Agent):
    """Learns an actor that adapts quickly. Its actor must pickle, to go to the workers."""

    Options: ClassVar[type[MetaOptions]] = MetaOptions

    @abstractmethod
    def adapt(self, actor: Actor, episodes: Sequence[Trajectory], step: int) -> Actor:
        """A new actor, from episodes that `actor` played after `step` earlier adaptations.

        Evaluation calls this too, so it must not change the agent or draw from its generator.
        """

    @abstractmethod
    def update(self, tasks: Sequence[Sequence[Sequence[Trajectory]]], progress: float) -> Metrics:
        """Learn from `tasks[task][step]`: a task's episodes after that many adaptations."""
