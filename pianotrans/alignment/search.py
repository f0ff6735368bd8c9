"""The search for the parts and the pitch shift with which a performance fits its score."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.note_alignment import NoteAlignment, match_performance, transpose_notes
from pianotrans.alignment.parts import iter_part_selections
from pianotrans.alignment.pitch_shifts import rank_pitch_shifts
from pianotrans.music.notes import Notes
from pianotrans.music.score import Score
from pianotrans.runtime.errors import PianotransError

_MIN_AGREEMENT = 0.62  # An F1 score. Another piece reaches about 0.3.
_MIN_REJECTION_NOTE_COUNT = 12  # Fewer notes cannot show that the score is another piece.
# Subtracted from the agreement of a shift. Lower ones find more shifts in another piece.
_TRANSPOSITION_PENALTY, _DISPLACED_HAND_PENALTY = 0.1, 0.11
_CHANCE_NOTE_COUNT = 2  # Some shift matches about this many more notes of any take.
_MAX_SHIFT_COUNT = 4  # Besides the written pitches. Each costs one alignment.


class AlignmentHints(NamedTuple):
    """The pianist's part or MIDI tracks, and the take's transposition. None is to be detected."""

    part: str | None = None
    tracks: list[int] | None = None
    transposition: int | None = None


NO_HINTS = AlignmentHints()


def align_notes(
    score: Score,
    notes: Notes,
    is_confident: NDArray[np.bool_],
    source_name: str,
    hints: AlignmentHints = NO_HINTS,
) -> NoteAlignment:
    """Align `notes` with `score`. Where `is_confident` is false, a note can only be a match."""
    if not (note_count := int(is_confident.sum())):
        raise PianotransError(f"{source_name}: there are no notes to align")
    best, best_agreement, agreements = None, _MIN_AGREEMENT, []
    for selection, part_penalty in iter_part_selections(score, hints.part, hints.tracks):
        if best and 1 - part_penalty <= best_agreement:
            continue
        shifts = rank_pitch_shifts(selection, notes["pitch"][is_confident], hints.transposition)
        for rank, shift in enumerate(shifts[: 1 + _MAX_SHIFT_COUNT]):
            penalty = part_penalty
            if rank:
                penalty += _CHANCE_NOTE_COUNT / note_count
                penalty += _TRANSPOSITION_PENALTY * (shift.transposition != shifts[0].transposition)
                penalty += (
                    _DISPLACED_HAND_PENALTY * (shift.pitches != selection.notes["pitch"]).any()
                )
            if best and (1 - penalty <= best_agreement or shift.likelihood < shifts[0].likelihood):
                continue
            written_notes = transpose_notes(notes, -shift.transposition)
            alignment, agreement = match_performance(
                selection, shift.pitches, written_notes, is_confident
            )
            agreements.append(agreement)
            if alignment and agreement - penalty > best_agreement:
                best = replace(alignment, transposition=shift.transposition)
                best_agreement = agreement - penalty
    if best:
        return best
    score_name = score.path or score.title
    if note_count < _MIN_REJECTION_NOTE_COUNT or agreements[0] > _MIN_AGREEMENT:
        raise PianotransError(
            f"{source_name} has too few notes to align: {note_count} "
            f"cannot be located in the score {score_name}"
        )
    raise PianotransError(
        f"{source_name} does not fit the score {score_name}: "
        f"{agreements[0]:.0%} of the notes match (minimum {_MIN_AGREEMENT:.0%}). "
        "Is it another piece?"
    )
