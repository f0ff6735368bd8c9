"""Fast readers for the rhythm of MusicXML, kern and MIDI files.

They keep only what the beat model is trained on. partitura needs about a second for each score,
which is over an hour for the corpus.
"""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntFlag
from functools import lru_cache
from itertools import accumulate
from xml.etree import ElementTree

import mido
import numpy as np

_STEP_PITCH = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))


class Mark(IntFlag):
    GRACE = 1
    TRILL = 2
    MORDENT = 4
    ARPEGGIO = 8
    STACCATO = 16
    FERMATA = 32
    LEFT_HAND = 64
    VOCAL = 128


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
_KERN_MARKS = {
    "qQ": Mark.GRACE,
    "tT": Mark.TRILL,
    "mMwWS$": Mark.MORDENT,
    ":": Mark.ARPEGGIO,
    "'`": Mark.STACCATO,
    ";": Mark.FERMATA,
}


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
    """

    notes: list[list[float]] = field(default_factory=list)
    bars: list[tuple[float, float, int, int]] = field(default_factory=list)
    tempos: list[tuple[float, float]] = field(default_factory=list)
    pedal: list[tuple[float, float]] = field(default_factory=list)
    tempo_text: str = ""
    note_ids: list[str | None] = field(default_factory=list)
    _last_note: dict[tuple[int, int], list[float]] = field(default_factory=dict)

    def add_note(self, onset: float, duration: float, pitch: int, marks: int, tied: bool) -> None:
        """Append a note or, if it is `tied` from the previous note of `pitch`, extend that one."""
        key = pitch, marks & Mark.VOCAL.value
        previous = self._last_note.get(key)
        if tied and previous:
            previous[1] = max(previous[1], onset + duration - previous[0])
        else:
            self._last_note[key] = [onset, duration, pitch, 0, marks]
            self.notes.append(self._last_note[key])


def read_musicxml(content: bytes, piano_part: str | None = None) -> ScoreEvents:
    """Read all parts. If `piano_part` is given, notes of the other parts are marked VOCAL."""
    parts = ElementTree.fromstring(content).findall("part")
    events = ScoreEvents()
    divisions, signature, bar_start = [1.0] * len(parts), (4, 4), 0.0
    for measures in zip(*(part.findall("measure") for part in parts), strict=False):
        bar_end = bar_start
        for part_index, measure in enumerate(measures):
            is_vocal = piano_part is not None and parts[part_index].get("id") != piano_part
            part_marks = int(Mark.VOCAL if is_vocal else 0)
            cursor = onset = bar_start
            for element in measure:
                duration = float(element.findtext("duration") or 0) / divisions[part_index]
                if element.tag == "note":
                    if element.find("chord") is None:
                        onset, cursor = cursor, cursor + duration
                    _add_xml_note(events, element, onset, duration, part_marks)
                elif element.tag in ("backup", "forward"):
                    cursor += duration if element.tag == "forward" else -duration
                elif element.tag == "attributes":
                    divisions[part_index] = float(
                        element.findtext("divisions") or divisions[part_index]
                    )
                    if (numerator := element.findtext("time/beats") or "").isdigit():
                        signature = int(numerator), int(element.findtext("time/beat-type") or 4)
                elif element.tag in ("direction", "sound"):
                    for sound in element.iter("sound"):
                        if tempo := float(sound.get("tempo", 0)):
                            events.tempos.append((cursor, 60 / tempo))
                    if not events.bars:
                        events.tempo_text += " ".join(w.text or "" for w in element.iter("words"))
                bar_end = max(bar_end, cursor)
        events.bars.append((bar_start, bar_end - bar_start, *signature))
        bar_start = bar_end
    return events


def _add_xml_note(
    events: ScoreEvents, note: ElementTree.Element, onset: float, duration: float, marks: int
) -> None:
    children = {child.tag: child for child in note.iter()}
    if "step" not in children or "cue" in children:
        return
    pitch = _STEP_PITCH[children["step"].text or "C"] + 12 * int(children["octave"].text or 4) + 12
    if "alter" in children:
        pitch += round(float(children["alter"].text or 0))
    for tag in children.keys() & _XML_MARKS.keys():
        marks |= _XML_MARKS[tag].value
    if "staff" in children and children["staff"].text != "1":
        marks |= Mark.LEFT_HAND.value
    tied = "tie" in children and any(tie.get("type") == "stop" for tie in note.findall("tie"))
    events.add_note(onset, duration, pitch, marks, tied)
    if len(events.note_ids) < len(events.notes):
        events.note_ids.append(note.get("id"))


@lru_cache(maxsize=100_000)
def _parse_kern_note(token: str) -> tuple[float | None, int | None, int, bool]:
    """Return duration (None if not stated), pitch (None for a rest), marks, and tie end."""
    marks = sum(mark.value for signs, mark in _KERN_MARKS.items() if set(signs) & set(token))
    duration = None
    if marks & Mark.GRACE:
        duration = 0.0
    elif value := re.search(r"(\d+)(?:%(\d+))?", token):
        reciprocal = int(value[1]) / int(value[2] or 1) or 0.5 ** len(value[1])
        duration = 4 / reciprocal * (2 - 0.5 ** token.count("."))
    letters = re.search(r"([a-gA-G])\1*", token)
    if not letters or "r" in token:
        return duration, None, marks, False
    octave = 3 + len(letters[0]) if letters[1].islower() else 4 - len(letters[0])
    pitch = _STEP_PITCH[letters[1].upper()] + 12 * octave + 12 + token.count("#") - token.count("-")
    return duration, pitch, marks, "]" in token or "_" in token


def read_kern(content: bytes) -> ScoreEvents:
    """Read the **kern spines. The leftmost one is the left hand."""
    events = ScoreEvents()
    staves: list[int | None] = []  # For each spine; None if it is not **kern.
    ends: list[float] = []  # For each spine, the end of its current note.
    now = bar_start = 0.0
    signature = 4, 4
    for line in [*content.decode(errors="replace").splitlines(), "="]:
        tokens = line.split("\t")
        if line.startswith("!!!OMD") and not events.tempo_text:
            events.tempo_text = line
        elif line.startswith("**"):
            staves = [index if token == "**kern" else None for index, token in enumerate(tokens)]
            ends = [now] * len(staves)
        elif line.startswith("*"):
            if meter := re.search(r"\*M(\d+)/(\d+)", line):
                signature = int(meter[1]), int(meter[2])
            if tempo := re.search(r"\*MM([1-9]\d*)", line):
                events.tempos.append((now, 60 / int(tempo[1])))
            sources = _map_kern_spines(tokens[: len(staves)])
            staves, ends = [staves[i] for i in sources], [ends[i] for i in sources]
        elif line.startswith("="):
            if now > bar_start:
                events.bars.append((bar_start, now - bar_start, *signature))
            bar_start, ends = now, [now] * len(ends)
        elif line and not line.startswith("!"):
            has_duration = False
            for spine, (token, staff) in enumerate(zip(tokens, staves, strict=False)):
                if staff is None or token == ".":
                    continue
                chord = [_parse_kern_note(note) for note in token.split()]
                chord_duration = (chord[0][0] if chord else 0) or 0.0
                for duration, pitch, marks, tied in chord:
                    if pitch is not None:
                        marks |= Mark.LEFT_HAND.value * (staff == 0)
                        events.add_note(now, duration or chord_duration, pitch, marks, tied)
                if chord_duration:
                    ends[spine], has_duration = now + chord_duration, True
            if has_duration:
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
    """Read a sequenced file. Notes under the file's median pitch are marked LEFT_HAND."""
    midi = mido.MidiFile(file=io.BytesIO(content), clip=True)
    events = ScoreEvents()
    signatures, controls = {0.0: (4, 4)}, []
    for track in midi.tracks:
        held: dict[int, list[list[float]]] = defaultdict(list)
        for tick, message in zip(accumulate(m.time for m in track), track, strict=True):
            now = tick / midi.ticks_per_beat
            if message.type == "note_on" and message.velocity:
                events.notes.append([now, 0.25, message.note, message.velocity, 0])
                held[message.note].append(events.notes[-1])
            elif message.type in ("note_on", "note_off") and held[message.note]:
                note = held[message.note].pop(0)
                note[1] = now - note[0]
            elif message.type == "set_tempo":
                events.tempos.append((now, message.tempo / 1e6))
            elif message.type == "time_signature":
                signatures[now] = message.numerator, message.denominator
            elif message.is_cc(64):
                controls.append((now, message.value >= 64))
    median_pitch = np.median([note[2] for note in events.notes])
    for note in events.notes:
        note[4] = Mark.LEFT_HAND.value * (note[2] < median_pitch)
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
