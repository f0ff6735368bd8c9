"""The classic NMF experiments: python -m benchmarks.nmf_experiments DATA PLOTS

CBCL's terms forbid publishing results, so they are printed but not plotted.
"""

from itertools import product
from pathlib import Path

import numpy as np
import typer

from benchmarks.nmf_speed import load_face_matrix
from benchmarks.tables import print_table
from pianotrans.nmf import INITIALIZERS, Fit, factorize, match_factors, solve
from pianotrans.plots import save_figure
from pianotrans.plots.faces import plot_loss_curves
from pianotrans.plots.style import (
    create_figure,
    set_title,
)

PUBLISHED_ERRORS = {"mu": 40982.22, "apg": 31264.15}  # The target is within 1%.
PUBLISHED_MSE = 0.0012
_METHODS: dict[str, dict] = {
    "HALS": {"solver": "hals"},
    "Accelerated MU, a = 1": {"solver": "amu"},
    "PG": {"solver": "pg", "inner_iter": 20},
    "MU, a = 0": {"solver": "mu"},
    **{f"a = {a}": {"solver": "amu", "a": a} for a in (0.5, 2, 4)},
    "auto, with momentum": {"accelerate": True},
}


def run_full_rank_experiment(data_directory: Path) -> dict[str, Fit]:
    V = load_face_matrix(data_directory, "orl").astype(np.float32)
    options: dict = {"init": "uniform", "max_iter": 100, "tol": 0, "accelerate": False}
    fits = {name: factorize(V, 400, solver=name, **options) for name in PUBLISHED_ERRORS}
    print("ORL, rank 400, 100 textbook iterations")
    print_table(
        {
            name: {"error": fits[name].losses[-1], "published": published}
            for name, published in PUBLISHED_ERRORS.items()
        }
    )
    return fits


def run_equal_time_experiment(name: str, V: np.ndarray, seconds: float) -> dict[str, Fit]:
    factorize(V[:9, :9], 2)  # Warm-up: excludes kernel loading from the timing.
    shared_options: dict = {"max_time": seconds, "max_iter": 10**6, "tol": 0, "accelerate": False}
    fits = {
        label: factorize(V, 60, **shared_options | options) for label, options in _METHODS.items()
    }
    print(f"\n{name}, {V.shape[0]} × {V.shape[1]}, rank 60: the error by time")
    checkpoints_sec = seconds * np.array([0.1, 0.3, 1])
    print_table(
        {
            label: {f"{t:g} s": np.interp(t, fit.times, fit.losses) for t in checkpoints_sec}
            for label, fit in fits.items()
        }
    )
    return fits


def run_regression_experiment() -> dict[str, list[float]]:
    rng = np.random.default_rng(0)
    errors: dict[str, list[float]] = {"frobenius": [], "kl": []}
    for _ in range(100):
        W, h = rng.random((100, 10)), rng.random(10)
        v = np.maximum(W @ h + 0.1 * rng.standard_normal(100), 0)
        for loss, loss_errors in errors.items():
            loss_errors.append(float(np.mean((solve(v, W, loss=loss) - h) ** 2)))
    means = ", ".join(f"{loss} {np.mean(loss_errors):.5f}" for loss, loss_errors in errors.items())
    print(f"\nMean squared error of solve: {means}; published for NNLS: {PUBLISHED_MSE}")
    return errors


def run_recovery_experiment(run_count: int = 10) -> None:
    table: dict[str, dict[str, float]] = {}
    for loss, initializer, inner_iter in product(("frobenius", "kl"), INITIALIZERS, (1, 3, 10)):
        errors = []
        for seed in range(run_count):
            rng = np.random.default_rng(100 + seed)
            W, H = rng.random((100, 5)), rng.random((5, 50))
            V = W @ H + rng.uniform(0, 0.1, (100, 50))
            options: dict = {
                "init": initializer,
                "inner_iter": inner_iter,
                "accelerate": False,
                "seed": seed,
            }
            fit = factorize(V, 5, loss=loss, solver="mu", max_iter=100, tol=0, **options)
            errors.append(match_factors(fit.W, fit.H, W, H)[-2:])
        medians = 100 * np.median(errors, axis=0)
        row = table.setdefault(f"{loss}, {initializer}", {})
        row |= {f"W, {inner_iter} inner": medians[0], f"H, {inner_iter} inner": medians[1]}
    print("\nSynthetic, 100 × 50, rank 5, 100 MU iterations: median relative error in per cent")
    print_table(table)


def main(data_directory: Path, output_directory: Path, seconds: float = 1.0) -> None:
    full_rank_fits = run_full_rank_experiment(data_directory)
    run_equal_time_experiment("CBCL", load_face_matrix(data_directory, "cbcl"), seconds)
    timed_fits = run_equal_time_experiment(
        "ORL", load_face_matrix(data_directory, "orl", 2), seconds
    )
    errors = run_regression_experiment()
    run_recovery_experiment()

    figure = create_figure("", 11, 7.5)
    (full_rank_axes, box_axes), (method_axes, amu_axes) = figure.subplots(2, 2)
    plot_loss_curves(full_rank_axes, full_rank_fits, "frobenius", by_time=False)
    set_title(full_rank_axes, "ORL, rank 400")
    full_rank_axes.set_ylim(28_000, 78_000)
    box_axes.boxplot(list(errors.values()), tick_labels=["NNLS", "NNKL"])
    set_title(box_axes, "100 × 10, noise 0.1, 100 runs")
    box_axes.set_ylabel("Mean squared error")
    amu_fits = {name: fit for name, fit in timed_fits.items() if "a = " in name}
    method_fits = {name: fit for name, fit in timed_fits.items() if not name.startswith("a = ")}
    for axes, fits in ((method_axes, method_fits), (amu_axes, amu_fits)):
        plot_loss_curves(axes, fits, "frobenius", by_time=True)
        set_title(axes, "ORL, 2576 × 400, rank 60")
    save_figure(lambda: figure, output_directory / "nmf.png")


if __name__ == "__main__":
    typer.run(main)
