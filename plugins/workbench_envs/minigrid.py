"""MiniGrid's observations, in a form that agents take."""

from typing import Any

import gymnasium
import numpy as np

from workbench import Array, Env, import_extra


class OneHotView(gymnasium.ObservationWrapper[Array, Any, Any]):
    """The agent's view, with a plane for each object, colour and state. The mission is left out."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        constants = import_extra("minigrid.core.constants", "minigrid")
        tables = constants.OBJECT_TO_IDX, constants.COLOR_TO_IDX, constants.STATE_TO_IDX
        # The agent's own cell can hold its direction, of four, as its state.
        counts = np.add([len(table) for table in tables], (0, 0, 1))
        self._first_planes = counts.cumsum() - counts
        space: Any = env.observation_space
        self._shape = (*space["image"].shape[:2], int(counts.sum()))
        self.observation_space = gymnasium.spaces.Box(0, 1, self._shape, np.uint8)

    def observation(self, observation: dict[str, Any]) -> Array:
        planes = np.zeros(self._shape, np.uint8)
        np.put_along_axis(planes, observation["image"] + self._first_planes, 1, axis=2)
        return planes
