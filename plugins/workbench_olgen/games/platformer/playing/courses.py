"""Obstacle courses: levels for a player to practise on, far more varied than a designer's.

Obstacles are laid from left to right, each within a jump of the last. Blocks and enemies are then
strewn over them with no regard for the way through, so some courses cannot be finished.
"""

import random
from collections.abc import Callable

import numpy as np

from workbench_olgen.games.platformer.engine.grid import ROWS, SKY, Grid

_HIGHEST_GROUND, _LOWEST_GROUND = 5, ROWS - 1
_HIGHEST_JUMP = 4
# The widest gap that a jump from a standstill clears, by the rows that it gains.
_REACH = (6, 6, 5, 4, 3)
_BEARING = b"X#%S?tT*"
_RUN_OUT = 3  # columns of level ground at either end


def obstacle_course(number: int, columns: int) -> Grid:
    """The same number always gives the same level."""
    return _Course(random.Random(number), columns).build()


class _Course:
    """`_x` is the first column not yet laid, and `_ground` the row of the ground before it."""

    def __init__(self, rng: random.Random, columns: int) -> None:
        self._rng, self._columns = rng, columns
        self._cells = bytearray([SKY]) * (ROWS * columns)  # a column after another
        self._x, self._ground = 0, rng.choice((14, 14, 14, 15, 13, 12, 10))
        # Each course has a character of its own, so that rare mixtures come up too.
        self._hardness, self._is_thin = rng.random(), rng.random() < 0.3
        self._enemies = rng.choice((b"g", b"ggk", b"gggkkrK", b"gggkkrrKRGyy", b"gkryGKRY"))

    def build(self) -> Grid:
        rng = self._rng
        weights = [usual * rng.expovariate(1) ** 1.5 for usual in _OBSTACLES.values()]
        longest_rest = rng.choice((1, 3, 5, 9))
        self._walk(self._between(_RUN_OUT, 8))
        while self._x < self._columns - _RUN_OUT:
            rng.choices(list(_OBSTACLES), weights)[0](self)
            self._walk(self._between(1, longest_rest))
        self._strew_blocks(rng.choice((0, 0.03, 0.08, 0.16)), rng.choice((0, 0, 0, 0.01, 0.025)))
        self._strew_enemies(rng.choice((0.02, 0.05, 0.08, 0.12, 0.2, 0.3)))
        self._level_the_end()
        return np.frombuffer(bytes(self._cells), np.uint8).reshape(-1, ROWS).T

    def gap(self) -> None:
        self._leap(self._between(-3, 3) if self._chance(0.6) else 0)

    def step(self) -> None:
        self._climb(self._between(-6 if self._chance(0.2) else -3, _HIGHEST_JUMP))

    def pipe(self) -> None:
        tile = b"T" if self._chance(0.6) else b"t"
        if over_a_pit := self._chance(0.25):
            self._x += self._between(1, 3)
        top = self._ground - self._between(1, _HIGHEST_JUMP)
        self._lay(2, top, tile)
        if over_a_pit:
            self._x += self._between(0, 3)

    def wall(self) -> None:
        width = self._rng.choice((1, 1, 1, 2, 3, 5))
        self._lay(width, self._ground - self._between(1, _HIGHEST_JUMP), b"#")
        if self._chance(0.3):
            self.gap()

    def cannon(self) -> None:
        self._fill(self._x, 1, self._ground - self._between(1, 3), self._ground, b"*")
        self._walk(1)

    def stairs(self) -> None:
        top, tread = self._ground, self._rng.choice((1, 1, 1, 2))
        for _ in range(min(self._between(2, 8), top - 3)):
            top -= self._rng.choice((1, 1, 1, 2)) if top > 4 else 0
            self._lay(tread, top, b"#")
        self._lay(self._between(0, 2), top, b"#")
        if self._chance(0.5):
            self._x += self._between(1, 4)
        elif self._ground - top <= _HIGHEST_JUMP:
            self._walk(self._between(0, 3))
        if self._chance(0.5):
            for row in range(top, self._ground):
                self._lay(1, row, b"#")

    def islands(self) -> None:
        """Ledges over a pit, with others above and below that lead nowhere."""
        tile, widest = self._rng.choice((b"%", b"%", b"S", b"#")), self._between(1, 7)
        for _ in range(self._between(1, 5)):
            self._leap(self._between(-5, _HIGHEST_JUMP))
            width = self._between(1, widest)
            if self._chance(0.3):
                self._ledge(self._x + self._between(-2, 3), self._between(3, 15), tile)
            self._fill(self._x, width, self._ground, self._ground + 1, tile)
            self._x += width
        self._leap(self._between(-8, 2))

    def stepping_stones(self) -> None:
        widest, widest_gap = self._between(1, 3), self._between(1, 3)
        for _ in range(self._between(3, 12)):
            self._x += self._between(1, widest_gap)
            self._walk(self._between(1, widest))

    def thicket(self) -> None:
        """Ledges at all heights over a pit, close enough that there are usually several ways."""
        end = self._x + self._between(8, 24)
        while self._x < end:
            self._ledge(self._x + self._between(0, 4), self._between(4, 15), self._material())
            self._x += self._between(1, 3)
            self._climb(self._between(-3, 3))
            self._fill(self._x, width := self._between(1, 5), self._ground, self._ground + 1, b"%")
            self._x += width

    def tower(self) -> None:
        """Too high for one jump, so a ledge leads up to it."""
        up, width, away = self._between(2, _HIGHEST_JUMP), self._between(1, 4), self._between(0, 4)
        top = self._ground - max(5, up + self._between(1, _HIGHEST_JUMP))
        if top < 3:
            self._climb(-self._between(2, 6))
            return
        self._walk(2)
        tile = self._rng.choice((b"%", b"S", b"S"))
        self._fill(self._x, width, self._ground - up, self._ground - up + 1, tile)
        self._walk(width + away)
        self._lay(self._between(1, 4), top, b"#")

    def tunnel(self) -> None:
        """Its roof may reach the sky, so that there is no way over."""
        self._walk(self._between(1, 3))
        first, roof = self._x, self._ground - self._rng.choice((1, 2, 2, 3, 3, 4, 5))
        has_headroom = self._ground - roof > 2
        self._walk(self._between(2, 6))
        if has_headroom and self._chance(0.4):
            self._x += self._between(1, 3)
            self._walk(self._between(1, 4))
        top = 0 if self._chance(0.4) else roof - self._between(1, 4)
        self._fill(first, self._x - first, top, roof, b"S")
        self._walk(2)

    def fork(self) -> None:
        """Two ways, above and below a deck. One ends in a wall or a pit."""
        self._walk(2)
        first, length = self._x, self._between(3, 10)
        deck = self._ground - self._between(3, _HIGHEST_JUMP)
        self._fill(first, length, deck, deck + 1, self._rng.choice((b"S", b"S", b"%")))
        kind = self._between(0, 2)
        if kind == 0:
            self._x += length + self._between(0, 3)
            return
        self._walk(length)
        rows = (deck, self._ground) if kind == 1 else (deck - self._between(2, 9), deck)
        self._fill(self._x - 1, 1, *rows, b"S")

    def plain(self) -> None:
        self._walk(self._between(3, 10))

    def _leap(self, rise: int) -> None:
        before = self._ground
        self._climb(rise)
        reach = _REACH[max(0, before - self._ground)] + (self._ground - before > 2)
        self._x += self._between(1, 2 + round((reach - 1) * self._hardness))

    def _climb(self, rise: int) -> None:
        self._ground = min(max(self._ground - rise, _HIGHEST_GROUND), _LOWEST_GROUND)

    def _walk(self, width: int) -> None:
        if self._is_thin and self._chance(0.85):
            self._fill(self._x, width, self._ground, self._ground + 1, b"%")
            self._x += width
        else:
            self._lay(width, self._ground, b"X")

    def _lay(self, width: int, top: int, tile: bytes) -> None:
        self._fill(self._x, width, top, ROWS, tile)
        self._x += width

    def _ledge(self, column: int, row: int, tile: bytes) -> None:
        """Only over empty cells."""
        for each in range(column, min(column + self._between(1, 6), self._columns)):
            if each >= _RUN_OUT and row >= 0 and self._cells[ROWS * each + row] == SKY:
                self._cells[ROWS * each + row] = tile[0]

    def _fill(self, first: int, width: int, top: int, bottom: int, tile: bytes) -> None:
        top = max(top, 0)
        filling = tile * (bottom - top)
        for column in range(first, min(first + width, self._columns)):
            self._cells[ROWS * column + top : ROWS * column + top + len(filling)] = filling

    def _strew_blocks(self, ledges: float, loose_blocks: float) -> None:
        """The first is a number for each column, and the second for each cell."""
        for _ in range(int(ledges * self._columns)):
            column = self._between(_RUN_OUT, self._columns - 1)
            floor = self._rng.choice(self._floors(column) or [self._between(10, 15)])
            above = self._rng.choice((4, 4, 4, 4, 8, 8, 2, 3, 5, 6))
            self._ledge(column, floor - above, self._material())
        for _ in range(int(loose_blocks * len(self._cells))):
            if self._cells[cell := self._between(ROWS * _RUN_OUT, len(self._cells) - 1)] == SKY:
                self._cells[cell] = self._rng.choice(b"SSSS#?2")

    def _strew_enemies(self, groups: float) -> None:
        """`groups` is a number for each column."""
        for _ in range(int(groups * self._columns)):
            column, enemy = self._between(6, self._columns), self._rng.choice(self._enemies)
            for _ in range(self._rng.choice((1, 1, 1, 2, 2, 3, 5))):
                if floors := self._floors(column):
                    lift = self._between(1, 4) if self._chance(0.15) else 0
                    row = max(0, self._rng.choice(floors) - 1 - lift)
                    if self._cells[ROWS * column + row] == SKY:
                        self._cells[ROWS * column + row] = enemy
                column += self._between(1, 2)

    def _level_the_end(self) -> None:
        first = self._columns - _RUN_OUT
        self._fill(first, _RUN_OUT, 0, ROWS, b"-")
        self._fill(first, _RUN_OUT, _LOWEST_GROUND, ROWS, b"X")

    def _material(self) -> bytes:
        return self._rng.choice((b"S", b"S", b"S", b"S", b"S", b"%", b"%", b"?"))

    def _floors(self, column: int) -> list[int]:
        """The rows that can be stood on."""
        cells = self._cells[ROWS * column : ROWS * (column + 1)]
        return [r for r in range(1, len(cells)) if cells[r - 1] == SKY and cells[r] in _BEARING]

    def _between(self, least: int, most: int) -> int:
        """As `randint`, in a third of its time."""
        return least + int(self._rng.random() * (most - least + 1))

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


# How common each is, over all courses.
_OBSTACLES: dict[Callable[[_Course], None], float] = {
    _Course.gap: 3,
    _Course.step: 2,
    _Course.pipe: 2,
    _Course.wall: 1.5,
    _Course.cannon: 0.7,
    _Course.stairs: 1,
    _Course.islands: 1.5,
    _Course.stepping_stones: 0.8,
    _Course.thicket: 1,
    _Course.tower: 0.8,
    _Course.tunnel: 0.8,
    _Course.fork: 0.6,
    _Course.plain: 1,
}
