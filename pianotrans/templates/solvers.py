"""The KL-NMF solvers that compute activations. This module must not import NumPy."""

from typing import Literal

SolverName = Literal["mu", "hals"]

# H need not converge: further steps do not improve accuracy.
SOLVER_STEPS = {"mu": 10, "hals": 2}
