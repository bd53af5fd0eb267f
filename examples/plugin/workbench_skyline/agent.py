"""An evolutionary agent: the cross-entropy method over a linear policy."""

import numpy as np
from pydantic import Field

import workbench
from workbench import Array, State


class Linear(workbench.Actor):
    """A linear policy, whose first row of weights is the bias."""

    def __init__(self, inputs: int, outputs: int, discrete: bool) -> None:
        self.weights, self.discrete = np.zeros((inputs + 1, outputs)), discrete

    def act(self, observations: Array, rng: np.random.Generator, deterministic: bool) -> Array:
        flat = observations.reshape(len(observations), -1)
        outputs: Array = flat @ self.weights[1:] + self.weights[0]
        return outputs.argmax(1) if self.discrete else outputs

    def state(self) -> State:
        return {"weights": self.weights}

    def load_state(self, state: State) -> None:
        self.weights = state["weights"]


class CrossEntropyOptions(workbench.EvolutionOptions):
    """The options of `cem`."""

    population: workbench.Count = Field(32, ge=8, description="Population size.")
    least_std: float = Field(0.02, gt=0, description="Added to each standard deviation.")


class CrossEntropy(workbench.EvolutionAgent):
    """Fits a Gaussian to the best quarter of each generation."""

    Options = CrossEntropyOptions
    normalize_observations = True
    actor: Linear

    def __init__(self, options: CrossEntropyOptions, context: workbench.AgentContext) -> None:
        super().__init__(options, context)
        self.actor = Linear(context.observation_size, context.action_size, context.discrete)
        self.std = np.ones_like(self.actor.weights)

    def ask(self) -> list[State]:
        shape = (self.options.population, *self.std.shape)
        self.candidates = self.context.rng.normal(self.actor.weights, self.std, shape)
        return [{"weights": weights} for weights in self.candidates]

    def tell(self, returns: Array, progress: float) -> workbench.Metrics:
        elite = self.candidates[np.argsort(-returns)[: len(returns) // 4]]
        self.actor.weights, self.std = elite.mean(0), elite.std(0) + self.options.least_std
        return {"std": float(self.std.mean())}

    def state(self) -> State:
        return {"std": self.std}

    def load_state(self, state: State) -> None:
        self.std = state["std"]
