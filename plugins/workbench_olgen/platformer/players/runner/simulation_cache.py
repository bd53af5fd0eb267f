"""The games that a search has simulated, linked by the moves that lead from one to another.

The runner searches again after every move, from one move further on. Most of what it simulates
then, it has simulated before, so the links outlive a search.
"""

from typing import NamedTuple

import numpy as np

from workbench_olgen.platformer.engine.frame import run_frame
from workbench_olgen.platformer.engine.jit import inlined, spliced
from workbench_olgen.platformer.engine.state import (
    BODY,
    GAME,
    MAX_SPRITES,
    MOMENT,
    Button,
    Kind,
    Record,
    Records,
    Size,
    Status,
    record,
)

NODES_A_FRAME = 900
FRAMES_A_MOVE = 2
# A search lasts for one move, and each of its steps simulates at most one.
MAX_STEPS = FRAMES_A_MOVE * NODES_A_FRAME
NO_MOVE = -1

_LEFT, _RIGHT, _SPEED, _JUMP = Button.LEFT, Button.RIGHT, Button.SPEED, Button.JUMP
# From the best estimate to the worst, so a child need not enter the search's pool until the one
# before it has left.
MOVES = np.array(
    [
        *(_RIGHT | _SPEED, _RIGHT | _SPEED | _JUMP, _RIGHT, _RIGHT | _JUMP),
        *(_JUMP, _JUMP | _SPEED),
        *(_LEFT, _LEFT | _JUMP, _LEFT | _SPEED, _LEFT | _SPEED | _JUMP),
    ]
)
_PLAIN_JUMP = 4

_UNKNOWN = 0  # no move leads to the first future
_KEPT_FUTURES = 8192
_KEPT_SPRITES = 8 * _KEPT_FUTURES
_KEPT_CHANGES = 4096

FUTURE = record(now=MOMENT, first_sprite="i4", after=("i2", len(MOVES)), has_plants="?")
STOCK = record(
    futures="i8",
    sprites="i8",
    root="i8",
    sprites_moved="i8",  # a tally that the runner empties
    root_comes_true="?",  # whether the real game will be that future after its present move
)


class Futures(NamedTuple):
    stocks: Records  # one, which counts what the last two hold
    games: Records  # the one in which moves are simulated
    futures: Records
    sprites: Records


def new_futures() -> Futures:
    return Futures(
        stocks=np.zeros(1, STOCK),
        games=np.zeros(1, GAME),
        futures=np.zeros(_KEPT_FUTURES + MAX_STEPS + 1, FUTURE),
        sprites=np.zeros(_KEPT_SPRITES + (MAX_STEPS + 1) * MAX_SPRITES, BODY),
    )


def forget(known: Futures) -> None:
    """Get ready for another game."""
    known.stocks["root_comes_true"] = False


@spliced
def find_root(known: Futures, present: Record, level: Records, move: int) -> int:
    """The future in which the runner expects to be after the move."""
    stock, game = known.stocks[0], known.games[0]
    if _can_go_on(known, move):
        stock.root = known.futures[stock.root].after[move]
        return int(stock.root)
    stock.futures = stock.sprites = game.change_count = 0
    game.time_limit, game.finish_x = present.time_limit, present.finish_x
    game.era += 1
    _load(game, present.now, present.sprites, 0)
    misled = _misplace_plants(game) or move == NO_MOVE
    if move != NO_MOVE:
        _hold(game, level, move)
    if game.now.status == Status.LOSE:
        _load(game, present.now, present.sprites, 0)
        _misplace_plants(game)
        _misplace_plants(game)
        misled = True
    stock.root_comes_true = not (_misplace_plants(game) or misled)
    stock.root = _store(known, game)
    return int(stock.root)


@inlined
def _can_go_on(known: Futures, move: int) -> bool:
    """Whether the new root is already among the futures, with room for another search."""
    stock = known.stocks[0]
    if move == NO_MOVE or not stock.root_comes_true:
        return False
    index = known.futures[stock.root].after[move]
    return bool(
        index != _UNKNOWN
        and not known.futures[index].has_plants
        and known.futures[index].now.status != Status.LOSE
        and stock.futures <= _KEPT_FUTURES
        and stock.sprites <= _KEPT_SPRITES
        and known.games[0].change_count <= _KEPT_CHANGES
    )


@spliced
def follow(known: Futures, level: Records, index: int, move: int) -> int:
    """The future that this move makes of another."""
    game, before = known.games[0], known.futures[index]
    if before.after[move] == _UNKNOWN:
        _load(game, before.now, known.sprites, before.first_sprite)
        if before.has_plants:
            _misplace_plants(game)
        game.heeded_jump = False
        known.stocks[0].sprites_moved += before.now.sprite_count
        _hold(game, level, move)
        before.after[move] = _store(known, game)
        if _next_move_does_the_same(game, before.now, move):
            before.after[move + 1] = before.after[move]
    return int(before.after[move])


@inlined
def _next_move_does_the_same(game: Record, before: Record, move: int) -> bool:
    """Moves come in pairs that differ in one button."""
    if move == _PLAIN_JUMP:
        # With no direction, speed only throws fireballs.
        return bool(max(before.size, game.now.size) < Size.FIRE)
    return move & 1 == 0 and not game.heeded_jump


@spliced
def _hold(game: Record, level: Records, move: int) -> None:
    for _ in range(FRAMES_A_MOVE):
        run_frame(game, level, MOVES[move])


@inlined
def _load(game: Record, moment: Record, sprites: Records, first: int) -> None:
    game.now = moment
    for index in range(np.uint64(moment.sprite_count)):
        game.sprites[index] = sprites[np.uint64(first) + index]


@inlined
def _store(known: Futures, game: Record) -> int:
    stock = known.stocks[0]
    future, has_plants = known.futures[stock.futures], False
    future.now, future.first_sprite = game.now, stock.sprites
    for move in range(len(MOVES)):
        future.after[move] = _UNKNOWN
    for index in range(np.uint64(game.now.sprite_count)):
        known.sprites[np.uint64(future.first_sprite) + index] = game.sprites[index]
        has_plants |= game.sprites[index].kind == Kind.PLANT
    future.has_plants = has_plants
    stock.sprites += game.now.sprite_count
    stock.futures += 1
    return int(stock.futures - 1)


@inlined
def _misplace_plants(game: Record) -> bool:
    """The benchmark's runner sees plants 5 px higher in each copy of a game. Were there any?"""
    found = False
    for index in range(game.now.sprite_count):
        if game.sprites[index].kind == Kind.PLANT:
            game.sprites[index].y -= np.float32(5)
            found = True
    return found
