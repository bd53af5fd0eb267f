"""The covariance matrix adaptation evolution strategy (Hansen, 2016), over a policy's weights."""

import statistics

import numpy as np
from pydantic import Field

from workbench import AgentContext, Array, Count, EvolutionAgent, EvolutionOptions, Metrics, State
from workbench_agents.actors import NetworkActor
from workbench_agents.cma_search import Search, usual_population
from workbench_agents.networks import Width
from workbench_agents.networks.mlp import Mlp, named_layers

# A full covariance costs the cube of this a generation, and the square in generations to learn.
MOST_WEIGHTS_FOR_FULL = 200
_MOST_DOUBLINGS = 3
_SPREAD_RANGE = (1e-6, 1e3)  # as multiples of the first


class CMAESOptions(EvolutionOptions):
    hidden: list[Width] = Field([], description="Widths of tanh layers; none makes it linear.")
    sigma: float = Field(0.5, gt=0, description="The first spread of the weights.")
    population: Count | None = Field(
        None, ge=4, le=100_000, description="Candidates a generation; unset, 4 + 3 ln(weights)."
    )
    diagonal: bool | None = Field(
        None,
        description=f"Learn no correlations; unset, so above {MOST_WEIGHTS_FOR_FULL} weights.",
    )
    patience: Count = Field(
        30,
        description="Generations that must beat as many before them, or it restarts; 0 is never.",
    )


class CMAES(EvolutionAgent):
    """Searches a policy's weights. Its policy is the mean of the search, never a lucky sample.

    When it stalls it starts again around that mean, with the first spread and twice the population.
    """

    Options = CMAESOptions
    normalize_observations = True

    def __init__(self, options: CMAESOptions, context: AgentContext) -> None:
        super().__init__(options, context)
        sizes = [context.observation_size, *options.hidden, context.action_size]
        self.network = Mlp(sizes, "tanh", context.rng, gain=0)
        self.actor = NetworkActor(self.network, context.discrete)
        self.restarts = 0
        self.search: Search | None = None
        self._medians: list[float] = []

    def ask(self) -> list[State]:
        self.search = self.search or self._new_search()
        candidates = self.search.ask(self.context.rng)
        return [named_layers(each.astype(np.float32), self.network.sizes) for each in candidates]

    def tell(self, returns: Array, progress: float) -> Metrics:
        search = self.search
        assert search
        # Equal returns have no order to learn from, and following one would walk the mean away.
        if np.ptp(returns) > 0:
            search.tell(returns)
            self.network.values[:] = search.state["mean"]
        self._medians = [*self._medians, float(np.median(returns))][-2 * self.options.patience :]
        metrics = {"spread": search.spread, "population": len(returns), "restarts": self.restarts}
        if self.options.patience and self._has_stalled(search.spread):
            self.restarts += 1
            self.search, self._medians = None, []
        return metrics

    def _new_search(self) -> Search:
        options: CMAESOptions = self.options
        weights = len(self.network.values)
        population = options.population or usual_population(weights)
        diagonal = weights > MOST_WEIGHTS_FOR_FULL if options.diagonal is None else options.diagonal
        doublings = min(self.restarts, _MOST_DOUBLINGS)
        return Search(self.network.values, options.sigma, population << doublings, diagonal)

    def _has_stalled(self, spread: float) -> bool:
        if not _SPREAD_RANGE[0] < spread / self.options.sigma < _SPREAD_RANGE[1]:
            return True
        half = self.options.patience
        earlier, later = self._medians[:half], self._medians[half:]
        return len(later) == half and statistics.fmean(later) <= statistics.fmean(earlier)

    def state(self) -> State:
        search = self.search.state if self.search else None
        return {"search": search, "restarts": self.restarts, "medians": self._medians}

    def load_state(self, state: State) -> None:
        self.restarts, self._medians = state["restarts"], state["medians"]
        if state["search"]:
            self.search = self._new_search()
            self.search.state = state["search"]
