"""Wrong readings of a performance, from which the ranking network learns."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_classes import METERS, UNITS_PER_BEAT, list_phases

# Wrong beats for each true one, and how often each is drawn.
_RATIOS = np.array([1, 2, 1 / 2, 3, 1 / 3, 3 / 2, 2 / 3, 4 / 3, 3 / 4, 1 / 4])
_RATIO_ODDS = np.array([9, 2.5, 3, 1, 1.2, 0.8, 0.8, 0.6, 0.6, 0.4])
_METER_ODDS = np.array([1, 1, 1.3, 0.8, 0.15, 0.25])
_PERIOD_RANGE_SEC = 0.22, 2.8


def draw_wrong_reading(
    unit: NDArray, meter: tuple[int, bool], period_sec: float, generator: Generator
) -> tuple[NDArray, tuple[int, bool]]:
    """Return the true positions `unit` at another beat level, in another metre, or shifted."""
    low, high = _PERIOD_RANGE_SEC
    odds = _RATIO_ODDS * (
        (period_sec / _RATIOS > low) & (period_sec / _RATIOS < high) | (_RATIOS == 1)
    )
    ratio = generator.choice(_RATIOS, p=odds / odds.sum())
    # Most metres keep the true subdivision of the beat, or have the true bar's length.
    is_compound = METERS[:, 1] == 3
    fits_beat = is_compound == {1: meter[1], 1 / 3: True, 2 / 3: True}.get(ratio, False)
    fits_bar = np.isin((METERS[:, 0] / (ratio * meter[0])).round(3), (0.5, 1, 2))
    odds = (
        _METER_ODDS
        * np.where(fits_beat, 1, 0.2)
        * np.where(fits_bar, 1, 0.5 if ratio in (1, 0.5) else 0.15)
    )
    is_same = (METERS[:, 0] == meter[0]) & (is_compound == meter[1]) & (ratio == 1)
    index = generator.choice(len(METERS), p=odds * (1 + is_same) / (odds * (1 + is_same)).sum())
    beat_count, bar_units = int(METERS[index, 0]), METERS[index, 0] * UNITS_PER_BEAT
    scaled, choice = ratio * unit, generator.random()
    if choice < 0.25 and not (is_same[index] and unit[0] % bar_units == 0):
        scaled = scaled - scaled[0]
    elif choice < 0.55 or is_same[index]:
        part = 1 if generator.random() < 0.8 else 3 if is_compound[index] else 2
        scaled = scaled + generator.integers(1, beat_count * part) * UNITS_PER_BEAT / part
    grids = [144, 48, 24, 12] if is_compound[index] else [144, 72, 36, 18]
    phases = list_phases(is_compound[index])
    if np.isin(scaled % UNITS_PER_BEAT, phases).all() and generator.random() < (
        0.9 if fits_beat[index] else 0.4
    ):
        return scaled.astype(int), (beat_count, bool(is_compound[index]))
    # A decoder distorts the rhythm to the coarsest grid that keeps the onsets apart.
    step = np.diff(scaled, append=np.inf)
    nearby = np.minimum.reduce([np.where(x > 0, x, np.inf) for x in (step, np.roll(step, 1))])
    grid = np.select([nearby >= 0.7 * x for x in grids], grids, 6)
    rounded = np.maximum.accumulate(np.floor(scaled / grid + generator.uniform(0.35, 0.65)) * grid)
    return rounded.astype(int), (beat_count, bool(is_compound[index]))


def add_decoding_errors(unit: NDArray, is_compound: bool, generator: Generator) -> NDArray:
    """Displace a few onsets, and sometimes add a beat, which shifts all later bar lines."""
    unit, division = unit.copy(), 3 if is_compound else 2
    is_moved = generator.random(len(unit)) < generator.exponential(0.025)
    grid = UNITS_PER_BEAT // (division * generator.choice([1, 2, 2], len(unit)))
    moved = (unit // grid + generator.integers(0, 2, len(unit))) * grid
    unit = np.where(is_moved & (abs(moved - unit) < np.diff(unit, append=0)), moved, unit)
    if generator.random() < 0.15:
        is_late = generator.random(len(unit)) < np.diff(unit, prepend=unit[0]) / (np.ptp(unit) + 1)
        unit += UNITS_PER_BEAT * np.cumsum(is_late)
    return np.maximum.accumulate(unit)
