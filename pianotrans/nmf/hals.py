"""Hierarchical alternating least squares: one row of H at a time."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.nmf.multiplicative import update_mu_kl
from pianotrans.nmf.subproblem import Subproblem

_MAX_RANK_ONE_DEVIATION = 0.5  # Mean |log(V / rank-one fit)|.
_SAMPLE_SIZE = 64


def update_hals_frobenius(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """H[k] ← max(0, H[k] + (WᵀV − WᵀWH)[k] / (WᵀW)[k, k]) (Cichocki, Zdunek and Amari 2007)."""
    from pianotrans.nmf import kernels

    H = np.array(H, order="C")
    kernels.sweep_rows(problem.gram, problem.cross, H, step_count, problem.floor)
    return H


def update_hals_kl(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """Sweeps of h ← h − f′ / f″ over single entries (Hsieh and Dhillon 2011).

    One MU step comes first, because Newton steps correct a wrong scale slowly.
    """
    from pianotrans.nmf import kernels

    Ht = np.ascontiguousarray(update_mu_kl(problem, H, 1).T)
    Wt = np.array(problem.W.T, order="C")
    for block in problem.iter_blocks():
        Vt = np.array(problem.V[:, block].T, order="C")
        kernels.sweep_newton(Vt, Wt, Ht[block], Ht[block] @ Wt, step_count, problem.floor)
    return Ht.T


def update_hals_kl_shared(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """HALS sweeps on the Newton model of each column (Lesens, Cohen and Uçar, arXiv 2607.13919).

    The Hessian Wᵀ·diag(v / p²)·W is taken at the rank-one fit to V, where all columns share it up
    to a factor. The step size of each column guarantees that its loss decreases.
    """
    from pianotrans.nmf import kernels

    W, floor = problem.W, problem.floor
    model_sums = problem.column_sums.T @ H
    row_means = W @ H.mean(axis=1)
    hessian = W.T @ (W / (row_means + 1e-3 * row_means.mean() + floor)[:, None])
    scales = model_sums / (model_sums.mean() + floor)
    result = np.empty_like(H, order="C")
    for block in problem.iter_blocks():
        H_block, Vt = H[:, block], np.ascontiguousarray(problem.V[:, block].T)
        Pt = H_block.T @ W.T
        Pt += floor
        ratio = Vt / Pt
        descent = W.T @ ratio.T - problem.column_sums
        step = np.array(H_block, order="C")
        kernels.sweep_rows(
            hessian, hessian @ H_block + scales[:, block] * descent, step, step_count, floor
        )
        step -= H_block
        curvature = kernels.compute_curvature_bounds(Vt, Pt, np.matmul(step.T, W.T, out=ratio))
        step_size = np.clip(
            (descent * step).sum(axis=0) / (curvature + floor), 0, kernels.MAX_STEP_SIZE
        )
        np.maximum(H_block + step_size * step, floor, out=result[:, block])
    return result


def is_near_rank_one(V: NDArray) -> bool:
    """Test on a sample whether V is elementwise near rank one, as the shared Hessian requires."""
    rng = np.random.default_rng(0)
    rows, columns = (rng.permutation(size)[:_SAMPLE_SIZE] for size in V.shape)
    sample = V[np.ix_(rows, columns)].astype(float)
    expected = np.outer(sample.sum(axis=1), sample.sum(axis=0)) / (sample.sum() or 1)
    is_positive = expected > 0
    log_ratios = np.log(sample[is_positive] / expected[is_positive] + 1e-3)
    return bool(is_positive.any() and np.abs(log_ratios).mean() < _MAX_RANK_ONE_DEVIATION)
