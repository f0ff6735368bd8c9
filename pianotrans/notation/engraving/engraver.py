"""From quantized onsets to measures: one call for each stage."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes, Pedal, find_next_onsets
from pianotrans.music.spelling import Key
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.notation.engraving import marks
from pianotrans.notation.engraving.accidentals import add_accidentals
from pianotrans.notation.engraving.articulation import estimate_gate, remove_gate
from pianotrans.notation.engraving.chord_qualities import ChordSymbol
from pianotrans.notation.engraving.chord_symbols import find_chord_symbols
from pianotrans.notation.engraving.clefs import add_clefs
from pianotrans.notation.engraving.key_signatures import choose_key_signatures
from pianotrans.notation.engraving.measures import collect_chords, fill_measures
from pianotrans.notation.engraving.melody import find_melody
from pianotrans.notation.engraving.options import EngravingOptions
from pianotrans.notation.engraving.quantized_notes import QUANTIZED_NOTE_DTYPE, QuantizedNotes
from pianotrans.notation.engraving.score import UNWRITTEN, WRITTEN_NOTE_DTYPE, Measure, WrittenNotes
from pianotrans.notation.engraving.signs import classify_signs
from pianotrans.notation.engraving.spelling import spell_pitches
from pianotrans.notation.engraving.staves import (
    UPPER_STAFF,
    assign_staves,
    find_inner_notes,
    run_staff_network,
)
from pianotrans.notation.engraving.transposition import transpose_key, transpose_notes
from pianotrans.notation.engraving.tuplets import Tuplet, find_tuplets
from pianotrans.notation.engraving.voices import LOWER_VOICE, assign_voices
from pianotrans.notation.meter import TICKS_PER_WHOLE, TimeSignature
from pianotrans.notation.rhythm.estimation import NoteRole, Rhythm
from pianotrans.runtime.errors import PianotransError, emit_warning

_DEFAULT_OPTIONS = EngravingOptions()


@dataclass(frozen=True, eq=False)
class Engraving:
    """`harmony_notes` are the notes from which chords are recognized, at their written pitch."""

    notes: WrittenNotes
    measures: list[Measure]
    tuplets: list[Tuplet] = field(default_factory=list)
    harmony_notes: QuantizedNotes | None = None

    @cached_property
    def chord_symbols(self) -> dict[int, ChordSymbol]:
        """By the tick at which each starts."""
        notes = self.harmony_notes
        return {} if notes is None else find_chord_symbols(notes, self.measures)

    def get_main_key(self) -> Key:
        """The key of the most measures."""
        return Counter(measure.key for measure in self.measures).most_common(1)[0][0]

    def count_upbeat_beats(self) -> float:
        """The beats from the first note to the next downbeat, or 0 if it is on one."""
        first, signature = self.measures[0], self.measures[0].time_signature
        ticks = first.end_tick - int(self.notes["onset_tick"].min(initial=first.end_tick))
        return ticks % signature.bar_ticks / signature.beat_ticks


def engrave(
    notes: Notes,
    pedal: Pedal,
    rhythm: Rhythm,
    options: EngravingOptions = _DEFAULT_OPTIONS,
    *,
    tracks: NDArray | None = None,
    grid: MetricGrid | None = None,
    is_transcription: bool = False,
) -> Engraving:
    """The score of `notes`, which must not be empty.

    Args:
        tracks: For a MIDI source, each note's row of `Tracks`.
        grid: For a MIDI source, its key signatures.
        is_transcription: The velocities and the pedal are the transcriber's estimates.
    """
    notes = _raise_subsonic_pitches(notes)
    quantized = _make_quantized_notes(notes, rhythm)
    main = np.lexsort((notes["pitch"], rhythm.onset_tick))
    main = main[np.isin(rhythm.role[main], (NoteRole.NORMAL, NoteRole.TRILL_MAIN))]
    written = np.zeros(len(notes), WRITTEN_NOTE_DTYPE)
    written["pitch"], written["ornament"] = notes["pitch"], classify_signs(notes["pitch"], rhythm)
    embeddings = _assign_staves(written, quantized, main, notes, rhythm, options, tracks)
    tuplets, written["onset_tick"][main] = find_tuplets(
        quantized[main], written["staff"][main], rhythm, options.min_note_value
    )
    _assign_durations(written, quantized, main, embeddings, tuplets, rhythm, options)
    for name in ("staff", "voice", "onset_tick"):
        written[name] = written[name][rhythm.main_index]
    keys = _spell_notes(written, quantized, main, rhythm, options, grid)

    measures = _make_measures(rhythm, keys, written)
    fill_measures(measures, collect_chords(written, notes["onset_sec"], rhythm, tuplets))
    add_accidentals(measures)
    add_clefs(measures)
    harmony_notes = quantized[main]
    harmony_notes["pitch"] += options.transpose
    engraving = Engraving(written, measures, tuplets, harmony_notes)
    marks.add_tempo_marks(measures, rhythm)
    if options.has_dynamics and not options.is_lead_sheet:
        marks.add_dynamic_marks(measures, notes[main], rhythm.onset_tick[main], is_transcription)
    if options.has_pedal and not options.is_lead_sheet:
        marks.add_pedal_marks(measures, notes, pedal, rhythm, is_transcription)
    if options.has_chord_symbols or options.is_lead_sheet:
        marks.add_chord_marks(measures, engraving.chord_symbols)
    if options.has_note_names:
        marks.add_note_names(measures)
    return engraving


def engrave_silence(time_signature: TimeSignature | None, options: EngravingOptions) -> Engraving:
    """One measure of rest."""
    key = transpose_key(options.key or Key(), options.transpose)
    measures = [Measure(1, 0, 0, time_signature or TimeSignature(4, 4), key)]
    fill_measures(measures, {})
    add_clefs(measures)
    return Engraving(np.zeros(0, WRITTEN_NOTE_DTYPE), measures)


def _raise_subsonic_pitches(notes: Notes) -> Notes:
    """MusicXML has no octave below C0."""
    is_subsonic = notes["pitch"] < 12
    if is_subsonic.any():
        emit_warning(f"{is_subsonic.sum()} notes below C0 (pitch 12) are written an octave higher")
        notes = notes.copy()
        notes["pitch"] += 12 * is_subsonic
    return notes


def _make_quantized_notes(notes: Notes, rhythm: Rhythm) -> QuantizedNotes:
    """In the order of `notes`. The main note of a sign lasts for all the notes that it covers."""
    bars, is_covered = rhythm.bars, rhythm.role == NoteRole.TRILL
    signatures = [TimeSignature(*pair) for pair in bars[["numerator", "denominator"]].tolist()]
    bar = np.searchsorted(bars["start_tick"], rhythm.onset_tick, "right") - 1
    quantized = np.zeros(len(notes), QUANTIZED_NOTE_DTYPE)
    quantized["onset_tick"], quantized["pitch"] = rhythm.onset_tick, notes["pitch"]
    quantized["onset_sec"] = onset_sec = notes["onset_sec"].copy()
    np.minimum.at(onset_sec, rhythm.main_index[is_covered], onset_sec[is_covered])
    for field_name, tick_name in (
        ("duration_sec", "held_ticks"),
        ("sounding_sec", "sounding_ticks"),
    ):
        end_sec = notes["onset_sec"] + notes[field_name]
        np.maximum.at(end_sec, rhythm.main_index[is_covered], end_sec[is_covered])
        quantized[field_name] = end_sec - onset_sec
        quantized[tick_name] = rhythm.convert_to_ticks(end_sec) - rhythm.convert_to_ticks(onset_sec)
    quantized["bar_ticks"] = np.array([signature.bar_ticks for signature in signatures])[bar]
    quantized["beat_ticks"] = np.array([signature.beat_ticks for signature in signatures])[bar]
    ticks_to_bar_line = (bars["start_tick"] + bars["tick_count"])[bar] - rhythm.onset_tick
    quantized["bar_offset"] = quantized["bar_ticks"] - ticks_to_bar_line
    return quantized


def _assign_staves(
    written: WrittenNotes,
    quantized: QuantizedNotes,
    main: NDArray,
    notes: Notes,
    rhythm: Rhythm,
    options: EngravingOptions,
    tracks: NDArray | None,
) -> NDArray[np.float32]:
    """Set the staff of the rows `main` of `written`, and the voices that `tracks` imply.

    Return the staff network's state at each row.
    """
    logits, embeddings = run_staff_network(quantized[main])
    staves = written["staff"]
    if options.is_lead_sheet:
        is_melody = find_melody(quantized[main], notes["velocity"][main].astype(float))
        staves[main] = np.where(is_melody, UPPER_STAFF, UNWRITTEN)
        return embeddings
    if options.split_pitch is None:
        parts = None if tracks is None else (16 * tracks["track"] + tracks["channel"])[main]
        staves[main] = assign_staves(quantized[main], logits, parts)
        if parts is not None and options.max_voices > 1:
            is_inner = find_inner_notes(notes["pitch"][main], staves[main], parts)
            written["voice"][main[is_inner]] = LOWER_VOICE
    else:
        staves[:] = notes["pitch"] < options.split_pitch
    for index, hand in options.hands.items():
        if index >= len(notes):
            raise PianotransError(
                f"hands has the note index {index}, but there are {len(notes)} notes"
            )
        staves[rhythm.main_index[index]] = hand - 1
    return embeddings


def _assign_durations(
    written: WrittenNotes,
    quantized: QuantizedNotes,
    main: NDArray,
    embeddings: NDArray,
    tuplets: list[Tuplet],
    rhythm: Rhythm,
    options: EngravingOptions,
) -> None:
    """Set the duration, voice and staccato flag of the rows `main` of `written`."""
    order = np.lexsort((written["pitch"][main], written["onset_tick"][main]))
    main, embeddings = main[order], embeddings[order]
    played, staves = quantized[main], written["staff"][main]
    played["bar_offset"] += written["onset_tick"][main] - played["onset_tick"]
    played["onset_tick"] = written["onset_tick"][main]
    keys = np.where(staves == UNWRITTEN, -1, played["pitch"])
    restrike_ticks = find_next_onsets(played["onset_tick"], keys) - played["onset_tick"]
    gate = estimate_gate(played, staves) if rhythm.is_from_grid else None
    lengthened = remove_gate(played, gate or 1)
    # A tuplet needs all of its staff's notes in one voice.
    is_inner = (written["voice"][main] == LOWER_VOICE) & (staves == UPPER_STAFF)
    is_inner &= all(tuplet.staff != UPPER_STAFF for tuplet in tuplets)
    for staff, is_inner_line in set(zip(staves.tolist(), is_inner.tolist(), strict=True)):
        if staff == UNWRITTEN:
            continue
        is_own, is_layered = (
            (staves == staff) & (is_inner == is_inner_line),
            is_inner[staves == staff].any(),
        )
        ticks, voices = assign_voices(
            lengthened[is_own],
            embeddings[is_own],
            staff,
            played["onset_tick"][staves != staff],
            restrike_ticks[is_own],
            [tuplet for tuplet in tuplets if tuplet.staff == staff],
            min_ticks=TICKS_PER_WHOLE // int(options.min_note_value or TICKS_PER_WHOLE),
            has_exact_releases=gate is not None,
            has_one_voice=options.max_voices == 1 or options.is_lead_sheet or is_layered,
        )
        rows = main[is_own]
        written["duration_ticks"][rows] = ticks
        written["voice"][rows] = LOWER_VOICE if is_inner_line else voices
        written["is_staccato"][rows] = marks.find_staccato_notes(played[is_own], ticks)


def _spell_notes(
    written: WrittenNotes,
    quantized: QuantizedNotes,
    main: NDArray,
    rhythm: Rhythm,
    options: EngravingOptions,
    grid: MetricGrid | None,
) -> list[Key]:
    """Set the written pitches and their names. Return the written key of each bar."""
    bar_starts = rhythm.bars["start_tick"]
    stated = (
        [
            (float(rhythm.convert_to_ticks(grid.tempo_map.to_seconds(quarter))), key)
            for quarter, key in grid.key_signatures
        ]
        if grid
        else []
    )
    keys = [options.key] * len(bar_starts) if options.key else None
    keys = keys or choose_key_signatures(quantized[main], bar_starts, stated)
    bar = np.searchsorted(bar_starts, rhythm.onset_tick, "right") - 1
    fifths = np.array([key.fifths for key in keys])[bar]
    # Grace notes count as a chord before their beat, and the notes under a sign as one after it.
    notes = quantized.copy()
    notes["onset_tick"] = 3 * notes["onset_tick"] + (rhythm.role != NoteRole.GRACE)
    notes["onset_tick"] += rhythm.role == NoteRole.TRILL
    order = np.lexsort((notes["pitch"], notes["onset_tick"]))
    written["tonal_pitch_class"][order] = spell_pitches(notes[order], fifths[order])
    if options.transpose:
        keys = [transpose_key(key, options.transpose) for key in keys]
        transpose_notes(
            written, options.transpose, np.array([x.fifths for x in keys])[bar] - fifths
        )
    return keys


def _make_measures(rhythm: Rhythm, keys: list[Key], written: WrittenNotes) -> list[Measure]:
    """Empty measures for the bars of `rhythm`, and for a last chord that is tied over them.

    A played final chord that already lasts a beat ends at the bar line: `written` is cut there.
    """
    staff_count = len(set(written["staff"].tolist()) - {UNWRITTEN})
    measures: list[Measure] = []

    def append_measure(*fields: Any) -> None:
        measures.append(Measure(*fields, voices=[{} for _ in range(staff_count)]))  # type: ignore[misc]

    names = ["number", "start_tick", "tick_count", "numerator", "denominator"]
    for (number, start, count, *pair), key in zip(rhythm.bars[names].tolist(), keys, strict=True):
        signature = TimeSignature(*pair)
        first_offset = signature.bar_ticks - count
        append_measure(number, start - first_offset, first_offset, signature, key)
    onset, last = written["onset_tick"], measures[-1]
    if not rhythm.is_from_grid:
        is_syncopated = last.end_tick - onset.max() < last.time_signature.beat_ticks
        end_tick = last.end_tick + is_syncopated * last.time_signature.bar_ticks
        written["duration_ticks"] = np.minimum(written["duration_ticks"], end_tick - onset)
    while (last := measures[-1]).end_tick < (onset + written["duration_ticks"]).max():
        append_measure(last.number + 1, last.end_tick, 0, last.time_signature, last.key)
    return measures
