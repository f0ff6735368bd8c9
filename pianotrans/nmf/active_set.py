"""Exact non-negative least squares, for many columns at once."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.nmf.subproblem import Subproblem

_RIDGE = 1e-14  # Keeps the normal equations nonsingular if W has duplicate columns.
_TOLERANCE = 1e-13
_BATCH_ENTRIES = 1 << 21


def update_active_set(problem: Subproblem, H: NDArray, _step_count: int) -> NDArray:
    """Add the entry of steepest descent to the passive set and solve, until KKT conditions hold.

    Lawson and Hanson (1974), on the normal equations, warm-started from the positive entries of H.
    """
    W = problem.W.astype(float)
    norms = np.linalg.norm(W, axis=0)
    is_nonzero = norms > 0
    W = W[:, is_nonzero] / norms[is_nonzero]
    gram = W.T @ W + _RIDGE * W.shape[1] * np.eye(W.shape[1])
    result = H.copy()
    batch_size = max(1, _BATCH_ENTRIES // len(H) ** 2)
    for start in range(0, H.shape[1] if is_nonzero.any() else 0, batch_size):
        block = slice(start, start + batch_size)
        solutions = _solve_lawson_hanson(
            gram, problem.V[:, block].T @ W, problem.floor < H[is_nonzero, block].T
        )
        result[is_nonzero, block] = (solutions / norms[is_nonzero]).T
    return result


def _solve_lawson_hanson(gram: NDArray, cross: NDArray, passive: NDArray) -> NDArray:
    """Solve one NNLS problem per row of `cross`. `passive` is modified in place."""
    X = np.zeros_like(cross)
    pending = np.arange(len(X))
    while len(pending):  # Find a feasible point: remove negative entries from the passive set.
        X[pending] = _solve_passive_set(gram, cross[pending], passive[pending])
        passive[pending] &= X[pending] > 0
        pending = pending[(X[pending] < 0).any(axis=1)]

    tolerance = _TOLERANCE * len(gram) * cross.max(axis=1)
    pending, is_feasible = np.arange(len(X)), np.ones(len(X), bool)
    for _ in range(10 * len(gram)):
        descent = np.where(passive[pending], -np.inf, cross[pending] - X[pending] @ gram)
        entering = is_feasible & (descent.max(axis=1) > tolerance[pending])
        passive[pending[entering], descent[entering].argmax(axis=1)] = True
        pending = pending[entering | ~is_feasible]
        if not len(pending):
            break
        current, unconstrained = (
            X[pending],
            _solve_passive_set(gram, cross[pending], passive[pending]),
        )
        step_limits = np.divide(
            current,
            current - unconstrained,
            out=np.full_like(current, np.inf),
            where=unconstrained < 0,
        )
        step_size = np.minimum(step_limits.min(axis=1, keepdims=True), 1)
        passive[pending] &= step_limits > step_size
        X[pending] = (
            np.maximum(current + step_size * (unconstrained - current), 0) * passive[pending]
        )
        is_feasible = step_size[:, 0] == 1
    return X


def _solve_passive_set(gram: NDArray, cross: NDArray, passive: NDArray) -> NDArray:
    """Return the unconstrained solutions, with entries outside `passive` fixed at zero."""
    equations = np.where(passive[:, :, None] & passive[:, None, :], gram, np.eye(len(gram)))
    return np.linalg.solve(equations, (cross * passive)[..., None])[..., 0]
