"""The `crafter` package's game, made repeatable and spared its drawing.

This is the only module that uses crafter's private names, so the extra pins its version.
"""

from typing import Any

import crafter
import numpy as np

from workbench import Array

_CREATURES = (crafter.objects.Cow, crafter.objects.Zombie, crafter.objects.Skeleton)
_EASY_DAMAGE = 5
# What the player sees on each side of him: crafter's picture of 9 x 9 less its inventory.
SIGHT = (4, 3)
# What a cell can hold, by the numbers of crafter's semantic view. 0 is beyond the world's edge.
THINGS = ("", *crafter.constants.materials, "player", "cow", "zombie", "skeleton", "arrow", "plant")


class _Player(crafter.objects.Player):  # type: ignore[misc]
    """Crafter's player, with a faster `distance`."""

    def distance(self, target: Any) -> int:
        """As crafter's, which is much of a step's time, without numpy."""
        x, y = getattr(target, "pos", target).tolist()
        own_x, own_y = self.pos.tolist()
        return int(abs(x - own_x) + abs(y - own_y))


class _StrongPlayer(_Player):
    """ELLM's rules: bare hands do 5 damage, and a table costs 1 wood."""

    def _do_object(self, obj: Any) -> None:
        if isinstance(obj, _CREATURES):
            obj.health -= _EASY_DAMAGE - 1
        super()._do_object(obj)

    def _place(self, name: str, target: Any, material: str) -> None:
        lent = int(name == "table")
        tables = self.achievements["place_table"]
        self.inventory["wood"] += lent
        super()._place(name, target, material)
        if self.achievements["place_table"] == tables:
            self.inventory["wood"] -= lent


class Game(crafter.Env):  # type: ignore[misc]
    """One game of Crafter, of at most `length` steps. With `easy`, it has ELLM's rules."""

    def __init__(self, easy: bool, length: int) -> None:
        super().__init__(length=length, seed=0)
        self.easy = easy
        self._sem_view._obj_ids |= dict.fromkeys((_Player, _StrongPlayer), THINGS.index("player"))

    def start(self, seed: int) -> None:
        self._seed, self._episode = seed, 0
        self.reset()
        self._player.__class__ = _StrongPlayer if self.easy else _Player
        self.player, self.cells = self._player, self._sem_view()

    def play(self, action: str) -> tuple[float, bool]:
        """The game's own reward, and whether it is over."""
        _, reward, over, info = self.step(self.action_names.index(action))
        self.cells = info["semantic"]
        return float(reward), bool(over)

    @property
    def daylight(self) -> float:
        return float(self._world.daylight)

    def view(self) -> Array:
        """The numbers in THINGS of the cells in sight: uint8 (9, 7), by x and then y."""
        (x, y), (across, down) = self.player.pos.tolist(), SIGHT
        padded = np.zeros(np.add(self.cells.shape, (2 * across, 2 * down)), np.uint8)
        padded[across:-across, down:-down] = self.cells
        return padded[x : x + 2 * across + 1, y : y + 2 * down + 1]

    def picture(self, side: int) -> Array:
        # At night, drawing would take numbers from the game's own generator.
        usual, self._world.random = self._world.random, np.random.RandomState(self._step)
        try:
            return np.array(self.render(np.array([side, side]).tolist()))
        finally:
            self._world.random = usual

    def _obs(self) -> None:
        return None

    def _balance_chunk(self, chunk: Any, objs: Any) -> None:
        # crafter picks from a set, whose order depends on addresses in memory.
        super()._balance_chunk(chunk, sorted(objs, key=lambda each: each.pos.tolist()))
