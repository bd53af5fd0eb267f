"""Noticing an environment that draws from a global random generator, which no seed decides."""

import itertools
import logging
import random
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")
# A look costs as much as several cheap steps. The period is prime, to miss no phase of an episode.
_FIRST_CALLS_WATCHED = 200
_LATER_PERIOD = 211

_log = logging.getLogger("workbench")


def global_generator_states() -> dict[str, object]:
    """Values that change when each library's global generator is used."""
    numpy_state: Any = np.random.get_state()
    states: dict[str, object] = {
        "np.random": (numpy_state[1].tobytes(), *numpy_state[2:]),
        "random": random.getstate(),
    }
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy().tobytes()
    return states


class SeedingWatch:
    """Warns, once, when a watched call has used a global generator."""

    def __init__(self) -> None:
        self._warned = False

    def call(self, function: Callable[..., Result], *arguments: Any, **keywords: Any) -> Result:
        if self._warned:
            return function(*arguments, **keywords)
        modules, before = len(sys.modules), global_generator_states()
        result = function(*arguments, **keywords)
        after = global_generator_states()
        # Libraries draw from the other two, harmlessly, as they are imported.
        suspects = before if len(sys.modules) == modules else ["np.random"]
        if used := [name for name in suspects if before[name] != after[name]]:
            self._warned = True
            _log.warning(
                "Warning: the environment uses the global generator of `%s`, so one seed can give "
                "different results. Draw from self.np_random, which reset(seed=...) seeds.",
                used[0],
            )
        return result

    def sampling(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """The function, with its first calls watched and then one in so many."""
        calls = itertools.count()

        def watched(*arguments: Any, **keywords: Any) -> Result:
            number = next(calls)
            if number % _LATER_PERIOD and number >= _FIRST_CALLS_WATCHED:
                return function(*arguments, **keywords)
            return self.call(function, *arguments, **keywords)

        return watched
