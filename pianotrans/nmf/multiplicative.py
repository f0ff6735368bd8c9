"""Multiplicative updates."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.nmf.subproblem import Subproblem

_INNER_TOLERANCE = 0.01


def update_mu_frobenius(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """H ← H · WᵀV / WᵀWH (Lee and Seung 2001)."""
    for _ in range(step_count):
        update = problem.gram @ H
        update += problem.floor
        np.divide(problem.cross, update, out=update)
        update *= H
        H = np.maximum(update, problem.floor, out=update)
    return H


def update_accelerated_mu(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """MU, repeated until a step is under 0.01 of the first (Gillis and Glineur 2012)."""
    first_change = None
    for _ in range(step_count):
        previous, H = H, update_mu_frobenius(problem, H, 1)
        change = np.linalg.norm(H - previous)
        first_change = change if first_change is None else first_change
        if change <= _INNER_TOLERANCE * first_change:
            break
    return H


def count_accelerated_steps(
    nonzero_count: int, row_count: int, column_count: int, rank: int, a: float
) -> int:
    """Return 1 + a·p, where the first update of H costs p times as much as a later one."""
    return int(
        1 + a * (1 + (nonzero_count + row_count * rank) / (column_count * rank + column_count))
    )


def update_mu_kl(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """H ← H · Wᵀ(V / WH) / Wᵀ1 (Lee and Seung 2001)."""
    result = np.empty_like(H)
    for block in problem.iter_blocks():
        H_block = H[:, block]
        for _ in range(step_count):
            update = problem.W.T @ problem.compute_ratio(H_block, block)
            update /= problem.column_sums
            update *= H_block
            H_block = np.maximum(update, problem.floor, out=result[:, block])
    return result
