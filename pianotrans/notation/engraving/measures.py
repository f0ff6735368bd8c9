"""Symbols for each measure: chords, ties, rests, grace notes and stems."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import SpelledPitch
from pianotrans.notation.engraving.beams import add_beams, beam_symbols
from pianotrans.notation.engraving.note_values import NoteValue, list_metrical_units, notate_voice
from pianotrans.notation.engraving.score import Measure, Notehead, Symbol, WrittenNotes
from pianotrans.notation.engraving.voices import LOWER_VOICE, UPPER_VOICE
from pianotrans.notation.rhythm.estimation import NoteRole, Rhythm

_GRACE_CHORD_SEC = 0.025  # Grace notes that start within this time form a chord.


@dataclass(slots=True)
class Chord:
    """Notes of one voice with one onset, before the split into note values."""

    start_tick: int
    end_tick: int
    pitches: list[SpelledPitch] = field(default_factory=list)
    grace_pitches: list[list[SpelledPitch]] = field(default_factory=list)
    grace_onset_sec: float = -np.inf
    is_staccato: bool = False
    is_rolled: bool = False
    trill_pitch: SpelledPitch | None = None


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
    notes: WrittenNotes, onset_sec: NDArray, rhythm: Rhythm
) -> dict[tuple[int, int, int], Chord]:
    """Chords by (staff, voice, onset_tick), with their ornaments."""
    chords: dict[tuple[int, int, int], Chord] = {}
    rows, roles = notes.tolist(), rhythm.role.tolist()
    for index in np.lexsort((onset_sec, notes["duration_ticks"] == 0)).tolist():
        tick, ticks, pitch, tonal_pitch_class, staff, voice, is_staccato = rows[index]
        spelled = SpelledPitch.from_fifths(pitch, tonal_pitch_class)
        chord = chords.setdefault((staff, voice, tick), Chord(tick, tick + ticks))
        if ticks:
            chord.pitches.append(spelled)
            chord.is_staccato |= is_staccato
            chord.is_rolled |= bool(rhythm.is_rolled[index])
            if roles[index] == NoteRole.TRILL_MAIN:
                chord.trill_pitch = spelled
        elif roles[index] == NoteRole.GRACE:
            is_later = onset_sec[index] - chord.grace_onset_sec > _GRACE_CHORD_SEC
            if is_later or spelled in chord.grace_pitches[-1]:
                chord.grace_pitches.append([])
                chord.grace_onset_sec = onset_sec[index]
            chord.grace_pitches[-1].append(spelled)
        elif chord.trill_pitch and pitch > chord.trill_pitch.pitch:
            chord.trill_pitch = spelled
    return chords


def _make_noteheads(pitches: list[SpelledPitch]) -> list[Notehead]:
    return [Notehead(pitch) for pitch in sorted(pitches, key=lambda spelled: spelled.pitch)]


def _make_symbols(measure: Measure, chords: list[Chord]) -> list[Symbol]:
    """One voice of `measure`: `chords` cut at its bar lines, with rests in the gaps."""
    signature, origin = measure.time_signature, measure.downbeat_tick
    if not chords and not measure.first_offset:
        return [Symbol(NoteValue(0, signature.bar_ticks, 0, False))]
    by_offset = {max(c.start_tick - origin, measure.first_offset): c for c in chords}
    ends = (min(chord.end_tick - origin, signature.bar_ticks) for chord in chords)
    edges = sorted({measure.first_offset, signature.bar_ticks, *by_offset, *ends})
    is_rest = tuple(edge not in by_offset for edge in edges[:-1])
    units = list_metrical_units(signature.bar_ticks, signature.beat_ticks)
    symbols = []
    for edge, values in zip(edges, notate_voice(tuple(edges), is_rest, units), strict=False):
        chord = by_offset.get(edge)
        for value in values:
            symbols.append(symbol := Symbol(value))
            if chord:
                symbol.noteheads = _make_noteheads(chord.pitches)
                symbol.stops_tie = origin + value.offset > chord.start_tick
                symbol.starts_tie = origin + value.offset + value.ticks < chord.end_tick
                if not symbol.stops_tie:
                    _add_ornaments(symbol, chord)
    return symbols


def _add_ornaments(symbol: Symbol, chord: Chord) -> None:
    symbol.is_staccato = chord.is_staccato and not (symbol.starts_tie or chord.trill_pitch)
    symbol.is_rolled = chord.is_rolled and len(chord.pitches) > 1
    symbol.trill_pitch = Notehead(chord.trill_pitch) if chord.trill_pitch else None
    if chord.grace_pitches:
        value = NoteValue(symbol.value.offset, 0, 8 if len(chord.grace_pitches) == 1 else 16, False)
        symbol.grace_notes = [Symbol(value, _make_noteheads(p)) for p in chord.grace_pitches]
        beam_symbols(symbol.grace_notes)


def _hide_triplet_numbers(symbols: list[Symbol], previous: dict[int, list[Symbol]]) -> None:
    """As in print, a measure of beamed triplets that follows another has no numbers."""

    def is_all_triplets(voice: list[Symbol]) -> bool:
        return all(symbol.value.triplet_span for symbol in voice)

    if is_all_triplets(symbols) and any(map(is_all_triplets, previous.values())):
        is_uniform = len({symbol.value.ticks for symbol in symbols}) == 1
        for symbol in symbols:
            symbol.shows_triplet_number = not (is_uniform and symbol.value.beam_count)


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
