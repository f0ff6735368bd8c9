"""Initial factors W and H."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.nmf.validation import normalize_scale, validate_matrix
from pianotrans.runtime.validation import check_count

FactorPair = tuple[NDArray, NDArray]
_RELATIVE_FLOOR = 1e-2  # As a fraction of the mean. MU moves entries away from zero slowly.


def spa(V: ArrayLike, rank: int) -> NDArray[np.intp]:
    """Return the indices of `rank` distinct columns that span the cone of V, if V is separable.

    The successive projection algorithm (Araújo and others 2001): with columns scaled to sum to 1,
    select the one of largest norm, project it out of the residual, and repeat.
    """
    residual = normalize_scale(validate_matrix(V, "V", float))[0]
    check_count(rank, "rank", residual.shape[1])
    sums = residual.sum(axis=0)
    residual = residual / np.where(sums > 0, sums, 1)
    indices: list[int] = []
    for _ in range(rank):
        squared_norms = np.einsum("ij,ij->j", residual, residual)
        squared_norms[indices] = -1
        best = int(squared_norms.argmax())
        indices.append(best)
        if squared_norms[best] > 0:
            residual -= np.outer(
                residual[:, best] / squared_norms[best], residual[:, best] @ residual
            )
    return np.array(indices)


def _initialize_random(V: NDArray, rank: int, rng: "np.random.Generator") -> FactorPair:
    scale = np.sqrt(V.mean() / rank)
    W, H = (scale * np.abs(rng.standard_normal(shape)) for shape in _get_factor_shapes(V, rank))
    return W, H


def _initialize_uniform(V: NDArray, rank: int, rng: "np.random.Generator") -> FactorPair:
    W, H = (rng.uniform(1, 2, shape) for shape in _get_factor_shapes(V, rank))
    return W, H


def _initialize_svd(V: NDArray, rank: int, _rng: "np.random.Generator") -> FactorPair:
    check_count(rank, "rank with init='svd'", min(V.shape))
    left, singular_values, right = np.linalg.svd(V, full_matrices=False)
    roots = np.sqrt(singular_values[:rank])
    return _apply_floor(np.abs(left[:, :rank]) * roots), _apply_floor(
        roots[:, None] * np.abs(right[:rank])
    )


def _initialize_spa(V: NDArray, rank: int, _rng: "np.random.Generator") -> FactorPair:
    W = V[:, spa(V, rank)]
    return _apply_floor(W), _apply_floor(np.maximum(np.linalg.pinv(W) @ V, 0))


def _get_factor_shapes(V: NDArray, rank: int) -> list[tuple[int, int]]:
    return [(V.shape[0], rank), (rank, V.shape[1])]


def _apply_floor(factor: NDArray) -> NDArray:
    return np.maximum(factor, _RELATIVE_FLOOR * factor.mean())


INITIALIZERS: dict[str, Callable[[NDArray, int, "np.random.Generator"], FactorPair]] = {
    "random": _initialize_random,
    "uniform": _initialize_uniform,
    "svd": _initialize_svd,
    "spa": _initialize_spa,
}
