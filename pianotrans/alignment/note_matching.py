"""Matching of score notes to performed notes of equal pitch, by distance to the expected time."""

from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.unfolding import get_chord_positions
from pianotrans.music.notes import Notes
from pianotrans.music.tempo_map import TempoMap

_ITERATION_COUNT = 3
_PITCH_OFFSET_SEC = 1e6  # Added per semitone, so that all pitches are matched in one pass.
_LOW_CONFIDENCE_TOLERANCE = 0.3  # As a fraction of the tolerance for confident notes.
_LOW_CONFIDENCE_WEIGHT = 0.5
_OPTIONAL_WEIGHT = 0.1  # An optional score note takes only a confident note that no other needs.


def match_score_notes(
    score_notes: NDArray, notes: Notes, is_confident: NDArray, anchors: NDArray
) -> NDArray:
    """Return the index in `notes` of each score note's match, or -1.

    `anchors` has rows of (position, time_sec). Each iteration re-estimates them from its matches.
    """
    positions, matches = get_chord_positions(score_notes), np.full(len(score_notes), -1)
    # Of score notes with equal pitch and position, only the longest required one is matched.
    by_priority = np.argsort(score_notes["is_optional"], kind="stable")
    keys = np.column_stack([score_notes["pitch"], positions])[by_priority]
    score_order = by_priority[np.unique(keys, axis=0, return_index=True)[1]]
    is_optional = score_notes["is_optional"][score_order]
    performed_order = np.lexsort((notes["onset_sec"], notes["pitch"]))
    performed_times = (notes["onset_sec"] + _PITCH_OFFSET_SEC * notes["pitch"])[performed_order]
    for _ in range(_ITERATION_COUNT):
        if not len(anchors):
            break
        tempo_map, position = TempoMap.from_anchors(*anchors.T), positions[score_order]
        eighth_sec = tempo_map.to_seconds(position + 0.25) - tempo_map.to_seconds(position - 0.25)
        tolerance = np.clip(0.15 + eighth_sec, 0.25, 0.9) + 0.5 * (
            score_notes["grace"][score_order] > 0
        )
        expected = (
            tempo_map.to_seconds(position) + _PITCH_OFFSET_SEC * score_notes["pitch"][score_order]
        )
        pairs = _match_monotonic(
            expected, tolerance, is_optional, performed_times, is_confident[performed_order]
        )
        matches[:] = -1
        matches[score_order[pairs[0]]] = performed_order[pairs[1]]
        is_anchor = (matches >= 0) & is_confident[matches]
        anchors = np.column_stack([positions[is_anchor], notes["onset_sec"][matches[is_anchor]]])
    return matches


def _match_monotonic(
    expected_times: NDArray,
    tolerances: NDArray,
    is_optional: NDArray,
    performed_times: NDArray,
    is_confident: NDArray,
) -> NDArray:
    """Return the non-crossing index pairs, of shape (2, pair_count), with the largest total gain.

    This is dynamic programming in a band. Both arrays of times must be sorted.
    """
    starts = np.searchsorted(performed_times, expected_times - tolerances)
    stops = np.searchsorted(performed_times, expected_times + tolerances)
    band_starts = np.minimum.accumulate(starts[::-1])[::-1].tolist()
    band_stops = np.maximum.accumulate(stops).tolist()
    times, confident_flags = performed_times.tolist(), is_confident.tolist()
    # best[n] is (total gain, linked list of pairs) for the first n performed notes.
    best: list[tuple] = [(0.0, None)]
    for score_index, (expected_time, tolerance, optional) in enumerate(
        zip(expected_times.tolist(), tolerances.tolist(), is_optional.tolist(), strict=True)
    ):
        best += best[-1:] * (band_stops[score_index] + 1 - len(best))
        previous = best[band_starts[score_index]]
        for index in range(band_starts[score_index], band_stops[score_index]):
            distance = abs(times[index] - expected_time) / tolerance
            gain = (
                1 - distance**2
                if confident_flags[index]
                else _LOW_CONFIDENCE_WEIGHT * (1 - distance / _LOW_CONFIDENCE_TOLERANCE)
            )
            if optional:
                gain *= _OPTIONAL_WEIGHT * confident_flags[index]
            extended = previous[0] + gain, (score_index, index, previous[1])
            previous = best[index + 1]
            best[index + 1] = max(previous, best[index], extended, key=itemgetter(0))
    pairs, node = [], best[-1][1]
    while node:
        *pair, node = node
        pairs.append(pair)
    return np.array(pairs, int).reshape(-1, 2).T
