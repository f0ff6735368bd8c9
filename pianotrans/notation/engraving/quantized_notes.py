"""The note table that the engraving models read, and index arithmetic on it."""

import numpy as np
from numpy.typing import NDArray

# Rows are sorted by onset_tick, then by pitch. A chord is the rows with one onset_tick.
QuantizedNotes = NDArray[np.void]
QUANTIZED_NOTE_DTYPE = np.dtype(
    [
        ("onset_tick", "i8"),
        ("pitch", "i8"),
        ("onset_sec", "f8"),
        ("duration_sec", "f8"),  # To the key's release.
        ("held_ticks", "f8"),  # The same duration, through the tempo map.
        ("sounding_sec", "f8"),  # To the end of the sound, which the pedal may delay.
        ("sounding_ticks", "f8"),
        ("bar_offset", "i8"),  # Ticks from the downbeat. An upbeat is aligned to its bar's end.
        ("bar_ticks", "i8"),
        ("beat_ticks", "i8"),
    ]
)


def group_chords(onset_tick: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each note's chord index, and each chord's first and last note index."""
    is_first = np.diff(onset_tick, prepend=-1) != 0
    first = np.flatnonzero(is_first)
    return is_first.cumsum() - 1, first, np.r_[first[1:], len(onset_tick)] - 1


def get_neighbor_indices(count: int, offsets: NDArray | range) -> NDArray[np.int64]:
    """(count, len(offsets)): each index plus each offset, clipped to the valid range."""
    return np.clip(np.arange(count)[:, None] + np.asarray(offsets), 0, count - 1)


def select_smallest_magnitude(values: NDArray) -> NDArray:
    """The signed value that is nearest to zero along the last axis."""
    return np.take_along_axis(values, abs(values).argmin(-1)[..., None], -1)[..., 0]


def describe_position(offset: NDArray, bar_ticks: NDArray, beat_ticks: NDArray) -> list[NDArray]:
    """Whether `offset` is a multiple of the bar, of half of it, of the beat and of its division."""
    division = beat_ticks // np.where(beat_ticks % 9, 2, 3)
    return [offset % unit == 0 for unit in (bar_ticks, bar_ticks // 2, beat_ticks, division)]


def accumulate_pitch_classes(pitch: NDArray, weight: NDArray) -> NDArray[np.float64]:
    """(note_count + 1, 12): row i is the total `weight` of each pitch class before note i."""
    totals = np.zeros((len(pitch) + 1, 12))
    totals[np.arange(1, len(pitch) + 1), pitch % 12] = weight
    return totals.cumsum(axis=0)


def compute_histograms(totals: NDArray, start: NDArray, stop: NDArray) -> NDArray[np.float32]:
    """(..., 12): the square root of each pitch class's share in the notes from start to stop."""
    sums = totals.take(stop.clip(0), 0, mode="clip") - totals.take(start.clip(0), 0, mode="clip")
    return np.sqrt(sums / (sums.sum(axis=-1, keepdims=True) + 1e-9), dtype=np.float32)
