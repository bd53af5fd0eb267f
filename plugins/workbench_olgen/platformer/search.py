"""The runner's best-first search over moves, after Robin Baumgarten's agent.

A node is a game two frames after its parent's, with one move held for both. Published scores
depend on the path that this search finds, so its oddities are kept on purpose.
"""

from typing import NamedTuple

import numpy as np

from workbench_olgen.platformer.frame import run_frame
from workbench_olgen.platformer.jit import inlined, spliced
from workbench_olgen.platformer.player import acceleration
from workbench_olgen.platformer.pool import pop, push
from workbench_olgen.platformer.sprites import FRICTION
from workbench_olgen.platformer.state import (
    BODY,
    GAME,
    MAX_SPRITES,
    MOMENT,
    Button,
    Kind,
    Record,
    Records,
    Status,
    f32,
    record,
)

NODES_A_FRAME = 900
FRAMES_A_MOVE = 2
LOOK_AHEAD = 176
REPEAT_PENALTY = f32(1500)
NO_MOVE = -1
ROOT = 0

_LEFT, _RIGHT, _SPEED, _JUMP = Button.LEFT, Button.RIGHT, Button.SPEED, Button.JUMP
# From the best estimate to the worst, so a child need not enter the pool until the one before it
# has left. TIE_RANKS holds the order in which they count as having entered.
MOVES = np.array(
    [
        *(_RIGHT | _SPEED, _RIGHT | _SPEED | _JUMP, _RIGHT, _RIGHT | _JUMP),
        *(_JUMP, _JUMP | _SPEED),
        *(_LEFT, _LEFT | _JUMP, _LEFT | _SPEED, _LEFT | _SPEED | _JUMP),
    ]
)
TIE_RANKS = np.array([2, 3, 4, 5, 0, 1, 6, 7, 8, 9])

# A search lasts for one move. Each step makes at most two nodes and simulates at most one.
_MAX_STEPS = FRAMES_A_MOVE * NODES_A_FRAME
_MAX_NODES = 2 * _MAX_STEPS + 2
_PLACES_X, _PLACES_Y = 256, 64

NODE = record(
    now=MOMENT,
    first_sprite="i4",
    value="f4",  # the estimate, until the node is simulated
    parent="i2",
    depth="i2",
    first_ticket="i2",  # the place of its children in the order of entry to the pool
    same_place="i2",  # the next accepted node in its cell of `places`
    move="i1",  # an index into MOVES
    first_move="i1",
    simulated="?",
    repeat="?",
    may_jump="?",
)
TALLY = record(
    nodes="i8", sprites="i8", pool="i8", tickets="i8", best="i8", furthest="i8", accepted="i8"
)


class Search(NamedTuple):
    """Working memory, which any number of searches can use in turn."""

    tallies: Records
    games: Records  # the one in which nodes are simulated
    nodes: Records
    sprites: Records  # those of every simulated node
    pool: Records
    places: Records  # accepted nodes by position; 0, the root, marks an empty cell
    accepted: Records  # the cells of `places` in use


def new_search() -> Search:
    return Search(
        tallies=np.zeros(1, TALLY),
        games=np.zeros(1, GAME),
        nodes=np.zeros(_MAX_NODES, NODE),
        sprites=np.zeros((_MAX_STEPS + 1) * MAX_SPRITES, BODY),
        pool=np.zeros(_MAX_NODES, np.int64),
        places=np.zeros(_PLACES_X * _PLACES_Y, np.int16),
        accepted=np.zeros(_MAX_STEPS, np.int64),
    )


@spliced
def start_search(search: Search, present: Record, level: Records, move: int) -> None:
    """Root a new search where the present game will be after the move."""
    tally, game, root = search.tallies[0], search.games[0], search.nodes[ROOT]
    for index in range(tally.accepted):
        search.places[search.accepted[index]] = ROOT
    tally.sprites = tally.pool = tally.tickets = tally.accepted = game.change_count = 0
    tally.nodes, tally.best, tally.furthest = 1, ROOT, ROOT
    game.time_limit, game.finish_x = present.time_limit, present.finish_x
    game.era += 1

    _load(game, present.now, present.sprites, 0)
    if move != NO_MOVE:
        _hold(game, level, move)
    if game.now.status == Status.LOSE:
        _load(game, present.now, present.sprites, 0)
        _misplace_plants(game)
    _misplace_plants(game)
    _store(search, game, root)
    root.depth, root.first_move = 0, NO_MOVE
    root.value = _frames_to_go(root.now.player.x, f32(0))
    root.may_jump = _can_jump(root.now)
    _expand(search, ROOT)


@spliced
def search_frame(search: Search, level: Records) -> int:
    """Search for one frame's worth of nodes at most, and return how many it took."""
    tally, nodes = search.tallies[0], search.nodes
    root_x, last, steps = nodes[ROOT].now.player.x, tally.best, 0
    while tally.pool > 0 and steps < NODES_A_FRAME:
        steps += 1
        last = pop(search.pool, tally)
        if _step(search, level, last) and nodes[tally.best].now.player.x - root_x >= LOOK_AHEAD:
            break
    fell_short = nodes[last].now.player.x - root_x < LOOK_AHEAD
    if fell_short and nodes[tally.furthest].now.player.x > nodes[tally.best].now.player.x + f32(20):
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
        _offer_child(search, node.parent, node.move + 1)
        _simulate(search, level, node)
    if not node.repeat and _was_there_before(search, node):
        node.repeat = True
        node.value += REPEAT_PENALTY
    elif node.value - expected <= f32(0.1):
        _accept(search, index)
        return True
    push(search.pool, tally, _priority(node), tally.tickets, index)
    tally.tickets += 1
    return False


@inlined
def _accept(search: Search, index: int) -> None:
    tally, nodes, node = search.tallies[0], search.nodes, search.nodes[index]
    place = _place(int(node.now.player.x), int(node.now.player.y))
    node.same_place, search.places[place] = search.places[place], index
    search.accepted[tally.accepted] = place
    tally.accepted += 1
    _expand(search, index)
    if node.value < nodes[tally.best].value:
        tally.best = index
    if node.now.player.x > nodes[tally.furthest].now.player.x:
        tally.furthest = index


@inlined
def _expand(search: Search, index: int) -> None:
    tally, node = search.tallies[0], search.nodes[index]
    if node.now.status == Status.RUNNING:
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
    child.parent, child.depth, child.move = parent_index, parent.depth + 1, move
    child.first_move = move if parent_index == ROOT else parent.first_move
    child.simulated = child.repeat = False
    child.value = _estimate(parent.now.player, MOVES[move])
    push(search.pool, tally, _priority(child), parent.first_ticket + TIE_RANKS[move], tally.nodes)
    tally.nodes += 1


@spliced
def _simulate(search: Search, level: Records, node: Record) -> None:
    game, parent = search.games[0], search.nodes[node.parent]
    _load(game, parent.now, search.sprites, parent.first_sprite)
    _hold(game, level, node.move)
    _store(search, game, node)
    player = node.now.player
    damage = int(node.now.size < parent.now.size)
    if node.now.status == Status.LOSE:
        damage += 5 if player.y > 236 else 2
    node.value = _frames_to_go(player.x, player.vx) + f32(damage * (1_000_000 - 100 * node.depth))
    node.may_jump = _can_jump(node.now) or _can_jump(parent.now)
    node.simulated = True


@inlined
def _was_there_before(search: Search, node: Record) -> bool:
    """Whether an accepted node came within a pixel of this one, at most two moves earlier."""
    x, y = int(node.now.player.x), int(node.now.player.y)
    for near_x in range(x - 1, x + 2):
        for near_y in range(y - 1, y + 2):
            index = search.places[_place(near_x, near_y)]
            while index != ROOT:
                other = search.nodes[index]
                same_pixel = int(other.now.player.x) == near_x and int(other.now.player.y) == near_y
                if same_pixel and 0 <= node.depth - other.depth <= 2:
                    return True
                index = other.same_place
    return False


@inlined
def _place(x: int, y: int) -> int:
    return (x & _PLACES_X - 1) * _PLACES_Y + (y & _PLACES_Y - 1)


@inlined
def _priority(node: Record) -> f32:
    return f32(node.value + f32(0.9) * f32(FRAMES_A_MOVE * node.depth))


@inlined
def _frames_to_go(x: f32, vx: f32) -> f32:
    """Frames of running to a far goal. The constants are what 1,000 such frames cover."""
    reach = f32(10820.82644718 + 9.090909091 * vx) + x
    return (f32(100_000) - reach) / f32(10.909091) - f32(1000)


@inlined
def _estimate(player: Record, buttons: int) -> f32:
    direction = int(buttons & Button.RIGHT != 0) - int(buttons & Button.LEFT != 0)
    vx, distance = player.vx, f32(0)
    for _ in range(FRAMES_A_MOVE):
        vx += f32(direction) * acceleration(buttons)
        distance += vx
        vx *= FRICTION
    return _frames_to_go(player.x + distance, vx)


@inlined
def _can_jump(moment: Record) -> bool:
    return bool(moment.ready or moment.jump > 0)


@spliced
def _hold(game: Record, level: Records, move: int) -> None:
    for _ in range(FRAMES_A_MOVE):
        run_frame(game, level, MOVES[move])


@inlined
def _load(game: Record, moment: Record, sprites: Records, first: int) -> None:
    game.now = moment
    for index in range(moment.sprite_count):
        game.sprites[index] = sprites[first + index]
    _misplace_plants(game)


@inlined
def _store(search: Search, game: Record, node: Record) -> None:
    tally = search.tallies[0]
    node.now, node.first_sprite = game.now, tally.sprites
    for index in range(game.now.sprite_count):
        search.sprites[tally.sprites + index] = game.sprites[index]
    tally.sprites += game.now.sprite_count


@inlined
def _misplace_plants(game: Record) -> None:
    """The benchmark's runner sees plants 5 px higher in each copy of a game."""
    for index in range(game.now.sprite_count):
        if game.sprites[index].kind == Kind.PLANT:
            game.sprites[index].y -= f32(5)
