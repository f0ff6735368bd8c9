"""Input features of the ranking network, which describe a finished reading."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm import beat_classes as classes
from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_features import OnsetGroups, encode_soft_bins, get_windows

_PHRASE_BAR_COUNT = 8
# The sizes of the categorical features: phase, step, beat in each metre, and bar in a phrase.
CATEGORY_COUNTS = len(classes.PHASES), len(classes.STEPS) + 1, 18, _PHRASE_BAR_COUNT
_CATEGORY_OFFSETS = np.cumsum([0, *CATEGORY_COUNTS[:-1]])
_LAG_BAR_COUNTS = np.array([-4, -2, -1, 1, 2, 4])
_TEMPO_RADIUS = 6  # In onset groups.


def measure_periods(unit: NDArray, time_sec: NDArray, default_sec: float = 0.6) -> NDArray:
    """Return the median length of a beat around each group, from the groups' positions `unit`."""
    step = np.diff(unit, prepend=unit[0])
    is_new = step > 0
    if not is_new.any():
        return np.full(len(unit), default_sec)
    interval_sec = np.maximum(np.diff(np.r_[time_sec[0], time_sec[is_new]]), 0.01)
    periods = np.pad(interval_sec * UNITS_PER_BEAT / step[is_new], _TEMPO_RADIUS, "symmetric")
    windows = np.sort(get_windows(periods, _TEMPO_RADIUS, _TEMPO_RADIUS), axis=1)
    middle = windows[_TEMPO_RADIUS:-_TEMPO_RADIUS, _TEMPO_RADIUS - 2 : _TEMPO_RADIUS + 3]
    return middle.mean(axis=1)[np.maximum(np.cumsum(is_new) - 1, 0)]


def describe_reading(
    groups: OnsetGroups, unit: NDArray, position: NDArray, beat_count: int, is_compound: bool
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return each group's categories, and how it fits the timing and the bars around it.

    Args:
        unit: Each group's distance from the first downbeat. It does not decrease.
        position: Its distance from its own downbeat.
    """
    bar_units = beat_count * UNITS_PER_BEAT
    step = np.diff(unit, prepend=unit[0])
    beat_index, phase = np.divmod(position, UNITS_PER_BEAT)
    first_class = {2: 0, 3: 2}.get(beat_count, 5) + 9 * is_compound
    categories = [
        np.searchsorted(classes.PHASES, phase),
        classes.classify_steps(step),
        first_class + np.minimum(beat_index, 3),
        ((unit - position) // bar_units - (2 * position[0] >= bar_units)) % _PHRASE_BAR_COUNT,
    ]
    period_sec = measure_periods(unit, groups.time_sec)
    expected_sec = period_sec * step / UNITS_PER_BEAT
    error = np.log((groups.interval_sec + 0.03) / (expected_sec + 0.03))
    error[0] = 0
    target = unit[:, None] + bar_units * _LAG_BAR_COUNTS
    other = np.minimum(np.searchsorted(unit, target), len(unit) - 1)
    is_paired = unit[other] == target
    top, next_step = groups.top_pitch, np.roll(step, -1)
    patterns = top, groups.bottom_pitch % 12, next_step, np.sign(np.diff(top, prepend=0))
    columns = [
        encode_soft_bins(np.log2(period_sec), -2.5, 1.5, 9),
        np.column_stack([np.tanh(8 * error), np.tanh(2 * error), np.tanh(4 * abs(error))]),
        np.tile([beat_count == 2, beat_count == 3], (len(unit), 1)),
        is_paired,
        *(is_paired & (pattern[other] == pattern[:, None]) for pattern in patterns),
    ]
    values = np.concatenate(columns, axis=1, dtype=np.float32)
    return np.column_stack(categories) + _CATEGORY_OFFSETS, values
