"""Alignment of a performance with its score: score following, then note matching."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.hands import find_resting_notes
from pianotrans.alignment.note_matching import match_score_notes
from pianotrans.alignment.score_following import ScorePath, find_score_path
from pianotrans.alignment.timing import Timing, fit_tempo_map, measure_timing
from pianotrans.alignment.unfolding import (
    GRACE_QUARTERS,
    POSITION_TOLERANCE,
    UnfoldedScore,
    find_unison_notes,
)
from pianotrans.alignment.unmatched_notes import (
    find_nearest_score_notes,
    find_ornament_notes,
    pair_wrong_notes,
)
from pianotrans.music.notes import Notes
from pianotrans.music.score import Score
from pianotrans.music.tempo_map import TempoMap

_CHANCE_MATCHES_PER_JUMP = 3  # An unmarked jump finds about this many matches in any score.
_MIN_MATCHED_ONSETS = 2
_OCTAVE_MATCH_WEIGHT = 0.5  # In the agreement, of a note that is played in another octave.
_MAX_LEAKAGE_SEMITONES = 2  # A wrong note can leave a weak candidate on a key this near.


@dataclass(frozen=True, eq=False)
class NoteAlignment:
    """The unfolded score, less its unplayed optional notes and the notes of a resting hand.

    Attributes:
        score: The score with only the notes of the parts that are due.
        transposition: The semitones by which the performance lies above the score.
        matches: For each score note, the index of the performed note of its pitch, or -1.
        substitutions: For each score note, the index of a wrong note in place of it, or -1.
        ornament_indices: The unmatched performed notes that belong to an ornament.
    """

    score: Score
    timeline: UnfoldedScore
    matches: NDArray
    substitutions: NDArray
    ornament_indices: NDArray
    transposition: int = 0

    @property
    def note_indices(self) -> NDArray:
        """For each score note, the index of its match or of its wrong note, or -1."""
        return np.maximum(self.matches, self.substitutions)

    def renumber_notes(self, new_indices: NDArray) -> Self:
        """Return a copy in which performed note `i` has the index `new_indices[i]`."""
        lookup = np.r_[new_indices, -1]
        return replace(
            self,
            matches=lookup[self.matches],
            substitutions=lookup[self.substitutions],
            ornament_indices=lookup[self.ornament_indices],
        )

    def assign_staves(self, notes: Notes, tempo_map: TempoMap) -> NDArray:
        """Return the staff of each performed note: its score note's, or else the nearest one's."""
        score_notes, indices = self.timeline.notes, self.note_indices
        notes = transpose_notes(notes, -self.transposition)
        rows = np.full(len(notes), -1)
        rows[indices[indices >= 0]] = np.flatnonzero(indices >= 0)
        times_sec = tempo_map.to_seconds(score_notes["onset"])
        rows[rows < 0] = find_nearest_score_notes(score_notes, times_sec, notes[rows < 0])
        return score_notes["staff"][rows]

    def measure_timing(self, notes: Notes) -> Timing:
        return measure_timing(self.timeline, self.note_indices, notes, np.ones(len(notes), bool))


def transpose_notes(notes: Notes, semitones: int) -> Notes:
    transposed = notes.copy()
    transposed["pitch"] = (notes["pitch"] + semitones).clip(0, 127)
    return transposed


def match_performance(
    score: Score, expected_pitches: NDArray, notes: Notes, is_confident: NDArray
) -> tuple[NoteAlignment | None, float]:
    """Return the alignment, or None if too few chords match, and its agreement from 0 to 1.

    Args:
        expected_pitches: The pitch to look for in place of each of `score.notes`. A match that
            differs from the written pitch becomes a wrong note.
        is_confident: Where it is false, a note can only be a match.
    """
    expected_notes = score.notes.copy()
    expected_notes["pitch"] = expected_pitches
    path = find_score_path(replace(score, notes=expected_notes), notes[is_confident])
    timeline, matches = _match_playing_hands(score, path, notes, is_confident)
    is_matched = (matches >= 0) & is_confident[matches]
    if _count_onsets(timeline, is_matched) < _MIN_MATCHED_ONSETS:
        return None, is_matched.sum() / is_confident.sum()
    alignment = _classify_unmatched_notes(
        score, path._replace(timeline=timeline), matches, notes, is_confident
    )
    agreement = _compute_agreement(alignment, is_matched, notes, int(is_confident.sum()))
    alignment = _restore_written_pitches(alignment, notes, is_confident)
    return _drop_cut_chord_notes(alignment), agreement


def _restore_written_pitches(
    alignment: NoteAlignment, notes: Notes, is_confident: NDArray
) -> NoteAlignment:
    """Give the score notes their written pitch, and call each other played pitch a wrong note."""
    score_notes, indices = alignment.timeline.notes.copy(), alignment.note_indices
    score_notes["pitch"] = alignment.score.notes["pitch"][alignment.timeline.rows]
    is_written = notes["pitch"][indices] == score_notes["pitch"]
    return replace(
        alignment,
        timeline=alignment.timeline._replace(notes=score_notes),
        matches=np.where(is_written, indices, -1),
        substitutions=np.where(~is_written & is_confident[indices], indices, -1),
    )


def _drop_cut_chord_notes(alignment: NoteAlignment) -> NoteAlignment:
    """Remove the unplayed notes of a mostly unplayed chord at which the take is cut or jumps."""
    timeline = alignment.timeline
    onsets, chords = np.unique(timeline.notes["onset"].round(5), return_inverse=True)
    after_jumps = np.searchsorted(onsets, timeline.jumps - POSITION_TOLERANCE)
    edges = [*after_jumps, *(after_jumps - 1)]
    edges += [0] * bool(timeline.rows[0] > 0)
    edges += [len(onsets) - 1] * bool(timeline.rows[-1] < len(alignment.score.notes) - 1)
    is_played = alignment.note_indices >= 0
    is_absent = ~is_played & ~find_unison_notes(timeline.notes)
    is_mostly_absent = np.bincount(chords, is_absent) >= np.bincount(chords, is_played)
    is_kept = is_played | ~(np.isin(chords, edges) & is_mostly_absent[chords])
    return replace(
        alignment,
        timeline=timeline._replace(notes=timeline.notes[is_kept], rows=timeline.rows[is_kept]),
        matches=alignment.matches[is_kept],
        substitutions=alignment.substitutions[is_kept],
    )


def _compute_agreement(
    alignment: NoteAlignment, is_matched: NDArray, notes: Notes, note_count: int
) -> float:
    """Return the F1 score of the matches, without ornaments and the matches due to chance."""
    timeline, substitutions = alignment.timeline, alignment.substitutions
    semitones = np.abs(notes["pitch"][substitutions] - timeline.notes["pitch"])
    weights = is_matched + _OCTAVE_MATCH_WEIGHT * ((substitutions >= 0) & (semitones == 12))
    first, last = np.flatnonzero(weights)[[0, -1]]
    is_due = (is_matched | ~find_unison_notes(timeline.notes))[first : last + 1]
    missed_count = is_due.sum() - weights.sum()
    extra_count = note_count - weights.sum() - len(alignment.ornament_indices)
    match_count = max(weights.sum() - _CHANCE_MATCHES_PER_JUMP * len(timeline.jumps), 1)
    return float(2 * match_count / (2 * match_count + missed_count + extra_count))


def _count_onsets(timeline: UnfoldedScore, mask: NDArray) -> int:
    return len(np.unique(timeline.notes["onset"][mask]))


def _match_playing_hands(
    score: Score, path: ScorePath, notes: Notes, is_confident: NDArray
) -> tuple[UnfoldedScore, NDArray]:
    """Match the notes, with those of a resting hand as optional. Drop unmatched optional notes."""
    timeline, score_notes = path.timeline, path.timeline.notes.copy()
    matches = match_score_notes(score_notes, notes, is_confident, path.anchors)
    is_matched = (matches >= 0) & is_confident[matches]
    if _count_onsets(timeline, is_matched) < _MIN_MATCHED_ONSETS:
        return timeline, matches
    timing = measure_timing(timeline, np.where(is_matched, matches, -1), notes, is_confident)
    stops = timing.stops["position"]
    is_wrong = (
        _classify_unmatched_notes(score, path, matches, notes, is_confident).substitutions >= 0
    )
    # A hand can rest in the whole take, between two jumps, or between any two interruptions.
    is_resting = np.zeros(len(score_notes), bool)
    for boundaries in (
        np.empty(0),
        timeline.jumps,
        np.r_[timeline.jumps, path.hand_changes, stops],
    ):
        is_resting |= find_resting_notes(score_notes, is_matched, is_wrong, boundaries)
    if is_resting.any():
        score_notes["is_optional"] |= is_resting
        matches = match_score_notes(score_notes, notes, is_confident, path.anchors)
    is_kept = (matches >= 0) | ~score_notes["is_optional"]
    timeline = timeline._replace(notes=score_notes[is_kept], rows=timeline.rows[is_kept])
    return timeline, matches[is_kept]


def _classify_unmatched_notes(
    score: Score, path: ScorePath, matches: NDArray, notes: Notes, is_confident: NDArray
) -> NoteAlignment:
    timeline, is_matched = path.timeline, (matches >= 0) & is_confident[matches]
    chords = fit_tempo_map(timeline, np.where(is_matched, matches, -1), notes)
    tempo_map = _add_anchors(chords, path.octave_anchors)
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
    return NoteAlignment(score, timeline, matches, substitutions, np.flatnonzero(is_ornament))


def _add_anchors(tempo_map: TempoMap, anchors: NDArray) -> TempoMap:
    """Add the (position, time_sec) rows that lie between the map's anchors, in both columns."""
    positions, times_sec = anchors.T
    before = np.searchsorted(tempo_map.quarters, positions - 10 * GRACE_QUARTERS)
    after = np.searchsorted(tempo_map.quarters, positions + 10 * GRACE_QUARTERS)
    is_new = (before == after) & (np.searchsorted(tempo_map.times_sec, times_sec) == before)
    return TempoMap.from_anchors(
        np.r_[tempo_map.quarters, positions[is_new]], np.r_[tempo_map.times_sec, times_sec[is_new]]
    )
