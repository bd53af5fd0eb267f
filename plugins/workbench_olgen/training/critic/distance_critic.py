"""The distance critic: a Q function over a repertoire, for SAC.

olgen's rewards depend on how far a segment is from those before it. So Q is a bias for each
segment, plus learned piecewise-linear curves of its distances to the observed ones: in patterns,
which are known exactly, and in the hero's path, by embeddings that are learned too.
"""

import copy
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import ActionSetCritic, Array
from workbench_olgen.game.played import Scale
from workbench_olgen.game.repertoire import LATENT_SIZE, Repertoire
from workbench_olgen.game.source import Source
from workbench_olgen.jit import announce_compile, compile_ahead
from workbench_olgen.training.critic import layout
from workbench_olgen.training.critic.gradient import fill_chosen_values
from workbench_olgen.training.critic.kernel import Scratch, fill_values
from workbench_olgen.training.critic.pattern_distances import LAST_LEVEL, pattern_distances

if TYPE_CHECKING:
    from workbench_olgen.training.critic.module import CriticModule

NO_SEGMENT = -1


def compile_critic_ahead() -> None:
    compile_ahead(fill_values, f"{__package__}.compiling")


class DistanceCritic(ActionSetCritic):
    """Observations are the last `history` latent vectors, as the environment gives them."""

    def __init__(
        self, repertoire: Repertoire, source: Source, task: str, history: int, scale: Scale
    ) -> None:
        announce_compile(fill_values, "the critic")
        self._repertoire, self._source = repertoire, source
        self._distances = pattern_distances(repertoire.tiles, repertoire.size, task, scale)
        self._layout = layout.shapes(history, len(repertoire.tiles), repertoire.size)
        self._adopt(np.zeros(sum(map(math.prod, self._layout)), np.float32))
        self._weights.paths[:] = repertoire.paths.swapaxes(1, 2) / layout.TILES_A_PATH_UNIT

    def _adopt(self, parameters: Array) -> None:
        self.parameters, self._weights = parameters, layout.split(parameters, self._layout)
        self._scratch = tuple(Scratch.new(self._repertoire.size))

    def __deepcopy__(self, memo: dict[int, Any]) -> "DistanceCritic":
        """Copies share the tables, which never change."""
        twin = copy.copy(self)
        twin._adopt(self.parameters.copy())
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(self.parameters)

    @property
    def lags(self) -> int:
        """The number of segments that it observes."""
        return len(self._weights.legacy_gains)

    def history(self, observations: Array) -> Array:
        """Segment indices of shape (batch, lags), the latest first. Padding is NO_SEGMENT."""
        latents = np.asarray(observations, np.float32).reshape(-1, LATENT_SIZE)
        indices = self._repertoire.find(latents)
        if None in indices:
            padding = np.asarray(~latents.any(1))
            for place in [place for place, index in enumerate(indices) if index is None]:
                indices[place] = NO_SEGMENT if padding[place] else self._nearest(latents[place])
        return np.array(indices).reshape(len(observations), -1)[:, ::-1].copy()

    def _nearest(self, latent: Array) -> int:
        tiles = self._source.segments(latent)
        return int(self._repertoire.nearest(tiles, len(self._repertoire.tiles))[0])

    def values(self, observations: Array) -> Array:
        q = self.values_after(histories := self.history(observations))
        if (follows := self._repertoire.follows) is not None:
            q[~follows[histories[:, 0]]] = layout.BARRED
        return q

    def values_after(self, histories: Array) -> Array:
        """Q of every choice, for what `history` gives, whether it may follow or not."""
        if histories.shape[1] != self.lags:
            raise ValueError(f"the critic is for {self.lags} latent vectors")
        q = np.empty((len(histories), self._repertoire.size), np.float32)
        fill_values(tuple(self._weights), self._distances, histories, self._scratch, q)
        return q

    def forward(self, observations: Array, choices: Array) -> Array:
        history, choices = self.history(observations), choices.astype(np.int64)
        patterns = self._distances[history, choices[:, None]].astype(np.float32)
        nearest = np.sort(patterns + np.float32(LAST_LEVEL + 1) * (history < 0))
        self._pass = history, choices, patterns, nearest
        return self._chosen_values(np.zeros(len(choices), np.float32))[0]

    def backward(self, grad_values: Array) -> Array:
        return self._chosen_values(grad_values.astype(np.float32))[1]

    def _chosen_values(self, grad_values: Array) -> tuple[Array, Array]:
        q, gradient = np.empty(len(self._pass[0]), np.float32), np.zeros_like(self.parameters)
        sums = tuple(layout.split(gradient, self._layout))
        fill_chosen_values(tuple(self._weights), sums, *self._pass, grad_values.reshape(q.shape), q)
        return q, gradient

    def to_torch(self) -> "CriticModule":
        import torch

        from workbench_olgen.training.critic.module import CriticModule

        distances = torch.tensor(self._distances)
        return CriticModule(self._weights, distances, self._repertoire, self._source)
