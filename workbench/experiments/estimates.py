"""Summaries over seeds, as Agarwal et al. (2021) recommend them."""

import numpy as np

from workbench.core.state import Array

_RESAMPLES = 2000


def interquartile_mean(samples: Array) -> Array:
    """Along the first axis, the mean without the lowest and the highest quarter."""
    cut = len(samples) // 4
    mean: Array = np.sort(samples, axis=0)[cut : len(samples) - cut].mean(axis=0)
    return mean


def bootstrap_interval(samples: Array) -> Array:
    """The low and high ends of a 95% percentile interval for that mean. The same each time."""
    picks = np.random.default_rng(0).integers(len(samples), size=(len(samples), _RESAMPLES))
    return np.percentile(interquartile_mean(np.sort(samples, axis=0)[picks]), [2.5, 97.5], axis=0)
