"""Non-negative matrix factorization, V ≈ WH, under the Frobenius norm or the KL divergence.

This package operates on plain matrices. V is (m, n), W is (m, rank) and H is (rank, n).
"""

from pianotrans.nmf.alternating import Fit, factorize
from pianotrans.nmf.fixed import solve
from pianotrans.nmf.initialization import INITIALIZERS, spa
from pianotrans.nmf.losses import misfit
from pianotrans.nmf.matching import Match, match_factors
from pianotrans.nmf.solvers import SOLVERS

__all__ = [
    "INITIALIZERS",
    "SOLVERS",
    "Fit",
    "Match",
    "factorize",
    "match_factors",
    "misfit",
    "solve",
    "spa",
]
