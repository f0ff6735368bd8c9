"""A prior from the piece itself: a figure is written alike each time."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_features import get_windows
from pianotrans.notation.rhythm.position_decoding import Observations

_FIGURE_REACH = 3, 2  # The onset groups before and after a group that define its figure.
_FIGURE_WEIGHT = 0.85  # Of the mean over a figure's repeats, in each one's log probabilities.
_MAX_LOG_INTERVAL_ERROR = 0.35  # A repeat that is timed more differently has another rhythm.


def pool_repeated_figures(
    observations: Observations, top_pitch: NDArray, bottom_pitch: NDArray
) -> Observations:
    """Blend each group's predictions with those of the same outer voices at any transposition."""
    outline = get_windows(128 * top_pitch + bottom_pitch, *_FIGURE_REACH) - 129 * top_pitch[:, None]
    figure = np.unique(outline, axis=0, return_inverse=True)[1].ravel()
    counts = np.bincount(figure)
    order, starts = np.argsort(figure, kind="stable"), np.cumsum(counts) - counts

    def average_repeats(values: NDArray) -> NDArray:
        return (np.add.reduceat(values[order], starts) / counts[:, None])[figure]

    log_interval = np.log(observations.interval_sec / observations.period_sec + 0.05)[:, None]
    is_typical = abs(log_interval - average_repeats(log_interval)) < _MAX_LOG_INTERVAL_ERROR
    predictions = dict(observations.predictions)
    for name in ("step", "phase", "accent", "beat_index"):
        probabilities = predictions[name] + np.float32(1e-9)
        ratio = (average_repeats(probabilities) / probabilities).astype(np.float32)
        predictions[name] = probabilities * np.where(is_typical, ratio**_FIGURE_WEIGHT, 1)
    return replace(observations, predictions=predictions)
