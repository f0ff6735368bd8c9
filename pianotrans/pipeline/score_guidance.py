"""Score-informed transcription: the score decides which weak candidates become notes."""

import numpy as np

from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.search import AlignmentHints, align_notes
from pianotrans.music.notes import Notes, crop_notes
from pianotrans.music.score import Score
from pianotrans.pipeline.transcription import RecordingAnalysis


def align_candidates(
    analysis: RecordingAnalysis,
    score: Score,
    start_sec: float,
    end_sec: float,
    name: str,
    hints: AlignmentHints,
) -> tuple[Notes, NoteAlignment]:
    """Return the notes of the accepted and the matched candidates, and their alignment.

    Only onsets from `start_sec` to `end_sec` are returned. `name` appears in error messages.
    """
    is_accepted = analysis.is_accepted.copy()
    proposals, _ = analysis.build_notes(np.ones_like(is_accepted))
    onset_sec = proposals["onset_sec"]
    indices = np.flatnonzero((start_sec <= onset_sec) & (onset_sec < end_sec))
    alignment = align_notes(score, proposals[indices], is_accepted[indices], name, hints)

    matches = alignment.matches
    is_accepted[indices[matches[matches >= 0]]] = True
    notes, _ = crop_notes(*analysis.build_notes(is_accepted), start_sec, end_sec)
    return notes, alignment.renumber_notes(np.cumsum(is_accepted[indices]) - 1)
