"""Precision, recall and F1 for each metric."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.evaluation.lag import estimate_lag
from pianotrans.analysis.evaluation.matching import (
    ONSET_TOLERANCE_SEC,
    count_interval_matches,
    iter_pitch_groups,
    match_notes,
)
from pianotrans.music.notes import Notes, Pedal, make_piano_roll
from pianotrans.music.sequence import NoteSequence

METRICS = ("onset", "offset", "velocity", "frame", "pedal")
VELOCITY_TOLERANCE = 0.1
PEDAL_TOLERANCE_SEC = 0.2
FRAME_SEC = 0.01
_MIN_DURATION_SEC = 1e-4  # mir_eval rejects notes of zero duration.


class MetricScores(NamedTuple):
    precision: float
    recall: float
    f1: float


SCORE_NAMES = tuple(
    f"{metric}_{field}{suffix}"
    for suffix, metric, field in product(("", "_aligned"), METRICS, MetricScores._fields)
)


@dataclass(frozen=True)
class Evaluation:
    """Scores from 0 to 1 by metric.

    `velocity` is absent if either side has no velocities, and `pedal` if the truth has no press.

    Attributes:
        raw: The scores of the unshifted result.
        aligned: The scores with `lag_sec` subtracted from the result's times.
        lag_sec: The median by which the result's onsets follow the truth's. If no lag was found it
            is None, and `aligned` equals `raw`.
    """

    raw: dict[str, MetricScores]
    aligned: dict[str, MetricScores]
    lag_sec: float | None

    def as_dict(self) -> dict[str, float | None]:
        """Return the scores under flat names such as `onset_f1` and `frame_recall_aligned`."""
        values = [
            getattr(scores.get(metric), field, None)
            for scores in (self.raw, self.aligned)
            for metric, field in product(METRICS, MetricScores._fields)
        ]
        return dict(zip(SCORE_NAMES, values, strict=True)) | {"lag_sec": self.lag_sec}


def evaluate_sequences(truth: NoteSequence, result: NoteSequence) -> Evaluation:
    lag_sec, pair_count = estimate_lag(truth.notes, result.notes)
    raw, aligned = (_compute_scores(truth, result, shift_sec) for shift_sec in (0.0, lag_sec))
    return Evaluation(raw, aligned, lag_sec if pair_count else None)


def compute_metric_scores(match_count: int, truth_count: int, result_count: int) -> MetricScores:
    return MetricScores(
        float(match_count / max(1, result_count)),
        float(match_count / max(1, truth_count)),
        float(2 * match_count / max(1, truth_count + result_count)),
    )


def _compute_scores(
    truth: NoteSequence, result: NoteSequence, lag_sec: float
) -> dict[str, MetricScores]:
    shifted = result.notes.copy()
    shifted["onset_sec"] -= lag_sec
    scores = _compute_note_scores(truth.notes, shifted)
    if len(presses := _get_press_intervals(truth.pedal)):
        result_presses = _get_press_intervals(result.pedal) - lag_sec
        match_count = count_interval_matches(presses, result_presses, PEDAL_TOLERANCE_SEC)
        scores["pedal"] = compute_metric_scores(match_count, len(presses), len(result_presses))
    return scores


def _compute_note_scores(truth: Notes, result: Notes) -> dict[str, MetricScores]:
    truth_indices, result_indices = match_notes(truth, result)
    match_counts = {"onset": len(truth_indices), "offset": 0}
    frame_counts = np.zeros(3, int)
    for truth_group, result_group in iter_pitch_groups(truth, result):
        intervals = (
            _get_note_intervals(truth[truth_group]),
            _get_note_intervals(result[result_group]),
        )
        match_counts["offset"] += count_interval_matches(*intervals, ONSET_TOLERANCE_SEC)
        frame_counts += _count_frames(*intervals)
    if len(truth) and truth["velocity"].all() and result["velocity"].all():
        match_counts["velocity"] = _count_velocity_matches(
            truth["velocity"], truth_indices, result["velocity"][result_indices]
        )
    scores = {
        metric: compute_metric_scores(match_count, len(truth), len(result))
        for metric, match_count in match_counts.items()
    }
    return scores | {"frame": compute_metric_scores(*frame_counts)}


def _get_note_intervals(notes: Notes) -> NDArray[np.float64]:
    onset_sec = notes["onset_sec"]
    end_sec = onset_sec + np.maximum(notes["sounding_sec"], _MIN_DURATION_SEC)
    return np.column_stack([onset_sec, end_sec])


def _get_press_intervals(pedal: Pedal) -> NDArray[np.float64]:
    return np.column_stack([pedal["down_sec"], pedal["up_sec"]])[np.argsort(pedal["down_sec"])]


def _count_velocity_matches(
    truth_velocities: NDArray, truth_indices: NDArray, matched_velocities: NDArray
) -> int:
    """Apply mir_eval's rule: one least-squares line over the matched notes of all pitches."""
    if not len(truth_indices):
        return 0
    normalized = (truth_velocities - truth_velocities.min()) / max(1, np.ptp(truth_velocities))
    expected = normalized[truth_indices]
    design = np.column_stack([matched_velocities, np.ones(len(matched_velocities))])
    fitted = design @ np.linalg.lstsq(design, expected)[0]
    return int(np.count_nonzero(np.abs(fitted - expected) < VELOCITY_TOLERANCE))


def _count_frames(truth_intervals: NDArray, result_intervals: NDArray) -> NDArray[np.int64]:
    """Count one pitch's active frames in both, in the truth, and in the result.

    For pitches on the semitone grid, mir_eval's multipitch scores reduce to these counts.
    """
    starts, stops = (np.concatenate([truth_intervals, result_intervals]) / FRAME_SEC).round(6).T
    rows = np.repeat([0, 1], [len(truth_intervals), len(result_intervals)])
    in_truth, in_result = make_piano_roll(rows, starts, stops, (2, max(0, int(stops.max())) + 1))
    return np.count_nonzero([in_truth & in_result, in_truth, in_result], axis=1)
