"""Transposition of written notes and keys."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.keyboard import PITCH_RANGE
from pianotrans.music.spelling import Key
from pianotrans.notation.engraving.score import WrittenNotes
from pianotrans.runtime.errors import PianotransError, emit_warning

_LOWEST_PITCH, _HIGHEST_PITCH = 12, 127  # MusicXML has no octave below C0.
_LOWEST_SPELLING, _HIGHEST_SPELLING = -15, 19  # From F double flat to B double sharp.


def transpose_key(key: Key, semitones: int) -> Key:
    """The key with the fewest accidentals. Octaves keep the signature."""
    if semitones % 12 == 0:
        return key
    return Key.from_tonic(7 * (key.fifths + 3 * key.is_minor) + semitones, key.is_minor)


def transpose_notes(written: WrittenNotes, semitones: int, added_fifths: NDArray) -> None:
    """Move each pitch by `semitones`, and each name by the change of its key signature."""
    pitch = written["pitch"] + semitones
    if pitch.min() < _LOWEST_PITCH or pitch.max() > _HIGHEST_PITCH:
        raise PianotransError(
            f"transpose={semitones} gives pitches from {pitch.min()} to {pitch.max()}, but a score "
            f"can hold only {_LOWEST_PITCH} to {_HIGHEST_PITCH}"
        )
    if count := np.count_nonzero(pitch != pitch.clip(*PITCH_RANGE)):
        emit_warning(f"with transpose={semitones}, {count} notes are outside the piano's range")
    spelling = written["tonal_pitch_class"] + added_fifths
    spelling += 12 * (spelling < _LOWEST_SPELLING) - 12 * (spelling > _HIGHEST_SPELLING)
    spelling -= 12 * (pitch - (spelling + 1) // 7 < _LOWEST_PITCH)
    written["pitch"], written["tonal_pitch_class"] = pitch, spelling
