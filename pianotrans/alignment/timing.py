"""The timing of an alignment: its stops, and its tempo map with and without them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.unfolding import POSITION_TOLERANCE, UnfoldedScore
from pianotrans.music.notes import Notes
from pianotrans.music.tempo_map import TempoMap

STOP_DTYPE = np.dtype(
    [
        ("position", "f8"),  # Where the playing resumes.
        ("last_chord", "f8"),  # The position of the last chord before the stop.
        ("start_sec", "f8"),
        ("duration_sec", "f8"),
    ]
)
# An interval with no onset is a stop if it exceeds the written length at the local tempo by one of
# these (seconds, ratio) pairs. Lower limits would report more rubato as stops.
_STOP_LIMITS = ((1.5, 2.0), (1.0, 4.0))
_MIN_STOP_AT_JUMP_SEC = 0.5
_TEMPO_INTERVAL_COUNT = 6  # On each side of an interval, for its local tempo.
_STOP_QUARTERS = 1e-3  # The width of a stop in the tempo map.


class Timing(NamedTuple):
    """`tempo_map` gives times in the performance. `playing_map` gives them less the stops."""

    tempo_map: TempoMap
    playing_map: TempoMap
    stops: NDArray[np.void]


def fit_tempo_map(timeline: UnfoldedScore, matches: NDArray, notes: Notes) -> TempoMap:
    """Anchor each chord at the median onset of its matched notes, excluding grace notes."""
    is_grace = timeline.notes["grace"] > 0
    is_anchor = (matches >= 0) & (~is_grace | is_grace[matches >= 0].all())
    return TempoMap.from_anchors(
        timeline.notes["onset"][is_anchor], notes["onset_sec"][matches[is_anchor]]
    )


def measure_timing(
    timeline: UnfoldedScore, matches: NDArray, notes: Notes, is_confident: NDArray
) -> Timing:
    """Only a note for which `is_confident` is true interrupts a pause."""
    chords = fit_tempo_map(timeline, matches, notes)
    stops = _find_stops(chords, timeline, notes["onset_sec"][is_confident])
    stop_counts = np.searchsorted(stops["last_chord"], chords.quarters)
    stopped_sec = np.r_[0, np.cumsum(stops["duration_sec"])][stop_counts]
    edges = stops["position"] - _STOP_QUARTERS
    tempo_map = TempoMap.from_anchors(
        np.r_[chords.quarters, edges - _STOP_QUARTERS, edges],
        np.r_[chords.times_sec, stops["start_sec"], stops["start_sec"] + stops["duration_sec"]],
    )
    playing_map = TempoMap(chords.quarters, chords.times_sec - stopped_sec)
    return Timing(tempo_map if len(stops) else chords, playing_map, stops)


def _find_stops(chords: TempoMap, timeline: UnfoldedScore, onsets_sec: NDArray) -> NDArray[np.void]:
    lengths, intervals_sec = np.diff(chords.quarters), np.diff(chords.times_sec)
    quarter_durations_sec, stops = intervals_sec / lengths, []
    is_long = (intervals_sec > _MIN_STOP_AT_JUMP_SEC) & (lengths > 4 * _STOP_QUARTERS)
    for index in np.flatnonzero(is_long).tolist() if len(lengths) > 1 else ():
        start, end = chords.quarters[index : index + 2]
        start_sec, end_sec = chords.times_sec[index : index + 2]
        before = quarter_durations_sec[max(index - _TEMPO_INTERVAL_COUNT, 0) : index]
        after = quarter_durations_sec[index + 1 : index + 1 + _TEMPO_INTERVAL_COUNT]
        # The slower side counts, so that a change of tempo is no stop.
        sides = [side for side in (before, after) if len(side) > 2] or [np.r_[before, after]]
        quarter_sec = max(float(np.median(side)) for side in sides)
        expected_sec = quarter_sec * lengths[index]
        inner_sec = onsets_sec[slice(*np.searchsorted(onsets_sec, [start_sec, end_sec]))]
        gap_sec = np.diff(np.r_[start_sec, inner_sec, end_sec]).max()
        inner_jumps = _select_range(
            timeline.jumps, start + 3 * _STOP_QUARTERS, end + 2 * POSITION_TOLERANCE
        )
        if len(_select_range(timeline.fermatas, start, end)) and not len(inner_jumps):
            continue
        limits = ((_MIN_STOP_AT_JUMP_SEC, 1.0),) if len(inner_jumps) else _STOP_LIMITS
        if any(gap_sec > max(expected_sec + sec, expected_sec * ratio) for sec, ratio in limits):
            position = inner_jumps[0] if len(inner_jumps) else end
            stop_sec = start_sec + (position - start) * quarter_sec
            stops.append((position, start, stop_sec, intervals_sec[index] - expected_sec))
    return np.array(stops, STOP_DTYPE)


def _select_range(positions: NDArray, start: float, end: float) -> NDArray:
    """Return the sorted `positions` in [`start`, `end`)."""
    return positions[slice(*np.searchsorted(positions + POSITION_TOLERANCE, [start, end]))]
