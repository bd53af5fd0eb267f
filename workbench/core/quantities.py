"""Counts and durations, as people write them."""

import re
from decimal import Decimal

_NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "min": 60, "s": 1}
_LARGEST = 2**63 - 1


def parse_count(value: object) -> int:
    """A whole number from `1e6`, `500k`, `2M` or `1_000_000`."""
    if match := re.fullmatch(rf"({_NUMBER}) ?([kmbg]?)", str(value).strip().lower(), re.ASCII):
        count = Decimal(match[1]) * _MULTIPLES[match[2]]
        if count <= _LARGEST and count == int(count):
            return int(count)
    raise ValueError(f"{value!r} is not a count; write a whole number such as 1000, 1e6 or 500k")


def parse_duration(value: object) -> float:
    """Seconds from `90`, `30s`, `2h` or `1h30m`."""
    text, part = str(value).lower().replace(" ", ""), rf"({_NUMBER})(min|[dhms])"
    if re.fullmatch(_NUMBER, text, re.ASCII):
        return float(text)
    if not re.fullmatch(f"(?:{part}){{1,4}}", text, re.ASCII):
        raise ValueError(f"{value!r} is not a duration; write one such as 90s, 10m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
