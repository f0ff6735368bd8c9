"""Velocity estimation from the level and the timbre of each strike."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.music.notes import db_to_velocity

_NEIGHBOR_COUNT = 24  # Notes before and after.
_NEIGHBOR_SCALE_KEYS, _NEIGHBOR_SCALE_SEC = 4.0, 1.0
# Removing more of a key's offset removes more of the room, and more of the pianist's voicing.
_OFFSET_FRACTION, _OFFSET_PRIOR_STRIKES, _MAX_OFFSET_DB = 0.7, 4, 5.0
# A section that is quieter than this has another recording gain. Limiting the difference keeps
# its notes soft, and keeps their dynamics within the velocity range.
_MAX_SECTION_DIFFERENCE_DB = 20.0
_SHIFTS_DB = np.arange(-60, 61, 3)  # Interpolated to reach a given mean velocity.


@dataclass(frozen=True, eq=False)
class VelocityCalibration:
    """The mapping from one decoder's levels to velocities.

    Attributes:
        bass_correction_db, treble_correction_db: Added at A0 and at C8, and interpolated between.
        contrast: Multiplies level differences, which removing the key offsets reduces.
        key_offsets_db: How much too loud each key measures, from a piano profile.
        mean_velocity: The piece's mean velocity, if the user gave it.
    """

    bass_correction_db: float
    treble_correction_db: float
    contrast: float
    key_offsets_db: NDArray = field(default_factory=lambda: np.zeros(KEY_COUNT))
    mean_velocity: float | None = None


def estimate_velocities(peaks: NDArray[np.void], calibration: VelocityCalibration) -> NDArray:
    """Return a MIDI velocity for each peak, in order of onset, on one scale for all sections."""
    key = peaks["key"]
    level_db = estimate_levels_db(peaks, calibration) - calibration.key_offsets_db[key]
    excess_db = np.bincount(key, measure_local_excess_db(peaks, level_db), KEY_COUNT)
    strike_counts = np.bincount(key, minlength=KEY_COUNT)
    offsets_db = np.clip(
        excess_db / (strike_counts + _OFFSET_PRIOR_STRIKES), -_MAX_OFFSET_DB, _MAX_OFFSET_DB
    )
    level_db -= offsets_db[key]
    if calibration.mean_velocity is not None:
        level_db -= level_db.mean()
        means = [db_to_velocity(level_db + shift_db).mean() for shift_db in _SHIFTS_DB]
        level_db += np.interp(calibration.mean_velocity, means, _SHIFTS_DB)
    return db_to_velocity(level_db).round()


def estimate_levels_db(peaks: NDArray[np.void], calibration: VelocityCalibration) -> NDArray:
    """Return each peak's level against velocity 64, with the gain of its key still in it.

    Levels give accurate differences between notes, but depend on the gain. Timbre is independent
    of the gain, so the timbre of the loudest sections sets the overall offset.
    """
    section_db = peaks["section_level_db"] - peaks["section_level_db"].max()
    is_reference = section_db > -_MAX_SECTION_DIFFERENCE_DB
    level_db = peaks["level_db"] + np.maximum(section_db, -_MAX_SECTION_DIFFERENCE_DB)
    level_db *= calibration.contrast
    offset_db = np.median((peaks["timbre_db"] - level_db)[is_reference])
    correction_db = np.linspace(
        calibration.bass_correction_db, calibration.treble_correction_db, KEY_COUNT
    )
    return level_db + offset_db + correction_db[peaks["key"]]


def measure_local_excess_db(peaks: NDArray[np.void], level_db: NDArray) -> NDArray:
    """Return the part of each peak's excess over nearby notes that is ascribed to its key."""
    key, onset_sec = peaks["key"], peaks["onset_frame"] / FRAME_RATE
    excess_db, total_weight = np.zeros(len(key)), np.full(len(key), 1e-3)
    for lag in range(1, _NEIGHBOR_COUNT + 1):
        interval, gap_sec, difference_db = (x[lag:] - x[:-lag] for x in (key, onset_sec, level_db))
        distance = 0.5 * (interval / _NEIGHBOR_SCALE_KEYS) ** 2 + gap_sec / _NEIGHBOR_SCALE_SEC
        weight = np.exp(-distance) * (interval != 0)
        for side, sign in ((slice(lag, None), 1), (slice(None, -lag), -1)):
            excess_db[side] += sign * weight * difference_db
            total_weight[side] += weight
    return _OFFSET_FRACTION * excess_db / total_weight
