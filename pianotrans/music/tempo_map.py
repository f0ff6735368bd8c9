"""The mapping between musical time in quarter notes and time in seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.spelling import Key

_EXTRAPOLATION_INTERVALS = 4  # More give a steadier tempo beyond the ends, but a less local one.
_MIN_EXTRAPOLATION_QUARTERS = 0.25
_MIN_INTERVAL_SEC = 1e-7


@dataclass(frozen=True, eq=False)
class TempoMap:
    """A piecewise linear function through the anchors (`quarters[i]`, `times_sec[i]`).

    Both arrays increase strictly. Beyond either end, the mean tempo of the nearest four intervals
    continues.
    """

    quarters: NDArray[np.float64]
    times_sec: NDArray[np.float64]

    @classmethod
    def from_bpm(cls, bpm: float) -> Self:
        """A constant tempo of `bpm` quarter notes a minute, with quarter 0 at 0 s."""
        return cls(np.array([0.0, 1.0]), np.array([0.0, 60 / bpm]))

    @classmethod
    def from_tempos(cls, quarters: NDArray, quarter_durations_sec: NDArray) -> Self:
        """Integrate the duration of a quarter note over each interval of `quarters`, from 0 s."""
        return cls(quarters, np.r_[0, np.cumsum(np.diff(quarters) * quarter_durations_sec)])

    @classmethod
    def from_anchors(cls, quarters: ArrayLike, times_sec: ArrayLike) -> Self:
        """Fit a map to measured pairs in any order. Pairs at one position give their median."""
        positions, times = np.asarray(quarters, float).round(5), np.asarray(times_sec, float)
        order = np.lexsort((times, positions))
        positions, first, count = np.unique(positions[order], return_index=True, return_counts=True)
        medians = (times[order[first + count // 2]] + times[order[first + (count - 1) // 2]]) / 2
        # Anchors that are out of order move to the mean of the two monotonic envelopes.
        upper, lower = np.maximum.accumulate(medians), np.minimum.accumulate(medians[::-1])[::-1]
        return cls(positions, (upper + lower) / 2 + _MIN_INTERVAL_SEC * np.arange(len(positions)))

    def to_seconds(self, quarters: ArrayLike) -> NDArray[np.float64]:
        return _interpolate(quarters, self.quarters, self.times_sec, self._compute_end_slopes())

    def to_quarters(self, time_sec: ArrayLike) -> NDArray[np.float64]:
        slopes = 1 / np.maximum(self._compute_end_slopes(), _MIN_INTERVAL_SEC)
        return _interpolate(time_sec, self.times_sec, self.quarters, slopes)

    def _compute_end_slopes(self) -> NDArray[np.float64]:
        """Seconds per quarter note before the first anchor and after the last."""
        count = min(_EXTRAPOLATION_INTERVALS, len(self.quarters) - 1)
        starts, ends = [0, -1 - count], [count, -1]
        spans = np.maximum(self.quarters[ends] - self.quarters[starts], _MIN_EXTRAPOLATION_QUARTERS)
        return (self.times_sec[ends] - self.times_sec[starts]) / spans


@dataclass(frozen=True, eq=False)
class MetricGrid:
    """The beats, bars and keys of a piece. Quarter 0 is a bar line.

    Attributes:
        tempo_map: Its first anchor may be at any position and time, as for an upbeat.
        time_signatures: Rows of (quarter, numerator, denominator), in order.
        key_signatures: Rows of (quarter, key), in order.
    """

    tempo_map: TempoMap
    time_signatures: Sequence[tuple[float, int, int]] = ()
    key_signatures: Sequence[tuple[float, Key]] = ()

    @classmethod
    def from_bpm(cls, bpm: float) -> Self:
        return cls(TempoMap.from_bpm(bpm))


def _interpolate(values: ArrayLike, x: NDArray, y: NDArray, end_slopes: NDArray) -> NDArray:
    values = np.asarray(values, float)
    before, after = np.minimum(values - x[0], 0), np.maximum(values - x[-1], 0)
    return np.interp(values, x, y) + before * end_slopes[0] + after * end_slopes[1]
