"""Which mistakes in a transcribed performance are unlikely to be errors of the transcription.

The transcriber loses, and invents, a note mostly where another shares its partials, or where its
key is struck just before or after. Stricter limits give fewer false and true positives.
"""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes

_HARMONIC_SEMITONES = (12, 19, 24, 28)  # Partials 2 to 5.
_MAX_MASKING_SEMITONES = 2  # A louder key this near can mask a note.
_SIMULTANEOUS_SEC, _REPETITION_SEC, _CONTEXT_SEC = 0.08, 0.6, 1.0
_MIN_WRONG_CONFIDENCE = 0.7  # Of a note next to the written key, whose absence is evidence too.
_MIN_EXTRA_CONFIDENCE = 0.9
_MIN_RHYTHM_CONFIDENCE = 0.5  # Of all notes in a wrong rhythm. A false one can displace a chord.
_MIN_CONTEXT_CONFIDENCE = 0.85  # Of all notes around a missed one. Lower means a blurred passage.


def find_confident_mistakes(
    mistakes: NDArray[np.void], note_indices: NDArray, notes: Notes
) -> NDArray[np.bool_]:
    """`note_indices` has the index in `notes` of each wrong or extra note."""
    flags = [_is_confident(row, i, notes) for row, i in zip(mistakes, note_indices, strict=True)]
    return np.array(flags, bool)


def _is_confident(mistake: np.void, note_index: int, notes: Notes) -> bool:
    mistake_type, time_sec = mistake["mistake_type"], mistake["time_sec"]
    if mistake_type in ("stop", "restart"):
        return True
    if mistake_type == "rhythm":
        span_sec = [
            time_sec - _SIMULTANEOUS_SEC,
            time_sec + mistake["duration_sec"] + _SIMULTANEOUS_SEC,
        ]
        confidences = notes["confidence"][slice(*np.searchsorted(notes["onset_sec"], span_sec))]
        return bool((confidences >= _MIN_RHYTHM_CONFIDENCE).all())
    limits = np.searchsorted(notes["onset_sec"], [time_sec - _CONTEXT_SEC, time_sec + _CONTEXT_SEC])
    indices = np.arange(*limits)
    context = notes[indices[indices != note_index]]
    pitch = mistake["score_pitch" if mistake_type == "missed" else "performed_pitch"]
    semitones, delays_sec = (
        np.abs(context["pitch"] - pitch),
        np.abs(context["onset_sec"] - time_sec),
    )
    chord_semitones = semitones[delays_sec < _SIMULTANEOUS_SEC]
    is_ambiguous = (
        np.isin(chord_semitones, _HARMONIC_SEMITONES).any()
        or (semitones[delays_sec < _REPETITION_SEC] == 0).any()
    )
    if mistake_type == "missed":
        return bool(
            not is_ambiguous
            and (chord_semitones > _MAX_MASKING_SEMITONES).all()
            and (context["confidence"] >= _MIN_CONTEXT_CONFIDENCE).all()
        )
    confidence, error_semitones = (
        notes["confidence"][note_index],
        abs(pitch - mistake["score_pitch"]),
    )
    if error_semitones <= _MAX_MASKING_SEMITONES:
        return bool(confidence >= _MIN_WRONG_CONFIDENCE)
    is_octave_error = error_semitones in _HARMONIC_SEMITONES
    return bool(confidence >= _MIN_EXTRA_CONFIDENCE and not (is_ambiguous or is_octave_error))
