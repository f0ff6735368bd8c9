"""A cheap pass over a whole recording that measures level, tuning and activity over time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import LONG
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import BLOCK_FRAMES, split_range
from pianotrans.templates.tuning import sum_peak_phasors

MapFunction = Callable[..., Iterable]  # `map`, or that of a worker pool.

STEP_FRAMES = 8  # The scan analyzes one frame in each step.
BLOCK_STEPS = BLOCK_FRAMES // STEP_FRAMES
TRUNCATED_FRAMES = 4  # The windows of these frames include the recording's start or end.
MIN_LEVEL_HZ = 80  # Levels exclude rumble and mains hum.
_ACTIVITY_BINS = slice(*np.searchsorted(LONG.bin_hz, [25, 5000]))
_LEVEL_BINS = slice(np.searchsorted(LONG.bin_hz, MIN_LEVEL_HZ), None)
_MIN_ACTIVITY_RATIO = 30.0  # Of power. Steady noise reaches about 15 times its median by chance.
_MIN_ONSET_RISE_DB = 5.0
_MIN_NEW_POWER_FRACTION = 0.15
_MIN_TONAL_COHERENCE = 0.15  # Noise gives about 0.03, and a piano 0.3 to 0.9.


@dataclass(frozen=True, eq=False)
class Scan:
    """Measurements for each step, and for each block of BLOCK_STEPS steps.

    Attributes:
        blocks: The frames of each block.
        phasors, peak_magnitudes: For each step, from `sum_peak_phasors`.
        level_db, is_onset: For each step.
        is_active: For each block, whether any frequency rises clearly above its noise floor.
    """

    blocks: list[range]
    phasors: NDArray
    peak_magnitudes: NDArray
    level_db: NDArray
    is_onset: NDArray[np.bool_]
    is_active: NDArray[np.bool_]

    @cached_property
    def unit_phasors(self) -> NDArray:
        """For each step, the tuning offset as an angle and its coherence as a length up to 1."""
        is_active = np.repeat(self.is_active, BLOCK_STEPS)[: len(self.phasors)]
        return is_active * self.phasors / np.maximum(self.peak_magnitudes, 1e-30)

    @cached_property
    def block_phasors(self) -> NDArray:
        """For each block, the mean of `unit_phasors`."""
        return self.reduce_blocks(np.add, self.unit_phasors) / BLOCK_STEPS

    @cached_property
    def is_tonal(self) -> NDArray[np.bool_]:
        """For each block, whether it is active and its peaks lie on a semitone grid."""
        return np.abs(self.block_phasors) > _MIN_TONAL_COHERENCE

    def reduce_blocks(self, operation: np.ufunc, step_values: NDArray) -> NDArray:
        return operation.reduceat(step_values, np.arange(0, len(step_values), BLOCK_STEPS))


def scan_recording(recording: Recording, reference_hz: float, map_blocks: MapFunction) -> Scan:
    """Measure every block of `recording`. Tuning offsets are relative to A4 = `reference_hz`."""

    def measure_block(block: range) -> tuple[NDArray, ...]:
        power = LONG.compute_power(recording.read_frames(block), STEP_FRAMES)
        phasors, peak_magnitudes = sum_peak_phasors(power, reference_hz)
        level_db = 10 * np.log10(power[:, _LEVEL_BINS].sum(axis=1, dtype=float) + 1e-30)
        is_onset = _detect_onsets(power[:, _ACTIVITY_BINS])
        is_complete = [frame in complete_frames for frame in block[::STEP_FRAMES]]
        maximum, floor = _measure_dynamic_range(power[is_complete, _ACTIVITY_BINS])
        return phasors, peak_magnitudes, level_db, is_onset, maximum, floor

    complete_frames = recording.frames[TRUNCATED_FRAMES:-TRUNCATED_FRAMES]
    blocks = split_range(recording.frames, BLOCK_FRAMES)
    steps, is_active, previous_floor = [], [], np.inf
    for *step_values, maximum, floor in map_blocks(measure_block, blocks):
        steps.append(step_values)
        # A note that fills its block raises that block's median, but not the previous one.
        is_active.append((maximum > _MIN_ACTIVITY_RATIO * np.minimum(floor, previous_floor)).any())
        previous_floor = floor
    phasors, peak_magnitudes, level_db, is_onset = map(np.concatenate, zip(*steps, strict=True))
    is_onset |= np.diff(level_db, prepend=np.inf) > _MIN_ONSET_RISE_DB
    return Scan(blocks, phasors, peak_magnitudes, level_db, is_onset, np.array(is_active))


def _detect_onsets(power: Matrix) -> NDArray[np.bool_]:
    """Return the steps of `power` whose energy is partly in bins that were much weaker before."""
    is_onset = np.zeros(len(power), bool)
    previous = np.maximum(power[:-2], power[1:-1])
    new_power = np.maximum(power[2:] - 4 * previous, 0).sum(axis=1)
    is_onset[2:] = new_power > _MIN_NEW_POWER_FRACTION * power[2:].sum(axis=1)
    return is_onset


def _measure_dynamic_range(power: Matrix) -> tuple[NDArray, NDArray]:
    """Return each bin's maximum over the steps of `power`, and its noise floor."""
    maximum = power.max(axis=0, initial=0)
    if len(power) < BLOCK_STEPS // 2:  # Too few steps for a reliable median.
        return maximum, np.full(len(maximum), np.inf)
    median = np.sort(power.T)[:, len(power) // 2].astype(float)
    return maximum, np.convolve(median, np.ones(3) / 3, "same") + 1e-7 * median.max() + 1e-20
