"""Validation and scale normalization of input matrices."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pianotrans.runtime.errors import PianotransError

Choice = TypeVar("Choice")
MAX_SAFE_EXPONENT = 10  # Maxima within 2 ** ±10 neither overflow nor approach Subproblem.floor.


def validate_array(values: ArrayLike, name: str) -> NDArray:
    try:
        return np.asarray(values)
    except ValueError:
        raise PianotransError(f"{name} has rows of different lengths") from None


def validate_matrix(values: ArrayLike, name: str, dtype: DTypeLike | None = None) -> NDArray:
    """Return a finite, non-negative matrix of `dtype` (default: float64, unless it is float32)."""
    matrix = validate_array(values, name)
    if matrix.dtype.kind not in "biuf":
        raise PianotransError(f"{name} must be a dense array of real numbers, got {matrix.dtype}")
    if matrix.ndim != 2 or not matrix.size:
        raise PianotransError(f"{name} must be a non-empty matrix, got shape {matrix.shape}")
    with np.errstate(over="ignore"):
        matrix = matrix.astype(dtype or ("f4" if matrix.dtype == "f4" else "f8"), copy=False)
    minimum = matrix.min()
    if not (np.isfinite(minimum) and np.isfinite(matrix.max())):
        raise PianotransError(f"{name} has NaN or infinite entries")
    if minimum < 0:
        raise PianotransError(f"{name} has negative entries (minimum {minimum:g})")
    return matrix


def check_shape(matrix: NDArray, name: str, shape: tuple[int, int]) -> None:
    if matrix.shape != shape:
        raise PianotransError(f"{name} must have shape {shape}, got {matrix.shape}")


def get_choice(table: Mapping[str, Choice], name: str, parameter_name: str) -> Choice:
    if not isinstance(name, str) or name not in table:
        raise PianotransError(f"{parameter_name} must be one of {', '.join(table)}, got {name!r}")
    return table[name]


def normalize_scale(matrix: NDArray, max_exponent: int = MAX_SAFE_EXPONENT) -> tuple[NDArray, int]:
    """Return (matrix / 2 ** exponent, exponent), with a maximum in [0.5, 1). This is exact.

    If |exponent| <= `max_exponent`, return (matrix, 0) without a copy.
    """
    exponent = math.frexp(matrix.max())[1]
    return (np.ldexp(matrix, -exponent), exponent) if abs(exponent) > max_exponent else (matrix, 0)


def rescale_initial_factor(H: NDArray, exponent: int) -> NDArray:
    """Return H * 2 ** exponent, or H normalized if that maximum would be outside 2 ** ±30."""
    current_exponent = math.frexp(H.max())[1]
    return np.ldexp(
        H,
        exponent
        if abs(current_exponent + exponent) <= 3 * MAX_SAFE_EXPONENT
        else -current_exponent,
    )
