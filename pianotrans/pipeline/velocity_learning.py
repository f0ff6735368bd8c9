"""Calibrating each key's velocity for a piano profile."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.evaluation import match_notes
from pianotrans.decoding.velocity import estimate_levels_db, measure_local_excess_db
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.music.notes import Notes, velocity_to_db
from pianotrans.pipeline.transcription import RecordingAnalysis

_MIN_NOTE_COUNT = 20  # Fewer notes do not determine a recording's gain.
_MIN_CORRELATION = 0.5  # Velocities that follow the sound less than this were not measured.
_SLOPE_PRIOR = 100.0  # In dB²: the weight of a slope of 1 between true and measured levels.
_STORED_FRACTION = 0.8  # Part of an offset changes whenever the microphone moves.
_REGISTER_SCALE_KEYS = 6.0
# The weight of one strike against its register's offset, which has weight 1. The errors of strikes
# with no true velocity include the pianist's dynamics.
_MEASURED_WEIGHT, _UNMEASURED_WEIGHT = 3.0, 0.25


class LevelErrors(NamedTuple):
    """One recording's level errors, by note, around their mean. That is None without truth."""

    keys: NDArray
    errors_db: NDArray
    mean_error_db: float | None


def measure_level_errors(analysis: RecordingAnalysis, known_notes: Notes) -> LevelErrors | None:
    """Compare the levels with the true velocities, or else with those of nearby notes."""
    peaks = analysis.candidates.peaks[analysis.is_accepted]
    if len(peaks) < _MIN_NOTE_COUNT:
        return None
    level_db = estimate_levels_db(peaks, analysis.velocity_calibration)
    notes, _ = analysis.build_notes(analysis.is_accepted)
    reference_indices, estimated_indices = match_notes(known_notes, notes)
    velocity = known_notes["velocity"][reference_indices]
    is_self_labelled = np.array_equal(velocity, notes["velocity"][estimated_indices])
    if (
        len(velocity) >= _MIN_NOTE_COUNT
        and velocity.all()
        and np.ptp(velocity)
        and not is_self_labelled
    ):
        reference_db = velocity_to_db(velocity)
        if np.corrcoef(reference_db, level_db[estimated_indices])[0, 1] > _MIN_CORRELATION:
            return _compare_levels(
                peaks["key"][estimated_indices], level_db[estimated_indices], reference_db
            )
    return LevelErrors(peaks["key"], measure_local_excess_db(peaks, level_db), None)


def _compare_levels(keys: NDArray, level_db: NDArray, reference_db: NDArray) -> LevelErrors:
    """Measured levels span less than true ones, which must not be ascribed to the loud keys."""
    key_means_db = np.bincount(keys, reference_db)[keys] / np.bincount(keys)[keys]
    within_key_db = reference_db - key_means_db
    slope = (within_key_db @ level_db + _SLOPE_PRIOR) / (
        within_key_db @ reference_db + _SLOPE_PRIOR
    )
    errors_db = level_db - slope * reference_db
    return LevelErrors(keys, errors_db - errors_db.mean(), float((level_db - reference_db).mean()))


def fit_key_offsets(recordings: list[LevelErrors]) -> NDArray:
    """Return each key's offset in dB."""
    weights, sums_db = np.zeros((2, KEY_COUNT))
    for keys, errors_db, mean_error_db in recordings:
        weight = _UNMEASURED_WEIGHT if mean_error_db is None else _MEASURED_WEIGHT
        np.add.at(weights, keys, weight)
        np.add.at(sums_db, keys, weight * errors_db)
    distances = (np.arange(KEY_COUNT) - np.arange(KEY_COUNT)[:, None]) / _REGISTER_SCALE_KEYS
    kernel = np.exp(-0.5 * distances**2)
    register_db = kernel @ sums_db / (kernel @ weights + 1)
    offsets_db = (sums_db + register_db) / (weights + 1)
    means_db = [x.mean_error_db for x in recordings if x.mean_error_db is not None]
    return _STORED_FRACTION * (offsets_db + sum(means_db) / (len(means_db) + 1))
