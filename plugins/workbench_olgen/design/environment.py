"""The `olgen` environment as it is registered: the factory, and what `compare` shows of it."""

import numpy as np

from workbench import Exhibit, RunView
from workbench_olgen.design.benchmark import PROTOCOL_STEPS, measure
from workbench_olgen.design.sampling import design_levels
from workbench_olgen.envs.factory import OlGen
from workbench_olgen.platformer.drawing.levels import draw_level, stack
from workbench_olgen.platformer.engine.grid import SEGMENT

_EXHIBITED_LEVELS = 30


class LevelDesign(OlGen):
    """An action is a latent vector, which a decoder turns into the level's next 16 columns.

    When an episode ends, the runner plays the level and each segment gets its reward.
    """

    def exhibit(self, run: RunView) -> Exhibit:
        """The protocol on a few levels, and the beginnings of three of them."""
        grids = list(design_levels(run, _EXHIBITED_LEVELS, PROTOCOL_STEPS, 0, self.starts))
        result = measure(self.options.task, grids)
        picture = np.array(stack([draw_level(grid[:, : 8 * SEGMENT]) for grid in grids[:3]]))
        label = f"return over {PROTOCOL_STEPS} segments"
        return Exhibit("diversity", result.diversity, label, result.mean_return, picture)
