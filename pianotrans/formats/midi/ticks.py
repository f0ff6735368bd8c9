"""A metric grid at MIDI's resolution: whole ticks, and whole microseconds per quarter note."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.notes import MAX_DURATION_SEC, find_next_onsets
from pianotrans.music.tempo_map import MetricGrid, TempoMap

MIDI_TICKS_PER_QUARTER = 480
DEFAULT_TEMPO = 500_000
_MAX_TEMPO = 2**24 - 1
_MIN_LEAD_IN_SEC = 1e-3


@dataclass(frozen=True, eq=False)
class TickGrid:
    """Tempo events, and the conversion that a reader derives from them.

    Attributes:
        tempo_ticks: The position of each tempo event, starting at 0.
        tempos: The microseconds per quarter note of each.
        lead_in_quarters: The length of the bars inserted before the source grid's quarter 0.
    """

    tempo_ticks: NDArray[np.int64]
    tempos: NDArray[np.int64]
    lead_in_quarters: float

    def quarters_to_ticks(self, quarters: ArrayLike) -> NDArray[np.int64]:
        """Convert positions on the source grid."""
        return _round_to_ticks(np.add(quarters, self.lead_in_quarters))

    def seconds_to_ticks(self, time_sec: ArrayLike) -> NDArray[np.int64]:
        quarters = self.tempo_ticks / MIDI_TICKS_PER_QUARTER
        end_quarter = quarters[-1] + 2e6 * MAX_DURATION_SEC / self.tempos[-1]
        tempo_map = TempoMap.from_tempos(np.r_[quarters, end_quarter], self.tempos / 1e6)
        return _round_to_ticks(tempo_map.to_quarters(time_sec))


def quantize_grid(grid: MetricGrid) -> TickGrid:
    """Round `grid` to tempo events. Whole bars are prepended to fill the time before it starts."""
    quarters, times_sec = grid.tempo_map.quarters, grid.tempo_map.times_sec
    if times_sec[0] < 0:
        quarters = np.r_[grid.tempo_map.to_quarters(0), quarters[times_sec > 0]]
        times_sec = np.r_[0, times_sec[times_sec > 0]]
    lead_in_quarters = 0.0
    if times_sec[0] > _MIN_LEAD_IN_SEC or _round_to_ticks(quarters[0]):
        _, numerator, denominator = next(iter(grid.time_signatures), (0, 4, 4))
        bar_quarters = 4 * numerator / denominator
        min_quarters = max(times_sec[0] * 1e6 / _MAX_TEMPO, 1 / MIDI_TICKS_PER_QUARTER)
        bar_count = max(0, math.ceil((min_quarters - quarters[0]) / bar_quarters))
        lead_in_quarters = bar_count * bar_quarters
        quarters, times_sec = np.r_[0, quarters + lead_in_quarters], np.r_[0, times_sec]
    ticks, indices = np.unique(_round_to_ticks(quarters), return_index=True)
    tempos, elapsed_sec = [], 0.0  # Each tempo absorbs the rounding error of those before it.
    for span, end_sec in zip(
        np.diff(ticks) / MIDI_TICKS_PER_QUARTER, times_sec[indices[1:]], strict=True
    ):
        tempos.append(min(max(round((end_sec - elapsed_sec) * 1e6 / span), 1), _MAX_TEMPO))
        elapsed_sec += tempos[-1] * span / 1e6
    tempos = tempos or [DEFAULT_TEMPO]
    return TickGrid(ticks[: len(tempos)], np.array(tempos), lead_in_quarters)


def compute_note_ticks(notes: NDArray[np.void], grid: TickGrid) -> tuple[NDArray, NDArray]:
    """Return note-on and note-off ticks that last at least one tick and never overlap on a pitch.

    Of overlapping notes, each ends at the next onset, and the last one at the latest release.
    """
    onsets = grid.seconds_to_ticks(notes["onset_sec"])
    releases = grid.seconds_to_ticks(notes["onset_sec"] + notes["duration_sec"])
    order = np.lexsort((releases, onsets, notes["pitch"]))
    pitch_offsets = notes["pitch"][order].astype(np.int64) << 48  # Separates the running maxima.
    shifts = pitch_offsets - np.arange(len(order))
    onsets[order] = np.maximum.accumulate(onsets[order] + shifts) - shifts
    releases[order] = np.maximum.accumulate(releases[order] + pitch_offsets) - pitch_offsets
    next_onsets = find_next_onsets(onsets, notes["pitch"])
    return onsets, np.minimum(np.maximum(releases, onsets + 1), next_onsets).astype(np.int64)


def _round_to_ticks(quarters: ArrayLike) -> NDArray[np.int64]:
    return np.round(np.multiply(quarters, MIDI_TICKS_PER_QUARTER)).astype(np.int64)
