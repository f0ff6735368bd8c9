"""Classification of the performed notes with no match: ornaments and wrong notes."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.unfolding import POSITION_TOLERANCE, UnfoldedScore
from pianotrans.music.notes import Notes
from pianotrans.music.tempo_map import TempoMap

_ORNAMENT_MARGINS_SEC = (0.3, 0.15)  # Before and after the written duration.
_SEMITONE_COSTS = {1: 0.0, 2: 0.2, 3: 0.8, 4: 0.9, 5: 1.2, 6: 1.4, 7: 1.4, 12: 0.5}
_CHORD_TOLERANCE_SEC = 0.15  # From the other notes of the chord. It has a cost of 1.
_GRACE_TOLERANCE_SEC = 0.5
_END_TOLERANCE_SEC = 1.0  # Before the first matched chord, and after the last.


def find_ornament_notes(
    timeline: UnfoldedScore, tempo_map: TempoMap, notes: Notes
) -> NDArray[np.bool_]:
    """Return whether an ornament of the score covers each performed note's pitch and onset."""
    ornaments, is_covered = timeline.ornaments, np.zeros(len(notes), bool)
    starts_sec = tempo_map.to_seconds(ornaments["onset"]) - _ORNAMENT_MARGINS_SEC[0]
    ends_sec = tempo_map.to_seconds(ornaments["onset"] + ornaments["duration"])
    limits = np.searchsorted(notes["onset_sec"], [starts_sec, ends_sec + _ORNAMENT_MARGINS_SEC[1]])
    for pitch, start, stop in zip(ornaments["pitch"], *limits, strict=True):
        is_covered[start:stop] |= notes["pitch"][start:stop] == pitch
    return is_covered


def pair_wrong_notes(
    score_notes: NDArray[np.void],
    is_missed: NDArray,
    notes: Notes,
    is_extra: NDArray,
    tempo_map: TempoMap,
) -> NDArray:
    """Return, for each score note, the index of the extra note played in place of it, or -1.

    Pairs are chosen greedily, by distance in pitch and time. Where a whole chord is missed, its
    time is uncertain, so a note anywhere between the adjacent anchors of `tempo_map` qualifies.
    """
    missed, extra = np.flatnonzero(is_missed), np.flatnonzero(is_extra)
    positions, extra_sec = score_notes["onset"][missed], notes["onset_sec"][extra]
    expected_sec = tempo_map.to_seconds(positions)
    before = np.searchsorted(tempo_map.quarters, positions - POSITION_TOLERANCE)
    after = np.searchsorted(tempo_map.quarters, positions + POSITION_TOLERANCE)
    anchors_sec = np.r_[-np.inf, tempo_map.times_sec, np.inf]
    margins_sec = np.where(score_notes["grace"][missed], _GRACE_TOLERANCE_SEC, _CHORD_TOLERANCE_SEC)
    starts_sec = np.where(after > before, expected_sec - margins_sec, anchors_sec[before])
    ends_sec = np.where(after > before, expected_sec + margins_sec, anchors_sec[after + 1])
    starts_sec = np.where(np.isfinite(starts_sec), starts_sec, expected_sec - _END_TOLERANCE_SEC)
    ends_sec = np.where(np.isfinite(ends_sec), ends_sec, expected_sec + _END_TOLERANCE_SEC)

    pairs = []
    limits = np.searchsorted(extra_sec, [starts_sec, ends_sec])
    for row, time_sec, start, stop in zip(missed, expected_sec, *limits, strict=True):
        for index in extra[start:stop]:
            semitones = abs(int(notes["pitch"][index]) - int(score_notes["pitch"][row]))
            if semitones in _SEMITONE_COSTS:
                time_cost = abs(notes["onset_sec"][index] - time_sec) / _CHORD_TOLERANCE_SEC
                pairs.append((_SEMITONE_COSTS[semitones] + time_cost, row, index))
    substitutions, paired = np.full(len(score_notes), -1), set()
    for _, row, index in sorted(pairs):
        if substitutions[row] < 0 and index not in paired:
            substitutions[row] = index
            paired.add(index)
    return substitutions


def find_nearest_score_notes(score_notes: NDArray, times_sec: NDArray, notes: Notes) -> NDArray:
    """Return, for each of `notes`, the nearest pitch in the chord that is nearest in time."""
    onsets = score_notes["onset"]
    nearest = np.searchsorted((times_sec[:-1] + times_sec[1:]) / 2, notes["onset_sec"])
    starts = np.searchsorted(onsets, onsets[nearest] - POSITION_TOLERANCE)
    stops = np.searchsorted(onsets, onsets[nearest] + POSITION_TOLERANCE)
    indices = [
        start + np.abs(score_notes["pitch"][start:stop] - pitch).argmin()
        for start, stop, pitch in zip(starts, stops, notes["pitch"], strict=True)
    ]
    return np.array(indices, int)
