"""The hands of a MIDI file that has a track for each."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.midi import MidiContent
from pianotrans.music.notes import Notes
from pianotrans.notation.engraving.staves import LOWER_STAFF, UPPER_STAFF

_MIN_PITCH_DIFFERENCE = 7  # Between the tracks' means. Closer tracks are takes or layers.
_MIN_TRACK_SHARE = 0.1


def find_track_staves(notes: Notes, midi: MidiContent) -> NDArray[np.int64] | None:
    """Return each note's staff if `midi` has two tracks of notes, a high and a low one, else None.

    Also return None if one of `notes` is not in the file.
    """
    tracks, track, counts = np.unique(midi.track_indices, return_inverse=True, return_counts=True)
    if len(tracks) != 2 or counts.min() < _MIN_TRACK_SHARE * counts.sum():
        return None
    onset_sec, _, pitch, _ = midi.compute_rows_in_seconds().T
    mean_pitch = np.bincount(track, pitch) / counts
    if np.ptp(mean_pitch) < _MIN_PITCH_DIFFERENCE:
        return None
    staves = np.where(track == mean_pitch.argmax(), UPPER_STAFF, LOWER_STAFF)
    by_note = dict(zip(zip(onset_sec.tolist(), pitch.tolist(), strict=True), staves, strict=True))
    found = [by_note.get(note) for note in notes[["onset_sec", "pitch"]].tolist()]
    return None if None in found else np.array(found)
