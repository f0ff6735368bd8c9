"""Gradient methods for the Frobenius loss, whose gradient in H is G = WᵀWH − WᵀV."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.nmf.subproblem import Subproblem

_SUFFICIENT_DECREASE = 0.01
_STEP_FACTOR = 0.1
_MAX_TRIALS = 20
_INNER_TOLERANCE = 0.1


def update_alternating_gradient(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """H ← H − tG, with t from an exact line search, limited so that H stays non-negative.

    G is zeroed where H is zero and G is positive. Otherwise one zero entry would force t = 0.
    The entry that limits t is set to exactly zero: H − (H / G)·G can round to a small positive
    value, which would then limit the next step to almost nothing.
    """
    for _ in range(step_count):
        gradient = _project_gradient(_compute_gradient(problem, H), H, problem.floor)
        with np.errstate(over="ignore"):
            step_limits = np.divide(H, gradient, out=np.full_like(H, np.inf), where=gradient > 0)
        step_size = min(_compute_exact_step_size(problem, gradient), float(step_limits.min()))
        H = _take_projected_step(H, gradient, step_size)
        H[step_limits <= step_size] = 0
    return H


def update_alternating_projected_gradient(
    problem: Subproblem, H: NDArray, step_count: int
) -> NDArray:
    """H ← max(0, H − tG), with t = ‖G‖² / ‖WG‖². The loss may rise."""
    for _ in range(step_count):
        gradient = _compute_gradient(problem, H)
        H = _take_projected_step(H, gradient, _compute_exact_step_size(problem, gradient))
    return H


def update_projected_gradient(problem: Subproblem, H: NDArray, step_count: int) -> NDArray:
    """H ← max(0, H − tG), with t from Armijo's rule along the projection arc (Lin 2007)."""
    step_size = initial_norm = 0.0
    for _ in range(step_count):
        gradient = _compute_gradient(problem, H)
        projected = _project_gradient(gradient, H, problem.floor)
        norm = float(np.linalg.norm(projected))
        initial_norm = initial_norm or norm
        if norm <= _INNER_TOLERANCE * initial_norm:
            break
        H, step_size = _search_armijo(
            problem, H, gradient, step_size or _compute_exact_step_size(problem, projected)
        )
    return H


def _search_armijo(
    problem: Subproblem, H: NDArray, gradient: NDArray, step_size: float
) -> tuple[NDArray, float]:
    """Expand `step_size` while the decrease is sufficient, or else backtrack until it is."""
    best, is_expanding = (H, step_size), None
    for _ in range(_MAX_TRIALS):
        trial = _take_projected_step(H, gradient, step_size)
        step = trial - H
        slope, curvature = np.vdot(gradient, step), np.vdot(step, problem.gram @ step)
        is_sufficient = (1 - _SUFFICIENT_DECREASE) * slope + curvature / 2 < 0
        is_expanding = is_sufficient if is_expanding is None else is_expanding
        if is_sufficient:
            best = trial, step_size
        if is_sufficient != is_expanding:
            break
        step_size *= 1 / _STEP_FACTOR if is_expanding else _STEP_FACTOR
        if step_size > 1 / problem.floor:
            break
    return best


def _compute_gradient(problem: Subproblem, H: NDArray) -> NDArray:
    return problem.gram @ H - problem.cross


def _project_gradient(gradient: NDArray, H: NDArray, floor: float) -> NDArray:
    return gradient * ((floor < H) | (gradient < 0))


def _compute_exact_step_size(problem: Subproblem, gradient: NDArray) -> float:
    """Return the step size that minimizes the loss along `gradient`, or 0 if it is zero."""
    direction = gradient / (np.abs(gradient).max() or 1)
    curvature = float(np.vdot(direction, problem.gram @ direction))
    return float(np.vdot(direction, direction)) / curvature if curvature > problem.floor else 0.0


def _take_projected_step(H: NDArray, gradient: NDArray, step_size: float) -> NDArray:
    return np.maximum(H - step_size * gradient, 0)
