"""Quintuplets and septuplets, from the played times. The tick grid cannot hold their onsets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.quantized_notes import QuantizedNotes
from pianotrans.notation.meter import TICKS_PER_QUARTER
from pianotrans.notation.rhythm.estimation import Rhythm

_COUNTS = (5, 7)
_SPAN_TICKS = (TICKS_PER_QUARTER, TICKS_PER_QUARTER // 2, 2 * TICKS_PER_QUARTER)
# The RMS distance of the onsets from equal steps must be under this share of a step, and under
# this share of their distance from the quantized rhythm. Higher values turn rubato into tuplets.
_MAX_ERROR, _MAX_ERROR_RATIO = 0.09, 0.35
_CHORD_SEC = 0.03


class Tuplet(NamedTuple):
    """`note_count` equal notes in the time of four. Each is on the tick nearest to its onset."""

    staff: int
    start_tick: int
    end_tick: int
    note_count: int

    def list_edges(self) -> NDArray[np.float64]:
        return np.linspace(self.start_tick, self.end_tick, self.note_count + 1)


def find_tuplets(
    notes: QuantizedNotes, staves: NDArray, rhythm: Rhythm, min_note_value: int | None
) -> tuple[list[Tuplet], NDArray[np.int64]]:
    """The tuplets that are plainly played, and each note's onset tick with them."""
    tuplets, onset_tick = [], notes["onset_tick"].copy()
    for staff in np.unique(staves).tolist():
        rows = np.flatnonzero((staves == staff) & (notes["beat_ticks"] % 9 > 0))
        rows = rows[np.lexsort((notes["onset_sec"][rows], notes["onset_tick"][rows]))]
        tick, time_sec = notes["onset_tick"][rows], notes["onset_sec"][rows]
        is_first = np.diff(time_sec, prepend=-np.inf) > _CHORD_SEC
        step, is_free = is_first.cumsum() - 1, np.ones(len(rows), bool)
        offset, bar_ticks = notes["bar_offset"][rows], notes["bar_ticks"][rows]
        for span in (x for x in _SPAN_TICKS if x * (min_note_value or 64) > 16 * TICKS_PER_QUARTER):
            is_start = (offset % span == 0) & (offset + span <= bar_ticks)
            starts = np.flatnonzero(is_start & is_first & (np.diff(tick, prepend=-1) > 0))
            stops = np.searchsorted(tick, tick[starts] + span)
            counts = step[stops - 1] - step[starts] + 1
            for start, stop, count in np.c_[starts, stops, counts][
                np.isin(counts, _COUNTS)
            ].tolist():
                tuplet = Tuplet(staff, int(tick[start]), int(tick[start]) + span, count)
                leaders = start + np.flatnonzero(is_first[start:stop])
                new_tick = tuplet.list_edges().round()[step[start:stop] - step[start]]
                keys = new_tick * 128 + notes["pitch"][rows[start:stop]]
                is_writable = is_free[start:stop].all() and len(set(keys)) == len(keys)
                if is_writable and _is_even(tuplet, time_sec[leaders], tick[leaders], rhythm):
                    tuplets.append(tuplet)
                    onset_tick[rows[start:stop]], is_free[start:stop] = new_tick, False
    return tuplets, onset_tick


def _is_even(tuplet: Tuplet, time_sec: NDArray, tick: NDArray, rhythm: Rhythm) -> bool:
    times_sec = np.r_[time_sec, rhythm.convert_to_seconds(tuplet.end_tick)]
    span = tuplet.end_tick - tuplet.start_tick
    played = tuplet.start_tick + span * (times_sec - times_sec[0]) / max(np.ptp(times_sec), 1e-6)
    error, grid_error = (
        np.std(played - x) for x in (tuplet.list_edges(), [*tick, tuplet.end_tick])
    )
    is_plain = error < _MAX_ERROR * span / tuplet.note_count
    # A fine grid fits any onsets, but no composer writes five notes that need it.
    is_grid_odd = ((tick - tuplet.start_tick) * 8 % span > 0).any() and (tick * 6 % span > 0).any()
    return bool(is_plain and (error < _MAX_ERROR_RATIO * grid_error or is_grid_odd))


def fit_durations(onset_tick: NDArray, ticks: NDArray, tuplets: list[Tuplet]) -> NDArray[np.int64]:
    """One staff's durations, with one step for each note of `tuplets` and no other end in one."""
    end = onset_tick + ticks
    for tuplet in tuplets:
        edges = tuplet.list_edges().round().astype(int)
        end[(end > tuplet.start_tick) & (end < tuplet.end_tick)] = tuplet.start_tick
        rows = slice(*np.searchsorted(onset_tick, edges[[0, -1]]))
        end[rows] = edges[np.searchsorted(edges, onset_tick[rows], "right")]
    return end - onset_tick
