"""Blind KL-NMF of a recording, without templates."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import LONG, LONG_ROWS, compute_band_magnitudes
from pianotrans.music.keyboard import A4_HZ
from pianotrans.nmf import Fit, factorize, solve
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import BLOCK_FRAMES, split_range
from pianotrans.runtime.progress import ProgressCallback
from pianotrans.runtime.workers import WorkerPool
from pianotrans.templates.matching import match_pitches, permute_spectra
from pianotrans.templates.solvers import SolverName

_TRIAL_COUNT = 6  # One initialization can reach a poor local minimum, so the best is kept.
_TRIAL_ITERATIONS = {"mu": 40, "hals": 15}
_MAX_FIT_FRAMES = 3000  # W is fitted to at most this many evenly spaced frames.
# A partial's ratio to the minima on both sides. Noise is mostly under 3, and notes are over 6.
_MIN_PROMINENCE = 4.0
_FLOOR_BANDS = 4  # On each side.
_MIN_BAND_SHARE = 0.1  # Of the component's maximum.


def decompose_recording(
    recording: Recording,
    rank: int,
    solver: SolverName,
    seed: int,
    workers: WorkerPool,
    progress: ProgressCallback,
) -> tuple[Matrix, Matrix, NDArray, NDArray]:
    """Return W, H, the pitch of each component and the losses, with components in key order."""

    def compute_V(block: range) -> Matrix:
        return compute_band_magnitudes(recording.read_frames(block), A4_HZ)[LONG_ROWS]

    blocks = split_range(recording.frames, BLOCK_FRAMES)
    stride = -(-len(recording.frames) // _MAX_FIT_FRAMES)
    V = np.hstack(list(workers.map(lambda block: compute_V(block)[:, ::stride].copy(), blocks)))
    fit, losses = _find_best_fit(V, rank, solver, seed, workers, progress)
    H = fit.H
    if stride > 1:
        parts = workers.map(lambda x: solve(compute_V(x), fit.W, loss="kl", max_iter=20), blocks)
        H = np.hstack(list(parts))

    pitched_W = fit.W * _has_prominent_partial(V, fit.W, fit.H)
    order = permute_spectra(pitched_W, LONG.band_hz)
    pitches = match_pitches(pitched_W[:, order], LONG.band_hz)
    W, H = fit.W[:, order], H[order]
    maxima = np.where(W.any(axis=0), W.max(axis=0), 1)
    return W / maxima, H * maxima[:, None], pitches, losses


def _has_prominent_partial(V: Matrix, W: Matrix, H: Matrix) -> NDArray[np.bool_]:
    """Return whether V has a narrow peak in each component's bands, while that component is active.

    W alone cannot tell: NMF splits strong noise into components of one narrow band each.
    """
    spectra = V @ H.T
    padded = np.pad(spectra, ((_FLOOR_BANDS, _FLOOR_BANDS), (0, 0)), "edge")
    minima = sliding_window_view(padded, _FLOOR_BANDS + 1, axis=0).min(axis=2)
    floor = np.maximum(minima[:-_FLOOR_BANDS], minima[_FLOOR_BANDS:])
    is_in_component = _MIN_BAND_SHARE * W.max(axis=0) < W
    return (is_in_component & (spectra > _MIN_PROMINENCE * floor)).any(axis=0)


def _find_best_fit(
    V: Matrix,
    rank: int,
    solver: SolverName,
    seed: int,
    workers: WorkerPool,
    progress: ProgressCallback,
) -> tuple[Fit, NDArray]:
    """Run several short trials, continue the best to convergence, and return its losses too."""
    run_nmf = partial(factorize, V, rank, loss="kl", solver=solver)
    seeds = np.random.default_rng(int(seed)).integers(2**31, size=_TRIAL_COUNT).tolist()
    trials = []
    for trial in workers.map(lambda x: run_nmf(max_iter=_TRIAL_ITERATIONS[solver], seed=x), seeds):
        trials.append(trial)
        progress("Factorizing", len(trials), _TRIAL_COUNT + 2)
    best = min(trials, key=lambda trial: trial.losses[-1])
    fit = run_nmf(init=(best.W, best.H), tol=1e-3)
    return fit, np.r_[best.losses, fit.losses]
