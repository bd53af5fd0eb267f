"""Solving the level after every edit: first briefly, and in full only if that settles nothing."""

import functools
import threading
from collections.abc import Callable

from workbench_olgen.formats.text import parse_level
from workbench_olgen.platformer.players.solver import DEFAULT_LIMIT, Solution, solve

_BRIEF_STATES_A_COLUMN = 40
_BRIEF_STATES = 10_000
# A full search takes a core and hundreds of megabytes.
_full_search = threading.Lock()


@functools.lru_cache(maxsize=32)
def brief_solution(text: str) -> Solution:
    grid = parse_level(text)
    return solve(grid, _BRIEF_STATES + _BRIEF_STATES_A_COLUMN * grid.shape[1])


def is_settled(solution: Solution) -> bool:
    return solution.solved or solution.exhausted


def final_solution(text: str) -> Solution:
    if is_settled(brief := brief_solution(text)):
        return brief
    with _full_search:
        return _full_solution(text)


@functools.lru_cache(maxsize=32)
def _full_solution(text: str) -> Solution:
    return solve(parse_level(text), DEFAULT_LIMIT)


EFFORTS: dict[str, Callable[[str], Solution]] = {"brief": brief_solution, "final": final_solution}
