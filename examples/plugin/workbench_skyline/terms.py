"""A reward term for olgen. Switch it on with `--set env.weights.coins=0.5`."""

from workbench_olgen import PlayedLevel


def coins(level: PlayedLevel, segment: int) -> float:
    """From 0 with no coin in the segment to 1 with six or more."""
    return min(1.0, int((level.tiles(segment) == ord("o")).sum()) / 6)
