"""The user's beats, and the bounds that they put on each onset group's position."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import MAX_NUMERATOR, TimeSignature
from pianotrans.notation.rhythm.beat_features import get_windows
from pianotrans.runtime.errors import PianotransError

_MAX_SNAP_SEC = 0.12
MAX_BEAT_ERROR_SEC = 0.2  # An onset that is further from a given beat is not written on it.
_MIN_DISTANCE_BEATS = 1 / 16
_MAX_SNAP_SHARE = 0.2  # Of the distance to the next given beat.
# Two rows without bar numbers are successive if their distance is within this factor of the
# typical one. A longer distance may hide a missed tap.
_MAX_GAP_RATIO = 1.6
_MIN_TAP_COUNT = 6  # Fewer downbeats may be single marks, several bars apart.
_MAX_MARKED_BAR_RATIO = 2.6  # Such marks are successive up to this many of the estimated bars.
_MAX_TAPPED_BAR_SEC = 12.0
_LONE_BEAT_TOLERANCE = 0.4  # In beats, for the first onset after a given beat that has none.


@dataclass(frozen=True, eq=False)
class GivenBeats:
    """Rows in order of time, snapped to the onsets.

    Attributes:
        beat_index: 0 is a downbeat.
        bar_step: The bar lines up to the next row, or -1 if unknown.
        beat_count: The beats in the row's bar, or 0 if unknown.
    """

    time_sec: NDArray
    beat_index: NDArray
    bar_step: NDArray
    beat_count: NDArray

    def select(self, start_sec: float, stop_sec: float) -> "GivenBeats":
        """Return the rows from `start_sec` to `stop_sec`, both included."""
        rows = (self.time_sec >= start_sec) & (self.time_sec <= stop_sec)
        return GivenBeats(*(getattr(self, field.name)[rows] for field in fields(self)))

    def compute_positions(self, signature: TimeSignature) -> tuple[NDArray, NDArray]:
        """Return each row's beats from its downbeat, and to the next row (NaN if unknown)."""
        counts_notes = (
            signature.is_compound and self.beat_index.max(initial=0) >= signature.beat_count
        )
        position = self.beat_index / (3 if counts_notes else 1)
        length = self.bar_step * signature.beat_count + np.diff(position, append=np.nan)
        return position, np.where((self.bar_step >= 0) & (length > 0), length, np.nan)

    def measure_tempo(self, signature: TimeSignature) -> float | None:
        """Return the median tempo between successive rows, in beats a minute."""
        periods = np.diff(self.time_sec, append=np.nan) / self.compute_positions(signature)[1]
        return float(60 / np.nanmedian(periods)) if np.isfinite(periods).any() else None


@dataclass(frozen=True, eq=False)
class PositionBounds:
    """For each onset group, in beats from its downbeat; NaN where nothing is given.

    Attributes:
        expected: The position by the group's time.
        low, high: The given beats before and after the group, or its own.
        origin: Its downbeat, on an axis that it shares with the previous group if `is_linked`.
    """

    expected: NDArray
    low: NDArray
    high: NDArray
    origin: NDArray
    is_linked: NDArray

    @classmethod
    def make_empty(cls, group_count: int) -> "PositionBounds":
        return cls(*np.full((4, group_count), np.nan), np.zeros(group_count, bool))  # type: ignore[call-arg]

    def select(self, rows: NDArray) -> "PositionBounds":
        """Return the groups of the mask `rows`."""
        run = np.cumsum(~self.is_linked)[rows]
        arrays = self.expected, self.low, self.high, self.origin
        return PositionBounds(*(x[rows] for x in arrays), np.diff(run, prepend=-1) == 0)  # type: ignore[call-arg]

    def fix_position(self, index: int, position: float, tolerance: float = 0) -> None:
        self.expected[index], self.origin[index] = position, 0
        self.low[index], self.high[index] = position - tolerance, position + tolerance


def snap_times(given_sec: NDArray, onset_sec: NDArray) -> NDArray:
    """Move each of `given_sec` to the nearest of the sorted `onset_sec`, if that is close."""
    after = np.searchsorted(onset_sec, given_sec)
    candidates = onset_sec[np.clip([after - 1, after], 0, len(onset_sec) - 1)]
    nearest = np.take_along_axis(candidates, abs(candidates - given_sec).argmin(0)[None], 0)[0]
    gaps = np.diff(given_sec, prepend=-np.inf, append=np.inf)
    tolerance_sec = np.minimum(_MAX_SNAP_SHARE * np.minimum(gaps[:-1], gaps[1:]), _MAX_SNAP_SEC)
    return np.where(abs(nearest - given_sec) <= tolerance_sec, nearest, given_sec)


def link_beats(table: NDArray, onset_sec: NDArray, estimated_bar_sec: float) -> GivenBeats:
    """Snap the GIVEN_BEAT_DTYPE rows of `table`, and find which of them are successive."""
    time_sec, index = snap_times(table["time_sec"], onset_sec), table["beat"].astype(int) - 1
    gap_sec = np.diff(time_sec)
    is_adjacent = np.zeros(len(gap_sec), bool)
    if len(gap_sec):
        typical_sec = np.median(get_windows(np.pad(gap_sec, 3, "symmetric"), 3, 3)[3:-3], axis=1)
        max_sec = _MAX_MARKED_BAR_RATIO * estimated_bar_sec
        max_sec = _MAX_TAPPED_BAR_SEC if len(table) >= _MIN_TAP_COUNT else max_sec
        is_adjacent = (gap_sec < _MAX_GAP_RATIO * typical_sec) & (typical_sec < max_sec)
    is_counted = np.diff(index) == 1
    bar_step = np.where(is_adjacent, np.diff(index) <= 0, -1)
    bar_step[is_counted & (gap_sec < _MAX_TAPPED_BAR_SEC)] = 0
    numbered = np.diff(table["bar"])
    if np.isfinite(numbered).all():  # A row whose beat was changed to 1 starts a bar regardless.
        is_restarted = (np.diff(index) <= 0) & (numbered <= 0)
        bar_step = np.where(is_restarted, 1, np.maximum(numbered, 0)).astype(int)
    # A bar's length is known if its last two beats and the next downbeat are successive rows.
    bar = np.r_[0, np.cumsum(bar_step != 0)]
    is_last = np.r_[False, is_counted][:-1] & (bar_step == 1) & (index[1:] == 0)
    is_last &= is_adjacent | (index[:-1] == index.max())
    beat_counts = np.zeros(bar[-1] + 1, int)
    beat_counts[bar[:-1][is_last]] = index[:-1][is_last] + 1
    return GivenBeats(time_sec, index, np.r_[bar_step, -1], beat_counts[bar])


def check_beats(given: GivenBeats, signature: TimeSignature | None) -> None:
    """Raise if the bars of `given` cannot be in `signature`."""
    counts = given.beat_count[given.beat_count > 0]
    count = int(np.bincount(counts).argmax()) if len(counts) else int(given.beat_index.max()) + 1
    if signature is None:
        is_valid = given.beat_index.max() < MAX_NUMERATOR
    elif len(counts):
        is_valid = count in (signature.beat_count, signature.numerator)
    else:
        is_valid = count <= signature.numerator
    if not is_valid:
        limit = f"time_signature is {signature}" if signature else f"the limit is {MAX_NUMERATOR}"
        raise PianotransError(f"beats has bars of {count} beats, but {limit}")


def bound_positions(
    given: GivenBeats, time_sec: NDArray, signature: TimeSignature, period_sec: NDArray
) -> tuple[PositionBounds, NDArray]:
    """Return the bounds of the groups at `time_sec`, and `period_sec` as the rows correct it."""
    bounds = PositionBounds.make_empty(len(time_sec))
    if not len(given.time_sec):
        return bounds, period_sec
    position, length = given.compute_positions(signature)
    row = np.maximum(np.searchsorted(given.time_sec, time_sec, "right") - 1, 0)
    elapsed_sec = time_sec - given.time_sec[row]
    row_periods = np.diff(given.time_sec, append=np.nan) / length
    is_exact = elapsed_sec == 0
    is_inside = (elapsed_sec >= 0) & np.isfinite(length[row])
    is_bounded = is_exact | is_inside
    offset = np.where(is_exact, 0, elapsed_sec / row_periods[row])
    origin = np.cumsum(np.r_[0, np.nan_to_num(length[:-1])]) - position
    bounds.expected[is_bounded] = (position[row] + offset)[is_bounded]
    bounds.low[is_bounded], bounds.origin[is_bounded] = (
        position[row][is_bounded],
        origin[row][is_bounded],
    )
    bounds.high[is_bounded] = (position[row] + np.where(is_exact, 0, length[row]))[is_bounded]
    remaining_sec = np.r_[given.time_sec, np.inf][row + 1] - time_sec
    bounds.low[is_inside & (elapsed_sec > MAX_BEAT_ERROR_SEC)] += _MIN_DISTANCE_BEATS
    bounds.high[is_inside & ~is_exact & (remaining_sec > MAX_BEAT_ERROR_SEC)] -= _MIN_DISTANCE_BEATS
    run = np.cumsum(np.r_[0, np.isnan(length[:-1])])[row]
    bounds.is_linked[1:] = is_bounded[1:] & is_bounded[:-1] & (np.diff(run) == 0)
    is_first = np.diff(np.where(elapsed_sec < 0, -1, row), prepend=-1) > 0
    for index in np.flatnonzero(is_first & ~is_bounded).tolist():
        beats = elapsed_sec[index] / period_sec[index]
        if beats < signature.beat_count:
            bounds.fix_position(index, position[row[index]] + beats, _LONE_BEAT_TOLERANCE)
            if elapsed_sec[index] > MAX_BEAT_ERROR_SEC:
                bounds.low[index] = max(
                    bounds.low[index], position[row[index]] + _MIN_DISTANCE_BEATS
                )
    # The shortest of three neighbours leaves out a hesitation.
    neighbours = get_windows(np.nan_to_num(row_periods, nan=np.inf), 1, 1)
    smoothed = np.minimum(row_periods, 1.15 * neighbours.min(axis=1))
    return bounds, np.where(is_inside, smoothed[row], period_sec)
