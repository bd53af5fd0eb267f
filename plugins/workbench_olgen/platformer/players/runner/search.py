"""The runner's best-first search over moves, after Robin Baumgarten's agent.

A node is a game two frames after its parent's, with one move held for both. Published scores
depend on the path that this search finds, so its oddities are kept on purpose.
"""

from typing import NamedTuple

import numpy as np

from workbench_olgen.platformer.engine.jit import inlined, spliced
from workbench_olgen.platformer.engine.player import acceleration
from workbench_olgen.platformer.engine.sprites import FRICTION
from workbench_olgen.platformer.engine.state import Button, Record, Records, Status, f32, record
from workbench_olgen.platformer.players.runner.open_list import MAX_NODES, POOL, clear, pop, push
from workbench_olgen.platformer.players.runner.simulation_cache import (
    FRAMES_A_MOVE,
    MAX_STEPS,
    MOVES,
    NO_MOVE,
    NODES_A_FRAME,
    Futures,
    find_root,
    follow,
    new_futures,
)

LOOK_AHEAD = 176
REPEAT_PENALTY = f32(1500)
ROOT = 0
# The order in which a node's children, one for each of MOVES, count as having entered the pool.
TIE_RANKS = np.array([2, 3, 4, 5, 0, 1, 6, 7, 8, 9])

_PLACES_X, _PLACES_Y = 128, 64

NODE = record(
    x="f4",  # the player's, once the node is simulated
    y="f4",
    vx="f4",
    value="f4",  # the estimate, until the node is simulated
    future="u2",
    parent="u2",
    depth="u2",
    first_ticket="u2",  # the place of its children in the order of entry to the pool
    same_place="u2",  # the next accepted node in its cell of `places`
    move="u1",  # an index into MOVES
    first_move="i1",
    simulated="?",
    repeat="?",
    may_jump="?",
    running="?",
)
TALLY = record(pool=POOL, nodes="i8", tickets="i8", best="i8", furthest="i8", accepted="i8")


class Search(NamedTuple):
    """Working memory, which any number of searches can use in turn."""

    known: Futures
    tallies: Records
    nodes: Records
    places: Records  # accepted nodes by position; 0, the root, marks an empty cell
    depths: Records  # for each cell of `places`, a bit for the depth of each node in it
    accepted: Records  # the cells of `places` in use


def new_search() -> Search:
    return Search(
        known=new_futures(),
        tallies=np.zeros(1, TALLY),
        nodes=np.zeros(MAX_NODES, NODE),
        places=np.zeros(_PLACES_X * _PLACES_Y, np.uint16),
        depths=np.zeros(_PLACES_X * _PLACES_Y, np.uint16),
        accepted=np.zeros(MAX_STEPS, np.uint16),
    )


@spliced
def start_search(search: Search, present: Record, level: Records, move: int) -> None:
    """Root a new search where the present game will be after the move."""
    tally, root = search.tallies[0], search.nodes[ROOT]
    for index in range(tally.accepted):
        search.places[search.accepted[index]] = ROOT
        search.depths[search.accepted[index]] = 0
    clear(tally.pool)
    tally.tickets = tally.accepted = 0
    tally.nodes, tally.best, tally.furthest = 1, ROOT, ROOT
    root.future = find_root(search.known, present, level, move)
    moment = search.known.futures[root.future].now
    _arrive(root, moment)
    root.depth, root.first_move = 0, NO_MOVE
    root.value = _frames_to_go(root.x, f32(0))
    _expand(search, ROOT)


@spliced
def search_frame(search: Search, level: Records) -> int:
    """Search for one frame's worth of nodes at most, and return how many it took."""
    tally, nodes = search.tallies[0], search.nodes
    root_x, last, steps = nodes[ROOT].x, tally.best, 0
    while tally.pool.size > 0 and steps < NODES_A_FRAME:
        steps += 1
        last = pop(tally.pool)
        if _step(search, level, last) and nodes[tally.best].x - root_x >= LOOK_AHEAD:
            break
    fell_short = nodes[last].x - root_x < LOOK_AHEAD
    if fell_short and nodes[tally.furthest].x > nodes[tally.best].x + f32(20):
        tally.best = tally.furthest
    return steps


@inlined
def best_move(search: Search) -> int:
    return int(search.nodes[search.tallies[0].best].first_move)


@spliced
def _step(search: Search, level: Records, index: int) -> bool:
    """Accept a node, or put it back with a worse value."""
    tally, node = search.tallies[0], search.nodes[index]
    expected = node.value
    if not node.simulated:
        _offer_child(search, _signed(node.parent), _signed(node.move) + 1)
        _simulate(search, level, node)
    if not node.repeat and _was_there_before(search, node):
        node.repeat = True
        node.value += REPEAT_PENALTY
    elif node.value - expected <= f32(0.1):
        _accept(search, index)
        return True
    penalised = node.value - expected > REPEAT_PENALTY / f32(2)
    push(tally.pool, _priority(node), tally.tickets, index, penalised)
    tally.tickets += 1
    return False


@inlined
def _accept(search: Search, index: int) -> None:
    tally, nodes, node = search.tallies[0], search.nodes, search.nodes[index]
    place = _place(int(node.x), int(node.y))
    node.same_place, search.places[place] = search.places[place], index
    search.depths[place] |= _depth_bit(_signed(node.depth))
    search.accepted[tally.accepted] = place
    tally.accepted += 1
    _expand(search, index)
    if node.value < nodes[tally.best].value:
        tally.best = index
    if node.x > nodes[tally.furthest].x:
        tally.furthest = index


@inlined
def _expand(search: Search, index: int) -> None:
    tally, node = search.tallies[0], search.nodes[index]
    if node.running:
        node.first_ticket = tally.tickets
        tally.tickets += len(MOVES)
        _offer_child(search, index, 0)


@inlined
def _offer_child(search: Search, parent_index: int, move: int) -> None:
    """Put the parent's first allowed move, from this one on, into the pool."""
    tally, parent = search.tallies[0], search.nodes[parent_index]
    while move < len(MOVES) and MOVES[move] & Button.JUMP and not parent.may_jump:
        move += 1
    if move == len(MOVES):
        return
    child = search.nodes[tally.nodes]
    child.parent, child.depth, child.move = parent_index, _signed(parent.depth) + 1, move
    child.first_move = move if parent_index == ROOT else parent.first_move
    child.simulated = child.repeat = False
    child.value = _estimate(parent, MOVES[move])
    push(tally.pool, _priority(child), parent.first_ticket + TIE_RANKS[move], tally.nodes, False)
    tally.nodes += 1


@spliced
def _simulate(search: Search, level: Records, node: Record) -> None:
    futures, parent = search.known.futures, search.nodes[node.parent]
    node.future = follow(search.known, level, parent.future, node.move)
    before, after = futures[parent.future].now, futures[node.future].now
    _arrive(node, after)
    damage = int(after.size < before.size)
    if after.status == Status.LOSE:
        damage += 5 if node.y > 236 else 2
    node.value = _frames_to_go(node.x, node.vx) + f32(
        damage * (1_000_000 - 100 * _signed(node.depth))
    )
    node.may_jump |= _can_jump(before)


@inlined
def _arrive(node: Record, moment: Record) -> None:
    node.x, node.y, node.vx = moment.player.x, moment.player.y, moment.player.vx
    node.running, node.may_jump = moment.status == Status.RUNNING, _can_jump(moment)
    node.simulated = True


@inlined
def _was_there_before(search: Search, node: Record) -> bool:
    """Whether an accepted node came within a pixel of this one, at most two moves earlier."""
    x, y, depth = int(node.x), int(node.y), _signed(node.depth)
    recent = _depth_bit(depth) | _depth_bit(depth - 1) | _depth_bit(depth - 2)
    nearby = 0
    for across in range(-1, 2):
        for down in range(-1, 2):
            nearby |= _signed(search.depths[_place(x + across, y + down)])
    # The bits rule out most nodes with no branch taken.
    if nearby & recent == 0:
        return False
    for near_x in (x, x - 1, x + 1):
        for near_y in (y, y - 1, y + 1):
            place = _place(near_x, near_y)
            index = np.uint16(search.places[place] * (search.depths[place] & recent != 0))
            while index != ROOT:
                other = search.nodes[index]
                same_pixel = (int(other.x) == near_x) & (int(other.y) == near_y)
                if same_pixel & (depth - other.depth >= 0) & (depth - other.depth <= 2):
                    return True
                index = other.same_place
    return False


@inlined
def _signed(number: int) -> int:
    """Fields are unsigned since that indexes faster, but numba would mix the kinds into a float."""
    return int(np.int64(number))


@inlined
def _depth_bit(depth: int) -> int:
    return 1 << (depth & 15)


@inlined
def _place(x: int, y: int) -> np.uint64:
    return np.uint64((x & _PLACES_X - 1) * _PLACES_Y + (y & _PLACES_Y - 1))


@inlined
def _priority(node: Record) -> f32:
    return f32(node.value + f32(0.9) * f32(FRAMES_A_MOVE * node.depth))


@inlined
def _frames_to_go(x: f32, vx: f32) -> f32:
    """Frames of running to a far goal. The constants are what 1,000 such frames cover."""
    reach = f32(10820.82644718 + 9.090909091 * vx) + x
    return (f32(100_000) - reach) / f32(10.909091) - f32(1000)


@inlined
def _estimate(node: Record, buttons: int) -> f32:
    direction = int(buttons & Button.RIGHT != 0) - int(buttons & Button.LEFT != 0)
    vx, distance = node.vx, f32(0)
    for _ in range(FRAMES_A_MOVE):
        vx += f32(direction) * acceleration(buttons)
        distance += vx
        vx *= FRICTION
    return _frames_to_go(node.x + distance, vx)


@inlined
def _can_jump(moment: Record) -> bool:
    return bool(moment.ready or moment.jump > 0)
