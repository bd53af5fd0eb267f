"""The named actions, and what each does in the game."""

from typing import NamedTuple

VERBS = ("mine", "eat", "attack", "chop", "drink", "place", "make")
TOOLS = tuple(
    f"{stuff} {tool}" for tool in ("pickaxe", "sword") for stuff in ("wood", "stone", "iron")
)
NOUNS = (
    *("zombie", "skeleton", "cow", "plant", "tree", "grass", "water"),
    *("stone", "coal", "iron", "diamond", "table", "furnace", *TOOLS),
)


class ActionEffect(NamedTuple):
    """What a named action does in the game."""

    command: str = "noop"  # crafter's action
    achievement: str | None = None  # whose count rises when it succeeds
    faced: str | None = None  # what the player must face, or else nothing happens


_PLAIN = {
    "do nothing": ActionEffect(),
    **{f"move {way}": ActionEffect(f"move_{way}") for way in ("left", "right", "up", "down")},
    "sleep": ActionEffect("sleep"),
}
_ON_WHAT_IS_FACED = {
    "chop tree": "collect_wood",
    "chop grass": "collect_sapling",
    "drink water": "collect_drink",
    "eat cow": "eat_cow",
    "eat plant": "eat_plant",
    "attack zombie": "defeat_zombie",
    "attack skeleton": "defeat_skeleton",
    **{f"mine {ore}": f"collect_{ore}" for ore in ("stone", "coal", "iron", "diamond")},
}
_BUILDING = (
    *(f"place {thing}" for thing in ("stone", "table", "furnace", "plant")),
    *(f"make {tool}" for tool in TOOLS),
)

EASIER = {
    **_PLAIN,
    **{name: ActionEffect("do", done, name.split()[1]) for name, done in _ON_WHAT_IS_FACED.items()},
    **{name: ActionEffect(name.replace(" ", "_"), name.replace(" ", "_")) for name in _BUILDING},
}
_CROSSED = (f"{verb} {noun}" for verb in VERBS for noun in NOUNS)
HARDER = _PLAIN | {name: EASIER.get(name, ActionEffect()) for name in _CROSSED}
