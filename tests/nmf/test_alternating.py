import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.special import kl_div

from pianotrans import PianotransError
from pianotrans.nmf import INITIALIZERS, SOLVERS, factorize, match_factors, misfit
from pianotrans.nmf.gradient import update_alternating_gradient
from pianotrans.nmf.multiplicative import count_accelerated_steps
from pianotrans.nmf.subproblem import Subproblem

LOSSES_AND_SOLVERS = [(loss, solver) for loss, table in SOLVERS.items() for solver in table]
parametrize_solvers = pytest.mark.parametrize(("loss", "solver"), LOSSES_AND_SOLVERS)


def make_low_rank_matrix(seed=0, shape=(30, 20), rank=3):
    rng = np.random.default_rng(seed)
    return rng.random((shape[0], rank)) @ rng.random((rank, shape[1])) + 0.05 * rng.random(shape)


def compute_reference_loss(V, fit, loss):
    model = fit.W.astype(float) @ fit.H
    return kl_div(V, model).sum() if loss == "kl" else np.linalg.norm(V - model)


@parametrize_solvers
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(1, 25), st.integers(1, 25)),
    rank=st.integers(1, 7),
    zero_fraction=st.sampled_from([0, 0.3, 0.9]),
    dtype=st.sampled_from([np.float32, np.float64]),
    accelerate=st.booleans(),
)
def test_factors_are_valid_and_loss_is_non_increasing(
    loss, solver, seed, shape, rank, zero_fraction, dtype, accelerate
):
    V = make_low_rank_matrix(seed, shape) * (
        np.random.default_rng(seed).random(shape) >= zero_fraction
    )
    options = {"loss": loss, "solver": solver, "accelerate": accelerate, "seed": seed}
    fit = factorize(V.astype(dtype), rank, max_iter=12, tol=0, **options)
    for factor in (fit.W, fit.H):
        assert factor.dtype == dtype
        assert np.isfinite(factor).all()
        assert factor.min() >= 0
    tolerance = 2e-5 * V.sum() + 1e-6
    assert fit.losses[-1] == pytest.approx(
        compute_reference_loss(V, fit, loss), rel=1e-2, abs=tolerance
    )
    if accelerate or solver != "apg":
        assert np.diff(fit.losses).max() <= (0 if accelerate else tolerance)


@parametrize_solvers
def test_residual_reaches_noise_level(loss, solver):
    V = make_low_rank_matrix()
    fit = factorize(V, 3, loss=loss, solver=solver, max_iter=600)
    assert np.linalg.norm(V - fit.W @ fit.H) < (0.05 if solver == "ag" else 0.02) * np.linalg.norm(
        V
    )


@parametrize_solvers
@pytest.mark.parametrize(
    ("scale", "dtype"), [(1e-30, "f4"), (1e30, "f4"), (1e-200, "f8"), (1e200, "f8")]
)
def test_scale_does_not_matter(loss, solver, scale, dtype):
    V = make_low_rank_matrix()
    fit = factorize((V * scale).astype(dtype), 3, loss=loss, solver=solver, max_iter=60)
    unscaled = factorize(V.astype(dtype), 3, loss=loss, solver=solver, max_iter=60)
    assert fit.losses[-1] / scale == pytest.approx(unscaled.losses[-1], rel=0.2)
    assert misfit(V * scale, fit.W, fit.H, loss=loss) == pytest.approx(fit.losses[-1], rel=0.01)


@parametrize_solvers
@pytest.mark.parametrize("init", INITIALIZERS)
def test_power_of_two_scale_gives_identical_losses(loss, solver, init):
    V = make_low_rank_matrix().astype(np.float32)
    options = {"loss": loss, "solver": solver, "init": init, "max_iter": 15}
    expected = factorize(V, 3, **options).losses
    for exponent in (-90, -9, 1, 7, 91):
        losses = factorize(np.ldexp(V, exponent), 3, **options).losses
        np.testing.assert_array_equal(np.ldexp(losses, -exponent), expected)


@pytest.mark.parametrize("seed", range(3))
def test_ag_loss_is_insensitive_to_rounding_and_summation_order(seed):
    rng, V = np.random.default_rng(seed), make_low_rank_matrix(seed)
    W, H = INITIALIZERS["random"](V, 3, np.random.default_rng(0))
    losses = []
    for scale in 10 ** rng.uniform(-30, 30, 6):
        rows, columns = rng.permutation(30), rng.permutation(20)
        permuted = (scale * V[np.ix_(rows, columns)]).astype(np.float32)
        fit = factorize(permuted, 3, solver="ag", init=(W[rows], H[:, columns]), max_iter=60)
        losses.append(fit.losses[-1] / scale)
    assert max(losses) < 1.01 * min(losses)


def test_ag_sets_limiting_entry_to_exactly_zero():
    rng = np.random.default_rng(0)
    for _ in range(100):
        W, H = rng.random((30, 3), np.float32), rng.random((3, 20), np.float32)
        # With V = 0, all entries decrease and the smallest H / G limits the step.
        assert update_alternating_gradient(Subproblem(0 * W @ H, W), H, 1).min() == 0


def test_uniform_init_is_in_the_units_of_V():
    V, rng = 255 * make_low_rank_matrix(), np.random.default_rng(0)
    pair = rng.uniform(1, 2, (30, 3)), rng.uniform(1, 2, (3, 20))
    named, explicit = (
        factorize(V, 3, solver="apg", init=init, max_iter=3, accelerate=False)
        for init in ("uniform", pair)
    )
    np.testing.assert_allclose(named.losses, explicit.losses)


@parametrize_solvers
def test_zero_rows_and_columns_stay_zero_and_inputs_are_not_modified(loss, solver):
    V, init = (
        make_low_rank_matrix(),
        (np.ones((30, 3)) + np.eye(30, 3), np.ones((3, 20)) + np.eye(3, 20)),
    )
    V[4] = V[:, 7] = 0
    for matrix in (V, *init):
        matrix.flags.writeable = False
    fit = factorize(V, 3, loss=loss, solver=solver, init=init, max_iter=400)
    model = fit.W @ fit.H
    assert max(model[4].max(), model[:, 7].max()) < 0.02
    zero_fit = factorize(0 * V, 3, loss=loss, solver=solver)
    assert (zero_fit.W @ zero_fit.H).max() < 1e-9


def test_unaccelerated_iteration_updates_H_then_W():
    V, rng = make_low_rank_matrix(), np.random.default_rng(1)
    W, H = init = rng.random((30, 3)), rng.random((3, 20))
    H = H * (W.T @ V) / (W.T @ W @ H)
    W = W * (V @ H.T) / (W @ H @ H.T)
    fit = factorize(V, 3, solver="mu", init=init, max_iter=1, accelerate=False)
    np.testing.assert_allclose(fit.W, W)
    np.testing.assert_allclose(fit.H, H)
    amu_fit = factorize(V, 3, solver="amu", a=0, init=init, max_iter=1, accelerate=False)
    np.testing.assert_allclose(amu_fit.W, W)


def test_amu_step_counts_match_published_cbcl_values():
    assert count_accelerated_steps(361 * 2429, 2429, 361, 20, a=1) == 1 + 123
    assert count_accelerated_steps(361 * 2429, 361, 2429, 20, a=1) == 1 + 18


def test_fit_reports_stop_reason():
    V = make_low_rank_matrix()
    fit = factorize(V, 3, max_iter=7, tol=0)
    assert (fit.stop_reason, fit.solver, len(fit.losses)) == ("max_iter", "hals", 7)
    assert (np.diff(fit.times) > 0).sum() == 6
    assert factorize(V, 3, max_iter=10_000).stop_reason == "converged"
    assert factorize(V, 3, max_time=0).stop_reason == "max_time"


@pytest.mark.parametrize("init", INITIALIZERS)
def test_sparse_factors_are_recovered_from_each_initializer(init):
    rng = np.random.default_rng(2)
    W, H = (rng.random(shape) * (rng.random(shape) < 0.5) for shape in ((60, 4), (4, 40)))
    fit = factorize(W @ H, 4, init=init, max_iter=500, tol=0)
    match = match_factors(fit.W, fit.H, W, H)
    assert max(match.W_error, match.H_error) < 1e-3


@pytest.mark.parametrize(
    ("V", "options", "message"),
    [
        ([[1, -1]], {}, "negative"),
        ([[1, np.nan]], {}, "NaN"),
        ([1, 2], {}, "matrix"),
        ([[1, 2], [3]], {}, "different lengths"),
        ([["a"]], {}, "real numbers"),
        ([[1]], {"rank": 0}, "rank"),
        ([[1]], {"rank": 10**9}, "rank"),
        ([[1]], {"loss": "kl", "solver": "apg"}, "kl loss must be one of auto, mu, hals"),
        ([[1]], {"loss": "l1"}, "loss must be one of"),
        ([[1]], {"init": (np.ones((2, 1)), np.ones((1, 1)))}, "shape"),
        ([[1]], {"tol": -1}, "tol"),
    ],
)
def test_invalid_argument_raises_descriptive_error(V, options, message):
    with pytest.raises(PianotransError, match=message):
        factorize(V, **{"rank": 1} | options)
