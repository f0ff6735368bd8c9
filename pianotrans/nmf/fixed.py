"""NNLS and NNKL: the optimal H for a fixed W."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.nmf import validation
from pianotrans.nmf.extrapolation import get_nesterov_momentum
from pianotrans.nmf.losses import LOSSES
from pianotrans.nmf.solvers import Solver, get_solver
from pianotrans.nmf.subproblem import Subproblem
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_count, check_non_negative

_CHECK_INTERVAL = 10  # In steps. Evaluating the loss costs as much as one step.


def solve(
    V: ArrayLike,
    W: ArrayLike,
    *,
    loss: str = "frobenius",
    solver: str = "auto",
    init: ArrayLike | None = None,
    max_iter: int = 1000,
    tol: float = 1e-7,
    accelerate: bool = True,
) -> NDArray:
    """Return the H ≥ 0 that minimizes the loss between V and WH.

    Args:
        V: (m, n), or (m,) for one problem. H has the same ndim and dtype.
        W: (m, rank).
        loss: "frobenius" or "kl".
        solver: A name in `SOLVERS[loss]`. "auto" is the exact "active-set", or "mu" for KL.
        init: The initial H. The default is constant.
        max_iter: The maximum number of steps.
        tol: Stop when a step changes each column of H by less than this fraction. 0 disables it.
        accelerate: Use momentum.
    """
    V = validation.validate_array(V, "V")
    is_vector = V.ndim == 1
    V = validation.validate_matrix(V[:, None] if is_vector else V, "V")
    W = validation.validate_matrix(W, "W", V.dtype)
    if len(W) != len(V):
        raise PianotransError(f"V has {len(V)} rows and W has {len(W)}; they must be equal")
    check_count(max_iter, "max_iter")
    check_non_negative(tol, "tol")
    name, resolved_solver = get_solver(loss, solver, "mu" if loss == "kl" else "active-set")

    (V, V_exponent), (W, W_exponent) = validation.normalize_scale(V), validation.normalize_scale(W)
    problem = Subproblem(V, W)
    H = np.ones((W.shape[1], V.shape[1]), V.dtype)
    if init is not None:
        initial_H = validation.validate_matrix(
            np.reshape(init, (-1, 1)) if is_vector else init, "init", V.dtype
        )
        validation.check_shape(initial_H, "init", H.shape)
        H = np.maximum(
            validation.rescale_initial_factor(initial_H, W_exponent - V_exponent), problem.floor
        )
    H = _minimize(
        problem, H, resolved_solver, loss, 1 if name == "active-set" else max_iter, tol, accelerate
    )
    H[~W.any(axis=0)] = 0
    H = np.ldexp(H, V_exponent - W_exponent) if V_exponent != W_exponent else H
    return H[:, 0] if is_vector else H


def _minimize(
    problem: Subproblem,
    H: NDArray,
    solver: Solver,
    loss: str,
    step_count: int,
    tol: float,
    accelerate: bool,
) -> NDArray:
    """Update H up to `step_count` times. Momentum restarts whenever the loss has increased."""
    compute_loss = LOSSES[loss](problem.V) if accelerate and step_count > _CHECK_INTERVAL else None
    previous, restart_step, previous_loss = H, 0, math.inf
    for step in range(1, step_count + 1):
        momentum = get_nesterov_momentum(step - restart_step) if accelerate else 0
        extrapolated = solver.extrapolate(H, previous, momentum) if momentum else H
        previous, H = H, solver.update(problem, extrapolated, 1)
        if step % _CHECK_INTERVAL:
            continue
        if tol and (np.abs(H - previous).max(axis=0) <= tol * H.max(axis=0)).all():
            break
        if compute_loss:
            current_loss = compute_loss(problem, H)
            if current_loss > previous_loss:
                restart_step = step
            previous_loss = current_loss
    return H
