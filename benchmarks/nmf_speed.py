"""Time to reach the loss of scikit-learn after 200 iterations.

    python -m benchmarks.nmf_speed DATA [--threads N]

Both use the same random initialization, float32 and thread count. The timing covers a complete
`factorize` call with the minimum `max_iter`. CBCL's terms forbid publishing results.
"""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import typer
from numpy.typing import NDArray
from scipy.signal import stft
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_header, print_row
from pianotrans.faces.images import load_faces
from pianotrans.nmf import INITIALIZERS, factorize, misfit

_SKLEARN_OPTIONS = {
    "frobenius": {"solver": "cd", "beta_loss": "frobenius"},
    "kl": {"solver": "mu", "beta_loss": "kullback-leibler"},
}
_MAX_ITERATIONS = 400


def load_face_matrix(data_directory: Path, name: str, downsampling: int = 1) -> NDArray:
    images = load_faces(data_directory / "faces" / f"{name}.npz")
    image_count, height, width = images.shape
    blocks = images.reshape(
        image_count, height // downsampling, downsampling, width // downsampling, downsampling
    )
    return np.ascontiguousarray(blocks.mean(axis=(2, 4)).reshape(image_count, -1).T)


def compute_spectrogram(path: Path, window_length: int) -> NDArray:
    samples, rate = soundfile.read(path, always_2d=True)
    V = np.abs(
        stft(samples[: 20 * rate, 0], nperseg=window_length, noverlap=window_length - rate // 50)[2]
    )
    return V / V.max()


def iter_problems(data_directory: Path) -> Iterator[tuple[str, NDArray, int, str, float]]:
    """Yield (name, V, rank, loss, target_speedup)."""
    for loss, target_speedup in (("frobenius", 8), ("kl", 10)):
        yield "ORL", load_face_matrix(data_directory, "orl"), 40, loss, target_speedup
        yield "ORL", load_face_matrix(data_directory, "orl", 2), 60, loss, target_speedup
        yield "CBCL", load_face_matrix(data_directory, "cbcl"), 49, loss, target_speedup
    maps = data_directory / "recordings" / "maps"
    yield (
        "Piano",
        compute_spectrogram(maps / "ENSTDkAm/MUS/MAPS_MUS-muss_1_ENSTDkAm.flac", 1024),
        20,
        "kl",
        3,
    )
    yield (
        "Piano",
        compute_spectrogram(maps / "ENSTDkCl/MUS/MAPS_MUS-deb_menu_ENSTDkCl.flac", 2048),
        60,
        "kl",
        3,
    )
    yield (
        "Piano",
        compute_spectrogram(data_directory / "recordings/maestro/2009_09.flac", 2048),
        88,
        "kl",
        3,
    )
    rng = np.random.default_rng(0)
    for row_count, column_count, rank in (
        (20, 15, 3),
        (100, 50, 5),
        (5000, 60, 8),
        (500, 500, 120),
    ):
        V = rng.random((row_count, rank)) ** 3 @ rng.random((rank, column_count)) ** 3
        for loss in _SKLEARN_OPTIONS:
            yield "Synthetic", V + 0.1 * rng.random(V.shape), rank, loss, 1


def time_to_peer_loss(V: NDArray, rank: int, loss: str, seed: int) -> tuple[float, float]:
    """Return the seconds of scikit-learn and of `factorize` (inf if it never reaches the loss)."""
    W, H = (
        factor.astype(V.dtype)
        for factor in INITIALIZERS["random"](V, rank, np.random.default_rng(seed))
    )
    start_time = time.perf_counter()
    peer_result = non_negative_factorization(
        V, W.copy(), H.copy(), rank, init="custom", tol=0, **_SKLEARN_OPTIONS[loss]
    )
    peer_sec = time.perf_counter() - start_time
    target_loss = misfit(V, *peer_result[:2], loss=loss) * (1 + 1e-6)
    for max_iter in (20, 80, _MAX_ITERATIONS):
        reached = (
            factorize(V, rank, loss=loss, init=(W, H), max_iter=max_iter, tol=0).losses
            <= target_loss
        )
        if reached.any():
            start_time = time.perf_counter()
            factorize(V, rank, loss=loss, init=(W, H), max_iter=int(reached.argmax()) + 1, tol=0)
            return peer_sec, time.perf_counter() - start_time
    return peer_sec, np.inf


def main(data_directory: Path, threads: int = 1, seed_count: int = 3, only: str = "") -> None:
    warnings.simplefilter("ignore")
    start_time = time.perf_counter()
    for loss in _SKLEARN_OPTIONS:
        for V in (np.eye(9, dtype=np.float32), 1 + np.eye(9, dtype=np.float32)):
            factorize(V, 2, loss=loss)
    print(f"Loading or compiling the kernels took {time.perf_counter() - start_time:.1f} s\n")
    print_header("Data", "Shape", "Rank", "Loss", "scikit-learn (s)", "Speedup by seed", "Target")
    for name, V, rank, loss, target_speedup in iter_problems(data_directory):
        if only in f"{name} {loss}":
            with threadpool_limits(threads):
                runs = [
                    time_to_peer_loss(V.astype(np.float32), rank, loss, seed)
                    for seed in range(seed_count)
                ]
            ratios = ", ".join(
                f"{peer_sec / elapsed_sec:.1f}" if elapsed_sec < np.inf else "not reached"
                for peer_sec, elapsed_sec in runs
            )
            shape = f"{V.shape[0]} × {V.shape[1]}"
            print_row(name, shape, rank, loss, f"{runs[-1][0]:.3f}", ratios, target_speedup)


if __name__ == "__main__":
    typer.run(main)
