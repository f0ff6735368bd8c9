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
    PIECE_GAP_SEC,
    SIGNATURES,
    Proposal,
    find_section_starts,
    propose_levels,
)
from pianotrans.notation.rhythm.beat_network import predict_classes
from pianotrans.notation.rhythm.given_beats import GivenBeats, check_beats, link_beats
from pianotrans.notation.rhythm.hints import TEMPO_RANGE_BPM, RhythmHints
from pianotrans.notation.rhythm.passage import Passage
from pianotrans.notation.rhythm.quantized_onsets import QuantizedOnsets
from pianotrans.notation.rhythm.reading_features import measure_periods
from pianotrans.notation.rhythm.readings import Reading, decode_readings

_PROPOSAL_COUNT = 6
_MAX_RANKED_GROUP_COUNT = 500  # A longer section's readings are compared on its start.
_ALTERNATIVE_COUNT = 4
_MIN_GROUP_COUNT = 6  # Fewer onsets show no metre: they start on a downbeat in 4/4.
_MIN_OWN_METER_BAR_COUNT = 4  # Fewer given bars of another length keep the beat of their context.
_BEAT_VALUE_PRIOR = np.array([1, 1.5, 0.7])  # For BEAT_VALUES: most readers expect quarter notes.
_MIN_FERMATA_RATIO = 1.35  # Of the played to the written length.


def track_beats(passage: Passage, hints: RhythmHints) -> QuantizedOnsets:
    """Quantize the notes of `passage`."""
    time_sec = passage.groups.time_sec
    if len(passage) < _MIN_GROUP_COUNT and hints.beats is None:
        signature = hints.time_signature or TimeSignature(4, 4)
        hints = replace(hints, time_signature=signature, upbeat_beats=hints.upbeat_beats or 0)
    levels = predict_classes(passage.features)["level"].reshape(len(passage), len(SIGNATURES), -1)
    given = _link_given_beats(hints, levels, time_sec)
    starts, given_starts = _find_sections(levels, time_sec, hints, given)
    tick, probability = np.zeros(len(passage), np.int64), np.zeros(len(passage))
    has_fermata = np.zeros(len(passage), bool)
    bars: list[TimeSignature] = []
    silent_beats, first_readings, swung_count, start, signature = [], [], 0, 0, None
    for stop in [*starts, len(passage)]:
        rows = slice(start, stop)
        section_given = given.select(
            given_starts.get(start, -np.inf), given_starts.get(stop, np.inf)
        )
        signatures = _list_signatures(hints, section_given, signature)
        readings = _rank_readings(
            passage.select(rows), levels[rows], signatures, hints, section_given
        )
        best, first_readings = readings[0], first_readings or readings
        signature = _choose_beat_value(best, hints) if len(signatures) > 1 else best.signature
        start_tick = sum(bar.bar_ticks for bar in bars)
        tick[rows] = start_tick + best.unit * signature.beat_ticks // UNITS_PER_BEAT
        ornament = best.predictions["step"][:, classes.ORNAMENT_STEP]
        probability[rows] = np.where(best.is_written, np.minimum(ornament, 0.5), ornament)
        has_fermata[rows] = _find_fermatas(best, time_sec[rows])
        swung_count += best.is_swung * (stop - start)
        silent = _locate_silent_beats(best, time_sec[rows], section_given)
        silent_beats += [(start_tick + x * signature.beat_ticks, sec) for x, sec in silent]
        downbeats = _find_downbeats(best.unit, best.position, signature.beat_count)
        hints, next_start = replace(hints, upbeat_beats=None), stop
        if (
            stop < len(passage)
            and stop not in given_starts
            and time_sec[stop] - time_sec[stop - 1] < PIECE_GAP_SEC
        ):
            # The section ends at its last downbeat with an onset, where the next one starts.
            is_new = (np.diff(best.unit, prepend=best.unit[0]) > 0) & best.is_written
            candidates = np.flatnonzero(is_new & np.isin(best.unit, downbeats * UNITS_PER_BEAT))
            if len(candidates):
                downbeats = downbeats[downbeats * UNITS_PER_BEAT <= best.unit[candidates[-1]]]
                hints, next_start = replace(hints, upbeat_beats=0), start + candidates[-1]
        notes_per_beat = signature.numerator // signature.beat_count
        bars += [
            TimeSignature(x * notes_per_beat, signature.denominator)
            for x in np.diff(downbeats).tolist()
        ]
        start = next_start
    group = passage.groups.group_of_note
    return QuantizedOnsets(
        tick[group],
        probability[group],
        bars,
        float(first_readings[0].proposal.period_sec[0]),
        bool(2 * swung_count > len(passage)),
        passage.groups.starts[has_fermata],
        np.reshape(silent_beats, (-1, 2)),
        _describe_alternatives(first_readings, time_sec),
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


def _find_sections(
    levels: NDArray, time_sec: NDArray, hints: RhythmHints, given: GivenBeats
) -> tuple[list[int], dict[int, float]]:
    """Return the groups that start a further section, and the times of those that are given."""
    if hints.beats is None:
        return [] if hints.time_signature else find_section_starts(levels, time_sec).tolist(), {}
    rows = np.flatnonzero(given.beat_count > 0)
    rows = rows[1:][np.diff(given.beat_count[rows]) != 0]
    starts = np.searchsorted(time_sec, given.time_sec[rows]).tolist()
    by_start = {
        i: x for i, x in zip(starts, given.time_sec[rows], strict=True) if 0 < i < len(time_sec)
    }
    return list(by_start), by_start


def _list_signatures(
    hints: RhythmHints, given: GivenBeats, previous: TimeSignature | None
) -> list[TimeSignature]:
    """Return the signatures that the hints allow. `previous` is that of the section before."""
    counts = given.beat_count[given.beat_count > 0]
    hint, count = hints.time_signature, int(counts[0]) if len(counts) else 0
    if hint and count in (0, hint.beat_count, hint.numerator):
        return [hint]
    context = hint or (previous if len(counts) < _MIN_OWN_METER_BAR_COUNT * count else None)
    if (
        context
        and (not context.is_compound or count > 1)
        and not TimeSignature(count, 4).is_compound
    ):
        return [TimeSignature(count * context.numerator // context.beat_count, context.denominator)]
    allowed = [
        x
        for x in SIGNATURES
        if (
            count in (x.beat_count, x.numerator)
            if count
            else x.beat_count > given.beat_index.max(initial=0)
        )
        and x.beat_count > (hints.upbeat_beats or 0)
        and not (hints.swing and x.is_compound)
    ]
    return allowed or [TimeSignature(count or int(given.beat_index.max()) + 1, 4)]


def _rank_readings(
    passage: Passage,
    levels: NDArray,
    signatures: list[TimeSignature],
    hints: RhythmHints,
    given: GivenBeats,
) -> list[Reading]:
    """Return readings, the best first. The others may cover only the passage's start."""
    time_sec, proposals = passage.groups.time_sec, list[Proposal]()
    for signature in signatures:
        tempo_bpm = given.measure_tempo(signature) or hints.tempo_bpm
        proposals += propose_levels(levels, time_sec, signature, tempo_bpm)
    proposals = sorted(proposals, key=lambda x: -x.log_probability)[:_PROPOSAL_COUNT]
    others: list[Reading] = []
    if len(proposals) > 1:
        rows = slice(_MAX_RANKED_GROUP_COUNT)
        by_proposal = {
            x: decode_readings(
                passage.select(rows), replace(x, period_sec=x.period_sec[rows]), hints, given, False
            )
            for x in proposals
        }
        proposals.sort(key=lambda x: -max(reading.score for reading in by_proposal[x]))
        others = [reading for x in proposals[1:] for reading in by_proposal[x]]
    best, *shifted = sorted(
        decode_readings(passage, proposals[0], hints, given, True), key=lambda x: -x.score
    )
    return [best, *sorted(shifted + others, key=lambda x: -x.score)]


def _choose_beat_value(reading: Reading, hints: RhythmHints) -> TimeSignature:
    """Return the reading's signature with its most probable denominator, as 3/8 for 3/4."""
    signature = reading.signature
    if hints.tempo_bpm or hints.min_note_value or reading.is_swung:  # They refer to quarter notes.
        return signature
    odds = reading.predictions["beat_value"].mean(axis=0) * _BEAT_VALUE_PRIOR
    denominator = int(signature.denominator / classes.BEAT_VALUES[odds.argmax()])
    written = TimeSignature(signature.numerator, denominator)
    is_writable = not (reading.unit * written.beat_ticks % UNITS_PER_BEAT).any()
    offsets = reading.unit * written.beat_ticks // UNITS_PER_BEAT % written.beat_ticks
    is_writable = is_writable and np.isin(offsets, written.list_beat_offsets()).all()
    return written if is_writable and str(written) in ("3/8", "2/2", "3/2", "6/4") else signature


def _find_fermatas(reading: Reading, time_sec: NDArray) -> NDArray[np.bool_]:
    written_sec = (
        np.diff(reading.unit, append=0) / UNITS_PER_BEAT * measure_periods(reading.unit, time_sec)
    )
    is_held = (np.diff(time_sec, append=0) > _MIN_FERMATA_RATIO * written_sec) & (written_sec > 0)
    return is_held & (reading.predictions["fermata"][:, 1] > 0.5)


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
