"""Starting a game, and the order of events in one frame."""

import numba
import numpy as np

from workbench_olgen.games.platformer.engine.collisions import collide_with_player, strike_sprites
from workbench_olgen.games.platformer.engine.grid import Grid
from workbench_olgen.games.platformer.engine.player import fall, update_player
from workbench_olgen.games.platformer.engine.sprites import spawn_in_view, update_listed
from workbench_olgen.games.platformer.engine.state import (
    COLUMN,
    GAME,
    NOWHERE,
    SCREEN,
    TILE,
    Kind,
    Record,
    Records,
    Status,
    f32,
)
from workbench_olgen.games.platformer.engine.terrain import lay_out
from workbench_olgen.games.platformer.engine.world import commit_changes, reset_body
from workbench_olgen.jit import Library, array_at, entry_point, inlined

FRAME_MS = 30
OFF_SCREEN_MARGIN = f32(64)
LOWEST_Y = 288
# How far right of the camera's left edge a frame can read: the screen, the margin in which
# sprites live on, and one move of the fastest of them.
SIGHT = SCREEN + 64 + TILE


@entry_point
def set_up(grid: Grid, pipes: Grid, level: Records, games: Records) -> None:
    """Lay out the level, and put the player of a zeroed game at its start."""
    game = games[0]
    column, row = lay_out(grid, pipes, level, game)
    x, y = f32(TILE * column + 8), f32(TILE * row + 15)
    reset_body(game.now.player, int(Kind.PLAYER.value), x, y, 1)
    game.now.last_seen_column = game.now.last_change = NOWHERE


@entry_point
def play_frames(games: Records, level: Records, buttons: Records, path: Records) -> int:
    """Play a frame for each mask until the game ends, write x and y into `path`, and count them."""
    game, frames = games[0], 0
    while frames < len(buttons) and game.now.status == Status.RUNNING:
        run_frame(game, level, int(np.int64(buttons[frames])))
        commit_changes(game, level)
        path[frames, 0], path[frames, 1] = game.now.player.x, game.now.player.y
        frames += 1
    return frames


@inlined
def run_frame(game: Record, level: Records, buttons: int) -> None:
    """`level` is contiguous, and `ENGINE` is loaded."""
    _call_engine(game, level.ctypes, len(level), buttons)


def _run_frame(game: Record, first_column: int, columns: int, buttons: int) -> None:
    now, level = game.now, array_at(first_column, columns, COLUMN)
    if now.status != Status.RUNNING:
        return
    if now.pause > 0:
        now.pause -= 1
        return
    if FRAME_MS * (now.tick + 1) >= game.time_limit:
        now.status = Status.TIME_OUT
        game.saw_end = True
        return
    now.tick += 1
    camera = max(min(now.player.x - f32(SCREEN / 2), f32(TILE * len(level) - SCREEN)), f32(0))
    if camera + SIGHT >= TILE * (len(level) - 1):
        game.saw_end = True

    fireballs = _remove_off_screen(game, level, camera)
    spawn_in_view(game, level, camera)
    for index in range(now.sprite_count):
        if game.sprites[index].alive:
            update_listed(game, level, index)
    if now.status != Status.LOSE:
        update_player(game, level, buttons, fireballs)
    if now.sprite_count + game.born > 0:
        _resolve_collisions(game, level)
        _renew_list(game)


ENGINE = Library(
    _run_frame,
    numba.void(numba.from_dtype(GAME), numba.types.voidptr, numba.intp, numba.intp),
    "the platformer",
    parts=80,
    callers="workbench_olgen.games.platformer.compiling",
)
_call_engine = ENGINE.call


@inlined
def _is_off_screen(body: Record, camera: f32) -> bool:
    left, right = camera - OFF_SCREEN_MARGIN, camera + f32(SCREEN) + OFF_SCREEN_MARGIN
    return bool(body.x < left or body.x > right or body.y > LOWEST_Y)


@inlined
def _remove_off_screen(game: Record, level: Records, camera: f32) -> int:
    """Remove what has left the screen, and count the fireballs that remain."""
    fireballs = 0
    for index in range(game.now.sprite_count):
        sprite = game.sprites[index]
        if _is_off_screen(sprite, camera):
            sprite.alive = False
        elif sprite.alive and sprite.kind == Kind.FIREBALL:
            fireballs += 1
    if _is_off_screen(game.now.player, camera):
        fall(game, level)
    return fireballs


@inlined
def _resolve_collisions(game: Record, level: Records) -> None:
    may_strike = game.born > 0
    for index in range(game.now.sprite_count):
        sprite = game.sprites[index]
        may_strike |= sprite.striking or sprite.kind == Kind.FIREBALL
        if sprite.alive:
            collide_with_player(game, level, sprite)
    if may_strike:
        strike_sprites(game)


@inlined
def _renew_list(game: Record) -> None:
    """Put the newborn at the front, in order of birth, and drop the removed."""
    sprites, total = game.sprites, game.now.sprite_count + game.born
    for _ in range(game.born):
        for index in range(total, 0, -1):
            sprites[index] = sprites[index - 1]
        sprites[0] = sprites[total]
    kept = 0
    for index in range(total):
        if sprites[index].alive:
            if kept != index:
                sprites[kept] = sprites[index]
            kept += 1
    game.now.sprite_count, game.born = kept, 0
