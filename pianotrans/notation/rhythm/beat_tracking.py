"""Beats, bars and written onsets of a performance with no score.

The beat network first estimates the metre and the tempo. The most probable pairs are each decoded
into a whole reading, and the readings are ranked. A piece whose metre changes has several sections.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm import beat_classes as classes
from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_level import (
    SIGNATURES,
)
from pianotrans.notation.rhythm.beat_network import predict_classes
from pianotrans.notation.rhythm.given_beats import GivenBeats, check_beats, link_beats
from pianotrans.notation.rhythm.hints import TEMPO_RANGE_BPM, RhythmHints
from pianotrans.notation.rhythm.passage import Passage
from pianotrans.notation.rhythm.quantized_onsets import QuantizedOnsets
from pianotrans.notation.rhythm.reading_features import measure_periods
from pianotrans.notation.rhythm.readings import Reading
from pianotrans.notation.rhythm.sections import decode_sections

_ALTERNATIVE_COUNT = 4
_MIN_GROUP_COUNT = 6  # Fewer onsets show no metre: they start on a downbeat in 4/4.
_FERMATA_RATIOS = 1.45, 4.0  # Of the played to the written length. A longer pause is a stop.
_MIN_PAUSE_SEC = 0.4
_PAUSE_RADIUS_SEC = 15.0
_MIN_FERMATA_PROBABILITY = 0.025  # For a lone pause. It rises with the square of the count nearby.


def track_beats(passage: Passage, hints: RhythmHints) -> QuantizedOnsets:
    """Quantize the notes of `passage`."""
    time_sec = passage.groups.time_sec
    if len(passage) < _MIN_GROUP_COUNT and hints.beats is None:
        signature = hints.time_signature or TimeSignature(4, 4)
        hints = replace(hints, time_signature=signature, upbeat_beats=hints.upbeat_beats or 0)
    levels = predict_classes(passage.features)["level"].reshape(len(passage), len(SIGNATURES), -1)
    sections = list(
        decode_sections(passage, levels, hints, _link_given_beats(hints, levels, time_sec))
    )
    tick, probability = np.zeros(len(passage), np.int64), np.zeros(len(passage))
    has_fermata, is_swung = np.zeros((2, len(passage)), bool)
    silent_beats, start_tick = [], 0
    for section in sections:
        rows, best, beat_ticks = section.rows, section.readings[0], section.signature.beat_ticks
        tick[rows] = start_tick + best.unit * beat_ticks // UNITS_PER_BEAT
        ornament = best.predictions["step"][:, classes.ORNAMENT_STEP]
        probability[rows] = np.where(best.is_written, np.minimum(ornament, 0.5), ornament)
        has_fermata[rows], is_swung[rows] = _find_fermatas(best, time_sec[rows]), best.is_swung
        for beat, beat_sec in _locate_silent_beats(best, time_sec[rows], section.given):
            silent_beats.append((start_tick + beat * beat_ticks, beat_sec))
        start_tick += sum(bar.bar_ticks for bar in section.bars)
    group, readings = passage.groups.group_of_note, sections[0].readings
    return QuantizedOnsets(
        tick[group],
        probability[group],
        [bar for section in sections for bar in section.bars],
        float(readings[0].proposal.period_sec[0]),
        bool(is_swung.mean() > 0.5),
        passage.groups.starts[has_fermata],
        np.reshape(silent_beats, (-1, 2)),
        _describe_alternatives(readings, time_sec),
    )


def _link_given_beats(hints: RhythmHints, levels: NDArray, time_sec: NDArray) -> GivenBeats:
    if hints.beats is None:
        return GivenBeats(*np.zeros((4, 0), int))
    meter, period = np.unravel_index(levels.mean(axis=0).argmax(), levels.shape[1:])
    bar_sec = classes.METERS[meter, 0] * 2 ** classes.LOG_PERIODS[period]
    given = link_beats(hints.beats, time_sec, bar_sec)
    if hints.tempo_bpm:  # Marks that are further apart than a bar at this tempo are not successive.
        bar_sec = (hints.time_signature or SIGNATURES[2]).beat_count * 60 / hints.tempo_bpm
        is_distant = np.diff(given.time_sec, append=np.inf) > 1.6 * bar_sec
        given.bar_step[is_distant & np.isnan(hints.beats["bar"])] = -1
    check_beats(given, hints.time_signature)
    return given


def _find_fermatas(reading: Reading, time_sec: NDArray) -> NDArray[np.bool_]:
    """Mark the pauses that the network favours. Where pauses are many, they are hesitations."""
    beats, played_sec = (
        np.diff(reading.unit, append=0) / UNITS_PER_BEAT,
        np.diff(time_sec, append=0),
    )
    written_sec = beats * measure_periods(reading.unit, time_sec)
    low, high = _FERMATA_RATIOS
    is_pause = (played_sec > np.maximum(low * written_sec, written_sec + _MIN_PAUSE_SEC)) & (
        beats > 0
    )
    pause_sec = time_sec[is_pause]
    first, stop = (np.searchsorted(pause_sec, time_sec + x * _PAUSE_RADIUS_SEC) for x in (-1, 1))
    is_probable = (
        reading.predictions["fermata"][:, 1] > _MIN_FERMATA_PROBABILITY * (stop - first) ** 2
    )
    return is_pause & is_probable & (played_sec < high * written_sec)


def _locate_silent_beats(reading: Reading, time_sec: NDArray, given: GivenBeats) -> list[tuple]:
    """Return the beats from the first downbeat, and the time, of the given beats between onsets."""
    is_silent = ~np.isin(given.time_sec, time_sec)
    is_silent &= (given.time_sec > time_sec[0]) & (given.time_sec < time_sec[-1])
    times, position = (
        given.time_sec[is_silent],
        given.compute_positions(reading.signature)[0][is_silent],
    )
    beat, count = reading.unit / UNITS_PER_BEAT, reading.signature.beat_count
    located = position + count * np.round((np.interp(times, time_sec, beat) - position) / count)
    after = np.searchsorted(time_sec, times)
    is_between = (located > beat[after - 1]) & (located < beat[after])
    return list(zip(located[is_between], times[is_between], strict=True))


def _describe_alternatives(
    readings: list[Reading], time_sec: NDArray
) -> tuple[dict[str, object], ...]:
    """Return the keywords of `notate` for the distinct readings after the first."""
    described: dict[tuple, dict[str, object]] = {}
    for reading in readings:
        signature = reading.signature
        tempo = 60 / np.median(measure_periods(reading.unit, time_sec[: len(reading.unit)]))
        upbeat_beats = float(-reading.position[0] / UNITS_PER_BEAT % signature.beat_count)
        level = round(2 * np.log2(tempo * readings[0].proposal.period_sec.mean() / 60))
        hints = {"time_signature": str(signature), "tempo": round(np.clip(tempo, *TEMPO_RANGE_BPM))}
        described.setdefault(
            (signature, level, upbeat_beats), hints | {"upbeat_beats": round(upbeat_beats, 3)}
        )
    return tuple(described.values())[1 : 1 + _ALTERNATIVE_COUNT]
