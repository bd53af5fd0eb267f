"""The compact and the grid observation. Game i plays in `levels[i, : widths[i]]`."""

from workbench_olgen.games.platformer.engine.motion import DOWNWARD, SIDEWAYS
from workbench_olgen.games.platformer.engine.state import (
    ROWS,
    TILE,
    Kind,
    Record,
    Records,
    Tile,
    f32,
    tile_index,
)
from workbench_olgen.games.platformer.engine.world import laid_tile
from workbench_olgen.jit import entry_point, inlined, rule

# The compact observation: a window of tiles, the player's motion, the nearest enemies, and
# the drop in each column, since from a high jump the ground is below the window.
BEHIND, AHEAD, ABOVE, BELOW = 2, 9, 5, 5
WINDOW = (BEHIND + 1 + AHEAD) * (ABOVE + 1 + BELOW)
MOTION, ENEMIES, ENEMY, DROP_COLUMNS = 10, 4, 7, 12
COMPACT_SIZE = WINDOW + MOTION + ENEMIES * ENEMY + 2 * DROP_COLUMNS
# The grid observation: all rows of 16 columns, with a channel for each kind of thing.
GRID_BEHIND, GRID_COLUMNS = 4, 16
SOLID, PLATFORM, COIN, BLOCK, STOMPABLE, HARMFUL, ITEM, PLAYER, VX, VY, CAN_JUMP = range(11)
CHANNELS = CAN_JUMP + 1

_TOP_SPEED, _TOP_FALL = f32(10), f32(20)  # px a frame
_ENEMY_RANGE = f32(4 * TILE)
_ON = 255


@entry_point
def observe_compact(
    games: Records, levels: Records, widths: Records, rows: Records, out: Records
) -> None:
    for index in rows:
        game, values = games[index], out[index]
        _write_window(game.now.player, levels[index, : widths[index]], values)
        write_motion(game.now, values[WINDOW:])
        write_enemies(game, values[WINDOW + MOTION :])
        drops = values[COMPACT_SIZE - 2 * DROP_COLUMNS :]
        _write_drops(game.now.player, levels[index, : widths[index]], drops)


@rule
def _write_window(player: Record, level: Records, values: Records) -> None:
    """Solid is 1, a platform 0.5, and the pit under the level -1."""
    middle, feet, place = tile_index(player.x), tile_index(player.y), 0
    for column in range(middle - BEHIND, middle + AHEAD + 1):
        for row in range(feet - ABOVE, feet + BELOW + 1):
            tile = laid_tile(level, column, row)
            if row >= ROWS:
                values[place] = 1 if is_solid(laid_tile(level, column, ROWS - 1)) else -1
            else:
                values[place] = 1 if is_solid(tile) else 0.5 * (tile == Tile.PLATFORM)
            place += 1


@rule
def _write_drops(player: Record, level: Records, values: Records) -> None:
    """From the player's column on: whether a fall there is into a pit, and if not how deep."""
    first, feet = tile_index(player.x), tile_index(player.y)
    for ahead in range(DROP_COLUMNS):
        row = max(feet, 0)
        while row < ROWS and not bears(laid_tile(level, first + ahead, row)):
            row += 1
        values[2 * ahead] = row >= ROWS
        values[2 * ahead + 1] = 0 if row >= ROWS else min(2, (row - feet) / (ROWS / 2))


@rule
def write_motion(now: Record, values: Records) -> None:
    player = now.player
    values[0], values[1] = _clipped(player.vx / _TOP_SPEED), _clipped(player.vy / _TOP_FALL)
    values[2], values[3] = _within_tile(player.x), _within_tile(player.y)
    values[4] = _clipped(player.y / f32(TILE * ROWS / 2) - 1)
    values[5], values[6], values[7] = player.on_ground, now.ready, now.jump / 8
    values[8], values[9] = now.size / 2, now.invulnerable > 1


@rule
def write_enemies(game: Record, values: Records) -> None:
    """The nearest first. Each has: present, x, y, facing, vy, cannot be stomped, and winged."""
    player, last_distance, last_index = game.now.player, f32(-1), -1
    for place in range(ENEMIES * ENEMY):
        values[place] = 0
    for first in range(0, ENEMIES * ENEMY, ENEMY):
        nearest, least = -1, f32(1e9)
        for index in range(game.now.sprite_count):
            sprite = game.sprites[index]
            ahead = sprite.x - player.x
            # What is behind matters less.
            distance = f32(max(ahead, -3 * ahead) + abs(sprite.y - player.y) / 2)
            is_new = distance > last_distance or (distance == last_distance and index > last_index)
            if sprite.kind <= Kind.SHELL and is_new and distance < least:
                nearest, least = index, distance
        if nearest < 0:
            return
        enemy, last_distance, last_index = game.sprites[nearest], least, nearest
        values[first] = 1
        values[first + 1] = _clipped((enemy.x - player.x) / _ENEMY_RANGE / 2) * 2
        values[first + 2] = _clipped((enemy.y - player.y) / _ENEMY_RANGE / 2) * 2
        values[first + 3] = enemy.facing * (2 if enemy.kind >= Kind.BULLET else 1) / 2
        values[first + 4] = _clipped(enemy.vy / f32(2))
        values[first + 5], values[first + 6] = cannot_be_stomped(enemy), enemy.winged


@entry_point
def observe_grid(
    games: Records, levels: Records, widths: Records, rows: Records, out: Records
) -> None:
    """`out` must be zeros in these rows."""
    for index in rows:
        game, level, cells = games[index], levels[index, : widths[index]], out[index]
        player = game.now.player
        left = tile_index(player.x) - GRID_BEHIND
        for row in range(ROWS):
            for column in range(GRID_COLUMNS):
                cell, tile = cells[row, column], laid_tile(level, left + column, row)
                cell[SOLID], cell[PLATFORM] = _ON * is_solid(tile), _ON * (tile == Tile.PLATFORM)
                cell[COIN] = _ON * (tile == Tile.COIN)
                cell[BLOCK] = _ON * (Tile.COIN_BLOCK <= tile <= Tile.LIFE_BLOCK)
                cell[VX] = 128 + 127 * _clipped(player.vx / _TOP_SPEED)
                cell[VY] = 128 + 127 * _clipped(player.vy / _TOP_FALL)
                cell[CAN_JUMP] = _ON * (game.now.ready or game.now.jump > 0)
        _mark(cells, player, left, PLAYER)
        for number in range(game.now.sprite_count):
            sprite = game.sprites[number]
            if sprite.kind <= Kind.SHELL:
                _mark(cells, sprite, left, HARMFUL if cannot_be_stomped(sprite) else STOMPABLE)
            elif sprite.kind != Kind.FIREBALL:
                _mark(cells, sprite, left, ITEM)


@rule
def _mark(cells: Records, body: Record, left: int, channel: int) -> None:
    """From 128 at the cell's left edge to 255 at its right."""
    row, column = tile_index(body.y), tile_index(body.x) - left
    if 0 <= row < ROWS and 0 <= column < GRID_COLUMNS:
        cells[row, column, channel] = 191.5 + 63.5 * _within_tile(body.x)


@inlined
def is_solid(tile: int) -> bool:
    return bool(SIDEWAYS >> tile & 1)


@inlined
def bears(tile: int) -> bool:
    return bool(DOWNWARD >> tile & 1)


@inlined
def cannot_be_stomped(enemy: Record) -> bool:
    return bool(enemy.kind == Kind.SPIKY or enemy.kind == Kind.PLANT)


@inlined
def _within_tile(position: f32) -> f32:
    return _clipped(f32(2 * (position / TILE - tile_index(position)) - 1))


@inlined
def _clipped(value: f32) -> f32:
    return min(max(f32(value), f32(-1)), f32(1))
