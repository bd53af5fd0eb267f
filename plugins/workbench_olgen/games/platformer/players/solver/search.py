"""Best-first search of the engine, with a count-based penalty for places that it has often tried.

A *move* holds one set of buttons for a few frames. The open list holds moves, each packed with its
priority and its parent into an integer. A state is stored only when its move leaves the list.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench_olgen.games.platformer.engine.frame import run_frame
from workbench_olgen.games.platformer.engine.game import Game
from workbench_olgen.games.platformer.engine.state import (
    NOWHERE,
    ROWS,
    TILE,
    Button,
    Record,
    Records,
    Size,
    Status,
    record,
)
from workbench_olgen.games.platformer.players.solver.heap import pop, push
from workbench_olgen.games.platformer.players.solver.novelty import (
    History,
    is_crowded,
    new_history,
    visit,
)
from workbench_olgen.games.platformer.players.solver.tree import (
    ROOT,
    Tree,
    buttons_to,
    is_full,
    load,
    load_changes,
    new_tree,
    store,
)
from workbench_olgen.jit import announce_compile, entry_point, inlined, spliced

# Each is tried alone and with jump: move 2n holds the nth, and move 2n + 1 adds jump to it.
_LEFT, _RIGHT, _SPEED = Button.LEFT, Button.RIGHT, Button.SPEED
_STEERING = np.array([_RIGHT | _SPEED, _RIGHT, 0, _LEFT | _SPEED, Button.DOWN])
_MOVES = 2 * len(_STEERING)
_MOVES_WHEN_SMALL = _MOVES - 2  # only a large player can duck
_MOVE_BITS, _PARENT_BITS = 4, 24

# The terms of a state's priority, in px of progress.
_PX_FOR_SPEED = 4.0
_PX_A_FRAME = 1.0
_PX_A_VISIT = 12.0
# Between merged states time counts for less, or each would be searched again many times.
_MERGED_PX_A_FRAME = 0.05

# Below this there is nothing left to land on.
_PIT_Y = TILE * (ROWS + 1)
# Most levels need few nodes, and small tables are quick to clear. A search that fills them starts
# again with larger ones.
_FIRST_NODES, _GROWTH = 4000, 8
# Where the coarse search has run out, the fine one gets at least this many times its states.
_ENOUGH_FINE_STATES = 12
# A fraction of a second, so that Ctrl-C is noticed.
_WORK_A_CALL = 200_000


class Ending(IntEnum):
    """Why a search stopped."""

    PAUSED = 0
    WON = 1
    EXHAUSTED = 2
    AT_LIMIT = 3


class Result(NamedTuple):
    """A search's ending, and the masks (uint8, one a frame) that win or else go furthest."""

    ending: Ending
    buttons: NDArray[np.uint8]
    expanded: int


class Resolution(NamedTuple):
    """How finely a search tells states apart, and how often it can change the buttons."""

    grain: float  # px
    frames_a_move: int


# The coarse search can run out of states. The fine one makes the jumps that need exact timing.
COARSE, FINE = Resolution(4.0, 3), Resolution(2.0, 2)
PROGRESS = record(furthest="i8", left_bound="f8", frames_a_move="i8")


def search(game: Game, limit: int, left_bound: int = 0) -> Result:
    """Search on from the game's present state, which is left as it was.

    Coarse and fine attempts take turns, with growing tables. None expands more than `limit` states,
    or any left of the column `left_bound`.
    """
    if game.status != Status.RUNNING:
        ending = Ending.WON if game.status == Status.WIN else Ending.EXHAUSTED
        return Result(ending, np.empty(0, np.uint8), 0)
    announce_compile(_advance, "the solver")
    nodes, coarse = _FIRST_NODES, None
    while True:
        nodes = limit if 2 * nodes > limit else nodes
        if coarse is None or coarse.ending == Ending.AT_LIMIT:
            coarse = _attempt(game, nodes, left_bound, COARSE)
        if coarse.ending == Ending.WON:
            return coarse
        fine = _attempt(game, (nodes + 1) // 2, left_bound, FINE)
        if fine.ending != Ending.AT_LIMIT:
            return fine
        if nodes == limit or fine.expanded > _ENOUGH_FINE_STATES * coarse.expanded:
            return coarse
        nodes *= _GROWTH


def _attempt(game: Game, nodes: int, left_bound: int, resolution: Resolution) -> Result:
    tree, history = new_tree(nodes), new_history(nodes, game.level, left_bound, resolution.grain)
    open_list = np.empty(min(_MOVES * nodes, len(history.seen)) + _MOVES + 1, np.int64)
    open_list[0] = 0
    progress = np.array([(ROOT, TILE * left_bound, resolution.frames_a_move)], PROGRESS)
    present, ending = game.snapshot(0), int(Ending.PAUSED)
    while ending == Ending.PAUSED:
        ending = _advance(game.records, game.level, tree, history, open_list, progress)
    game.restore(present)
    game.records["change_count"] = 0
    buttons = buttons_to(tree, int(progress["furthest"][0]))
    return Result(Ending(ending), buttons, int(tree.sizes["nodes"][0]))


@entry_point
def _advance(
    games: Records,
    level: Records,
    tree: Tree,
    history: History,
    open_list: Records,
    progresses: Records,
) -> int:
    """Search for a while, and return the `Ending`."""
    game, progress, work = games[0], progresses[0], 0
    while work < _WORK_A_CALL:
        if tree.sizes[0].nodes == 0:
            # As constants, these would make numba compile `store` a second time.
            index = store(tree, game, int(np.int64(NOWHERE)), int(np.int64(0)))
        elif open_list[0] == 0:
            return Ending.EXHAUSTED.value
        elif is_full(tree) or is_crowded(history) or open_list[0] + _MOVES >= len(open_list):
            return Ending.AT_LIMIT.value
        else:
            index = _store_best(game, level, tree, open_list, progress)
        won = game.now.status == Status.WIN
        if won or game.now.player.x > tree.nodes[progress.furthest].now.player.x:
            progress.furthest = index
        if won:
            return Ending.WON.value
        work += 4 + game.now.sprite_count
        _expand(game, level, tree, history, open_list, index, progress)
    return Ending.PAUSED.value


@spliced
def _store_best(
    game: Record, level: Records, tree: Tree, open_list: Records, progress: Record
) -> int:
    """Play the best move of the open list again, and store the state that it leads to."""
    key = pop(open_list)
    parent, move = key >> _MOVE_BITS & (1 << _PARENT_BITS) - 1, key & (1 << _MOVE_BITS) - 1
    changes = load_changes(tree, game, tree.nodes[parent])
    load(tree, game, tree.nodes[parent], changes)
    frames = _hold(game, level, _buttons(move), progress.frames_a_move)
    index = store(tree, game, parent, changes)
    tree.nodes[index].buttons, tree.nodes[index].frames = _buttons(move), frames
    return index


@spliced
def _expand(
    game: Record,
    level: Records,
    tree: Tree,
    history: History,
    open_list: Records,
    index: int,
    progress: Record,
) -> None:
    node = tree.nodes[index]
    changes = load_changes(tree, game, node)
    for move in range(_MOVES_WHEN_SMALL if node.now.size == Size.SMALL else _MOVES):
        if move & 1 and not game.jump_mattered:
            continue
        load(tree, game, node, changes)
        game.jump_mattered = False
        _hold(game, level, _buttons(move), progress.frames_a_move)
        now, player = game.now, game.now.player
        reach = player.x + _PX_FOR_SPEED * player.vx
        if now.status == Status.WIN:
            cost = -(2.0**30)
        elif now.status != Status.RUNNING or player.y > _PIT_Y or player.x < progress.left_bound:
            continue
        else:
            visits = visit(history, game, level, reach - _MERGED_PX_A_FRAME * now.tick)
            if visits < 0:
                continue
            cost = _PX_A_FRAME * now.tick + _PX_A_VISIT * visits - reach
        push(open_list, (int(cost) << _PARENT_BITS | index) << _MOVE_BITS | move)


@spliced
def _hold(game: Record, level: Records, buttons: int, length: int) -> int:
    """Play one move, and count its frames."""
    now, frames, held = game.now, 0, 0
    while held < length and now.status == Status.RUNNING:
        held += now.pause == 0
        was_ready = now.ready
        run_frame(game, level, buttons)
        frames += 1
        # A landing ends the move, so that the next jump can follow at once. And a fall ends it
        # before a spare life can move the player, which the search does not use.
        if (now.ready and not was_ready) or now.player.y > _PIT_Y:
            break
    return frames


@inlined
def _buttons(move: int) -> int:
    return int(_STEERING[move >> 1] | (move & 1) * Button.JUMP.value)
