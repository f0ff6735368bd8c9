"""Alignment of a performance with its score: score following, then note matching."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.hands import find_resting_notes
from pianotrans.alignment.note_matching import match_score_notes
from pianotrans.alignment.score_following import ScorePath, find_score_path
from pianotrans.alignment.timing import Timing, fit_tempo_map, measure_timing
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, UnfoldedScore, find_unison_notes
from pianotrans.alignment.unmatched_notes import (
    find_nearest_score_notes,
    find_ornament_notes,
    pair_wrong_notes,
)
from pianotrans.music.notes import Notes
from pianotrans.music.score import Score
from pianotrans.music.tempo_map import TempoMap
from pianotrans.runtime.errors import PianotransError

_MIN_AGREEMENT = 0.62  # An F1 score. Another piece reaches about 0.3.
_CHANCE_MATCHES_PER_JUMP = 3  # An unmarked jump finds about this many matches in any score.
_MIN_MATCHED_ONSETS = 2
_MIN_REJECTION_NOTE_COUNT = 12  # Fewer notes cannot show that the score is another piece.
_MAX_LEAKAGE_SEMITONES = 2  # A wrong note can leave a weak candidate on a key this near.


class NoteAlignment(NamedTuple):
    """The unfolded score, less its unplayed optional notes and the notes of a resting hand.

    Attributes:
        matches: For each score note, the index of the performed note of its pitch, or -1.
        substitutions: For each score note, the index of a wrong note in place of it, or -1.
        ornament_indices: The unmatched performed notes that belong to an ornament.
    """

    timeline: UnfoldedScore
    matches: NDArray
    substitutions: NDArray
    ornament_indices: NDArray

    def renumber_notes(self, new_indices: NDArray) -> Self:
        """Return a copy in which performed note `i` has the index `new_indices[i]`."""
        lookup = np.r_[new_indices, -1]
        return type(self)(self.timeline, *(lookup[indices] for indices in self[1:]))

    def assign_staves(self, notes: Notes, tempo_map: TempoMap) -> NDArray:
        """Return the staff of each performed note: its score note's, or else the nearest one's."""
        score_notes, indices = self.timeline.notes, np.maximum(self.matches, self.substitutions)
        rows = np.full(len(notes), -1)
        rows[indices[indices >= 0]] = np.flatnonzero(indices >= 0)
        times_sec = tempo_map.to_seconds(score_notes["onset"])
        rows[rows < 0] = find_nearest_score_notes(score_notes, times_sec, notes[rows < 0])
        return score_notes["staff"][rows]

    def measure_timing(self, notes: Notes) -> Timing:
        indices = np.maximum(self.matches, self.substitutions)
        return measure_timing(self.timeline, indices, notes, np.ones(len(notes), bool))


def align_notes(
    score: Score, notes: Notes, is_confident: NDArray[np.bool_], source_name: str
) -> NoteAlignment:
    """Align `notes` with `score`. Where `is_confident` is false, a note can only be a match."""
    if not is_confident.any():
        raise PianotransError(f"{source_name}: there are no notes to align")
    path = find_score_path(score, notes[is_confident])
    timeline, matches = _match_playing_hands(path, notes, is_confident)
    is_matched = (matches >= 0) & is_confident[matches]
    note_count, score_name = int(is_confident.sum()), score.path or score.title
    if _count_onsets(timeline, is_matched) >= _MIN_MATCHED_ONSETS:
        alignment = _classify_unmatched_notes(timeline, matches, notes, is_confident)
        agreement = _compute_agreement(alignment, is_matched, note_count)
        if agreement >= _MIN_AGREEMENT:
            return _drop_cut_chord_notes(alignment, len(score.notes))
    else:
        agreement = is_matched.sum() / note_count
    if note_count < _MIN_REJECTION_NOTE_COUNT or agreement >= _MIN_AGREEMENT:
        raise PianotransError(
            f"{source_name} has too few notes to align: {note_count} "
            f"cannot be located in the score {score_name}"
        )
    raise PianotransError(
        f"{source_name} does not fit the score {score_name}: "
        f"{agreement:.0%} of the notes match (minimum {_MIN_AGREEMENT:.0%}). "
        "Is it another piece, or in another key?"
    )


def _drop_cut_chord_notes(alignment: NoteAlignment, score_note_count: int) -> NoteAlignment:
    """Remove the unplayed notes of a mostly unplayed chord at which the take is cut or jumps."""
    timeline, matches, substitutions, ornament_indices = alignment
    onsets, chords = np.unique(timeline.notes["onset"].round(5), return_inverse=True)
    after_jumps = np.searchsorted(onsets, timeline.jumps - POSITION_TOLERANCE)
    edges = [*after_jumps, *(after_jumps - 1)]
    edges += [0] * bool(timeline.rows[0] > 0)
    edges += [len(onsets) - 1] * bool(timeline.rows[-1] < score_note_count - 1)
    is_played = (matches >= 0) | (substitutions >= 0)
    is_absent = ~is_played & ~find_unison_notes(timeline.notes)
    is_mostly_absent = np.bincount(chords, is_absent) >= np.bincount(chords, is_played)
    is_kept = is_played | ~(np.isin(chords, edges) & is_mostly_absent[chords])
    timeline = timeline._replace(notes=timeline.notes[is_kept], rows=timeline.rows[is_kept])
    return NoteAlignment(timeline, matches[is_kept], substitutions[is_kept], ornament_indices)


def _compute_agreement(alignment: NoteAlignment, is_matched: NDArray, note_count: int) -> float:
    """Return the F1 score of the matches, without ornaments and the matches due to chance."""
    matched = np.flatnonzero(is_matched)
    missed_count = matched[-1] - matched[0] + 1 - len(matched)
    extra_count = note_count - len(matched) - len(alignment.ornament_indices)
    match_count = max(len(matched) - _CHANCE_MATCHES_PER_JUMP * len(alignment.timeline.jumps), 1)
    return 2 * match_count / (2 * match_count + missed_count + extra_count)


def _count_onsets(timeline: UnfoldedScore, mask: NDArray) -> int:
    return len(np.unique(timeline.notes["onset"][mask]))


def _match_playing_hands(
    path: ScorePath, notes: Notes, is_confident: NDArray
) -> tuple[UnfoldedScore, NDArray]:
    """Match the notes, with those of a resting hand as optional. Drop unmatched optional notes."""
    timeline, score_notes = path.timeline, path.timeline.notes.copy()
    matches = match_score_notes(score_notes, notes, is_confident, path.anchors)
    is_matched = (matches >= 0) & is_confident[matches]
    if _count_onsets(timeline, is_matched) < _MIN_MATCHED_ONSETS:
        return timeline, matches
    stops = measure_timing(timeline, np.where(is_matched, matches, -1), notes, is_confident).stops[
        "position"
    ]
    # A hand can rest in the whole take, between two jumps, or between any two interruptions.
    is_resting = np.zeros(len(score_notes), bool)
    for boundaries in (
        np.empty(0),
        timeline.jumps,
        np.r_[timeline.jumps, path.hand_changes, stops],
    ):
        is_resting |= find_resting_notes(score_notes, is_matched, boundaries)
    if is_resting.any():
        score_notes["is_optional"] |= is_resting
        matches = match_score_notes(score_notes, notes, is_confident, path.anchors)
    is_kept = (matches >= 0) | ~score_notes["is_optional"]
    timeline = timeline._replace(notes=score_notes[is_kept], rows=timeline.rows[is_kept])
    return timeline, matches[is_kept]


def _classify_unmatched_notes(
    timeline: UnfoldedScore, matches: NDArray, notes: Notes, is_confident: NDArray
) -> NoteAlignment:
    is_matched = (matches >= 0) & is_confident[matches]
    tempo_map = fit_tempo_map(timeline, np.where(is_matched, matches, -1), notes)
    is_unmatched = is_confident.copy()
    is_unmatched[matches[is_matched]] = False
    is_ornament = is_unmatched & find_ornament_notes(timeline, tempo_map, notes)
    is_missed = ~is_matched & ~find_unison_notes(timeline.notes)
    substitutions = pair_wrong_notes(
        timeline.notes, is_missed, notes, is_unmatched & ~is_ornament, tempo_map
    )
    semitones = np.abs(notes["pitch"][substitutions] - timeline.notes["pitch"])
    substitutions[(matches >= 0) & (semitones > _MAX_LEAKAGE_SEMITONES)] = -1
    matches = np.where(substitutions >= 0, -1, matches)
    return NoteAlignment(timeline, matches, substitutions, np.flatnonzero(is_ornament))
