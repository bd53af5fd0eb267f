"""Starting again shortly before a failure, so that training is spent where the player loses."""

import numpy as np

from workbench import Array, State
from workbench_olgen.games.platformer.players.batch.games import Games

# How far before the failure, in frames: a jump lasts about 17.
_LEAST_BACK, _MOST_BACK = 12, 60


class Retries:
    """Keeps each game's buttons. The engine is deterministic, so they lead back to any moment."""

    def __init__(self, games: Games, most: int, frames: int) -> None:
        count = len(games.now)
        self._games, self._most, self._frames = games, most, frames
        self._buttons, self._rows = np.zeros((count, 256), np.uint8), np.arange(count)
        self._steps, self._left = np.zeros(count, np.int64), np.zeros(count, np.int64)

    def record(self, buttons: Array, playing: Array) -> None:
        if self._steps.max() == self._buttons.shape[1]:
            self._buttons = np.hstack([self._buttons, np.zeros_like(self._buttons)])
        self._buttons[self._rows, self._steps] = buttons
        self._steps += playing

    def begin_level(self, row: int) -> None:
        self._steps[row], self._left[row] = 0, self._most

    def retry(self, row: int, wasted_steps: int, rng: np.random.Generator) -> bool:
        """Whether the level had a retry left. `wasted_steps` came after the failure."""
        if not self._left[row]:
            return False
        back = wasted_steps + int(rng.integers(_LEAST_BACK, _MOST_BACK)) // self._frames
        self._left[row] -= 1
        self._steps[row] = steps = max(0, self._steps[row] - back)
        self._games.replay(row, self._buttons[row, :steps], self._frames)
        return True

    def state(self) -> State:
        buttons = self._buttons[:, : self._steps.max() + 1]
        return {"buttons": buttons.copy(), "steps": self._steps.copy(), "left": self._left.copy()}

    def load_state(self, state: State) -> None:
        self._buttons = state["buttons"].astype(np.uint8)
        self._steps[:], self._left[:] = state["steps"], state["left"]
