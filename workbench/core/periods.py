"""Periodic work, such as logging and checkpoints, when steps come several at a time."""


def period_passed(period: int | None, before: int, after: int) -> bool:
    """Whether a multiple of `period` lies in (before, after]. A period of 0 or None is never."""
    return bool(period and after // period > before // period)
