"""The choice of one metre and one beat level for each section of a performance.

The network's predictions are local, and waver between levels such as 2/4 and 4/8. A Viterbi path
with a high cost for each change settles them.
"""

from itertools import permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_classes import LOG_PERIODS, METERS, UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_features import OnsetGroups, get_windows
from pianotrans.notation.rhythm.periodicity import RATIOS

# Evidence is pooled in frames, and costs are in nats summed over frames. Higher costs keep one
# reading through ambiguous passages, but miss short sections that really differ.
_FRAME_SEC = 1.0
_METER_CHANGE_COST = 60.0
_PERIOD_STEP_COST = 4.0  # For each class of LOG_PERIODS.
_PERIOD_JUMP_COST = 40.0
_PROBABILITY_FLOOR = 0.01
_HINT_WIDTH_OCTAVES = 0.3
_HINT_MAX_COST = 4.0  # Finite, so that a section in a very different tempo can leave the hint.
# The exponents of the network's probabilities, in their product with those from periodicity.
_NETWORK_METER_WEIGHT = 0.5
_NETWORK_PERIOD_WEIGHT = 0.8
# Log prior of each of METERS: 4/4 and compound time are more common than the models predict.
_METER_BIAS = np.array([0, 0, 0.3, 0.15, 0.4, 0.9])
# Sections in two metres are merged if more than this share of one's passages recur in the other.
_MAX_SHARED_MATERIAL = 0.08
_PASSAGE_LENGTH = 6  # In onset groups.
_MAX_CHANGE_SHIFT_SEC = 15.0
# A rough beat costs this much for each octave above both 0.4 s and the typical interval.
_LONG_ROUGH_PERIOD_COST = 4.0
_ROUGH_PERIOD_SEC = 0.4
_TYPICAL_INTERVAL_COUNT = 41
_OTHER_COUNT_WEIGHT = 0.1  # Of the evidence on the beat level from bars of another length.
_CANDIDATE_WIDTH_OCTAVES = 0.15
_TEMPO_WINDOW_SEC = 1.5  # On each side of an onset.


def combine_meter_evidence(
    network_log_probabilities: NDArray, candidates: NDArray, upbeat_beats: float | None
) -> NDArray:
    """Return (group_count, len(METERS)) odds from the network and from periodicity."""
    odds = np.exp(_NETWORK_METER_WEIGHT * network_log_probabilities + _METER_BIAS)
    return (candidates.sum(axis=1) * odds + 1e-20) * (METERS[:, 0] > (upbeat_beats or 0))


def choose_meters(evidence: NDArray, groups: OnsetGroups, pitch: NDArray) -> NDArray[np.int64]:
    """Return an index into METERS for each onset group. Repeated material gets one metre."""
    scores, frame = _pool_frames(evidence, groups.time_sec)
    scores[:, ~evidence.any(axis=0)] = -np.inf
    costs = _METER_CHANGE_COST * (1 - np.eye(len(METERS)))
    outline = 128 * np.maximum.reduceat(pitch.astype(np.int64), groups.starts)
    outline += np.minimum.reduceat(pitch, groups.starts)
    log_ratio = np.diff(np.log2(groups.interval_sec), append=0)
    outline = 3 * outline + np.digitize(log_ratio, [-0.5, 0.5])  # Shorter, equal or longer.
    rows = np.column_stack([np.roll(outline, shift) for shift in range(_PASSAGE_LENGTH)])
    passage = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    while True:
        path = _find_best_path(scores, costs)
        meter = path[frame]
        # Material near a change may be on the wrong side of it, and is not compared.
        reach = round(_MAX_CHANGE_SHIFT_SEC / _FRAME_SEC)
        is_interior = np.ptp(get_windows(path, reach, reach), axis=1) == 0
        interior = np.where(is_interior, path, -1)[frame]
        for first, second in permutations(np.unique(path[is_interior]), 2):
            is_shared = np.isin(passage[interior == first], passage[interior == second])
            if is_shared.mean() > _MAX_SHARED_MATERIAL:
                totals = scores[np.isin(path, (first, second))].sum(axis=0)
                scores[:, first if totals[first] < totals[second] else second] = -np.inf
                break
        else:
            return meter


def choose_rough_periods(
    network_log_probabilities: NDArray, groups: OnsetGroups, tempo_bpm: float | None
) -> NDArray:
    """Return beat lengths for the rough quantization.

    They are short, because a long beat of the wrong kind, such as a quarter note in 6/8, distorts
    the rhythm, whereas a short one fits duple and triple groupings alike.
    """
    intervals = np.pad(groups.interval_sec, _TYPICAL_INTERVAL_COUNT // 2, "reflect")
    typical_interval_sec = np.median(
        sliding_window_view(intervals, _TYPICAL_INTERVAL_COUNT), axis=1
    )
    limit_sec = np.maximum(typical_interval_sec, _ROUGH_PERIOD_SEC)
    excess_octaves = np.maximum(LOG_PERIODS - np.log2(limit_sec)[:, None], 0)
    evidence = np.exp(network_log_probabilities - _LONG_ROUGH_PERIOD_COST * excess_octaves)
    return choose_periods(evidence, groups.time_sec, tempo_bpm)


def refine_meter_changes(
    meter: NDArray, network_log_probabilities: NDArray, time_sec: NDArray
) -> NDArray:
    """Move each change of `meter` to where the network's preference between the two changes.

    Periodicity is measured over long windows, so it places a change only roughly.
    """
    refined = meter.copy()
    edges = [0, *np.flatnonzero(np.diff(meter)) + 1, len(meter)]
    for start, change, stop in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = meter[change - 1], meter[change]
        margin = network_log_probabilities[:, before] - network_log_probabilities[:, after]
        margin -= (margin[start:change].mean() + margin[change:stop].mean()) / 2
        reach = np.searchsorted(
            time_sec, time_sec[change] + np.array([-1, 1]) * _MAX_CHANGE_SHIFT_SEC
        )
        first, last = max(reach[0], (start + change) // 2), min(reach[1], (change + stop + 1) // 2)
        split = first + 1 + np.cumsum(margin[first:last]).argmax()
        refined[first:split], refined[split:last] = before, after
    return refined


def measure_periods(unit: NDArray, time_sec: NDArray, default_sec: NDArray) -> NDArray:
    """Return the length of a beat around each onset group, from the groups' positions `unit`."""
    first = np.maximum(np.searchsorted(time_sec, time_sec - _TEMPO_WINDOW_SEC) - 1, 0)
    last = np.minimum(np.searchsorted(time_sec, time_sec + _TEMPO_WINDOW_SEC), len(unit) - 1)
    beats = (unit[last] - unit[first]) / UNITS_PER_BEAT
    return (time_sec[last] - time_sec[first] + 0.1 * default_sec) / (beats + 0.1)


def score_ratios(candidates: NDArray, beat_count: NDArray, subdivision: NDArray) -> NDArray:
    """Return (group_count, len(RATIOS)) odds, given each group's metre."""
    weights = np.where(METERS[:, 0] == beat_count[:, None], 1, _OTHER_COUNT_WEIGHT)
    return np.einsum("grm,gm->gr", candidates, weights * (METERS[:, 1] == subdivision[:, None]))


def combine_period_evidence(
    network_log_probabilities: NDArray, ratio_odds: NDArray, rough_period_sec: NDArray
) -> NDArray:
    """Return (group_count, len(LOG_PERIODS)) odds from the network and from periodicity."""
    ratio_probabilities = ratio_odds / (ratio_odds.sum(axis=1, keepdims=True) + 1e-30)
    evidence = np.full(network_log_probabilities.shape, 1e-3)
    for ratio, probability in zip(RATIOS, ratio_probabilities.T, strict=True):
        distance = (
            LOG_PERIODS - np.log2(ratio * rough_period_sec)[:, None]
        ) / _CANDIDATE_WIDTH_OCTAVES
        evidence += probability[:, None] * np.exp(-(distance**2) / 2)
    return evidence * np.exp(_NETWORK_PERIOD_WEIGHT * network_log_probabilities)


def choose_periods(evidence: NDArray, time_sec: NDArray, tempo_bpm: float | None) -> NDArray:
    """Return the rough length of a beat at each onset group, in seconds."""
    scores, frame = _pool_frames(evidence, time_sec)
    if tempo_bpm is not None:
        distance = (LOG_PERIODS - np.log2(60 / tempo_bpm)) / _HINT_WIDTH_OCTAVES
        scores = scores - np.minimum(distance**2 / 2, _HINT_MAX_COST + abs(distance) / 4)
    index = np.arange(len(LOG_PERIODS))
    costs = np.minimum(_PERIOD_STEP_COST * abs(index[:, None] - index), _PERIOD_JUMP_COST)
    path = LOG_PERIODS[_find_best_path(scores, costs)]
    return 2 ** np.average(get_windows(path, 2, 2), axis=1, weights=[1, 4, 6, 4, 1])[frame]


def _pool_frames(evidence: NDArray, time_sec: NDArray) -> tuple[NDArray, NDArray]:
    """Return the log mean probabilities of each frame with onsets, and each group's frame."""
    _, starts, frame, counts = np.unique(
        (time_sec - time_sec[0]) // _FRAME_SEC,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    probabilities = evidence / (evidence.sum(axis=1, keepdims=True) + 1e-30)
    means = np.add.reduceat(probabilities, starts) / counts[:, None]
    return np.log(means + _PROBABILITY_FLOOR), frame


def _find_best_path(scores: NDArray, costs: NDArray) -> NDArray[np.int64]:
    """Viterbi decoding of (frame_count, state_count) `scores` with symmetric transition `costs`."""
    totals = scores.astype(float)
    for frame in range(1, len(scores)):
        totals[frame] += (totals[frame - 1] - costs).max(axis=1)
    path = np.full(len(scores), totals[-1].argmax())
    for frame in range(len(scores) - 2, -1, -1):
        path[frame] = (totals[frame] - costs[path[frame + 1]]).argmax()
    return path
