"""Compiles the critic and the rewards, in a process of its own, while a run gets its game ready."""

import numpy as np

from workbench_olgen.game.distances import dtw, js
from workbench_olgen.game.patterns import block_codes
from workbench_olgen.game.played import Scale
from workbench_olgen.game.repertoire import LATENT_SIZE, PATH_PARTS, PATH_POINTS, Repertoire
from workbench_olgen.sources.listed import ListedSource
from workbench_olgen.training.critic.distance_critic import DistanceCritic

if __name__ == "__main__":
    latents = np.eye(2, LATENT_SIZE, dtype=np.float32)
    paths = np.zeros((PATH_PARTS, 2, PATH_POINTS), np.float32)
    repertoire = Repertoire(latents, np.zeros((2, 4, 4), np.uint8), paths, 2)
    source = ListedSource(repertoire, np.arange(2))
    critic = DistanceCritic(repertoire, source, "multifacet", 2, Scale())
    observations = np.stack([latents, latents]).reshape(2, -1)
    critic.values(observations)
    critic.forward(observations, np.arange(2))
    js(*block_codes(repertoire.tiles).reshape(2, -1))
    dtw(*np.zeros((2, 4, 2)))
