import numpy as np
from hypothesis import given, strategies as st

from pianotrans.nmf import match_factors, spa


@given(st.integers(0, 999), st.integers(1, 8))
def test_spa_finds_pure_columns_of_separable_matrix(seed, rank):
    rng = np.random.default_rng(seed)
    H = rng.random((rank, 30)) + 0.01
    pure = rng.permutation(30)[:rank]
    H[:, pure] = np.eye(rank)
    V = rng.random((20, rank)) @ H * rng.uniform(0.1, 10, 30)
    assert rank == 1 or sorted(spa(V, rank)) == sorted(pure)


def test_spa_returns_distinct_indices():
    assert sorted(spa(np.ones((3, 4)), 4)) == [0, 1, 2, 3]


def test_match_factors_inverts_permutation_and_scaling():
    rng = np.random.default_rng(0)
    W, H, order, scale = rng.random((9, 3)), rng.random((3, 7)), [2, 0, 1], np.array([5, 0.1, 2])
    match = match_factors(W[:, order] * scale, H[order] / scale[:, None], W, H)
    np.testing.assert_allclose(match.W, W)
    np.testing.assert_allclose(match.H, H)
