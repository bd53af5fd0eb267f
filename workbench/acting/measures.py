"""An episode's measures: what its environment reports, and what any episode shows."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.acting.trajectories import Episode
from workbench.core.errors import RunError, UserError, did_you_mean

_OF_OBSERVATIONS = re.compile(r"(final|mean)_obs_(\d{1,9})")


def measures_of(episode: Episode, names: Sequence[str]) -> list[float]:
    """The named measures of an episode that has its late rewards."""
    return [checked_measure(name, _look_up(episode, name)) for name in names]


def checked_measure(name: str, value: Any) -> float:
    try:
        number = float(value if isinstance(value, float | int) else np.asarray(value).item())
    except (TypeError, ValueError):
        raise RunError(f"The measure '{name}' was {value!r:.80}, not one number.") from None
    if not math.isfinite(number):
        raise RunError(f"The measure '{name}' was {number}, so the candidate fits no cell.")
    return number


def _look_up(episode: Episode, name: str) -> Any:
    known = {"length": episode.outcome.length, **episode.outcome.terms, **episode.measures}
    if name in known:
        return known[name]
    if not (match := _OF_OBSERVATIONS.fullmatch(name)):
        hint = did_you_mean(name, [*map(str, known), "final_obs_0", "mean_obs_0"])
        raise UserError(
            f"An episode ended without the measure '{name}'. {hint}\n"
            f'An environment reports it as info["measures"] = {{"{name}": value}}.'
        )
    observations, index = episode.trajectory.observations, int(match[2])
    observations = observations.reshape(len(observations), -1)
    if index >= observations.shape[1]:
        raise UserError(
            f"There is no measure '{name}': an observation's numbers go from 0 to "
            f"{observations.shape[1] - 1}."
        )
    return observations[-1, index] if match[1] == "final" else observations[1:, index].mean()
