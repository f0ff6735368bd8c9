"""Alternating minimization: update H, then W, until the loss converges."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.nmf import validation
from pianotrans.nmf.extrapolation import Momentum
from pianotrans.nmf.initialization import INITIALIZERS
from pianotrans.nmf.losses import LOSSES
from pianotrans.nmf.multiplicative import count_accelerated_steps
from pianotrans.nmf.solvers import Solver, select_factorization_solver
from pianotrans.nmf.subproblem import Subproblem
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_count, check_non_negative

MAX_RANK = 10_000
_CONVERGENCE_WINDOW = 10  # In iterations, so that a single small decrease does not stop the solver.
StopReason = Literal["converged", "max_iter", "max_time"]


@dataclass(frozen=True, eq=False)
class Fit:
    """V ≈ WH.

    Attributes:
        losses: ‖V − WH‖, or the KL divergence, after each iteration.
        times: Seconds from the call to the end of each iteration.
        solver: The solver's name, with "auto" resolved.
    """

    W: NDArray
    H: NDArray
    losses: NDArray[np.float64]
    times: NDArray[np.float64]
    stop_reason: StopReason
    solver: str


def factorize(
    V: ArrayLike,
    rank: int,
    *,
    loss: str = "frobenius",
    solver: str = "auto",
    init: str | tuple[ArrayLike, ArrayLike] = "random",
    max_iter: int = 200,
    max_time: float | None = None,
    tol: float = 1e-4,
    accelerate: bool = True,
    inner_iter: int | None = None,
    a: float = 1.0,
    seed: int | None = 0,
) -> Fit:
    """Find non-negative W (m, rank) and H (rank, n) whose product approximates V (m, n).

    Args:
        loss: "frobenius" or "kl".
        solver: A name in `SOLVERS[loss]`, or "auto" for the fastest on this V.
        init: A name in `INITIALIZERS`, or the pair (W, H).
        max_iter, max_time: Stop after this many iterations, or seconds.
        tol: Stop when ten iterations reduce the loss by less than this fraction. 0 disables it.
        accelerate: Use momentum and several inner steps. False is the textbook method.
        inner_iter: Steps per factor and iteration. Overrides the solver's default.
        a: The cost of the inner steps of "amu", relative to the first step. 0 is plain MU.
        seed: The seed of the random initializations.
    """
    start_time = time.perf_counter()
    # Always normalize, so that the solvers' absolute thresholds are relative to the scale of V.
    V, exponent = validation.normalize_scale(validation.validate_matrix(V, "V"), max_exponent=0)
    check_count(rank, "rank", MAX_RANK)
    check_count(max_iter, "max_iter")
    for value, label in ((tol, "tol"), (a, "a"), (max_time or 0, "max_time"), (seed or 0, "seed")):
        check_non_negative(value, label)
    name, resolved_solver = select_factorization_solver(V, loss, solver)
    step_counts = _count_inner_steps(
        V, rank, name, resolved_solver.inner_steps if accelerate else (1, 1), inner_iter, a
    )
    W, H, W_exponent = _initialize_factors(V, rank, init, seed, exponent)

    losses, times = [], []
    stop_reason: StopReason = "max_iter"
    for state in islice(
        _iterate_factors(V, W, H, loss, resolved_solver, step_counts, accelerate), max_iter
    ):
        W, H, current_loss = state
        losses.append(current_loss)
        times.append(time.perf_counter() - start_time)
        if (
            tol
            and len(losses) > _CONVERGENCE_WINDOW
            and current_loss >= (1 - tol) * losses[-1 - _CONVERGENCE_WINDOW]
        ):
            stop_reason = "converged"
        elif max_time is not None and times[-1] >= max_time:
            stop_reason = "max_time"
        if stop_reason != "max_iter":
            break
    W, H = np.ldexp(W, W_exponent, order="C"), np.ldexp(H, exponent - W_exponent, order="C")
    return Fit(W, H, np.ldexp(losses, exponent), np.array(times), stop_reason, name)


def _count_inner_steps(
    V: NDArray, rank: int, name: str, default: tuple[int, int], inner_iter: int | None, a: float
) -> tuple[int, int]:
    """Return the number of inner steps for H and for W."""
    row_count, column_count = V.shape
    if inner_iter is not None:
        check_count(inner_iter, "inner_iter")
        return inner_iter, inner_iter
    if name == "amu":
        nonzero_count = int(np.count_nonzero(V))
        H_step_count = count_accelerated_steps(nonzero_count, row_count, column_count, rank, a)
        return H_step_count, count_accelerated_steps(
            nonzero_count, column_count, row_count, rank, a
        )
    return default if column_count >= row_count else (default[1], default[0])


def _initialize_factors(
    V: NDArray, rank: int, init: str | tuple[ArrayLike, ArrayLike], seed: int | None, exponent: int
) -> tuple[NDArray, NDArray, int]:
    """Return initial W and H for a V divided by 2 ** exponent, and W's part of `exponent`."""
    if isinstance(init, str):
        initialize = validation.get_choice(INITIALIZERS, init, "init")
        W, H = initialize(V, rank, np.random.default_rng(seed))
        if init == "uniform" and abs(exponent) <= validation.MAX_SAFE_EXPONENT:
            # The interval [1, 2] is in the units of the caller's V, unless its scale is extreme.
            return W.astype(V.dtype), np.ldexp(H, -exponent).astype(V.dtype), 0
        return W.astype(V.dtype), H.astype(V.dtype), exponent // 2
    if not isinstance(init, tuple | list) or len(init) != 2:
        raise PianotransError(
            f"init must be one of {', '.join(INITIALIZERS)}, or the pair (W, H), "
            f"got {type(init).__name__}"
        )
    W, H = (
        validation.validate_matrix(x, f"init's {n}", V.dtype)
        for x, n in zip(init, "WH", strict=True)
    )
    validation.check_shape(W, "init's W", (V.shape[0], rank))
    validation.check_shape(H, "init's H", (rank, V.shape[1]))
    W, W_exponent = validation.normalize_scale(W, max_exponent=0)
    return W, validation.rescale_initial_factor(H, W_exponent - exponent), W_exponent


def _iterate_factors(
    V: NDArray,
    W: NDArray,
    H: NDArray,
    loss: str,
    solver: Solver,
    step_counts: tuple[int, int],
    accelerate: bool,
) -> Iterator[tuple[NDArray, NDArray, float]]:
    """Yield (W, H, loss) indefinitely. With `accelerate`, yield the best iterate so far."""
    compute_loss = LOSSES[loss](V)
    V, Vt = (np.asfortranarray(x) if loss == "kl" else x for x in (V, V.T))
    floor = Subproblem(V, W).floor if solver.requires_positive or loss == "kl" else 0
    Wt, H = np.maximum(W.T, floor, order="C"), np.maximum(H, floor)
    if accelerate and W.any() and H.any():
        # Match the sum of WH to that of V: if WH is too large, HALS zeroes most rows of H.
        H *= V.sum(dtype=float) / (Wt.sum(axis=1, dtype=float) @ H.sum(axis=1, dtype=float)) or 1
    momentum = Momentum(*solver.momentum_range)
    Wt_extrapolated, H_extrapolated, previous_loss, best = Wt, H, math.inf, (W, H, math.inf)
    while True:
        beta = momentum.value if accelerate and previous_loss < math.inf else 0
        old_H, old_Wt = H, Wt
        H = solver.update(Subproblem(V, Wt_extrapolated.T), H_extrapolated, step_counts[0])
        H_extrapolated = solver.extrapolate(H, old_H, beta) if beta else H
        problem = Subproblem(Vt, (H if solver.requires_positive else H_extrapolated).T)
        Wt = solver.update(problem, Wt_extrapolated, step_counts[1])
        current_loss = compute_loss(problem, Wt)
        if current_loss <= best[2] or not accelerate:
            best = Wt.T, problem.W.T, current_loss
        yield best
        if current_loss <= previous_loss:
            Wt_extrapolated = solver.extrapolate(Wt, old_Wt, beta) if beta else Wt
            momentum.increase()
        else:
            Wt_extrapolated, H_extrapolated = Wt, H
            momentum.decrease()
        previous_loss = current_loss
