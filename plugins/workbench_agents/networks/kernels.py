"""Compiled loops that do in one pass over memory what takes numpy several."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from workbench import Array

Function = TypeVar("Function", bound=Callable[..., Any])

f32 = np.float32
BETAS = (0.9, 0.999)
# Too small to move a weight, but it keeps a dead unit's moments from becoming denormal numbers,
# on which many processors are far slower.
FLOOR = 1e-15


def _compiled(function: Function) -> Function:
    options = {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, numba.njit(**options)(function))


@_compiled
def adam(
    values: Array, gradient: Array, first: Array, second: Array, rate: float, epsilon: float
) -> None:
    for i in range(len(values)):
        slope = gradient[i] + f32(FLOOR)
        first[i] += f32(1 - BETAS[0]) * (slope - first[i])
        second[i] += f32(1 - BETAS[1]) * (slope * slope - second[i])
        values[i] -= f32(rate) * first[i] / (np.sqrt(second[i]) + f32(epsilon))


@_compiled
def blend(values: Array, leader: Array, share: float) -> None:
    for i in range(len(values)):
        values[i] = f32(1 - share) * values[i] + f32(share) * leader[i]


@_compiled
def bias_and_relu(signal: Array, bias: Array) -> None:
    for row in range(signal.shape[0]):
        for unit in range(signal.shape[1]):
            value = signal[row, unit] + bias[unit]
            signal[row, unit] = f32(0) if value < 0 else value


@_compiled
def through_relu(gradient: Array, activated: Array) -> None:
    for row in range(gradient.shape[0]):
        for unit in range(gradient.shape[1]):
            gradient[row, unit] *= f32(activated[row, unit] > 0)


@_compiled
def through_tanh(gradient: Array, activated: Array) -> None:
    for row in range(gradient.shape[0]):
        for unit in range(gradient.shape[1]):
            gradient[row, unit] *= f32(1) - activated[row, unit] * activated[row, unit]


@_compiled
def set_columns(matrix: Array, columns: Array, values: Array) -> None:
    """Put `values` in those columns, and zeros in the others."""
    for row in range(matrix.shape[0]):
        matrix[row] = 0
        for index in range(len(columns)):
            matrix[row, np.uintp(columns[index])] = values[row, index]
