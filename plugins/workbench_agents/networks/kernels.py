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
        grad = gradient[i] + f32(FLOOR)
        first[i] += f32(1 - BETAS[0]) * (grad - first[i])
        second[i] += f32(1 - BETAS[1]) * (grad * grad - second[i])
        values[i] -= f32(rate) * first[i] / (np.sqrt(second[i]) + f32(epsilon))


@_compiled
def polyak_update(values: Array, source: Array, tau: float) -> None:
    for i in range(len(values)):
        values[i] = f32(1 - tau) * values[i] + f32(tau) * source[i]


@_compiled
def bias_and_relu(x: Array, bias: Array) -> None:
    for row in range(x.shape[0]):
        for unit in range(x.shape[1]):
            value = x[row, unit] + bias[unit]
            x[row, unit] = f32(0) if value < 0 else value


@_compiled
def relu_backward(gradient: Array, activated: Array) -> None:
    for row in range(gradient.shape[0]):
        for unit in range(gradient.shape[1]):
            gradient[row, unit] *= f32(activated[row, unit] > 0)


@_compiled
def tanh_backward(gradient: Array, activated: Array) -> None:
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
