"""Comparing factorizations, which are only defined up to the order and scale of components."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.nmf.validation import check_shape, validate_matrix


class Match(NamedTuple):
    """Factors permuted and scaled to match the true factors, and their relative errors."""

    W: NDArray
    H: NDArray
    order: NDArray[np.intp]
    W_error: float
    H_error: float


def match_factors(W: ArrayLike, H: ArrayLike, true_W: ArrayLike, true_H: ArrayLike) -> Match:
    """Pair components by the cosines of their columns and rows. The product WH is unchanged."""
    from scipy.optimize import linear_sum_assignment

    W, H = validate_matrix(W, "W"), validate_matrix(H, "H")
    true_W, true_H = validate_matrix(true_W, "true_W"), validate_matrix(true_H, "true_H")
    check_shape(H, "H", (W.shape[1], H.shape[1]))
    check_shape(true_W, "true_W", W.shape)
    check_shape(true_H, "true_H", H.shape)
    similarity = _compute_cosines(true_W, W) + _compute_cosines(true_H.T, H.T)
    order = linear_sum_assignment(similarity, maximize=True)[1]
    scales = _compute_column_norms(true_W) / _compute_column_norms(W)[order]
    W, H = W[:, order] * scales, H[order] / scales[:, None]
    return Match(
        W, H, order, _compute_relative_error(W, true_W), _compute_relative_error(H, true_H)
    )


def _compute_column_norms(columns: NDArray) -> NDArray:
    norms = np.linalg.norm(columns, axis=0)
    return np.where(norms > 0, norms, 1)


def _compute_cosines(first: NDArray, second: NDArray) -> NDArray:
    return (first / _compute_column_norms(first)).T @ (second / _compute_column_norms(second))


def _compute_relative_error(estimate: NDArray, reference: NDArray) -> float:
    return float(np.linalg.norm(estimate - reference) / (np.linalg.norm(reference) or 1))
