"""Input features of the rhythm networks: one row for each group of near-simultaneous onsets.

All features are invariant to transposition, except those for register. The training recipe and
the beat tracker both call this module.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

# A group ends at a longer gap or span. Larger values would merge the notes of fast runs; the
# network joins the groups of a chord that is spread further.
MAX_GAP_SEC = 0.025
MAX_SPAN_SEC = 0.045
_REPETITION_LAGS = (1, 2, 3, 4, 6, 8, 9, 12, 16)
_HARMONY_WINDOWS_SEC = (0.2, 0.4, 0.8, 1.6, 3.2)
_KEY_WINDOW_SEC = 8.0
_SEARCH_LENGTH = 24  # In groups.
_MAJOR_SCALES = np.array([np.roll([1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1], i) for i in range(12)])


@dataclass(frozen=True, eq=False)
class OnsetGroups:
    """Runs of notes that start together.

    Attributes:
        starts: (group_count,) index of each group's first note.
        group_of_note: (note_count,) index of each note's group.
        time_sec: (group_count,) mean onset.
        top_pitch, bottom_pitch: (group_count,) the highest and the lowest pitch.
    """

    starts: NDArray[np.int64]
    group_of_note: NDArray[np.int64]
    time_sec: NDArray[np.float64]
    top_pitch: NDArray[np.int64]
    bottom_pitch: NDArray[np.int64]

    @property
    def interval_sec(self) -> NDArray[np.float64]:
        """The time since the previous group; 2 s for the first."""
        return np.maximum(np.diff(self.time_sec, prepend=self.time_sec[0] - 2), 0.01)

    def select(self, rows: slice) -> "OnsetGroups":
        """Return some of the groups. `starts` and `group_of_note` still refer to all notes."""
        arrays = self.time_sec[rows], self.top_pitch[rows], self.bottom_pitch[rows]
        return OnsetGroups(self.starts[rows], self.group_of_note, *arrays)


def group_onsets(notes: NDArray) -> OnsetGroups:
    """Group `notes`, which must be in order of onset and not empty."""
    onset_sec, pitch = notes["onset_sec"], notes["pitch"].astype(np.int64)
    is_start = np.zeros(len(onset_sec), bool)
    first = previous = -np.inf
    for index, onset in enumerate(onset_sec.tolist()):
        if onset - previous > MAX_GAP_SEC or onset - first > MAX_SPAN_SEC:
            is_start[index], first = True, onset
        previous = onset
    group_of_note = np.cumsum(is_start) - 1
    time_sec = np.bincount(group_of_note, onset_sec) / np.bincount(group_of_note)
    starts = np.flatnonzero(is_start)
    top, bottom = np.maximum.reduceat(pitch, starts), np.minimum.reduceat(pitch, starts)
    return OnsetGroups(starts, group_of_note, time_sec, top, bottom)


def compute_features(notes: NDArray, pedal: NDArray, groups: OnsetGroups) -> NDArray[np.float32]:
    """Return (group_count, feature_count) features of timing, pitch, touch and pedal."""
    by_pitch = np.lexsort((notes["pitch"], groups.group_of_note))
    bottom, top = notes[by_pitch[groups.starts]], notes[by_pitch[np.roll(groups.starts, -1) - 1]]
    columns = [
        *_compute_timing_features(groups),
        *_compute_contour_features(groups.bottom_pitch, groups.top_pitch, groups),
        *_compute_harmony_features(notes, groups.bottom_pitch, groups),
        *_compute_touch_features(notes, bottom, top, groups),
        *_compute_pedal_features(pedal, groups),
    ]
    rows = [column.reshape(len(groups.starts), -1) for column in columns]
    return np.concatenate(rows, axis=1, dtype=np.float32)


CONDITION_COUNT = 83  # All are 0 where no reading is assumed.


def compute_conditions(
    interval_sec: NDArray,
    period_sec: NDArray,
    beat_count: NDArray | int,
    is_compound: NDArray | bool,
    given_position: NDArray,
    is_steady: bool = False,
    is_swung: bool | None = None,
) -> NDArray[np.float32]:
    """Encode what a reading assumes at each group, and what the user has said.

    Args:
        period_sec: The rough length of a beat.
        given_position: In beats from the downbeat, as given beats imply it; NaN where they do not.
    """
    log_period, ones = np.log2(period_sec), np.ones((len(period_sec), 1))
    log_step = np.log2(interval_sec) - log_period
    is_given, position = np.isfinite(given_position)[:, None], np.nan_to_num(given_position)
    angles = 2 * np.pi * np.column_stack([position / beat_count, position, 2 * position])
    columns = [
        encode_soft_bins(log_step, -5, 3.4, 43),
        encode_soft_bins(log_period, -2.5, 1.5, 7),
        ones * (np.minimum(beat_count, 5)[..., None] == [2, 3, 4, 5]),
        ones * (np.asarray(is_compound)[..., None] == [False, True]),
        ones * [is_steady, is_swung is True, is_swung is False],
        is_given
        * np.hstack([encode_soft_bins(position, 0, 4, 17), np.cos(angles), np.sin(angles)]),
        is_given * (position % 1 == 0)[:, None],
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def encode_soft_bins(values: NDArray, low: float, high: float, bin_count: int) -> NDArray:
    """Return (len(values), bin_count) weights that interpolate between two neighbouring bins."""
    scaled = (np.clip(values, low, high) - low) * ((bin_count - 1) / (high - low))
    return 2 * np.maximum(1 - abs(scaled[:, None] - np.arange(bin_count)), 0)


def get_windows(values: NDArray, before: int, after: int) -> NDArray:
    """Return (len(values), before + 1 + after) neighbours, with the edge values repeated."""
    padded = values[np.clip(np.arange(-before, len(values) + after), 0, len(values) - 1)]
    return sliding_window_view(padded, before + 1 + after)


def _compute_timing_features(groups: OnsetGroups) -> list[NDArray]:
    before = np.log2(np.minimum(groups.interval_sec, 8))
    after = np.roll(before, -1)
    local_median = np.median(get_windows(before, 7, 7), axis=1)
    return [
        (before + 2.5) / 1.5,
        (after + 2.5) / 1.5,
        np.tanh(3 * (after - before)),
        encode_soft_bins(before, -5.3, 2.7, 17),
        encode_soft_bins(after - before, -3, 3, 25),
        encode_soft_bins(before - local_median, -2, 3, 21),
        np.tanh(3 * (before - local_median)),
        np.tanh(3 * (before - np.roll(before, 2))),
        np.arange(len(before))[:, None] == [0, len(before) - 1],
    ]


def _compute_contour_features(bottom: NDArray, top: NDArray, groups: OnsetGroups) -> list[NDArray]:
    note_count = np.bincount(groups.group_of_note)
    columns = [
        np.minimum(note_count, 4)[:, None] == [1, 2, 3, 4],
        np.log(note_count),
        encode_soft_bins(bottom, 30, 80, 6),
        encode_soft_bins(top, 45, 95, 6),
        top - bottom == 12,
    ]
    index, lags = np.arange(len(top)), np.array(_REPETITION_LAGS)
    for pitch, direction in ((bottom, -1), (top, 1)):
        step = np.diff(pitch, prepend=pitch[0])
        columns.append(encode_soft_bins(np.sign(step) * np.sqrt(abs(step)), -4.2, 4.2, 7))
        neighbours = get_windows(pitch, _SEARCH_LENGTH, _SEARCH_LENGTH) - pitch[:, None]
        columns.append(np.tanh(neighbours.mean(axis=1) / 12))
        is_repeated = neighbours == 0
        columns.append(is_repeated[:, _SEARCH_LENGTH + direction * lags])
        # The distance to the next note in the same register, and to the next more extreme note.
        for side, sign in (
            (neighbours[:, _SEARCH_LENGTH + 1 :], 1),
            (neighbours[:, _SEARCH_LENGTH - 1 :: -1], -1),
        ):
            for margin in (-6, 0):
                is_match = direction * side >= margin
                is_match[:, -1] = True
                distance = is_match.argmax(axis=1) + 1
                other = np.clip(index + sign * distance, 0, len(index) - 1)
                elapsed_sec = np.clip(abs(groups.time_sec[other] - groups.time_sec), 0.03, 6)
                columns += [np.log(distance) - 1, np.log(elapsed_sec) + 1]
    shape = 3 * np.sign(np.diff(top, append=top[-1])) + 9 * np.minimum(note_count, 3)
    shape += np.sign(np.diff(bottom, prepend=bottom[0]))
    is_same_shape = get_windows(shape, 0, lags[-1])[:, lags[1:]] == shape[:, None]
    return [*columns, is_same_shape]


def _compute_harmony_features(
    notes: NDArray, bottom: NDArray, groups: OnsetGroups
) -> list[NDArray]:
    group_count, time_sec = len(groups.starts), groups.time_sec
    cell = 12 * groups.group_of_note + notes["pitch"] % 12
    weight = np.sqrt(np.clip(notes["duration_sec"], 0.1, 1)) * np.where(notes["pitch"] < 55, 1.5, 1)
    chroma = np.bincount(cell, weight, 12 * group_count).reshape(-1, 12)
    cumulative = np.concatenate([np.zeros((1, 12)), np.cumsum(chroma, axis=0)])

    def sum_chroma(start_sec: float, stop_sec: float) -> NDArray:
        """Return the chroma between two offsets from each group, scaled to unit norm."""
        start, stop = (np.searchsorted(time_sec, time_sec + x) for x in (start_sec, stop_sec))
        total = cumulative[stop] - cumulative[start]
        return total / (np.sqrt(np.einsum("ij,ij->i", total, total))[:, None] + 1e-3)

    own, columns = sum_chroma(0, 1e-6), []
    for window_sec in _HARMONY_WINDOWS_SEC:
        past, future = sum_chroma(-window_sec, 0), sum_chroma(0, window_sec)
        for first, second in ((past, future), (own, past), (own, future)):
            columns.append(3 * np.einsum("ij,ij->i", first, second) - 1.5)
    tonic = (sum_chroma(-_KEY_WINDOW_SEC, _KEY_WINDOW_SEC) @ _MAJOR_SCALES.T).argmax(axis=1)
    for root in (tonic, bottom):
        columns.append(np.take_along_axis(chroma, (root[:, None] + np.arange(12)) % 12, 1) > 0)
    return [*columns, ((bottom - tonic) % 12)[:, None] == np.arange(12)]


def _compute_touch_features(
    notes: NDArray, bottom: NDArray, top: NDArray, groups: OnsetGroups
) -> list[NDArray]:
    time_sec, columns = groups.time_sec, []
    loudest = np.maximum.reduceat(notes["velocity"], groups.starts).astype(float)
    for velocity in (loudest, bottom["velocity"].astype(float), top["velocity"].astype(float)):
        columns.append(np.tanh((velocity - get_windows(velocity, 6, 6).mean(axis=1)) / 15) * 2)
    next_interval = np.roll(groups.interval_sec, -1)
    longest = np.maximum.reduceat(notes["duration_sec"], groups.starts)
    for duration in (longest, bottom["duration_sec"], top["duration_sec"]):
        duration = np.clip(duration, 0.03, 6)
        covered_count = np.searchsorted(time_sec, time_sec + duration) - np.arange(len(time_sec))
        columns += [np.log(duration) + 1.5, np.tanh(np.log(duration / next_interval))]
        columns.append(np.log(np.clip(covered_count, 1, 24)))
    releases = np.sort(notes["onset_sec"] + notes["duration_sec"])
    for offset_sec in (-0.06, 0.06):  # The number of earlier notes whose keys are still down.
        held_count = groups.starts - np.searchsorted(releases, time_sec + offset_sec)
        columns.append(np.sqrt(np.clip(held_count, 0, 6)))
    return columns


def _compute_pedal_features(pedal: NDArray, groups: OnsetGroups) -> list[NDArray]:
    time_sec = groups.time_sec
    down, up = (np.concatenate([pedal[name], [np.inf]]) for name in ("down_sec", "up_sec"))
    is_down = np.searchsorted(down, time_sec - 0.05) > np.searchsorted(up, time_sec - 0.05)
    until_press = down[np.searchsorted(down, time_sec - 0.03)] - time_sec
    until_lift = up[np.searchsorted(up, time_sec - 0.1)] - time_sec
    is_before_next = until_press < np.roll(groups.interval_sec, -1)
    return [
        is_down,
        is_before_next,
        2 * np.exp(-until_press / 0.3),
        2 * np.exp(-abs(until_lift) / 0.1),
    ]
