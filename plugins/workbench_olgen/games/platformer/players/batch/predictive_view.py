"""The predictive observation: windows of the level around where the player's speed carries him.

Whatever he then presses adds the same to his path at any speed, so a pit or an enemy that matters
is always in the same few cells. Windows move with him by the pixel, so values change smoothly.
"""

from enum import IntEnum

import numpy as np

from workbench_olgen.games.platformer.engine.state import (
    ROWS,
    TILE,
    Kind,
    Record,
    Records,
    f32,
    record,
)
from workbench_olgen.games.platformer.engine.world import laid_tile
from workbench_olgen.games.platformer.players.batch import views
from workbench_olgen.games.platformer.players.batch.views import (
    bears,
    cannot_be_stomped,
    is_solid,
    write_enemies,
    write_motion,
)
from workbench_olgen.jit import entry_point, inlined, rule


class Shows(IntEnum):
    """What a window holds."""

    SOLID = 0
    FOOTING = 1
    ENEMIES = 2
    UNSTOMPABLE = 3
    DROPS = 4  # for each column: whether a fall there is into a pit, and if not how deep


# A window is `lead` frames of his speed ahead of him, and `fall_lead` frames of his fall. Each of
# its values is less `usual` and times `gain`, which leaves all with a spread near 1.
WINDOWS = np.array(
    [
        (Shows.SOLID, 0, 0, 1, 4, 3, 5, 0.3, 2),
        (Shows.SOLID, 4, 2, 3, 10, 5, 8, 0.3, 2),
        (Shows.FOOTING, 5, 2.5, 3, 13, 4, 11, 0.05, 4),
        (Shows.ENEMIES, 0, 0, 2, 6, 2, 6, 0, 8),
        (Shows.ENEMIES, 5, 4, 4, 11, 3, 8, 0, 8),
        (Shows.UNSTOMPABLE, 3, 2.4, 3, 8, 2, 7, 0, 8),
        (Shows.DROPS, 5, 0, 3, 14, 0, 2, 0.3, 2),
    ],
    record(
        shows="i8",
        lead="f4",
        fall_lead="f4",
        behind="i8",
        columns="i8",
        above="i8",
        rows="i8",
        usual="f4",
        gain="f4",
    ),
)
_SPEED_BINS = 7
_NEAREST = views.ENEMIES * views.ENEMY
_OWN_SIZE = _NEAREST + views.MOTION + 2 * _SPEED_BINS + 4
SIZE = int(WINDOWS["columns"] @ WINDOWS["rows"]) + _OWN_SIZE
LARGEST = 8
_OWN_GAIN = f32(2)
# A column is a mask with a bit for each row, from this far above the level to as far below it.
_MARGIN = 20
_BELOW_THE_LEVEL = ((1 << _MARGIN) - 1) << (_MARGIN + ROWS)


@entry_point
def observe(
    games: Records, levels: Records, widths: Records, rows: Records, stalls: Records, out: Records
) -> None:
    """`stalls` is (N, 2): the time since each game's furthest point, and the way back from it."""
    for index in rows:
        game, level, values, first = games[index], levels[index, : widths[index]], out[index], 0
        for place in range(SIZE):
            values[place] = 0
        for window in WINDOWS:
            cells = values[first : first + window.columns * window.rows]
            _write_window(game, level, window, cells)
            for place in range(len(cells)):
                cells[place] = (cells[place] - window.usual) * window.gain
            first += len(cells)
        _write_own(game, stalls[index], values[first:])


@rule
def _write_window(game: Record, level: Records, window: Record, cells: Records) -> None:
    """`cells` holds one column after another."""
    player = game.now.player
    x = player.x + window.lead * player.vx
    y = player.y if player.on_ground else player.y + window.fall_lead * player.vy
    if window.shows == Shows.ENEMIES or window.shows == Shows.UNSTOMPABLE:
        _write_sprites(game, window, x, y, cells)
        return
    # In tiles, such that both are whole for a player who stands in the middle of one.
    column, row = x / TILE - 0.5, min(max((y + 1) / TILE - 1, -ROWS / 2), ROWS + 4)
    left, top = int(np.floor(column)), int(np.floor(row))
    across, down = f32(column - left), f32(row - top)
    for place in range(window.columns + 1):
        mask = _column_mask(level, left - window.behind + place, window.shows)
        # Each of the level's columns lies between two of the window's.
        for own, share in ((place - 1, across), (place, f32(1) - across)):
            if 0 <= own < window.columns:
                values = cells[own * window.rows : (own + 1) * window.rows]
                if window.shows == Shows.DROPS:
                    _add_drop(mask, row, share, values)
                else:
                    _add_tiles(mask >> (_MARGIN + top - window.above), down, share, values)


@inlined
def _column_mask(level: Records, column: int, shows: int) -> int:
    """A bit for each row. What is solid in the bottom row goes on downwards."""
    solid, bearing = 0, 0
    for row in range(ROWS):
        tile = laid_tile(level, column, row)
        solid |= is_solid(tile) << (_MARGIN + row)
        bearing |= bears(tile) << (_MARGIN + row)
    if shows == Shows.SOLID:
        return solid | _BELOW_THE_LEVEL * (solid >> (_MARGIN + ROWS - 1))
    return bearing & ~(solid << 1) if shows == Shows.FOOTING else bearing


@inlined
def _add_tiles(mask: int, down: f32, share: f32, values: Records) -> None:
    upper, lower = share * (f32(1) - down), share * down
    for row in range(len(values)):
        values[row] += upper * f32(mask >> row & 1) + lower * f32(mask >> (row + 1) & 1)


@inlined
def _add_drop(mask: int, feet: float, share: f32, values: Records) -> None:
    for row in range(max(int(np.floor(feet)) + 1, 0), ROWS):
        if mask >> (_MARGIN + row) & 1:
            values[1] += share * min(2, (row - 1 - feet) / (ROWS / 2))
            return
    values[0] += share


@inlined
def _write_sprites(game: Record, window: Record, x: f32, y: f32, cells: Records) -> None:
    """Each enemy goes on at its speed for the window's lead, and is shared among four cells."""
    for index in range(game.now.sprite_count):
        enemy = game.sprites[index]
        is_shown = window.shows == Shows.ENEMIES or cannot_be_stomped(enemy)
        if enemy.kind > Kind.SHELL or not is_shown:
            continue
        speed = 11 if enemy.kind == Kind.SHELL else 4 if enemy.kind == Kind.BULLET else 1.75
        is_walking = enemy.on_ground and not enemy.winged
        fall = enemy.vy * (1 if enemy.kind == Kind.PLANT else 0 if is_walking else 0.7)
        column = (enemy.x + window.lead * speed * enemy.facing - x) / TILE + window.behind
        row = (enemy.y + window.lead * fall - y) / TILE + window.above
        left, top = int(np.floor(column)), int(np.floor(row))
        for own_column in range(max(left, 0), min(left + 2, window.columns)):
            for own_row in range(max(top, 0), min(top + 2, window.rows)):
                share = (1 - abs(column - own_column)) * (1 - abs(row - own_row))
                place = own_column * window.rows + own_row
                cells[place] = min(1, cells[place] + share)


@rule
def _write_own(game: Record, stall: Records, values: Records) -> None:
    """The nearest enemies and his motion as in the compact view, and how he is getting on."""
    now, bins = game.now, _NEAREST + views.MOTION
    write_enemies(game, values)
    write_motion(now, values[_NEAREST:])
    _write_bins(now.player.vx / 3.3 + 3, values[bins:])
    _write_bins(now.player.vy / 5 + 2, values[bins + _SPEED_BINS :])
    last = values[bins + 2 * _SPEED_BINS :]
    last[0], last[1] = min(2, stall[0]), min(2, stall[1])
    last[2], last[3] = now.jump > 0, now.pause > 0
    for place in range(len(values)):
        values[place] *= _OWN_GAIN


@inlined
def _write_bins(value: float, bins: Records) -> None:
    """Shared between the two nearest, from which a small network reads more than from a number."""
    # Not `max`, which would let the NaN of a damaged checkpoint become an index.
    value = min(value if value > 0 else 0.0, _SPEED_BINS - 1.001)
    lower = int(value)
    bins[lower], bins[lower + 1] = lower + 1 - value, value - lower
