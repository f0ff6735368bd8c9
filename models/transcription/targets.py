"""The evidence that the network should output for a clip. NaN marks what is unknown."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding import evidence as ev
from pianotrans.music.keyboard import KEY_COUNT, LOWEST_PITCH
from pianotrans.music.notes import (
    Notes,
    Pedal,
    find_next_onsets,
    is_pedal_down,
    make_piano_roll,
    velocity_to_db,
)
from pianotrans.runtime.arrays import Matrix

_ONSET_RADIUS, _SOUND_END_RADIUS = 2, 3  # Of the triangles, in frames.
_MASK_RADIUS = 3
LEVEL_OFFSET_DB = 12  # Centres the level targets on zero.
_CUT_IN_SEC = -0.01  # A note struck earlier than this only rings into the clip.


def make_targets(notes: Notes, pedal: Pedal, gain_db: float, frames: range) -> Matrix:
    """(EVIDENCE_ROWS, frames) for a sound with these notes and this pedal.

    Args:
        gain_db: The level of a note of velocity 64 against the recording's level.
    """
    target = np.zeros((ev.EVIDENCE_ROWS, len(frames)), np.float32)
    planes = ev.get_planes(target)
    key, onset_sec = notes["pitch"] - LOWEST_PITCH, notes["onset_sec"]
    onset, release, end = (
        (onset_sec + duration) * FRAME_RATE - frames.start
        for duration in (0, notes["duration_sec"], notes["sounding_sec"])
    )
    is_damped = onset_sec + notes["sounding_sec"] < find_next_onsets(onset_sec, key) - 1e-6
    _draw_triangles(planes[ev.SOUND_END], key[is_damped], end[is_damped], _SOUND_END_RADIUS)
    struck = np.flatnonzero(onset_sec > _CUT_IN_SEC)
    index, cells = _draw_triangles(planes[ev.ONSET], key[struck], onset[struck], _ONSET_RADIUS)
    force_db = velocity_to_db(notes["velocity"][struck][index])
    planes[ev.TIMBRE][cells] = force_db / ev.LEVEL_UNIT_DB
    planes[ev.LEVEL][cells] = (force_db + gain_db + LEVEL_OFFSET_DB) / ev.LEVEL_UNIT_DB
    planes[ev.LEVEL :, planes[ev.ONSET] < 0.4] = np.nan
    for plane, stop in ((ev.SOUNDING, end), (ev.HELD, release)):
        planes[plane] = make_piano_roll(key, onset, stop, (KEY_COUNT, len(frames)))
    target[ev.PEDAL_ROW] = is_pedal_down(pedal, np.array(frames) / FRAME_RATE)
    return target


def average_targets(targets: Sequence[Matrix]) -> Matrix:
    """Soft targets from several labellings of one sound. Each cell averages its known values."""
    known_counts = sum(~np.isnan(target) for target in targets)
    with np.errstate(invalid="ignore"):
        return np.divide(np.nansum(targets, axis=0), known_counts, dtype=np.float32)


def mask_notes(target: Matrix, notes: Notes, frames: range) -> None:
    """Set the logit planes of `target` to NaN around each of `notes`."""
    onset = notes["onset_sec"] * FRAME_RATE - frames.start
    key, end = notes["pitch"] - LOWEST_PITCH, onset + notes["sounding_sec"] * FRAME_RATE
    planes, shape = ev.get_planes(target), (KEY_COUNT, len(frames))
    start = onset - _MASK_RADIUS
    planes[ev.ONSET, make_piano_roll(key, start, onset + _MASK_RADIUS, shape)] = np.nan
    planes[ev.SOUNDING : ev.LEVEL, make_piano_roll(key, start, end + _MASK_RADIUS, shape)] = np.nan


def mix_targets(louder: Matrix, softer: Matrix) -> Matrix:
    """The target for the sum of two sounds. The pedal is unknown where theirs differ."""
    target = np.maximum(louder, softer)
    forces = slice(ev.LEVEL * KEY_COUNT, ev.PEDAL_ROW)
    target[forces] = np.where(np.isnan(louder[forces]), softer[forces], louder[forces])
    target[ev.PEDAL_ROW, np.abs(louder[ev.PEDAL_ROW] - softer[ev.PEDAL_ROW]) > 0.5] = np.nan
    return target


def _draw_triangles(
    plane: Matrix, key: NDArray, centre: NDArray, radius: int
) -> tuple[NDArray, tuple[NDArray, NDArray]]:
    """Draw peaks whose slopes locate them finer than a frame. Return each cell and its note."""
    frames = np.round(centre).astype(int)[:, None] + np.arange(-radius, radius + 1)
    heights = 1 - np.abs(frames - centre[:, None]) / radius
    index, _ = inside = np.nonzero((heights > 0) & (frames >= 0) & (frames < plane.shape[1]))
    cells = key[index], frames[inside]
    np.maximum.at(plane, cells, heights[inside])
    return index, cells
