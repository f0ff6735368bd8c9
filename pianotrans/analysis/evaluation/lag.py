"""Estimation of a constant time offset between two sets of notes."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.evaluation.matching import (
    ONSET_TOLERANCE_SEC,
    iter_pitch_groups,
    match_notes,
)
from pianotrans.music.notes import Notes

MAX_LAG_SEC = 30.0
_BIN_SEC = 0.01
_MAX_LAG_BINS = round(MAX_LAG_SEC / _BIN_SEC)
_REFINEMENT_TOLERANCE_SEC = 0.1
# A lag is accepted if it matches most of the smaller set, or else if it matches some of it and its
# correlation peak is prominent. Lower thresholds accept coincidences in repetitive music.
_MAJORITY_FRACTION = 0.6
_MIN_PEAK_FRACTION = 0.2
_MIN_PEAK_MATCHES = 10
_MIN_PEAK_RATIO = 5.0  # Relative to the mean correlation within _BACKGROUND_BINS of the peak.
_BACKGROUND_BINS = 500


def estimate_lag(truth: Notes, result: Notes) -> tuple[float, int]:
    """Return the median by which the onsets of `result` follow those of `truth`, and of how many.

    The peak of the onsets' cross-correlation selects the pairs. If no lag up to MAX_LAG_SEC stands
    out from chance, the result is (0.0, 0).
    """
    radius = round(ONSET_TOLERANCE_SEC / _BIN_SEC)
    counts = _cross_correlate_onsets(truth, result)
    lags_sec = _BIN_SEC * np.arange(-_MAX_LAG_BINS, _MAX_LAG_BINS + 1)
    # A triangular window prefers the center of a peak. Ties go to the smallest lag.
    weights = np.convolve(counts, radius + 1 - np.abs(np.arange(-radius, radius + 1)), "same")
    peak = np.lexsort((np.abs(lags_sec), -weights))[0]
    coarse_lag_sec = lags_sec[peak] if abs(peak - _MAX_LAG_BINS) > radius else 0.0
    differences = _compute_onset_differences(truth, result, coarse_lag_sec)
    if not len(differences):
        return 0.0, 0
    lag_sec = float(np.median(differences))
    match_count = np.count_nonzero(np.abs(differences - lag_sec) <= ONSET_TOLERANCE_SEC)
    note_count = min(len(truth), len(result))
    background = weights[max(0, peak - _BACKGROUND_BINS) : peak + _BACKGROUND_BINS].mean()
    is_significant = match_count >= _MAJORITY_FRACTION * note_count or (
        match_count >= max(_MIN_PEAK_MATCHES, _MIN_PEAK_FRACTION * note_count)
        and weights[peak] >= _MIN_PEAK_RATIO * background
    )
    return (lag_sec, len(differences)) if is_significant else (0.0, 0)


def _cross_correlate_onsets(truth: Notes, result: Notes) -> NDArray[np.int64]:
    """Count the pairs of onsets of equal pitch at each lag, from -_MAX_LAG_BINS bins up."""
    counts = np.zeros(2 * _MAX_LAG_BINS + 1, np.int64)
    for truth_indices, result_indices in iter_pitch_groups(truth, result):
        truth_bins, result_bins = (
            np.unique(np.round(onset_sec / _BIN_SEC).astype(np.int64))
            for onset_sec in (
                truth["onset_sec"][truth_indices],
                result["onset_sec"][result_indices],
            )
        )
        starts = np.searchsorted(result_bins, truth_bins - _MAX_LAG_BINS)
        widths = np.searchsorted(result_bins, truth_bins + _MAX_LAG_BINS, "right") - starts
        for rank in range(widths.max(initial=0)):  # One neighbor at a time keeps memory linear.
            has_neighbor = widths > rank
            lags = result_bins[starts[has_neighbor] + rank] - truth_bins[has_neighbor]
            np.add.at(counts, lags + _MAX_LAG_BINS, 1)
    return counts


def _compute_onset_differences(truth: Notes, result: Notes, lag_sec: float) -> NDArray[np.float64]:
    """Return result minus truth for the notes that match once `lag_sec` is removed."""
    shifted = result.copy()
    shifted["onset_sec"] -= lag_sec
    truth_indices, result_indices = match_notes(
        truth, shifted, tolerance_sec=_REFINEMENT_TOLERANCE_SEC
    )
    return result["onset_sec"][result_indices] - truth["onset_sec"][truth_indices]
