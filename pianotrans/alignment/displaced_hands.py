"""Passages in which one hand plays every note too high or too low, which are one mistake."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.chord_states import find_right_hand_notes
from pianotrans.alignment.mistake_text import format_interval
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.music.notes import Notes

_MIN_NOTE_COUNT = 4
_MAX_GAP_NOTES = 3  # Other notes of the hand between two displaced ones, as in a chord.


class DisplacedPassage(NamedTuple):
    """`score_indices` are the wrong notes in the unfolded score, in order."""

    score_indices: NDArray
    description: str
    label: str


def find_displaced_passages(alignment: NoteAlignment, notes: Notes) -> list[DisplacedPassage]:
    """`notes` are in the score's key."""
    score_notes, all_notes = alignment.timeline.notes, alignment.score.notes
    semitones = (notes["pitch"][alignment.substitutions] - score_notes["pitch"]).astype(int)
    semitones[alignment.substitutions < 0] = 0
    is_top_staff = find_right_hand_notes(all_notes)
    is_right, passages = is_top_staff[alignment.timeline.rows], []
    for name, is_hand in (("the right hand", is_right), ("the left hand", ~is_right)):
        subject = "the passage was played" if is_top_staff.all() else f"{name} played"
        hand_indices = np.flatnonzero(is_hand & (alignment.note_indices >= 0))
        for run in _iter_runs(semitones[hand_indices]):
            shifts = semitones[hand_indices[run]]
            size = "one key" if np.ptp(shifts) else format_interval(shifts[0])
            label = f"{size} too {'high' if shifts[0] > 0 else 'low'}"
            passages.append(DisplacedPassage(hand_indices[run], f"{subject} {label}", label))
    return sorted(passages, key=lambda passage: passage.score_indices[0])


def _iter_runs(semitones: NDArray) -> Iterator[NDArray]:
    """Yield the indices of each run of one shift. A scale step is a semitone or a tone."""
    classes = np.where(np.abs(semitones) == 2, semitones // 2, semitones)
    for _, group in groupby(np.flatnonzero(classes), classes.__getitem__):
        indices = np.array(list(group))
        for run in np.split(indices, np.flatnonzero(np.diff(indices) > _MAX_GAP_NOTES + 1) + 1):
            if len(run) >= _MIN_NOTE_COUNT and 3 * len(run) > 2 * (run[-1] - run[0] + 1):
                yield run
