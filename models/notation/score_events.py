"""The corpus's MusicXML, kern and MIDI files as the events that the models are trained on."""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntFlag
from functools import lru_cache
from itertools import accumulate

import mido
import numpy as np
from lxml import etree

from pianotrans.formats.musicxml.bars import lay_out_bars
from pianotrans.formats.musicxml.measures import PartMeasure, read_measures
from pianotrans.formats.musicxml.ties import merge_ties
from pianotrans.music.spelling import SpelledPitch, parse_key


class Mark(IntFlag):
    GRACE = 1
    TRILL = 2
    MORDENT = 4
    ARPEGGIO = 8
    STACCATO = 16
    FERMATA = 32
    LEFT_HAND = 64
    VOCAL = 128
    HARMONY = 256  # A tone of a chord symbol, which is not played. The lowest is the root.


_XML_MARKS = {
    "grace": Mark.GRACE,
    "trill-mark": Mark.TRILL,
    "mordent": Mark.MORDENT,
    "inverted-mordent": Mark.MORDENT,
    "turn": Mark.MORDENT,
    "arpeggiate": Mark.ARPEGGIO,
    "staccato": Mark.STACCATO,
    "staccatissimo": Mark.STACCATO,
    "fermata": Mark.FERMATA,
}
_TRACK_MARKS = {"MELODY": Mark.VOCAL, "CHORDS": Mark.HARMONY}  # POP909's track names.
_KERN_MARKS = {
    "qQ": Mark.GRACE,
    "tT": Mark.TRILL,
    "mMwWS$": Mark.MORDENT,
    ":": Mark.ARPEGGIO,
    "'`": Mark.STACCATO,
    ";": Mark.FERMATA,
}
_KERN_STAFF_CROSSING = re.compile(r"[a-gA-G][#n-]*[Xy]*([<>])")


@dataclass
class ScoreEvents:
    """A score with all times in quarter notes.

    Attributes:
        notes: Rows of [onset, duration, pitch, velocity or 0, marks], with ties merged.
        bars: Rows of (start, length, numerator, denominator).
        tempos: Rows of (start, seconds per quarter note).
        pedal: Rows of (down, up).
        tempo_text: The first tempo indication in words.
        note_ids: The MusicXML id of each of `notes`.
        spellings: The index of each of `notes` on the line of fifths. MIDI has none.
        key_signatures: Rows of (start, count of sharps).
        harmonies: Rows of (start, root, MusicXML kind, bass), with indices on the line of fifths.
    """

    notes: list[list[float]] = field(default_factory=list)
    bars: list[tuple[float, float, int, int]] = field(default_factory=list)
    tempos: list[tuple[float, float]] = field(default_factory=list)
    pedal: list[tuple[float, float]] = field(default_factory=list)
    tempo_text: str = ""
    note_ids: list[str | None] = field(default_factory=list)
    spellings: list[int] = field(default_factory=list)
    key_signatures: list[tuple[float, int]] = field(default_factory=list)
    harmonies: list[tuple[float, int, str, int]] = field(default_factory=list)


def read_musicxml(content: bytes, piano_part: str | None = None) -> ScoreEvents:
    """Read all parts. If `piano_part` is given, notes of the other parts are marked VOCAL."""
    root = etree.fromstring(content, etree.XMLParser(remove_blank_text=True, remove_comments=True))
    for harmony in list(root.iter("harmony")):  # The reader keeps the positions of directions.
        harmony.tag = "direction"
    parts = read_measures(root, "score")
    bars = lay_out_bars(parts)
    marks_by_id: dict[str, int] = defaultdict(int)
    for element in root.iter(*_XML_MARKS):
        for note in element.iterancestors("note"):
            marks_by_id[note.get("id")] |= _XML_MARKS[element.tag].value
    events = ScoreEvents()
    rows = bars[["start", "end", "count", "unit"]].tolist()
    events.bars = [(start, end - start, count, unit) for start, end, count, unit in rows]
    for part, measures in zip(root.iterchildren("part"), parts, strict=True):
        is_vocal = piano_part is not None and part.get("id") != piano_part
        _add_directions(events, measures, has_keys=not is_vocal)
        for note in merge_ties([note for measure in measures for note in measure.notes], []):
            marks = marks_by_id.get(note.id, 0) | Mark.VOCAL.value * is_vocal
            marks |= Mark.LEFT_HAND.value * (note.staff > 1)
            if not note.is_optional:
                events.notes.append([note.onset, note.end - note.onset, note.pitch, 0, marks])
                events.note_ids.append(note.id)
                events.spellings.append(SpelledPitch(note.step, note.alter, 0).fifths)
    return events


def _add_directions(events: ScoreEvents, measures: list[PartMeasure], has_keys: bool) -> None:
    for measure, (start, *_) in zip(measures, events.bars, strict=False):
        if measure.key and has_keys:
            events.key_signatures.append((start, measure.key.fifths))
        for position, element in measure.marks:
            for sound in element.iter("sound"):
                if tempo := float(sound.get("tempo", 0)):
                    events.tempos.append((start + position, 60 / tempo))
            if (root := _read_chord_note(element, "root")) is not None:
                bass, kind = _read_chord_note(element, "bass"), element.findtext("kind", "").strip()
                events.harmonies.append(
                    (start + position, root, kind, root if bass is None else bass)
                )
            if not start:
                events.tempo_text += " ".join(w.text or "" for w in element.iter("words"))


def _read_chord_note(harmony: etree._Element, tag: str) -> int | None:
    step, alter = (harmony.findtext(f"{tag}/{tag}-{name}") for name in ("step", "alter"))
    return SpelledPitch(step, round(float(alter or 0)), 0).fifths if step else None


@lru_cache(maxsize=100_000)
def _parse_kern_note(token: str) -> tuple[float | None, SpelledPitch | None, int]:
    """Return duration (None if not stated), pitch (None for a rest) and marks."""
    marks = sum(mark.value for signs, mark in _KERN_MARKS.items() if set(signs) & set(token))
    duration = None
    if marks & Mark.GRACE:
        duration = 0.0
    elif value := re.search(r"(\d+)(?:%(\d+))?", token):
        reciprocal = int(value[1]) / int(value[2] or 1) or 0.5 ** len(value[1])
        duration = 4 / reciprocal * (2 - 0.5 ** token.count("."))
    letters = re.search(r"([a-gA-G])\1*", token)
    if not letters or "r" in token:
        return duration, None, marks
    octave = 3 + len(letters[0]) if letters[1].islower() else 4 - len(letters[0])
    alter = token.count("#") - token.count("-")
    return duration, SpelledPitch(letters[1].upper(), alter, octave), marks


def read_kern(content: bytes) -> ScoreEvents:
    """Read the **kern spines. The leftmost one is the left hand, unless its staff is stated."""
    events = ScoreEvents()
    last_notes: dict[int, list[float]] = {}  # By pitch, for ties.
    staves: list[int | None] = []  # For each spine: 1 or 2, or None if it is not **kern.
    ends: list[float] = []  # For each spine, the end of its current note.
    now = bar_start = 0.0
    signature = 4, 4
    for line in [*content.decode(errors="replace").splitlines(), "="]:
        tokens = line.split("\t")
        if line.startswith("!!!OMD") and not events.tempo_text:
            events.tempo_text = line
        elif line.startswith("**"):
            staves = [1 + (i == 0) if token == "**kern" else None for i, token in enumerate(tokens)]
            ends = [now] * len(staves)
        elif line.startswith("*"):
            if meter := re.search(r"\*M(\d+)/(\d+)", line):
                signature = int(meter[1]), int(meter[2])
            if tempo := re.search(r"\*MM([1-9]\d*)", line):
                events.tempos.append((now, 60 / int(tempo[1])))
            if key := re.search(r"\*k\[(.*?)\]", line):
                events.key_signatures.append((now, key[1].count("#") - key[1].count("-")))
            for spine, token in enumerate(tokens[: len(staves)]):
                if staves[spine] and token.startswith("*staff"):
                    staves[spine] = 1 + (token != "*staff1")
            sources = _map_kern_spines(tokens[: len(staves)])
            staves, ends = [staves[i] for i in sources], [ends[i] for i in sources]
        elif line.startswith("="):
            if now > bar_start:
                events.bars.append((bar_start, now - bar_start, *signature))
            bar_start, ends = now, [now] * len(ends)
        elif line and not line.startswith("!"):
            has_duration = has_grace_note = False
            for spine, (token, staff) in enumerate(zip(tokens, staves, strict=False)):
                if staff is None or token == ".":
                    continue
                chord = [_parse_kern_note(note) for note in token.split()]
                chord_duration = (chord[0][0] if chord else 0) or 0.0
                for text, (duration, spelled, marks) in zip(token.split(), chord, strict=True):
                    if spelled is None:
                        continue
                    duration, previous = duration or chord_duration, last_notes.get(spelled.pitch)
                    if previous and ("]" in text or "_" in text):
                        previous[1] = max(previous[1], now + duration - previous[0])
                        continue
                    if crossing := _KERN_STAFF_CROSSING.search(text):
                        marks |= Mark.LEFT_HAND.value * (crossing[1] == "<")
                    else:
                        marks |= Mark.LEFT_HAND.value * (staff == 2)
                    events.notes.append([now, duration, spelled.pitch, 0, marks])
                    events.spellings.append(spelled.fifths)
                    if "[" in text or not previous or previous[0] < now:
                        last_notes[spelled.pitch] = events.notes[-1]
                has_grace_note |= any(marks & Mark.GRACE for _, _, marks in chord)
                if chord_duration:
                    ends[spine], has_duration = now + chord_duration, True
            if has_duration and not has_grace_note:
                now = min(end for end in ends if end > now + 1e-9)
    return events


def _map_kern_spines(tokens: list[str]) -> list[int]:
    """Return the source index of each spine after a line that may split, merge or end spines."""
    sources = []
    for index, token in enumerate(tokens):
        is_merged = token == "*v" and index > 0 and tokens[index - 1] == "*v"
        if token != "*-" and not is_merged:
            sources += [index] * (2 if token == "*^" else 1)
    return sources


def read_midi(content: bytes) -> ScoreEvents:
    """Read a sequenced file. LEFT_HAND is a track named so, or else the lower half of the notes."""
    midi = mido.MidiFile(file=io.BytesIO(content), clip=True)
    events = ScoreEvents()
    signatures, controls = {0.0: (4, 4)}, []
    for track in midi.tracks:
        held: dict[int, list[list[float]]] = defaultdict(list)
        marks = Mark.LEFT_HAND.value * ("left" in track.name.lower())
        marks |= int(_TRACK_MARKS.get(track.name, 0))
        for tick, message in zip(accumulate(m.time for m in track), track, strict=True):
            now = tick / midi.ticks_per_beat
            if message.type == "note_on" and message.velocity:
                events.notes.append([now, 0.25, message.note, message.velocity, marks])
                held[message.note].append(events.notes[-1])
            elif message.type in ("note_on", "note_off") and held[message.note]:
                note = held[message.note].pop(0)
                note[1] = now - note[0]
            elif message.type == "set_tempo":
                events.tempos.append((now, message.tempo / 1e6))
            elif message.type == "time_signature":
                signatures[now] = message.numerator, message.denominator
            elif message.type == "key_signature":
                events.key_signatures.append((now, parse_key(message.key).fifths))
            elif message.is_cc(64):
                controls.append((now, message.value >= 64))
    if not any(int(note[4]) & Mark.LEFT_HAND for note in events.notes):
        median_pitch = np.median([note[2] for note in events.notes])
        for note in events.notes:
            note[4] += Mark.LEFT_HAND.value * (note[2] < median_pitch)
    end = max(note[0] + note[1] for note in events.notes)
    starts = sorted(signatures)
    for start, stop in zip(starts, [*starts[1:], end], strict=True):
        length = 4 * signatures[start][0] / signatures[start][1]
        for bar_start in np.arange(start, stop - 1e-6, length).tolist():
            events.bars.append((bar_start, min(length, stop - bar_start), *signatures[start]))
    states = np.array([*sorted(controls, key=lambda control: control[0]), (np.inf, False)])
    changes = np.minimum(states[np.diff(states[:, 1], prepend=0) != 0, 0], end)
    events.pedal = list(zip(changes[::2].tolist(), changes[1::2].tolist(), strict=True))
    return events
