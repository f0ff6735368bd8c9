"""Compiled loops that NumPy cannot vectorize. Import this module lazily: it imports numba."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

_LANES = 128  # Columns per block, sized for the L1 cache.
_MIN_RELATIVE_DECREASE = 1e-5  # Steps with a smaller loss decrease are left to the MU step.
MAX_STEP_SIZE = 0.97  # Less than 1, so that no entry of WH reaches zero.


def _compile_kernel(function: Callable) -> Any:
    """Compile `function` on its first call, and cache it on disk if a directory is writable."""
    options: dict = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable cache directory.
        return njit(**options)(function)


@_compile_kernel
def sweep_rows(gram: NDArray, cross: NDArray, H: NDArray, sweep_count: int, floor: float) -> None:
    """In place, for each row k in turn: H[k] ← max(0, H[k] + (cross − gram·H)[k] / gram[k, k])."""
    rank, column_count = H.shape
    padded_rank = (rank + 7) // 8 * 8
    weights = np.zeros((rank, padded_rank), H.dtype)
    for k in range(rank):
        for j in range(rank):
            if j != k and gram[k, k] > floor:
                weights[k, j] = gram[k, j] / gram[k, k]
    H_block = np.zeros((padded_rank, _LANES), H.dtype)
    target = np.zeros((rank, _LANES), H.dtype)
    row = np.zeros(_LANES, H.dtype)
    for start in range(0, column_count, _LANES):
        width = min(_LANES, column_count - start)
        lanes = (width + 31) // 32 * 32
        for k in range(rank):
            old, cross_row, diagonal = H[k, start:], cross[k, start:], gram[k, k]
            for i in range(width):
                H_block[k, i] = old[i]
            for i in range(width):
                target[k, i] = cross_row[i] / diagonal if diagonal > floor else old[i]
        for _ in range(sweep_count):
            for k in range(rank):
                for i in range(lanes):
                    row[i] = target[k, i]
                for j in range(0, padded_rank, 8):
                    w, x = weights[k, j : j + 8], H_block[j : j + 8]
                    w0, w1, w2, w3, w4, w5, w6, w7 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
                    for i in range(lanes):
                        low = w0 * x[0, i] + w1 * x[1, i] + w2 * x[2, i] + w3 * x[3, i]
                        high = w4 * x[4, i] + w5 * x[5, i] + w6 * x[6, i] + w7 * x[7, i]
                        row[i] -= low + high
                for i in range(lanes):
                    H_block[k, i] = row[i] if row[i] > floor else floor - floor
        for k in range(rank):
            new = H[k, start:]
            for i in range(width):
                new[i] = H_block[k, i]


@_compile_kernel
def compute_curvature_bounds(Vt: NDArray, Pt: NDArray, Qt: NDArray) -> NDArray:
    """For each row, a bound on the KL loss's curvature from P to P + MAX_STEP_SIZE·Q."""
    result = np.empty(len(Vt), Vt.dtype)
    zero, one, max_step_size = Vt.dtype.type(0), Vt.dtype.type(1), Vt.dtype.type(MAX_STEP_SIZE)
    for j in range(len(Vt)):
        total = zero
        for i in range(Vt.shape[1]):
            change = Qt[j, i] / Pt[j, i]
            total += Vt[j, i] * change * change / (one + max_step_size * min(change, zero))
        result[j] = total
    return result


@_compile_kernel
def sweep_newton(
    Vt: NDArray, Wt: NDArray, Ht: NDArray, Pt: NDArray, sweep_count: int, floor: float
) -> None:
    """In place, one damped Newton step on each entry of H in turn, keeping P = WH up to date."""
    zero, one, row_count = Vt.dtype.type(0), Vt.dtype.type(1), Vt.shape[1]
    column_sums = Wt.sum(axis=1)
    ratio, inverse = np.empty(row_count, Vt.dtype), np.empty(row_count, Vt.dtype)
    for j in range(len(Vt)):
        v, h, p = Vt[j], Ht[j], Pt[j]
        min_decrease = _MIN_RELATIVE_DECREASE * v.sum() / len(Wt)
        for i in range(row_count):
            inverse[i] = one / (p[i] + floor)
            ratio[i] = v[i] * inverse[i]
        for _ in range(sweep_count):
            for k in range(len(Wt)):
                w, old, weighted_ratio, curvature = Wt[k], h[k], zero, zero
                for i in range(row_count):
                    term = w[i] * ratio[i]
                    weighted_ratio += term
                    curvature += term * (w[i] * inverse[i])
                # The curvature grows as h[k] decreases. This damping guarantees descent.
                curvature += max(column_sums[k] - weighted_ratio, zero) / (old + floor)
                new = max(
                    old - (column_sums[k] - weighted_ratio) / (curvature + floor * floor), floor
                )
                step = new - old
                if step * step * curvature > min_decrease:
                    h[k] = new
                    for i in range(row_count):
                        p[i] = max(p[i] + step * w[i], new * w[i])
                        inverse[i] = one / (p[i] + floor)
                        ratio[i] = v[i] * inverse[i]


def _log_pending_compilation() -> None:
    cache_path, logger = sweep_rows.stats.cache_path, logging.getLogger(__name__)
    if cache_path is None:
        logger.warning(
            "Compiling the HALS solver. To do this only once, set NUMBA_CACHE_DIR to a writable "
            "directory."
        )
    elif not any(Path(cache_path).glob("kernels.*.nbi")):
        logger.warning("Compiling the HALS solver. This is done once.")


_log_pending_compilation()  # At import, which runs once even if several threads start together.
