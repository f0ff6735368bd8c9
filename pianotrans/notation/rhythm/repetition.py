"""Priors from the piece itself: a figure is written alike each time, and rare values are rarer."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_features import get_windows
from pianotrans.notation.rhythm.position_decoding import Observations

_FIGURE_REACH = 3, 2  # The onset groups before and after a group that define its figure.
_FIGURE_WEIGHT = 0.85  # Of the mean over a figure's repeats, in each one's log probabilities.
_MAX_LOG_INTERVAL_ERROR = 0.35  # A repeat that is timed more differently has another rhythm.
_PROBABILITY_FLOOR = 1e-4
# A class with a lower share of the nearby groups costs this weight times its log shortfall.
_COMMON_SHARE, _MIN_SHARE, _RARITY_WEIGHT = 0.05, 0.003, 0.6
_RARITY_REACH = 150  # In onset groups.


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
        probabilities = np.exp(predictions[name]) + _PROBABILITY_FLOOR
        log_ratio = np.log(average_repeats(probabilities) / probabilities, dtype=np.float32)
        predictions[name] = np.log(probabilities) + _FIGURE_WEIGHT * log_ratio * is_typical
    return replace(observations, predictions=predictions)


def penalize_rare_classes(observations: Observations) -> Observations:
    """Lower the steps and phases that the surrounding passage hardly uses."""
    predictions = dict(observations.predictions)
    index = np.arange(len(observations.interval_sec))
    start = np.maximum(index - _RARITY_REACH, 0)
    stop = np.minimum(index + _RARITY_REACH + 1, len(index))
    for name in ("step", "phase"):
        totals = np.cumsum(np.pad(np.exp(predictions[name]), [(1, 0), (0, 0)]), axis=0, dtype=float)
        share = (totals[stop] - totals[start]) / (stop - start)[:, None] + _MIN_SHARE
        shortfall = np.log(np.minimum(share / _COMMON_SHARE, 1), dtype=np.float32)
        predictions[name] = predictions[name] + _RARITY_WEIGHT * shortfall
    return replace(observations, predictions=predictions)
