"""Symbols for each measure: chords, ties, rests, grace notes and stems."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import SpelledPitch
from pianotrans.notation.engraving.beams import add_beams, beam_symbols
from pianotrans.notation.engraving.note_values import NoteValue, list_metrical_units, notate_voice
from pianotrans.notation.engraving.score import UNWRITTEN, Measure, Notehead, Symbol, WrittenNotes
from pianotrans.notation.engraving.signs import GRACE
from pianotrans.notation.engraving.tuplets import Tuplet
from pianotrans.notation.engraving.voices import LOWER_VOICE, UPPER_VOICE
from pianotrans.notation.meter import TICKS_PER_WHOLE
from pianotrans.notation.rhythm.estimation import Rhythm

_GRACE_CHORD_SEC = 0.025  # Grace notes that start within this time form a chord.


Head = tuple[SpelledPitch, int]  # With the note's index in the performance.


@dataclass(slots=True)
class Chord:
    """Notes of one voice with one onset, before the split into note values."""

    start_tick: int
    end_tick: int
    heads: list[Head] = field(default_factory=list)
    grace_heads: list[list[Head]] = field(default_factory=list)
    grace_onset_sec: float = -np.inf
    is_staccato: bool = False
    is_rolled: bool = False
    has_fermata: bool = False
    sign: str = ""
    auxiliaries: dict[int, SpelledPitch] = field(default_factory=dict)  # Above (1) or below (-1).
    tuplet: Tuplet | None = None
    symbol_count: int = 0  # Those written so far.


def fill_measures(measures: list[Measure], chords: dict[tuple[int, int, int], Chord]) -> None:
    """Set `voices` in each measure. Every voice that is present fills the measure."""
    starts = [measure.start_tick for measure in measures]
    chords_by_cell: dict[tuple[int, int], dict[int, list[Chord]]] = defaultdict(dict)
    for (staff, voice, _), chord in sorted(chords.items()):
        first, stop = (bisect_right(starts, t) for t in (chord.start_tick, chord.end_tick - 1))
        for index in range(first - 1, stop):
            chords_by_cell[index, staff].setdefault(voice, []).append(chord)
    for index, measure in enumerate(measures):
        for staff, voices in enumerate(measure.voices):
            for voice, cell in chords_by_cell.get((index, staff), {UPPER_VOICE: []}).items():
                voices[voice] = _make_symbols(measure, cell)
                add_beams(voices[voice], measure.time_signature)
                if index:
                    _hide_triplet_numbers(voices[voice], measures[index - 1].voices[staff])
            if len(voices) > 1:
                _separate_voices(voices, measure.time_signature.beat_ticks)


def collect_chords(
    notes: WrittenNotes, onset_sec: NDArray, rhythm: Rhythm, tuplets: list[Tuplet]
) -> dict[tuple[int, int, int], Chord]:
    """Chords by (staff, voice, onset_tick), with their ornaments. A lone hand has staff 0."""
    chords: dict[tuple[int, int, int], Chord] = {}
    hands = sorted(set(notes["staff"].tolist()) - {UNWRITTEN})
    by_onset = {(x.staff, tick): x for x in tuplets for tick in x.list_edges()[:-1].round()}
    rows, is_rolled = notes.tolist(), rhythm.is_rolled.tolist()
    order = np.lexsort((onset_sec, notes["duration_ticks"] == 0))
    for index in order[notes["staff"][order] != UNWRITTEN].tolist():
        tick, ticks, pitch, tonal_pitch_class, hand, voice, is_staccato, ornament = rows[index]
        spelled = SpelledPitch.from_fifths(pitch, tonal_pitch_class)
        if not (chord := chords.get(key := (hands.index(hand), voice, tick))):
            chord = chords[key] = Chord(tick, tick + ticks, tuplet=by_onset.get((hand, tick)))
        if ticks:
            chord.heads.append((spelled, index))
            chord.is_staccato |= is_staccato
            chord.is_rolled |= is_rolled[index]
            chord.sign = ornament or chord.sign
        elif ornament == GRACE:
            is_later = onset_sec[index] - chord.grace_onset_sec > _GRACE_CHORD_SEC
            if is_later or any(spelled == other for other, _ in chord.grace_heads[-1]):
                chord.grace_heads.append([])
                chord.grace_onset_sec = onset_sec[index]
            chord.grace_heads[-1].append((spelled, index))
        elif side := int(np.sign(pitch - notes["pitch"][rhythm.main_index[index]])):
            chord.auxiliaries[side] = spelled
    _mark_fermatas(chords, rhythm.fermata_ticks)
    return chords


def _mark_fermatas(chords: dict[tuple[int, int, int], Chord], ticks: tuple[int, ...]) -> None:
    """On each staff, the last chord that sounds at each of `ticks` gets one."""
    for staff in {key[0] for key in chords} if ticks else ():
        keys = sorted((tick, voice != staff, voice) for x, voice, tick in chords if x == staff)
        for tick in ticks:
            index = bisect_right(keys, (tick + 1,))
            latest = keys[bisect_right(keys, keys[index - 1][:1])]
            chord = chords[staff, latest[2], latest[0]]
            chord.has_fermata |= chord.start_tick <= tick < chord.end_tick


def _make_noteheads(heads: list[Head], tie_index: int = 0) -> list[Notehead]:
    if len(heads) > 1:
        heads = sorted(heads, key=lambda head: head[0].pitch)
    suffix = f"-{tie_index}" if tie_index else ""
    return [Notehead(pitch, f"n{index}{suffix}") for pitch, index in heads]


def _make_symbols(measure: Measure, chords: list[Chord]) -> list[Symbol]:
    """One voice of `measure`: `chords` cut at its bar lines, with rests in the gaps."""
    signature, origin = measure.time_signature, measure.downbeat_tick
    if not chords and not measure.first_offset:
        return [Symbol(NoteValue(0, signature.bar_ticks, 0, False))]
    by_offset: dict[int, list[Chord]] = defaultdict(list)  # A tuplet is one interval.
    ends = set()
    for chord in chords:
        span = chord.tuplet or chord
        by_offset[max(span.start_tick - origin, measure.first_offset)].append(chord)
        ends.add(min(span.end_tick - origin, signature.bar_ticks))
    edges = sorted({measure.first_offset, signature.bar_ticks, *by_offset, *ends})
    is_rest = tuple(edge not in by_offset for edge in edges[:-1])
    units = list_metrical_units(signature.bar_ticks, signature.beat_ticks)
    symbols: list[Symbol] = []
    for edge, values in zip(edges, notate_voice(tuple(edges), is_rest, units), strict=False):
        if not (members := by_offset.get(edge)):
            symbols += map(Symbol, values)
        elif tuplet := members[0].tuplet:
            span_offsets = edge, tuplet.end_tick - origin
            denominator = 4 * TICKS_PER_WHOLE / (tuplet.end_tick - tuplet.start_tick)
            for chord in members:
                timing = chord.start_tick - origin, chord.end_tick - chord.start_tick
                value = NoteValue(*timing, denominator, False, span_offsets, tuplet.note_count)
                symbols.append(_make_chord_symbol(chord, value, origin))
        else:
            symbols += (_make_chord_symbol(members[0], value, origin) for value in values)
    return symbols


def _make_chord_symbol(chord: Chord, value: NoteValue, origin: int) -> Symbol:
    """The next of the tied values of `chord`. `origin` is the tick of the measure's downbeat."""
    symbol = Symbol(value, _make_noteheads(chord.heads, chord.symbol_count))
    symbol.stops_tie, chord.symbol_count = chord.symbol_count > 0, chord.symbol_count + 1
    symbol.starts_tie = origin + value.offset + value.ticks < chord.end_tick
    symbol.has_fermata = chord.has_fermata and not symbol.starts_tie
    if symbol.stops_tie:
        return symbol
    symbol.is_staccato = chord.is_staccato and not (symbol.starts_tie or chord.sign)
    symbol.is_rolled = chord.is_rolled and len(chord.heads) > 1
    if chord.sign:
        symbol.sign = chord.sign
        symbol.upper_auxiliary, symbol.lower_auxiliary = (
            Notehead(chord.auxiliaries[x]) if x in chord.auxiliaries else None for x in (1, -1)
        )
    if chord.grace_heads:
        value = NoteValue(value.offset, 0, 8 if len(chord.grace_heads) == 1 else 16, False)
        symbol.grace_notes = [Symbol(value, _make_noteheads(heads)) for heads in chord.grace_heads]
        beam_symbols(symbol.grace_notes)
    return symbol


def _hide_triplet_numbers(symbols: list[Symbol], previous: dict[int, list[Symbol]]) -> None:
    """As in print, a measure of beamed triplets that follows another has no numbers."""

    def is_all_triplets(voice: list[Symbol]) -> bool:
        return all(x.value.tuplet_span and x.value.tuplet_count == 3 for x in voice)

    if is_all_triplets(symbols) and any(map(is_all_triplets, previous.values())):
        is_uniform = len({symbol.value.ticks for symbol in symbols}) == 1
        for symbol in symbols:
            symbol.shows_tuplet_number = not (is_uniform and symbol.value.beam_count)


def _separate_voices(voices: dict[int, list[Symbol]], beat_ticks: int) -> None:
    """Set opposite stems, and hide the rests that tell the reader nothing.

    A rest stays if it leads to its voice's entry within a beat, or if it is the fuller voice's
    and the other voice is silent for part of it.
    """
    for voice, symbols in voices.items():
        for symbol in symbols:
            symbol.stem = "down" if voice == LOWER_VOICE else "up"
    ticks = {
        voice: {
            tick
            for symbol in symbols
            if symbol.noteheads
            for tick in range(symbol.value.offset, symbol.value.offset + symbol.value.ticks)
        }
        for voice, symbols in voices.items()
    }
    sparser, fuller = sorted(voices, key=lambda voice: len(ticks[voice]))
    for voice, symbols in voices.items():
        for rest in (symbol for symbol in symbols if not symbol.noteheads):
            start, end = rest.value.offset, rest.value.offset + rest.value.ticks
            beat_end = (start // beat_ticks + 1) * beat_ticks + (start == 0)
            is_leading = not ticks[voice].isdisjoint(range(end, beat_end))
            is_silence = voice == fuller and not ticks[sparser].issuperset(range(start, end))
            rest.is_hidden = not (is_leading or is_silence)
