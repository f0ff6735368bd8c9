"""The sections of a performance, each with its ranked readings and its bars."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
from pianotrans.notation.rhythm.given_beats import GivenBeats
from pianotrans.notation.rhythm.hints import RhythmHints
from pianotrans.notation.rhythm.passage import Passage
from pianotrans.notation.rhythm.readings import Reading, decode_readings

_PROPOSAL_COUNT = 7
_MAX_RANKED_GROUP_COUNT = 500  # A longer section's readings are compared on its start.
_MIN_OWN_METER_BAR_COUNT = 4  # Fewer given bars of another length keep the beat of their context.
_BEAT_VALUE_PRIOR = np.array([1, 1.5, 0.7])  # For BEAT_VALUES: most readers expect quarter notes.


@dataclass(frozen=True, eq=False)
class Section:
    """Groups in one metre. Those after its last bar are also the first of the next section.

    Attributes:
        readings: The best first.
        signature: That of the best reading, with its written denominator.
    """

    rows: slice
    given: GivenBeats
    readings: list[Reading]
    signature: TimeSignature
    bars: list[TimeSignature]


def decode_sections(
    passage: Passage, levels: NDArray, hints: RhythmHints, given: GivenBeats
) -> Iterator[Section]:
    """`levels` is the beat network's probability of each metre and period at each group."""
    time_sec, start = passage.groups.time_sec, 0
    starts, given_starts = _find_sections(levels, time_sec, hints, given)
    signature: TimeSignature | None = None
    for stop in [*starts, len(passage)]:
        rows = slice(start, stop)
        own_given = given.select(given_starts.get(start, -np.inf), given_starts.get(stop, np.inf))
        signatures = _list_signatures(hints, own_given, signature)
        readings = _rank_readings(passage.select(rows), levels[rows], signatures, hints, own_given)
        best = readings[0]
        signature = _choose_beat_value(best, hints) if len(signatures) > 1 else best.signature
        downbeats = _find_downbeats(best.unit, best.position, signature.beat_count)
        hints, start = replace(hints, upbeat_beats=None), stop
        is_continued = stop < len(passage) and time_sec[stop] - time_sec[stop - 1] < PIECE_GAP_SEC
        is_new = (np.diff(best.unit, prepend=best.unit[0]) > 0) & best.is_written
        struck = np.flatnonzero(is_new & np.isin(best.unit, downbeats * UNITS_PER_BEAT))
        if is_continued and stop not in given_starts and len(struck):
            # The section ends at its last downbeat with an onset, where the next one starts.
            downbeats = downbeats[downbeats * UNITS_PER_BEAT <= best.unit[struck[-1]]]
            hints, start = replace(hints, upbeat_beats=0), rows.start + struck[-1]
        numerators = np.diff(downbeats) * signature.numerator // signature.beat_count
        bars = [TimeSignature(x, signature.denominator) for x in numerators.tolist()]
        yield Section(rows, own_given, readings, signature, bars)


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
        trusted = [
            x for x in proposals if by_proposal[x][0].steadiness or not x.needs_steady_timing
        ]
        proposals = trusted or proposals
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
    offsets = reading.unit % UNITS_PER_BEAT * written.beat_ticks / UNITS_PER_BEAT
    is_writable = np.isin(offsets, written.list_beat_offsets()).all()
    return written if is_writable and str(written) in ("3/8", "2/2", "3/2", "6/4") else signature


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
