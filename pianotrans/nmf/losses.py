"""Loss functions. Each factory precomputes the terms that depend only on V."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.nmf.subproblem import Subproblem
from pianotrans.nmf.validation import check_shape, get_choice, normalize_scale, validate_matrix

Loss = Callable[[Subproblem, NDArray], float]
_MIN_ROUNDING_UNITS = 3e4  # Below this many eps·‖V‖², the expanded formula loses precision.


def make_frobenius_loss(V: NDArray) -> Loss:
    """‖V − WH‖, expanded in the subproblem's cached products unless cancellation is severe."""
    squared_norm = _compute_inner_product(V, V)

    def compute_loss(problem: Subproblem, H: NDArray) -> float:
        squared = (
            squared_norm
            - 2 * _compute_inner_product(problem.cross, H)
            + _compute_inner_product(problem.gram, H @ H.T)
        )
        if squared < _MIN_ROUNDING_UNITS * np.finfo(V.dtype).eps * squared_norm:
            residuals = (
                problem.compute_model(H[:, b]) - problem.V[:, b] for b in problem.iter_blocks()
            )
            squared = sum(_compute_inner_product(residual, residual) for residual in residuals)
        return squared**0.5

    return compute_loss


def make_kl_loss(V: NDArray) -> Loss:
    """Σ v·log(v / p) − v + p, with P = WH and 0·log 0 = 0."""
    total = float(V.sum(dtype=float))

    def compute_loss(problem: Subproblem, H: NDArray) -> float:
        divergence = float(problem.W.sum(axis=0, dtype=float) @ H.sum(axis=1, dtype=float)) - total
        for block in problem.iter_blocks():
            ratio = problem.compute_ratio(H[:, block], block)
            ratio += problem.floor
            divergence += _compute_inner_product(problem.V[:, block], np.log(ratio, out=ratio))
        return max(divergence, 0.0)

    return compute_loss


def _compute_inner_product(first: NDArray, second: NDArray) -> float:
    """Sum along the contiguous axis in the input dtype, then along the other in float64."""
    if first.strides[0] < first.strides[1]:
        first, second = first.T, second.T
    return float(np.vecdot(first, second).sum(dtype=float))


LOSSES = {"frobenius": make_frobenius_loss, "kl": make_kl_loss}


def misfit(V: ArrayLike, W: ArrayLike, H: ArrayLike, *, loss: str = "frobenius") -> float:
    """‖V − WH‖, or the KL divergence of WH from V."""
    V, exponent = normalize_scale(validate_matrix(V, "V", float))
    W, H = validate_matrix(W, "W", float), validate_matrix(H, "H", float)
    check_shape(W, "W", (len(V), len(H)))
    check_shape(H, "H", (len(H), V.shape[1]))
    compute_loss = get_choice(LOSSES, loss, "loss")(V)
    return float(np.ldexp(compute_loss(Subproblem(V, W), np.ldexp(H, -exponent)), exponent))
