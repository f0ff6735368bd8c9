"""Descriptors that need no score: pitch classes, key, density, dynamics and pedal."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.key_estimation import estimate_keys
from pianotrans.music.notes import Notes, Pedal
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import PITCH_CLASS_NAMES
from pianotrans.music.tables import compute_group_means, make_table

_MAX_WEIGHT_SEC = 2.0


def _compute_note_weights(notes: Notes) -> NDArray:
    return np.clip(notes["sounding_sec"], 0.05, _MAX_WEIGHT_SEC)


def compute_pitch_class_profile(notes: Notes) -> dict[str, float]:
    """Return each pitch class's fraction of the sounding time, with notes capped at 2 s."""
    totals = np.bincount(notes["pitch"] % 12, _compute_note_weights(notes), 12)
    return dict(zip(PITCH_CLASS_NAMES, (totals / (totals.sum() or 1)).tolist(), strict=True))


def compute_pedal_shares(pedal: Pedal, edges_sec: NDArray) -> NDArray[np.float64]:
    """Return the fraction of each interval for which the pedal is down, or NaN if it is empty."""
    down, up = pedal["down_sec"], pedal["up_sec"]
    cumulative_sec = np.cumsum(np.column_stack([0 * down, up - down]))
    times_sec = np.column_stack([down, up]).ravel()
    down_sec = np.diff(np.interp(edges_sec, np.r_[0, times_sec], np.r_[0, cumulative_sec]))
    return down_sec / np.where(np.diff(edges_sec) > 0, np.diff(edges_sec), np.nan)


def compute_window_descriptors(sequence: NoteSequence, window_sec: float) -> NDArray[np.void]:
    """Return one row per window: key, notes per second, mean velocity and pedal fraction."""
    starts = np.arange(
        sequence.start_sec, max(sequence.end_sec - 1e-6, sequence.start_sec), window_sec
    )
    edges = np.r_[starts, sequence.end_sec]
    notes = sequence.notes if len(starts) else sequence.notes[:0]
    window_indices = np.searchsorted(starts[1:], notes["onset_sec"], "right")
    pitch_class_weights = np.zeros((len(starts), 12))
    np.add.at(
        pitch_class_weights, (window_indices, notes["pitch"] % 12), _compute_note_weights(notes)
    )
    velocity = np.where(notes["velocity"] > 0, notes["velocity"], np.nan)
    return make_table(
        {
            "start_sec": starts,
            "key": np.array(estimate_keys(pitch_class_weights, window_sec), "U8"),
            "notes_per_sec": np.bincount(window_indices, minlength=len(starts)) / np.diff(edges),
            "velocity": compute_group_means(window_indices, velocity, len(starts)),
            "pedal_share": compute_pedal_shares(sequence.pedal, edges),
        }
    )
