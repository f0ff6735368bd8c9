import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import nnls

from pianotrans import PianotransError
from pianotrans.nmf import SOLVERS, solve


@given(st.integers(0, 999), st.integers(1, 30), st.integers(1, 15), st.booleans())
def test_nnls_satisfies_kkt_conditions_and_matches_scipy(
    seed, row_count, rank, has_duplicate_column
):
    rng = np.random.default_rng(seed)
    W, V = rng.random((row_count, rank)), rng.random((row_count, 6)) ** 3
    W[:, -1] = W[:, 0] if has_duplicate_column else W[:, -1]
    H = solve(V, W)
    gradient = W.T @ (W @ H - V)
    assert H.min() >= 0
    assert gradient.min() > -1e-8
    assert np.abs(gradient * H).max() < 1e-8
    for v, h in zip(V.T, H.T, strict=True):
        np.testing.assert_allclose(W @ h, W @ nnls(W, v)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "solver"), [(x, y) for x in SOLVERS for y in SOLVERS[x] if y != "apg"]
)
def test_monotonic_solvers_reach_minimum(loss, solver):
    rng = np.random.default_rng(0)
    W, v = rng.random((40, 5)), rng.random(40) ** 4
    h = solve(v, W, loss=loss, solver=solver, max_iter=3000)
    gradient = W.T @ (1 - v / (W @ h)) if loss == "kl" else W.T @ (W @ h - v)
    assert h.shape == (5,)
    assert gradient.min() > -1e-3
    assert np.abs(gradient * h).max() < 1e-3


@pytest.mark.parametrize("solver", ["mu", "hals"])
def test_columns_are_independent_with_fixed_step_count(solver):
    rng = np.random.default_rng(0)
    W, V = rng.random((50, 8), np.float32), rng.random((50, 300), np.float32)
    all_columns, two_columns = (
        solve(x, W, loss="kl", solver=solver, max_iter=10, tol=0) for x in (V, V[:, 7:9])
    )
    assert all_columns.dtype == np.float32
    np.testing.assert_allclose(two_columns, all_columns[:, 7:9], atol=1e-4)


@pytest.mark.parametrize("loss", SOLVERS)
def test_extreme_scales_and_zero_columns(loss):
    W = np.array([[1.0, 0, 0], [1, 2, 0]]) * 1e-100
    np.testing.assert_allclose(solve([3e50, 7e50], W, loss=loss), [3e150, 2e150, 0], rtol=1e-4)


def test_mismatched_row_counts_raise():
    with pytest.raises(PianotransError, match="3 rows and W has 2"):
        solve(np.ones(3), np.ones((2, 2)))
