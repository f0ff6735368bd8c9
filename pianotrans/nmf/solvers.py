"""The solver registry. A solver updates H for a fixed W, in a given number of inner steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.typing import NDArray

from pianotrans.nmf import extrapolation, gradient, hals, multiplicative
from pianotrans.nmf.active_set import update_active_set
from pianotrans.nmf.subproblem import Subproblem
from pianotrans.nmf.validation import get_choice


@dataclass(frozen=True)
class Solver:
    """An update rule, and how to accelerate it.

    Attributes:
        inner_steps: Step counts for the larger factor and for the smaller, cheaper one.
        momentum_range: The initial and the maximum β in a factorization.
        requires_positive: Whether entries must stay above zero. Such a solver is unstable if W is
            fitted to an extrapolated H.
    """

    update: Callable[[Subproblem, NDArray, int], NDArray]
    extrapolate: Callable[[NDArray, NDArray, float], NDArray] = extrapolation.extrapolate_linear
    inner_steps: tuple[int, int] = (1, 1)
    momentum_range: tuple[float, float] = (0.5, 1.0)
    requires_positive: bool = False


_MU = Solver(
    multiplicative.update_mu_frobenius,
    extrapolation.extrapolate_multiplicative,
    (1, 1),
    (0.75, 0.9),
    True,
)
_KL_HALS = Solver(
    hals.update_hals_kl, extrapolation.extrapolate_linear_positive, (1, 1), (0.5, 0.8), True
)
SOLVERS = {
    "frobenius": {
        "mu": _MU,
        "amu": replace(_MU, update=multiplicative.update_accelerated_mu),
        # Which entry truncates a step depends on rounding. With a single inner step or a larger β,
        # momentum amplifies that difference until it changes the final loss.
        "ag": Solver(
            gradient.update_alternating_gradient, inner_steps=(10, 30), momentum_range=(0.5, 0.5)
        ),
        "apg": Solver(gradient.update_alternating_projected_gradient),
        "pg": Solver(gradient.update_projected_gradient, inner_steps=(10, 30)),
        "hals": Solver(hals.update_hals_frobenius, inner_steps=(4, 12)),
        "active-set": Solver(update_active_set),
    },
    "kl": {"mu": replace(_MU, update=multiplicative.update_mu_kl), "hals": _KL_HALS},
}
_SHARED_HESSIAN_KL_HALS = Solver(
    hals.update_hals_kl_shared, extrapolation.extrapolate_linear_positive, inner_steps=(4, 12)
)


def get_solver(loss: str, name: str, default: str) -> tuple[str, Solver]:
    """Return the resolved name and the solver. The name "auto" selects `default`."""
    table = get_choice(SOLVERS, loss, "loss")
    name = get_choice(
        {"auto": default} | {key: key for key in table}, name, f"solver for the {loss} loss"
    )
    return name, table[name]


def select_factorization_solver(V: NDArray, loss: str, name: str) -> tuple[str, Solver]:
    use_shared_hessian = loss == "kl" and name != "mu" and hals.is_near_rank_one(V)
    name, solver = get_solver(loss, name, "hals")
    return name, _SHARED_HESSIAN_KL_HALS if use_shared_hessian else solver
