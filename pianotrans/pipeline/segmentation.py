"""Dividing a recording where its tuning or its level clearly changes, and finding steady noise.

Only tonal blocks are evidence, so pauses and applause never start a segment. Positions are in
steps of the scan until the end.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording
from pianotrans.pipeline.scanning import BLOCK_STEPS, STEP_FRAMES, MapFunction, Scan, scan_recording
from pianotrans.runtime.viterbi import decode_viterbi
from pianotrans.templates.tuning import estimate_tuning

SAMPLE_BLOCK_COUNT = 12  # A segment is calibrated from at most this many blocks, or 46 s.
MIN_TUNING_CHANGE_CENTS = 15.0  # Smaller changes cost no accuracy.
_TUNING_STATES = np.exp(2j * np.pi * np.arange(20) / 20)  # Offsets 5 cents apart.
_TUNING_CHANGE_COST = 1.0  # A block contributes at most its coherence, about 0.6.
_MIN_TUNING_BLOCKS = 2
_MIN_STEP_COHERENCE = 0.3  # A single step of noise gives about 0.1.
# Levels are relative to the loudest tonal block. Soft passages of one piece stay above these.
_QUIET_BLOCK_DB, _QUIET_SEGMENT_DB = -26.0, -33.0
_LEVEL_CHANGE_COST = 1.0  # A block contributes at most 1.
_MIN_QUIET_ONSET_BLOCKS = 2  # A long decay is quiet and tonal too, but has no onsets.


class Segment(NamedTuple):
    """A range of frames with one tuning and one level.

    Attributes:
        sample_blocks: The blocks from which its level and templates may be estimated.
        noise_ranges: The ranges of frames in the recording that hold only steady noise.
        tonal_step_count: The amount of music in it.
    """

    frames: range
    tuning_hz: float
    sample_blocks: list[range]
    noise_ranges: list[range]
    tonal_step_count: int


def find_segments(
    recording: Recording,
    reference_hz: float,
    tuning_hz: float | None = None,
    map_blocks: MapFunction = map,
    *,
    split: bool = True,
) -> list[Segment]:
    """Return consecutive segments that cover `recording.frames`; exactly one unless `split`.

    Unless `tuning_hz` fixes it, each segment's A4 is estimated near `reference_hz`.
    """
    scan = scan_recording(recording, reference_hz, map_blocks)
    boundaries = [0, len(scan.level_db)]
    if split and tuning_hz is None:
        boundaries[1:1] = _find_tuning_changes(scan)
    if split:
        changes = [x for pair in pairwise(boundaries) for x in _find_level_changes(scan, *pair)]
        boundaries += changes
    return [
        _make_segment(scan, recording.frames, start, stop, reference_hz, tuning_hz)
        for start, stop in pairwise(sorted(set(boundaries)))
    ]


def _find_tuning_changes(scan: Scan) -> list[int]:
    tonal = np.flatnonzero(scan.is_tonal)
    if not len(tonal):
        return []
    scores = (scan.block_phasors[tonal, None] * _TUNING_STATES.conj()).real
    runs: list[NDArray] = []
    for run in np.split(tonal, _find_state_changes(scores, _TUNING_CHANGE_COST)):
        if runs and not _is_tuning_change(scan, runs[-1], run):
            run = np.r_[runs.pop(), run]
        runs.append(run)
    return [_locate_tuning_change(scan, before, after) for before, after in pairwise(runs)]


def _is_tuning_change(scan: Scan, before: NDArray, after: NDArray) -> bool:
    angle = np.angle(scan.block_phasors[after].sum() * scan.block_phasors[before].sum().conj())
    is_long = min(len(before), len(after)) >= _MIN_TUNING_BLOCKS
    return is_long and abs(angle) * 50 / np.pi >= MIN_TUNING_CHANGE_CENTS


def _locate_tuning_change(scan: Scan, before: NDArray, after: NDArray) -> int:
    """Return the quietest of the steps that separate two runs of blocks about equally well."""
    steps = slice(before[-1] * BLOCK_STEPS + 1, (after[0] + 1) * BLOCK_STEPS)
    old, new = (np.exp(-1j * np.angle(scan.block_phasors[run].sum())) for run in (before, after))
    direction = (old - new) / abs(old - new)
    gain = np.cumsum((scan.unit_phasors[steps] * direction).real)
    return steps.start + int(
        np.where(gain > gain.max() - 0.5, scan.level_db[steps], np.inf).argmin()
    )


def _find_level_changes(scan: Scan, start: int, stop: int) -> list[int]:
    """Return the boundaries of the much quieter parts between steps `start` and `stop`."""
    tonal = _get_interior_blocks(scan, start, stop)
    tonal = tonal[scan.is_tonal[tonal]]
    if not len(tonal):
        return []
    block_db = scan.reduce_blocks(np.maximum, scan.level_db)
    threshold_db = block_db[tonal].max() + _QUIET_BLOCK_DB
    is_loud = scan.level_db > threshold_db
    has_onset = scan.reduce_blocks(np.logical_or, scan.is_onset)

    loudness = np.clip((block_db[tonal] - threshold_db) / 6, -1, 1)
    scores = np.column_stack([loudness, -loudness])
    # A quiet run must hold no loud block, which would determine its level.
    scores[loudness == 1, 1] = -np.inf
    changes = []
    for run in np.split(tonal, _find_state_changes(scores, _LEVEL_CHANGE_COST)):
        is_quiet = np.median(block_db[run]) < block_db[tonal].max() + _QUIET_SEGMENT_DB
        if not is_quiet or has_onset[run].sum() < _MIN_QUIET_ONSET_BLOCKS:
            continue
        quiet = run[block_db[run] <= threshold_db]
        first, last = quiet[0] * BLOCK_STEPS, (quiet[-1] + 1) * BLOCK_STEPS
        if run[0] > tonal[0]:
            # Start one step before the first onset after the loud part has decayed.
            decayed = np.flatnonzero(is_loud[:first]).max(initial=start) + 1
            changes.append(int(decayed + scan.is_onset[decayed + 1 : last + 1].argmax()))
        if run[-1] < tonal[-1]:
            changes.append(int(last + is_loud[last:stop].argmax() - 1))
    return changes


def _find_state_changes(scores: NDArray, change_cost: float) -> NDArray[np.intp]:
    """Return the rows at which the Viterbi path through (rows, states) `scores` changes state."""
    return np.flatnonzero(np.diff(decode_viterbi(-scores, change_cost))) + 1


def _get_interior_blocks(scan: Scan, start: int, stop: int) -> NDArray[np.intp]:
    """Return the blocks whose windows see nothing of the segments before and after."""
    first = start // BLOCK_STEPS + 1 if start else 0
    last = (stop - 1) // BLOCK_STEPS if stop < len(scan.level_db) else len(scan.blocks)
    return np.arange(first, last)


def _make_segment(
    scan: Scan, frames: range, start: int, stop: int, reference_hz: float, tuning_hz: float | None
) -> Segment:
    indices = _get_interior_blocks(scan, start, stop)
    if not len(indices):
        indices = np.arange(start // BLOCK_STEPS, -(-stop // BLOCK_STEPS))
    # Blocks next to an active one are kept. With no active block, calibration decides.
    is_noise = np.convolve(scan.is_active, np.ones(3))[1:-1] == 0
    is_noise &= scan.is_active.any()
    edges = np.flatnonzero(np.diff(is_noise, prepend=False, append=False)).reshape(-1, 2)
    noise_ranges = [range(scan.blocks[a].start, scan.blocks[b - 1].stop) for a, b in edges]

    if is_noise.any() or len(scan.blocks) > min(len(indices), SAMPLE_BLOCK_COUNT):
        is_usable = (scan.is_tonal if scan.is_tonal[indices].any() else scan.is_active)[indices]
        indices = indices[is_usable] if is_usable.any() else indices
    if tuning_hz is None:
        phasors, magnitudes = (
            scan.reduce_blocks(np.add, values)[indices]
            for values in (scan.phasors, scan.peak_magnitudes)
        )
        tuning_hz = estimate_tuning(phasors, magnitudes, reference_hz)
    return Segment(
        frames[start * STEP_FRAMES : stop * STEP_FRAMES],
        tuning_hz,
        [scan.blocks[index] for index in indices],
        noise_ranges,
        int((np.abs(scan.unit_phasors[start:stop]) > _MIN_STEP_COHERENCE).sum()),
    )
