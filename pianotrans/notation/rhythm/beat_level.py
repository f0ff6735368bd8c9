"""Sections in one metre, and the metres and beat levels that are worth decoding for each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.beat_classes import LOG_PERIODS, METERS
from pianotrans.notation.rhythm.beat_features import get_windows
from pianotrans.runtime.viterbi import decode_viterbi

SIGNATURES = [
    TimeSignature(3 * count, 8) if subdivision == 3 else TimeSignature(count, 4)
    for count, subdivision in METERS.tolist()
]
# A silence this long may separate two pieces, so the metre and the tempo change freely after it.
PIECE_GAP_SEC = 8.0
# Evidence is pooled in frames, and costs are in nats summed over frames. Higher costs keep one
# reading through ambiguous passages, but miss short sections that really differ.
_FRAME_SEC = 1.0
_METER_CHANGE_COST = 70.0
_GAP_COST_SHARE = 0.25
_PERIOD_STEP_COST = 4.0  # For each class of LOG_PERIODS.
_PERIOD_JUMP_COST = 40.0
_PROBABILITY_FLOOR = 0.01
# Sections differ in these families of METERS: 2/4 and 4/4, 3/4, 6/8 and 12/8, and 9/8.
_METER_FAMILIES = np.eye(4)[[0, 1, 0, 2, 3, 2]]
_HINT_WIDTH_OCTAVES = 0.25
_HINT_MAX_COST = 4.0  # Finite, so that a section in a very different tempo can leave the hint.
# At these ratios to the most probable beat, the network invents a rhythm for free playing.
_STEADY_RATIOS = 3 / 2, 2 / 3
_LEVEL_RATIOS = 1, 2, 1 / 2, 3, 1 / 3, *_STEADY_RATIOS
_LEVEL_WIDTH_OCTAVES = 0.27
_UNEVEN_METER_TEMPOS_BPM = {4: 115.0, 8: 230.0, 16: 330.0}  # By denominator, as in 5/4 and 7/8.


@dataclass(frozen=True, eq=False)
class Proposal:
    """A metre, the rough length of its beat at each group, and the network's belief in both."""

    signature: TimeSignature
    period_sec: NDArray
    log_probability: float
    needs_steady_timing: bool


def find_section_starts(levels: NDArray, time_sec: NDArray) -> NDArray[np.int64]:
    """Return the groups at which the metre changes for long.

    `levels` is the network's (group_count, len(METERS), len(LOG_PERIODS)) probabilities.
    """
    probabilities, starts, _ = _pool_frames(levels.sum(axis=2) @ _METER_FAMILIES, time_sec)
    is_after_gap = np.diff(time_sec, prepend=time_sec[0])[starts] > PIECE_GAP_SEC
    change_costs = _METER_CHANGE_COST * np.where(is_after_gap, _GAP_COST_SHARE, 1)
    path = decode_viterbi(-np.log(probabilities + _PROBABILITY_FLOOR), change_costs)
    return starts[np.flatnonzero(np.diff(path)) + 1]


def propose_levels(
    levels: NDArray, time_sec: NDArray, signature: TimeSignature, tempo_bpm: float | None
) -> list[Proposal]:
    """Return the beat levels of `signature`, or only the one near `tempo_bpm`."""
    is_meter = np.equal(METERS, [signature.beat_count, 2 + signature.is_compound]).all(axis=1)
    if not is_meter.any():  # The network estimates no level in such bars.
        tempo_bpm = tempo_bpm or _UNEVEN_METER_TEMPOS_BPM.get(signature.denominator)
        is_meter[:] = True
    joint = levels[:, is_meter].sum(axis=1)
    probabilities, _, frame = _pool_frames(joint, time_sec)
    share = probabilities / (probabilities.sum(axis=1, keepdims=True) + 1e-20)
    costs = -np.log(share + _PROBABILITY_FLOOR)
    if tempo_bpm is not None:
        costs += _compute_hint_costs(np.log2(60 / tempo_bpm))
    log_period = _decode_log_periods(costs)
    proposals = []
    for ratio in _LEVEL_RATIOS[: None if tempo_bpm is None else 1]:
        distance = abs(LOG_PERIODS - np.log2(ratio) - log_period[:, None])
        mass = (probabilities * (distance < _LEVEL_WIDTH_OCTAVES)).sum(axis=1)
        log_probability = (np.log(mass + 1e-4).mean() + np.log(mass.mean() + 1e-4)) / 2
        proposals.append(
            Proposal(
                signature, ratio * 2 ** log_period[frame], log_probability, ratio in _STEADY_RATIOS
            )
        )
    return proposals


def _compute_hint_costs(log_period: float) -> NDArray:
    distance = (LOG_PERIODS - log_period) / _HINT_WIDTH_OCTAVES
    return np.minimum(distance**2 / 2, _HINT_MAX_COST + abs(distance) / 4)


def _decode_log_periods(costs: NDArray) -> NDArray:
    index = np.arange(len(LOG_PERIODS))
    transition_costs = np.minimum(
        _PERIOD_STEP_COST * abs(index[:, None] - index), _PERIOD_JUMP_COST
    )
    path = LOG_PERIODS[decode_viterbi(costs, 1, transition_costs)]
    return np.average(get_windows(path, 2, 2), axis=1, weights=[1, 4, 6, 4, 1])


def _pool_frames(values: NDArray, time_sec: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the mean `values` and the first group of each frame, and each group's frame."""
    _, starts, frame, counts = np.unique(
        (time_sec - time_sec[0]) // _FRAME_SEC,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    return np.add.reduceat(values, starts) / counts[:, None], starts, frame
