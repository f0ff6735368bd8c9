"""The player's own pulse and steadiness, against which the rhythm is judged.

The pulse is a piecewise constant tempo, decoded with a bounded cost for each interval between
chords. A wrong rhythm of a few bars then leaves it unchanged, and a lasting tempo does not.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pianotrans.alignment.locations import find_covering_intervals
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.timing import Timing, fit_tempo_map
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, UnfoldedScore, find_bar_indices
from pianotrans.music.notes import Notes
from pianotrans.runtime.viterbi import decode_viterbi

_LOG_TEMPO_STEP, _LOG_TEMPO_RADIUS = 0.04, 1.6  # The states, around the median tempo.
_OUTLIER_DEVIATION = 0.3  # The log ratio at which an interval's cost reaches its bound.
_MAX_WEIGHT_SEC = 0.8  # An interval's cost is bounded by its due length, up to this.
# In seconds of outliers. A passage at another tempo is a wrong rhythm up to twice this length.
_CHANGE_COST, _MARKED_CHANGE_COST = 5.0, 0.2
_GRADUAL_MARK_BARS = 4  # The scope of a ritardando that no other mark ends.
_NEIGHBOR_COUNT = 8  # On each side of an interval, for its local pulse and steadiness.
_MISREADING_WEIGHT = 3  # Of the distance to double or half length. Less makes rubato seem steady.
_MIN_INTERVAL_SEC = 0.01


class Pulse(NamedTuple):
    """Arrays over the intervals between played chords. The first two have one more element.

    Attributes:
        positions, times_sec: Of the chords.
        due_sec: The written length at the player's pulse.
        unsteadiness: The median absolute log ratio of played to due, nearby and overall.
        is_free: Whether the length is no matter of rhythm, as at a fermata, a stop or a jump.
        is_section_start: Whether the score changes the tempo or the metre there.
    """

    positions: NDArray
    times_sec: NDArray
    due_sec: NDArray
    unsteadiness: NDArray
    is_free: NDArray
    is_section_start: NDArray

    @property
    def lengths(self) -> NDArray:
        return np.diff(self.positions)

    @property
    def played_sec(self) -> NDArray:
        return np.maximum(np.diff(self.times_sec), _MIN_INTERVAL_SEC)


def estimate_pulse(alignment: NoteAlignment, notes: Notes, timing: Timing) -> Pulse:
    timeline = alignment.timeline
    chords = fit_tempo_map(timeline, alignment.note_indices, notes)
    positions, lengths = chords.quarters, np.diff(chords.quarters)
    played_sec = np.maximum(np.diff(chords.times_sec), _MIN_INTERVAL_SEC)
    is_free = _find_free_intervals(timeline, positions, timing.stops)
    is_section_start = _find_section_starts(timeline, positions)
    if is_free.all():
        return Pulse(
            positions, chords.times_sec, played_sec, 0 * lengths, is_free, is_section_start
        )

    # The two notes of a dotted pair that is played evenly give the pulse only together.
    log_periods = np.log(played_sec / lengths)
    is_evened = np.isclose(lengths[:-1], 3 * lengths[1:]) & (played_sec[:-1] < 1.4 * played_sec[1:])
    firsts = np.flatnonzero(is_evened & (played_sec[1:] < 1.4 * played_sec[:-1]))
    joint_sec = played_sec[firsts] + played_sec[firsts + 1]
    log_periods[firsts] = log_periods[firsts + 1] = np.log(joint_sec / (4 * lengths[firsts + 1]))

    median = np.median(log_periods[~is_free])
    states = median + np.arange(-_LOG_TEMPO_RADIUS, _LOG_TEMPO_RADIUS, _LOG_TEMPO_STEP)
    weights = np.minimum(lengths * np.exp(median), _MAX_WEIGHT_SEC) * ~is_free
    costs = np.minimum(np.abs(log_periods[:, None] - states) / _OUTLIER_DEVIATION, 1)
    may_change = is_section_start | np.r_[False, is_free[:-1]] & ~_follows_stop(positions, timing)
    change_costs = np.where(may_change, _MARKED_CHANGE_COST, _CHANGE_COST)
    log_pulse = states[decode_viterbi(costs * weights[:, None], change_costs)]

    residuals = log_periods - log_pulse
    is_inlier = ~is_free & (np.abs(residuals) < _OUTLIER_DEVIATION)
    due_sec = lengths * np.exp(log_pulse + _compute_local_medians(residuals, is_inlier))
    # A note that is misread as twice or half its value can still be played steadily.
    sizes = np.minimum(
        np.abs(residuals), _MISREADING_WEIGHT * np.abs(np.abs(residuals) - np.log(2))
    )
    unsteadiness = (np.median(sizes[~is_free]) + _compute_local_medians(sizes, ~is_free)) / 2
    return Pulse(positions, chords.times_sec, due_sec, unsteadiness, is_free, is_section_start)


def _follows_stop(positions: NDArray, timing: Timing) -> NDArray[np.bool_]:
    last_chords = timing.stops["last_chord"]
    return np.r_[False, find_covering_intervals(positions, last_chords, last_chords)[:-1]]


def _find_free_intervals(timeline: UnfoldedScore, positions: NDArray, stops: NDArray) -> NDArray:
    bars, marks = timeline.bars, timeline.tempo_marks
    scope_ends = bars["end"].take(
        find_bar_indices(bars, marks["onset"]) + _GRADUAL_MARK_BARS - 1, mode="clip"
    )
    scope_ends = np.minimum(scope_ends, np.r_[marks["onset"][1:], np.inf][: len(marks)])
    is_cadenza = bars["end"] - bars["start"] > 4 * bars["count"] / bars["unit"] + POSITION_TOLERANCE
    points = np.r_[timeline.fermatas, stops["last_chord"], timeline.jumps - 2 * POSITION_TOLERANCE]
    starts = np.r_[points, marks["onset"][marks["is_gradual"]], bars["start"][is_cadenza]]
    ends = np.r_[points, scope_ends[marks["is_gradual"]], bars["end"][is_cadenza]]
    return find_covering_intervals(positions, starts, ends)


def _find_section_starts(timeline: UnfoldedScore, positions: NDArray) -> NDArray[np.bool_]:
    bars, fields = timeline.bars, ["count", "unit", "movement"]
    is_changed = bars[fields][1:] != bars[fields][:-1]
    starts = np.r_[timeline.tempo_marks["onset"], bars["start"][1:][is_changed]]
    return find_covering_intervals(positions, starts, starts)


def _compute_local_medians(values: NDArray, is_valid: NDArray) -> NDArray:
    """Return, for each element, the median of the nearest valid `values`, or 0 if none is."""
    if not is_valid.any():
        return np.zeros(len(values))
    padded = np.pad(values[is_valid], _NEIGHBOR_COUNT, "symmetric")
    medians = np.median(sliding_window_view(padded, 2 * _NEIGHBOR_COUNT + 1), axis=1)
    return np.interp(np.arange(len(values)), np.flatnonzero(is_valid), medians)
