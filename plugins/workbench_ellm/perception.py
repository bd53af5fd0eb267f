"""A scene of the game in words, in numbers, and as the actions that make sense in it."""

import crafter
import numpy as np

from workbench import Array
from workbench_ellm.actions import EASIER
from workbench_ellm.game import SIGHT, THINGS, Game

_FULL = 9
_FEELINGS = {"health": "hurt", "food": "hungry", "drink": "thirsty", "energy": "sleepy"}
_DIRECTIONS = ((-1, 0), (1, 0), (0, -1), (0, 1))
_KINDS = np.arange(len(THINGS))
# The cells in sight, the nearest first.
_OFFSETS = (
    np.array(
        sorted(
            np.ndindex(2 * SIGHT[0] + 1, 2 * SIGHT[1] + 1),
            key=lambda cell: abs(cell[0] - SIGHT[0]) + abs(cell[1] - SIGHT[1]),
        )
    )
    - SIGHT
)
_CELLS = tuple((_OFFSETS + SIGHT).T)


class Perception:
    """What the player perceives at one step."""

    def __init__(self, game: Game) -> None:
        self._game, self._player, self._view = game, game.player, game.view()
        self._matches = self._view[_CELLS] == _KINDS[:, None]
        self._is_seen = self._matches.any(1)
        self.seen = [
            t for t, s in zip(THINGS, self._is_seen, strict=True) if s and t not in ("", "player")
        ]
        self.faced: str = THINGS[self._beside(self._player.facing)]

    def caption(self) -> str:
        parts = self._statements().items()
        return " ".join(f"{start} {', '.join(words)}." for start, words in parts if words)

    def facts(self) -> list[str]:
        """The caption, one thing a sentence. What is faced is also seen."""
        parts: dict[str, list[str]] = self._statements() | {"You face": []}
        return [f"{start} {word}." for start, words in parts.items() for word in words]

    def _statements(self) -> dict[str, list[str]]:
        inventory = self._player.inventory
        held = [
            n.replace("_", " ") for n, count in inventory.items() if count and n not in _FEELINGS
        ]
        return {
            "You see": self.seen,
            "You face": [self.faced] if self.faced else [],
            "You have": held,
            "You feel": [feeling for name, feeling in _FEELINGS.items() if inventory[name] < _FULL],
        }

    def features(self) -> Array:
        """For each kind of thing, whether and which way the nearest is, whether it is faced, and
        whether it is beside the player. Then the inventory and the achievements so far.

        It is one float32 vector, within [-1, 1].
        """
        player, nearest = self._player, _OFFSETS[self._matches.argmax(1)] * self._is_seen[:, None]
        beside = [self._beside(way) for way in (player.facing, *_DIRECTIONS)]
        counts = np.array(list(player.inventory.values()))
        parts = [
            self._is_seen,
            # The first step away matters most.
            (np.sign(nearest) + nearest / SIGHT).ravel() / 2,
            (np.array(beside)[:, None] == _KINDS).ravel(),
            np.sqrt(counts / _FULL),
            [count > 0 for count in player.achievements.values()],
            [*player.facing, player.sleeping, self._game.daylight],
        ]
        return np.concatenate(parts, dtype=np.float32)

    def sensible_actions(self) -> list[str]:
        return [name for name in EASIER if self._makes_sense(name)]

    def _makes_sense(self, name: str) -> bool:
        rules, (verb, _, noun) = crafter.constants, name.partition(" ")
        if name == "sleep":
            return bool(self._player.inventory["energy"] < _FULL)
        if verb == "place":
            easy = {"wood": 1} if noun == "table" and self._game.easy else None
            return self._has(easy or rules.place[noun]["uses"])
        if verb == "make":
            recipe = rules.make[noun.replace(" ", "_")]
            return self._has(recipe["uses"]) and set(recipe["nearby"]) <= set(self.seen)
        tools = rules.collect.get(noun, {}).get("require", {})
        return EASIER[name].faced in self.seen and self._has(tools)

    def _has(self, needs: dict[str, int]) -> bool:
        return all(self._player.inventory[name] >= count for name, count in needs.items())

    def _beside(self, way: tuple[int, int]) -> int:
        return int(self._view[SIGHT[0] + way[0], SIGHT[1] + way[1]])
