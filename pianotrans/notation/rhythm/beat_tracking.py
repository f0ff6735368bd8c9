"""Beats, bars and written onsets of a performance with no score.

The network runs up to four times, each time conditioned on what is settled so far. The first two
runs give a rough quantization, whose periodicity helps to choose the metre. The third gives the
beat level in that metre, and the last is decoded into each onset's position in its bar.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes, Pedal
from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.beat_classes import (
    LOG_PERIODS,
    METERS,
    ORNAMENT_STEP,
    UNITS_PER_BEAT,
)
from pianotrans.notation.rhythm.beat_features import (
    OnsetGroups,
    compute_conditions,
    compute_features,
    group_onsets,
)
from pianotrans.notation.rhythm.beat_level import (
    choose_meters,
    choose_periods,
    choose_rough_periods,
    combine_meter_evidence,
    combine_period_evidence,
    measure_periods,
    refine_meter_changes,
    score_ratios,
)
from pianotrans.notation.rhythm.beat_network import Predictions, predict_classes
from pianotrans.notation.rhythm.periodicity import Periodicity
from pianotrans.notation.rhythm.position_decoding import (
    BarModel,
    Observations,
    decode_positions,
    decode_with_upbeat,
)
from pianotrans.notation.rhythm.quantized_onsets import QuantizedOnsets, RhythmHints
from pianotrans.notation.rhythm.repetition import penalize_rare_classes, pool_repeated_figures

_SIGNATURES = [
    TimeSignature(3 * count, 8) if subdivision == 3 else TimeSignature(count, 4)
    for count, subdivision in METERS.tolist()
]
_DEFAULT_SIGNATURE = TimeSignature(4, 4)
_ROUGH_SIGNATURE = TimeSignature(1, 4)
_UNEVEN_METER_TEMPOS_BPM = {4: 115.0, 8: 230.0, 16: 330.0}  # By denominator, as in 5/4 and 7/8.
_MIN_GROUP_COUNT = 6  # Fewer onsets show no metre: they start on a downbeat in 4/4.


def track_beats(notes: Notes, pedal: Pedal, hints: RhythmHints) -> QuantizedOnsets:
    """Quantize `notes`, which must be in order of onset and not empty."""
    groups = group_onsets(notes["onset_sec"])
    features = compute_features(notes, pedal, groups)
    unknown = np.zeros(len(features), int)
    signature, upbeat_beats = hints.time_signature, hints.upbeat_beats
    if len(features) < _MIN_GROUP_COUNT:
        signature, upbeat_beats = signature or _DEFAULT_SIGNATURE, upbeat_beats or 0
    tempo_bpm = hints.tempo_bpm
    if tempo_bpm is None and signature and signature.beat_count > METERS[:, 0].max():
        # Neither model was trained on such bars, and both would choose too long a beat.
        tempo_bpm = _UNEVEN_METER_TEMPOS_BPM.get(signature.denominator)
    given_meter = _encode_meters([signature], unknown) if signature else (unknown, unknown)

    def predict(period_sec: NDArray, meter: tuple[NDArray, NDArray]) -> Predictions:
        predictions = predict_classes(features, compute_conditions(groups, period_sec, *meter))
        predictions["step"][0, ORNAMENT_STEP] = -np.inf  # The first group's step is not trained.
        return predictions

    # 1. A rough quantization, which need not be at the written beat level.
    first = predict(unknown, given_meter)
    period_sec = choose_rough_periods(first["period"], groups, tempo_bpm)
    observations, is_written = _make_observations(notes, groups, predict(period_sec, given_meter))
    step = decode_positions(observations, BarModel(_ROUGH_SIGNATURE, None)).step
    unit = np.cumsum(step)[np.cumsum(is_written) - is_written]

    # 2. The metre and the beat level.
    periodicity = Periodicity(notes, pedal, groups, unit)
    candidates = periodicity.score_candidates()
    if signature:
        signatures, signature_index = [signature], unknown
    else:
        signatures = _SIGNATURES
        evidence = combine_meter_evidence(first["meter"], candidates, upbeat_beats)
        signature_index = choose_meters(evidence, groups, notes["pitch"])
        signature_index = refine_meter_changes(signature_index, first["meter"], groups.time_sec)
    meter = _encode_meters(signatures, signature_index)
    rough_period_sec = measure_periods(unit, groups.time_sec, period_sec)
    ratio_odds = score_ratios(candidates, *meter)
    in_meter = first if signature else predict(unknown, meter)
    evidence = combine_period_evidence(in_meter["period"], ratio_odds, rough_period_sec)
    period_sec = choose_periods(evidence, groups.time_sec, tempo_bpm)

    # 3. Each onset's position in its bar.
    predictions = predict(period_sec, meter)
    observations, is_written = _make_observations(notes, groups, predictions)
    top, bottom = (
        extremum.reduceat(notes["pitch"].astype(int), groups.starts)[is_written]
        for extremum in (np.maximum, np.minimum)
    )
    observations = penalize_rare_classes(pool_repeated_figures(observations, top, bottom))
    tick, bars = _decode_sections(
        observations, signatures, signature_index[is_written], upbeat_beats, hints.min_note_value
    )
    probability = np.exp(predictions["step"][:, ORNAMENT_STEP])
    probability[is_written] = np.minimum(probability[is_written], 0.5)
    tick = tick[np.cumsum(is_written) - is_written]
    group = groups.group_of_note
    return QuantizedOnsets(tick[group], probability[group], bars, float(period_sec[0]))


def _encode_meters(signatures: list[TimeSignature], index: NDArray) -> tuple[NDArray, NDArray]:
    """Return the beat count and the subdivision of each of `signatures[index]`."""
    beat_count, subdivision = np.array([(x.beat_count, 2 + x.is_compound) for x in signatures]).T
    return beat_count[index], subdivision[index]


def _make_observations(
    notes: Notes, groups: OnsetGroups, predictions: Predictions
) -> tuple[Observations, NDArray]:
    """Return the observations of the groups that are not ornaments, and the mask of those."""
    is_written = predictions["step"][:, ORNAMENT_STEP] <= np.log(0.5)
    is_written[-1] = True  # Grace notes need a main note.
    time_sec = groups.time_sec[is_written]
    observations = Observations(
        {name: values[is_written] for name, values in predictions.items()},
        np.diff(time_sec, prepend=time_sec[0]),
        2 ** (np.exp(predictions["period"][is_written]) @ LOG_PERIODS),
        _find_repeated_pitches(notes, groups, is_written),
    )
    return observations, is_written


def _find_repeated_pitches(notes: Notes, groups: OnsetGroups, is_written: NDArray) -> NDArray:
    """Return, for each written group, whether it shares a pitch with the previous one."""
    roll = np.zeros((len(is_written), 128), bool)
    roll[groups.group_of_note, notes["pitch"]] = True
    roll = roll[is_written]
    return np.r_[False, (roll[1:] & roll[:-1]).any(axis=1)]


def _decode_sections(
    observations: Observations,
    signatures: list[TimeSignature],
    signature_index: NDArray,
    upbeat_beats: float | None,
    min_note_value: int | None,
) -> tuple[NDArray, list[TimeSignature]]:
    """Return each group's tick and each bar's signature.

    A section ends at its last downbeat with an onset, where the next section starts.
    """
    ticks = np.zeros(len(signature_index), np.int64)
    bars: list[TimeSignature] = []
    start = start_tick = 0
    for stop in [*np.flatnonzero(np.diff(signature_index)) + 1, len(ticks)]:
        signature = signatures[signature_index[stop - 1]]
        model = BarModel(signature, min_note_value)
        section = observations.select(slice(start, stop))
        if start == 0 and upbeat_beats is not None:
            position, step, _ = decode_with_upbeat(section, model, upbeat_beats)
        else:
            position, step, _ = decode_positions(section, model, 0 if start else None)
        unit = position[0] + np.cumsum(step)
        ticks[start:stop] = start_tick + unit * signature.beat_ticks // UNITS_PER_BEAT
        downbeats = _find_downbeats(unit, position, signature.beat_count)
        if stop < len(ticks):
            candidates = np.flatnonzero(np.isin(unit, downbeats[1:] * UNITS_PER_BEAT) & (step > 0))
            if not len(candidates):
                continue
            downbeats = downbeats[downbeats * UNITS_PER_BEAT <= unit[candidates[-1]]]
            start += candidates[-1]
            start_tick = ticks[start]
        notes_per_beat = signature.numerator // signature.beat_count
        for first, last in pairwise(downbeats.tolist()):
            bars.append(TimeSignature((last - first) * notes_per_beat, signature.denominator))
    return ticks, bars


def _find_downbeats(unit: NDArray, position: NDArray, beat_count: int) -> NDArray:
    """Return the beats that start a bar, from 0 to the end of the last bar."""
    beat = unit // UNITS_PER_BEAT
    bar_start = beat - position // UNITS_PER_BEAT
    all_beats = np.arange(beat[-1] + beat_count + 1)
    next_group = np.minimum(np.searchsorted(beat, all_beats), len(beat) - 1)
    downbeats = [0]
    for candidate in np.flatnonzero((all_beats - bar_start[next_group]) % beat_count == 0).tolist():
        if downbeats[-1] > beat[-1]:
            break
        if candidate - downbeats[-1] == 1 and len(downbeats) > 1 and 1 < beat_count < 5:
            downbeats[-1] = candidate  # A single extra beat joins the previous bar.
        elif candidate > downbeats[-1]:
            if candidate - downbeats[-1] > max(beat_count, 5):
                downbeats.append(downbeats[-1] + beat_count)
            downbeats.append(candidate)
    return np.array(downbeats)
