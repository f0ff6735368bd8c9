"""The hands of a MIDI file that has a track for each."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.tracks import NO_TRACK
from pianotrans.notation.engraving.staves import LOWER_STAFF, UPPER_STAFF

_MIN_PITCH_DIFFERENCE = 7  # Between the tracks' means. Closer tracks are takes or layers.
_MIN_TRACK_SHARE = 0.1


def find_track_staves(rows: NDArray[np.void]) -> NDArray[np.int64] | None:
    """Return each note's staff if there are two tracks, a high and a low one, else None.

    `rows` are from `Tracks.find_rows`. Also return None if one of the notes is not in the file.
    """
    tracks, track, counts = np.unique(rows["track"], return_inverse=True, return_counts=True)
    if len(tracks) != 2 or NO_TRACK in tracks or counts.min() < _MIN_TRACK_SHARE * counts.sum():
        return None
    mean_pitch = np.bincount(track, rows["pitch"]) / counts
    if np.ptp(mean_pitch) < _MIN_PITCH_DIFFERENCE:
        return None
    return np.where(track == mean_pitch.argmax(), UPPER_STAFF, LOWER_STAFF)
