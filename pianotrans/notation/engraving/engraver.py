"""From quantized onsets to measures: one call for each stage."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes, Pedal, find_next_onsets
from pianotrans.music.spelling import Key
from pianotrans.notation.engraving import marks
from pianotrans.notation.engraving.accidentals import add_accidentals
from pianotrans.notation.engraving.clefs import add_clefs
from pianotrans.notation.engraving.key_signatures import estimate_key_signatures
from pianotrans.notation.engraving.measures import collect_chords, fill_measures
from pianotrans.notation.engraving.quantized_notes import QUANTIZED_NOTE_DTYPE, QuantizedNotes
from pianotrans.notation.engraving.score import WRITTEN_NOTE_DTYPE, Measure, WrittenNotes
from pianotrans.notation.engraving.spelling import spell_pitches
from pianotrans.notation.engraving.staves import assign_staves
from pianotrans.notation.engraving.voices import assign_voices
from pianotrans.notation.meter import TICKS_PER_QUARTER, TimeSignature
from pianotrans.notation.rhythm.estimation import NoteRole, Rhythm
from pianotrans.runtime.errors import emit_warning

_MIN_SUSTAIN_SEC = 0.1  # A note that sounds this long after its release is held by the pedal.


@dataclass(frozen=True, eq=False)
class Engraving:
    notes: WrittenNotes
    measures: list[Measure]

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
    *,
    key: Key | None = None,
    min_note_value: int | None = None,
    staves: NDArray | None = None,
    file_keys: Collection[Key] = (),
    is_transcription: bool = False,
) -> Engraving:
    """The score of `notes`, which must not be empty.

    Args:
        key: The key of the whole piece.
        staves: Each note's staff, where the source states it.
        file_keys: Key signatures that the source states. They settle enharmonic choices.
        is_transcription: The velocities are on the transcriber's scale, not an instrument's.
    """
    notes = _raise_subsonic_pitches(notes)
    order = np.lexsort((notes["pitch"], rhythm.onset_tick))
    quantized = _make_quantized_notes(notes, rhythm)
    main = order[np.isin(rhythm.role[order], (NoteRole.NORMAL, NoteRole.TRILL_MAIN))]
    written = np.zeros(len(notes), WRITTEN_NOTE_DTYPE)
    written["onset_tick"], written["pitch"] = rhythm.onset_tick, notes["pitch"]
    written["staff"][main] = assign_staves(quantized[main]) if staves is None else staves[main]
    is_sustained = notes["sounding_sec"] > notes["duration_sec"] + _MIN_SUSTAIN_SEC
    _assign_durations(written, quantized, main, rhythm, min_note_value, is_sustained)
    for name in ("staff", "voice"):
        written[name] = written[name][rhythm.main_index]

    bar_starts = rhythm.bars["start_tick"]
    keys = [key] * len(bar_starts) if key else None
    keys = keys or estimate_key_signatures(quantized[main], bar_starts, file_keys)
    bar = np.searchsorted(bar_starts, rhythm.onset_tick, "right") - 1
    fifths = np.array([key.fifths for key in keys])[bar]
    written["tonal_pitch_class"] = _spell_notes(quantized, fifths, rhythm.role)

    measures = _make_measures(rhythm, keys, written)
    fill_measures(measures, collect_chords(written, notes["onset_sec"], rhythm))
    add_accidentals(measures)
    add_clefs(measures)
    marks.add_tempo_marks(measures, rhythm)
    marks.add_dynamic_marks(measures, notes[main], rhythm.onset_tick[main], is_transcription)
    marks.add_pedal_marks(measures, pedal, rhythm, rhythm.onset_tick)
    return Engraving(written, measures)


def engrave_silence(time_signature: TimeSignature | None, key: Key | None) -> Engraving:
    """One measure of rest."""
    measures = [Measure(1, 0, 0, time_signature or TimeSignature(4, 4), key or Key())]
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
    """In the order of `notes`. A trill's main note is held until the trill's last release."""
    release_sec = notes["onset_sec"] + notes["duration_sec"]
    is_trill = rhythm.role == NoteRole.TRILL
    np.maximum.at(release_sec, rhythm.main_index[is_trill], release_sec[is_trill])
    bars = rhythm.bars
    signatures = [TimeSignature(*pair) for pair in bars[["numerator", "denominator"]].tolist()]
    bar = np.searchsorted(bars["start_tick"], rhythm.onset_tick, "right") - 1
    quantized = np.zeros(len(notes), QUANTIZED_NOTE_DTYPE)
    quantized["onset_tick"], quantized["pitch"] = rhythm.onset_tick, notes["pitch"]
    quantized["onset_sec"] = notes["onset_sec"]
    quantized["duration_sec"] = release_sec - notes["onset_sec"]
    onset, release = map(rhythm.convert_to_ticks, (notes["onset_sec"], release_sec))
    quantized["held_ticks"] = release - onset
    quantized["bar_ticks"] = np.array([signature.bar_ticks for signature in signatures])[bar]
    quantized["beat_ticks"] = np.array([signature.beat_ticks for signature in signatures])[bar]
    ticks_to_bar_line = (bars["start_tick"] + bars["tick_count"])[bar] - rhythm.onset_tick
    quantized["bar_offset"] = quantized["bar_ticks"] - ticks_to_bar_line
    return quantized


def _assign_durations(
    written: WrittenNotes,
    quantized: QuantizedNotes,
    main: NDArray,
    rhythm: Rhythm,
    min_note_value: int | None,
    is_sustained: NDArray,
) -> None:
    """Set the duration, voice and staccato flag of the rows `main` of `written`."""
    onset_tick, restrike_ticks = written["onset_tick"][main], np.zeros(len(written))
    restrike_ticks[main] = find_next_onsets(onset_tick, written["pitch"][main]) - onset_tick
    for staff in np.unique(written["staff"][main]).tolist():
        rows, other_rows = (main[(written["staff"][main] == staff) == x] for x in (True, False))
        ticks, written["voice"][rows] = assign_voices(
            quantized[rows],
            staff,
            written["onset_tick"][other_rows],
            restrike_ticks[rows],
            min_ticks=4 * TICKS_PER_QUARTER // min_note_value if min_note_value else 1,
            has_exact_releases=rhythm.is_from_grid,
        )
        written["duration_ticks"][rows] = ticks
        is_staccato = marks.find_staccato_notes(quantized[rows], ticks, is_sustained[rows])
        written["is_staccato"][rows] = is_staccato


def _spell_notes(quantized: QuantizedNotes, fifths: NDArray, role: NDArray) -> NDArray[np.int64]:
    """Tonal pitch classes. Grace notes count as a chord before their beat, and trills after it."""
    notes = quantized.copy()
    notes["onset_tick"] = 3 * notes["onset_tick"] + (role != NoteRole.GRACE)
    notes["onset_tick"] += role == NoteRole.TRILL
    order = np.lexsort((notes["pitch"], notes["onset_tick"]))
    return spell_pitches(notes[order], fifths[order])[np.argsort(order)]


def _make_measures(rhythm: Rhythm, keys: list[Key], written: WrittenNotes) -> list[Measure]:
    """Empty measures for the bars of `rhythm`, and for a last chord that is tied over them.

    A played final chord that already lasts a beat ends at the bar line: `written` is cut there.
    """
    measures = []
    fields = ["number", "start_tick", "tick_count", "numerator", "denominator"]
    for (number, start, count, *pair), key in zip(rhythm.bars[fields].tolist(), keys, strict=True):
        signature = TimeSignature(*pair)
        first_offset = signature.bar_ticks - count
        measures.append(Measure(number, start - first_offset, first_offset, signature, key))
    onset, last = written["onset_tick"], measures[-1]
    if not rhythm.is_from_grid:
        is_syncopated = last.end_tick - onset.max() < last.time_signature.beat_ticks
        end_tick = last.end_tick + is_syncopated * last.time_signature.bar_ticks
        written["duration_ticks"] = np.minimum(written["duration_ticks"], end_tick - onset)
    while last.end_tick < (onset + written["duration_ticks"]).max():
        last = Measure(last.number + 1, last.end_tick, 0, last.time_signature, last.key)
        measures.append(last)
    return measures
