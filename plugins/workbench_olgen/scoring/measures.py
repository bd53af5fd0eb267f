"""The measures by which studies of expressive range compare levels. None needs a simulation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from workbench_olgen.platformer.engine.grid import Grid, checked_grid
from workbench_olgen.scoring import content

_CANNON_WEIGHT = 0.5  # a cannon threatens only now and then


@dataclass(frozen=True)
class LevelMeasures:
    """What a level or a segment is like, and what it holds."""

    columns: int
    difficulty: float  # enemies plus gap columns, per column
    leniency: float  # power-ups less enemies, pits and half the cannons, per column
    linearity: float  # 1 if the ground follows a straight line, and towards 0 as it strays
    density: float  # places to stand, per column; flat ground has 1
    height: float  # the ground's mean height in tiles; flat ground has 2
    enemies: int
    gaps: int  # columns with nothing solid in the bottom two rows
    pits: int  # runs of such columns
    coins: int
    pipes: int
    cannons: int
    platforms: int  # tiles
    power_ups: int
    bricks: int


def measure_level(tiles: ArrayLike) -> LevelMeasures:
    """Measure a level or a segment, given as ASCII codes of shape (16, columns)."""
    grid = checked_grid(tiles)
    columns = grid.shape[1]
    counts = {name: int(count(grid)) for name, count in content.CONTENT.items()}
    pits = _pits(grid)
    threats = counts["enemies"] + pits + _CANNON_WEIGHT * counts["cannons"]
    return LevelMeasures(
        columns=columns,
        difficulty=float(content.difficulty(grid)),
        leniency=(counts["power_ups"] - threats) / columns,
        linearity=_linearity(grid),
        density=_places_to_stand(grid) / columns,
        height=float(content.height(grid)),
        pits=pits,
        **counts,
    )


def _pits(grid: Grid) -> int:
    is_gap = content.gaps(grid.T[:, :, None])  # each column as a level of its own
    return int((np.diff(is_gap, prepend=0) == 1).sum())


def _places_to_stand(grid: Grid) -> int:
    solid = content.bears(grid)
    return int((solid[1:] & ~solid[:-1]).sum())


def _linearity(grid: Grid) -> float:
    """1 / (1 + d), where d is the ground's mean distance in tiles from its least-squares line."""
    heights = content.surface_heights(grid)
    columns = np.flatnonzero(heights)
    if len(columns) < 2:
        return 1.0
    x, y = columns - columns.mean(), heights[columns] - heights[columns].mean()
    return float(1 / (1 + np.abs(y - x * (x @ y) / (x @ x)).mean()))
