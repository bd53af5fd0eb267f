"""Counts and durations, as people write them."""

import itertools
import re
from decimal import Decimal

_NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "min": 60, "s": 1}
_LARGEST = 2**63 - 1


def parse_count(value: object) -> int:
    """A whole number from `1e6`, `500k`, `2M` or `1_000_000`."""
    text = str(value).strip().lower()
    if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text):
        raise ValueError(
            f"'{text}' is not a count, because its separator is ambiguous; write "
            f"{re.sub('[.,]', '', text)} if it separates thousands"
        )
    if match := re.fullmatch(rf"({_NUMBER}) ?([kmbg]?)", text, re.ASCII):
        count = Decimal(match[1]) * _MULTIPLES[match[2]]
        if count <= _LARGEST and count == int(count):
            return int(count)
    raise ValueError(f"{value!r} is not a count; write a whole number such as 1000, 1e6 or 500k")


def split_counts(text: str) -> list[str]:
    """The counts in `500,1k,20k`. Commas that could be separating thousands are refused."""
    is_ambiguous = bool(re.search(r"\d,0\d\d", text))
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text.strip()):
        # 100,200 rises as a list of steps does, and 2,500 or 250,100 does not.
        pairs = itertools.pairwise(map(int, text.split(",")))
        is_ambiguous |= not all(before < after <= 10 * before for before, after in pairs)
    if is_ambiguous:
        raise ValueError(
            f"'{text}' is ambiguous; write one count without commas, as in 10k, and put a space "
            "after each comma of a list"
        )
    return text.split(",")


def parse_duration(value: object) -> float:
    """Seconds from `90`, `30s`, `2h` or `1h30m`."""
    text, part = str(value).lower().replace(" ", ""), rf"({_NUMBER})(min|[dhms])"
    if re.fullmatch(_NUMBER, text, re.ASCII):
        return float(text)
    if not re.fullmatch(f"(?:{part}){{1,4}}", text, re.ASCII):
        raise ValueError(f"{value!r} is not a duration; write one such as 90s, 10m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
