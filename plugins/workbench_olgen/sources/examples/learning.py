"""From a game's examples to a repertoire: distinct segments, and which may follow which."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench import Array, UserError
from workbench_olgen.game.game import Game
from workbench_olgen.jit import announce_compile
from workbench_olgen.scoring.style import Examples
from workbench_olgen.sources.examples.gathering import Effort, gathered, linked
from workbench_olgen.sources.examples.kernels import network
from workbench_olgen.sources.examples.model import TileModel
from workbench_olgen.sources.examples.proposals import Proposer
from workbench_olgen.sources.examples.thinning import thinned

NO_THEME = -1
# Small examples hold few ideas, and a game that is being tried out should not take long.
_EXAMPLE_CELLS_A_SEGMENT = 4
# Each room is compared with many more than a segment is, so their number grows faster.
_EXAMPLE_CELLS_FOR_ALL_ROOMS = 1500
_SMALLEST_AIM, _LARGEST_AIM = 150, 1500
_MOST_CELLS = 1_200_000  # of all the segments
_SMALLEST_THEME = 100
_FEWEST_SEGMENTS = 12
_EFFORT = Effort(drawn=25, repaired=12, probes=6, sequels=300)
# For a game that leaves `joins` to its `solve`, which is then called for each pair.
_SOLVER_EFFORT = Effort(drawn=25, repaired=6, probes=2, sequels=24)
_LARGEST_SOLVER_AIM = 500
_TRAINING_SHARE, _LINKING_SHARE = 0.1, 0.25  # of the time


class LearnedSegments(NamedTuple):
    """Any walk along `follows` is a level in the style of the examples, and can go on for ever."""

    segments: Array  # uint8 (n, rows, columns); only rooms have a start and a finish
    follows: Array  # bool (n, n): whether j may come after i
    themes: Array  # int16 (n,): an index into `game.themes`, or NO_THEME. No two themes join


def learn_segments(
    game: Game, on_progress: Callable[[float, str], object] | None = None, seed: int = 0
) -> LearnedSegments:
    """The same each time for a game. `on_progress` gets the share that is done, and the stage."""
    report = on_progress or (lambda share, stage: None)
    examples, rng = Examples(game), np.random.default_rng(seed)
    _check_size(game)
    themes = _themes(game, examples)
    announce_compile(network.train, "the tile model")
    report(0, "Learning the style")
    model = TileModel(game, list(themes.values()), rng)
    model.train()

    cells = [sum(strip.size for strip in strips) for strips in themes.values()]
    aim, effort = _aim(game, sum(cells))
    quotas = [max(_SMALLEST_THEME, aim * each // sum(cells)) for each in cells]
    parts, done = [], _TRAINING_SHARE
    for index, ((theme, strips), quota) in enumerate(zip(themes.items(), quotas, strict=True)):
        share = (1 - _TRAINING_SHARE) * quota / sum(quotas)

        def on_round(part: float, done: float = done, share: float = share) -> None:
            report(done + share * part * (1 - _LINKING_SHARE), "Making and proving segments")

        proposer = Proposer(game, examples, model, index, strips, quota, rng)
        pool = gathered(game, proposer, quota, effort, rng, on_round)
        follows = linked(game, pool, effort, rng)
        kept = thinned(game, proposer.style, pool, follows, quota)
        _check_enough(game, pool.segments[kept], theme)
        labels = np.full(len(kept), theme, np.int16)
        parts.append(LearnedSegments(pool.segments[kept], follows[kept][:, kept], labels))
        done += share
    report(1, "Making and proving segments")
    return _together(parts, game.geometry.has_rooms)


def _themes(game: Game, examples: Examples) -> dict[int, list[Array]]:
    """The example strips of each theme, and of no theme."""
    themes: dict[int, list[Array]] = {}
    for (name, _), level in zip(game.corpus, examples.levels, strict=True):
        own = [index for index, names in enumerate(game.themes.values()) if name in names]
        for theme in own or [NO_THEME]:
            themes.setdefault(theme, []).append(game.geometry.strip(level))
    return dict(sorted(themes.items()))


def _aim(game: Game, example_cells: int) -> tuple[int, Effort]:
    """How many segments to look for, and how hard."""
    geometry = game.geometry
    largest = min(_LARGEST_AIM, _MOST_CELLS // (geometry.lines * geometry.breadth))
    aim = example_cells // _EXAMPLE_CELLS_A_SEGMENT
    if geometry.has_rooms:
        aim = round(_LARGEST_AIM * (example_cells / _EXAMPLE_CELLS_FOR_ALL_ROOMS) ** 2)
    aim = max(_SMALLEST_AIM, min(largest, aim))
    if type(game).joins is Game.joins and not geometry.has_rooms:
        return min(aim, _LARGEST_SOLVER_AIM), _SOLVER_EFFORT
    return aim, _EFFORT


def _together(parts: list[LearnedSegments], rooms: bool) -> LearnedSegments:
    segments = np.concatenate([part.segments for part in parts])
    themes = np.concatenate([part.themes for part in parts])
    follows = np.full((len(segments),) * 2, rooms)
    for part in parts:
        own = themes == part.themes[0]
        follows[np.ix_(own, own)] = part.follows
    return LearnedSegments(segments, follows, themes)


def _check_size(game: Game) -> None:
    geometry = game.geometry
    lines = sum(geometry.length(level.grid) for level in game.corpus)
    if not geometry.has_rooms and lines < 2 * geometry.lines:
        raise UserError(
            f"The examples of {game.name} ({_listed(game)}) have {lines} {geometry.line_word}s in "
            f"all, which is too little to learn from. Give at least {2 * geometry.lines}; a few "
            "hundred make varied levels."
        )


def _check_enough(game: Game, segments: Array, theme: int) -> None:
    noun = "rooms" if game.geometry.has_rooms else "segments"
    whose = f"{game.name} ({_listed(game)})"
    if theme != NO_THEME:
        whose = f"the theme '{list(game.themes)[theme]}' of {game.name}"
    if len(segments) < _FEWEST_SEGMENTS:
        raise UserError(
            f"The examples of {whose} gave {len(segments)} distinct {noun} that the hero can pass, "
            f"and a designer needs {_FEWEST_SEGMENTS}. Check the tiles' roles and the hero's "
            "movement, or add more examples, and more varied ones."
        )
    for verb, suits in (("begin", game.can_start), ("end", game.can_finish)):
        if not suits(segments).any():
            raise UserError(
                f"No level can {verb} with any of the {noun} in the style of {whose}. "
                "Add examples with more safe places to stand."
            )


def _listed(game: Game) -> str:
    first, *others = (level.name for level in game.corpus)
    return f"{first} and {len(others)} more" if others else first
