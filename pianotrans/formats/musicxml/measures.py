"""Parsing of each part's `<measure>` elements. Times are in quarter notes within the measure."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field

from pianotrans.formats.musicxml.document import MAX_ELEMENT_COUNTS, Element, check_count
from pianotrans.formats.musicxml.measure_repeats import copy_staff, update_measure_repeats
from pianotrans.formats.musicxml.written_note import POSITION_DECIMALS, WrittenNote
from pianotrans.music.spelling import Key, SpelledPitch
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import wrap_file_errors

_TYPE_QUARTERS = {
    name: 8 / 2**index
    for index, name in enumerate(
        "breve whole half quarter eighth 16th 32nd 64th 128th 256th 512th 1024th".split()
    )
}
_STEP_SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
_MAX_DURATION_QUARTERS = 1024
MAX_MEASURE_ELEMENTS = 10_000  # Notes, rests and directions. Some pieces have no bar lines.


@dataclass(eq=False)
class PartMeasure:
    """One measure of one part.

    Attributes:
        time_signature: (numerator, denominator), or None if the measure is unmetered.
        length: The end of the last note, rest or `<forward>`, excluding whole-bar rests.
        bar_rest_length: The stated duration of the longest whole-bar rest.
        fermatas: The onsets of the notes and rests that have a fermata.
        marks: (position, element) of each `<barline>`, `<direction>` and `<sound>`.
        note_elements: (onset, element) of each `<note>`, including rests, in document order.
    """

    number: str
    is_implicit: bool
    time_signature: tuple[int, int] | None = None
    key: Key | None = None
    length: float = 0.0
    bar_rest_length: float = 0.0
    notes: list[WrittenNote] = field(default_factory=list)
    fermatas: list[float] = field(default_factory=list)
    marks: list[tuple[float, Element]] = field(default_factory=list)
    note_elements: list[tuple[float, Element]] = field(default_factory=list)


def read_measures(root: Element, path: PathLike) -> list[list[PartMeasure]]:
    """Return the measures of each part.

    In `root`, each `<note>` gets a unique id, and the notes of bar-repeat signs are written out.
    """
    parts = []
    used_ids: set[str] = set()
    for index, part in enumerate(root.iterchildren("part")):
        reader = _PartReader(index, len(used_ids))
        parts.append(reader.read_part(part, path))
        reader.assign_ids(used_ids)
    part_notes = [[note for measure in measures for note in measure.notes] for measures in parts]
    if len(parts) == 2 and all(len({note.staff for note in notes}) == 1 for notes in part_notes):
        for staff, notes in enumerate(part_notes, 1):  # One part for each hand.
            for note in notes:
                note.staff = staff
    return parts


class _Cursor:
    """The position in a measure, corrected for tuplet durations that the file has rounded."""

    def __init__(self) -> None:
        self.position = 0.0
        self._rounding_error = 0.0
        self._visited_positions = {0.0}

    def advance(self, duration: float, stated_duration: float) -> None:
        self.position = max(self.position + duration, 0)
        self._rounding_error += abs(stated_duration - duration)
        self._visited_positions.add(self.position)

    def seek(self, distance: float) -> None:
        """Apply a `<backup>` or `<forward>`, whose distance may include the rounding error."""
        target = max(self.position + distance, 0)
        if self._rounding_error > 1e-9:
            nearest = min(self._visited_positions, key=lambda position: abs(position - target))
            if abs(nearest - target) <= self._rounding_error + 1e-9:
                target = nearest
        if not target:
            self._rounding_error = 0
        self.position = target


class _PartReader:
    """The state that `<attributes>` carries from one measure to the next."""

    def __init__(self, part_index: int, note_count: int) -> None:
        """`note_count` is the number of `<note>` elements in the earlier parts."""
        self._part_index, self._note_count = part_index, note_count
        self._divisions = 1.0
        self._repeat_lengths: dict[int | None, int] = {}  # In measures, by staff.
        self._time_signature: tuple[int, int] | None = None
        # (semitones, fifths) by staff.
        self._transpositions: dict[int | None, tuple[int, int]] = {}
        self._start = 0.0
        self._measures: list[PartMeasure] = []
        self._elements: dict[float, dict[str, list]] = defaultdict(lambda: defaultdict(list))

    def read_part(self, part: Element, path: PathLike) -> list[PartMeasure]:
        for element in part.iterchildren("measure"):
            cause = f"invalid pitch, duration or signature in measure {element.get('number')}"
            with wrap_file_errors(path, cause, ValueError, KeyError, ArithmeticError):
                self._expand_measure_repeats(element)
                check_count(path, "elements in one measure", len(element), MAX_MEASURE_ELEMENTS)
                self._measures.append(self._read_measure(element))
            self._note_count += len(self._measures[-1].note_elements)
            check_count(path, "notes", self._note_count, MAX_ELEMENT_COUNTS["note"])
        return self._measures

    def assign_ids(self, used_ids: set[str]) -> None:
        """Generate the missing ids, and add a suffix to each id that `used_ids` already has."""
        # Generated ids equal partitura's: notes and rests are counted by onset, then by kind.
        groups = (x for onset in sorted(self._elements) for x in self._elements[onset].values())
        for index, (element, note) in enumerate(item for group in groups for item in group):
            note_id = element.get("id") or f"p{self._part_index}{'n' if note else 'r'}{index}"
            while note_id in used_ids:
                note_id = f"{note_id}.{len(used_ids)}"
            used_ids.add(note_id)
            element.set("id", note_id)
            if note:
                note.id = note_id

    def _expand_measure_repeats(self, element: Element) -> None:
        update_measure_repeats(element, self._repeat_lengths)
        for staff, length in self._repeat_lengths.items():
            if length <= len(self._measures):
                copy_staff(self._measures[-length].note_elements, element, staff, self._divisions)

    def _read_measure(self, element: Element) -> PartMeasure:
        measure = PartMeasure(element.get("number", ""), element.get("implicit") == "yes")
        cursor, chord_onset = _Cursor(), 0.0
        for child in element:
            if child.tag == "note":
                chord_onset = self._read_note(child, measure, cursor, chord_onset)
            elif child.tag == "backup":
                cursor.seek(-self._to_quarters(child.find("duration")))
            elif child.tag == "forward":
                cursor.seek(self._to_quarters(child.find("duration")))
                measure.length = max(measure.length, cursor.position)
            elif child.tag == "attributes":
                self._read_attributes(child, measure)
            elif child.tag in ("barline", "direction", "sound"):
                measure.marks.append((cursor.position, child))
        measure.time_signature = self._time_signature
        self._start += max(measure.length, measure.bar_rest_length)
        return measure

    def _to_quarters(self, duration: Element) -> float:
        quarters = 0 if duration is None else float(duration.text or 0) / self._divisions
        if not abs(quarters) <= _MAX_DURATION_QUARTERS:
            raise ValueError(f"duration of {quarters} quarter notes")
        return quarters

    def _read_attributes(self, attributes: Element, measure: PartMeasure) -> None:
        self._divisions = float(attributes.findtext("divisions") or self._divisions)
        if (time := attributes.find("time")) is not None:
            self._time_signature = _parse_time_signature(time)
        for transpose in attributes.iterchildren("transpose"):
            semitones = round(float(transpose.findtext("chromatic") or 0))
            steps = int(transpose.findtext("diatonic") or round(semitones * 7 / 12))
            octaves = int(transpose.findtext("octave-change") or 0)
            staff = _parse_integer(transpose.get("number"), 0) or None
            if staff is None:
                self._transpositions.clear()
            self._transpositions[staff] = semitones + 12 * octaves, 7 * semitones - 12 * steps
        if (fifths := attributes.findtext("key/fifths")) and measure.key is None:
            is_minor = attributes.findtext("key/mode", "").strip() in ("minor", "aeolian")
            measure.key = Key(int(fifths) + self._get_transposition(1)[1], is_minor)

    def _get_transposition(self, staff: int) -> tuple[int, int]:
        return self._transpositions.get(staff) or self._transpositions.get(None, (0, 0))

    def _read_note(
        self, element: Element, measure: PartMeasure, cursor: _Cursor, chord_onset: float
    ) -> float:
        """Add a note or a rest to `measure`, advance `cursor`, and return the onset."""
        children = {child.tag: child for child in element}
        stated = 0 if "grace" in children else self._to_quarters(children.get("duration"))
        duration = stated
        if stated and "time-modification" in children:
            exact = _compute_tuplet_quarters(element)
            duration = exact if exact and abs(exact - stated) * self._divisions < 1 else stated
        onset = chord_onset if "chord" in children else cursor.position
        if "chord" not in children:
            cursor.advance(duration, stated)
        if "rest" in children and not onset and _is_bar_rest(element):
            measure.bar_rest_length = max(measure.bar_rest_length, duration)
        else:
            measure.length = max(measure.length, cursor.position)
        if "notations" in children and element.find("notations/fermata") is not None:
            measure.fermatas.append(onset)
        measure.note_elements.append((onset, element))
        note, kind = None, "rest"
        if "pitch" in children:
            note = self._make_note(element, children, onset, max(duration, 0))
            kind = "grace" if note.is_grace else "note"
            measure.notes.append(note)
        self._elements[round(self._start + onset, POSITION_DECIMALS)][kind].append((element, note))
        return onset

    def _make_note(
        self, element: Element, children: dict[str, Element], onset: float, duration: float
    ) -> WrittenNote:
        spelling = {child.tag: (child.text or "").strip() for child in children["pitch"]}
        step, alter = spelling["step"].upper(), round(float(spelling.get("alter") or 0))
        staff, voice = (
            _parse_integer(children[tag].text, 1) if tag in children else 1
            for tag in ("staff", "voice")
        )
        semitones, fifths = self._get_transposition(staff)
        pitch = 12 * (int(spelling["octave"]) + 1) + _STEP_SEMITONES[step] + alter + semitones
        if fifths:
            step, alter, _ = SpelledPitch.from_step(pitch, step, alter, fifths)
        has_notehead = "notehead" not in children or children["notehead"].text != "none"
        note = WrittenNote(
            *(onset, onset + duration, pitch, step, alter, staff, voice, len(self._measures)),
            is_grace="grace" in children,
            is_chord_member="chord" in children,
            is_visible=element.get("print-object") != "no" and has_notehead,
            is_optional="cue" in children,
            part_index=self._part_index,
        )
        if "tie" in children or "notations" in children:
            note.marks = _read_marks(element)
        return note


def _read_marks(note: Element) -> set[str | tuple[str, str]]:
    marks: set[str | tuple[str, str]] = set()
    for mark in note.iter("tie", "tied", "glissando", "slide", "ornaments"):
        for item in mark if mark.tag == "ornaments" else [mark]:
            tag = {"tied": "tie", "slide": "glissando"}.get(item.tag, item.tag)
            marks |= {tag, (tag, item.get("type", ""))}
    return marks


def _parse_integer(text: str | None, default: int) -> int:
    match = re.search(r"\d+", text or "")
    return int(match[0]) if match else default


def _parse_time_signature(time: Element) -> tuple[int, int] | None:
    """Add up composite signatures, such as 3+2/8 or 2/4 + 3/8."""
    terms = [
        (sum(map(int, re.findall(r"\d+", beats.text or ""))), _parse_integer(beat_type.text, 0))
        for beats, beat_type in zip(time.findall("beats"), time.findall("beat-type"), strict=False)
    ]
    if not terms or not all(count and unit for count, unit in terms):
        return None
    denominator = math.lcm(*(unit for _, unit in terms))
    numerator = sum(count * denominator // unit for count, unit in terms)
    if 4 * numerator > _MAX_DURATION_QUARTERS * denominator:
        raise ValueError(f"time signature of {numerator}/{denominator}")
    return numerator, denominator


def _compute_tuplet_quarters(note: Element) -> float:
    """Return the duration that the note's type, dots and tuplet ratio imply, or 0."""
    actual_count = _parse_integer(note.findtext("time-modification/actual-notes"), 0)
    normal_count = _parse_integer(note.findtext("time-modification/normal-notes"), 0)
    quarters = _TYPE_QUARTERS.get(note.findtext("type"), 0) * (2 - 0.5 ** len(note.findall("dot")))
    return quarters * normal_count / actual_count if actual_count else 0


def _is_bar_rest(note: Element) -> bool:
    is_whole = note.findtext("type") in ("whole", "breve")
    return is_whole or note.find("rest").get("measure") == "yes"
