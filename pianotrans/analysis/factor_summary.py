"""Fixed-size summaries of V, H and the loss, for plotting."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE, LONG, LONG_ROWS
from pianotrans.music.keyboard import A4_HZ, PITCHES
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.activations import Factorization
from pianotrans.templates.piano import load_default_piano, sum_key_activations
from pianotrans.templates.solvers import SOLVER_STEPS

FactorBlocks = Iterable[tuple[Matrix, Matrix]]
_MAX_IMAGE_COLUMNS = 1800  # More than the pixel width of any plot.
_LOSS_FRAMES = 300


class FactorSummary(NamedTuple):
    """The arrays that the transcription plot draws.

    Attributes:
        images: For each time range, the long-window rows of V stacked above one activation row
            per key, max-pooled in time.
        band_hz: The center frequency of each long-window row.
        losses, default_losses: The relative KL divergence after each solver step, with W and
            with the default templates.
    """

    images: list[Matrix]
    W: Matrix
    band_hz: NDArray
    solver: str
    losses: NDArray
    default_losses: NDArray


def summarize_factors(
    factorization: Factorization, blocks: FactorBlocks, time_ranges: list[tuple[float, float]]
) -> FactorSummary:
    """`blocks` yields V and H for the first of `time_ranges`, which contains the others."""
    images, V = _pool_blocks(blocks, time_ranges)
    default = replace(factorization, W=load_default_piano().templates)
    return FactorSummary(
        images,
        factorization.W,
        LONG.band_hz * factorization.tuning_hz / A4_HZ,
        factorization.solver,
        _compute_loss_curve(factorization, V),
        _compute_loss_curve(default, V),
    )


def _compute_loss_curve(factorization: Factorization, V: Matrix) -> NDArray:
    step_counts = range(1, SOLVER_STEPS[factorization.solver] + 1)
    activations = (factorization.compute_activations(V, count) for count in step_counts)
    return np.array([factorization.compute_loss(V, H) for H in activations])


def _pool_blocks(
    blocks: FactorBlocks, time_ranges: list[tuple[float, float]]
) -> tuple[list[Matrix], Matrix]:
    """Return `FactorSummary.images`, and evenly spaced frames of V for the loss curves."""
    frame_counts = [max(1, round((end - start) * FRAME_RATE)) for start, end in time_ranges]
    row_count = LONG_ROWS.stop + len(PITCHES)
    images = [
        np.zeros((row_count, min(count, _MAX_IMAGE_COLUMNS)), np.float32) for count in frame_counts
    ]
    sample_stride = math.ceil(frame_counts[0] / _LOSS_FRAMES)
    samples, block_start = [], 0
    for V, H in blocks:
        stacked = np.vstack([V[LONG_ROWS], sum_key_activations(H)])
        frames = block_start + np.arange(V.shape[1])
        for (start, _), frame_count, image in zip(time_ranges, frame_counts, images, strict=True):
            first_frame = round((start - time_ranges[0][0]) * FRAME_RATE)
            frame_columns = (frames - first_frame) * image.shape[1] // frame_count
            columns, pool_starts = np.unique(frame_columns, return_index=True)
            is_visible = (columns >= 0) & (columns < image.shape[1])
            pooled = np.maximum.reduceat(stacked, pool_starts, axis=1)[:, is_visible]
            image[:, columns[is_visible]] = np.maximum(image[:, columns[is_visible]], pooled)
        samples.append(V[:, frames % sample_stride == 0])
        block_start += V.shape[1]
    return images, np.hstack(samples)
