"""Staff counts, accidentals and beams for MusicXML that leaves them to the renderer.

Verovio draws only what a file states, and files from partitura state none of the three.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from lxml import etree

_STEPS_BY_FIFTHS = "FCGDAEB"
_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
_BEAMED_TYPES = ("eighth", "16th", "32nd", "64th", "128th")


@dataclass(frozen=True)
class _Attributes:
    divisions: float = 1
    fifths: int = 0
    count: float = 4
    unit: float = 4


_TimedNotes = list[tuple[float, etree._Element]]  # Onsets in quarter notes from the downbeat.


def add_implied_elements(root: etree._Element) -> None:
    """Modify each part of `root`. A part that has any accidental, or any beam, keeps its own."""
    for part in root.findall("part"):
        staff_count = max((_read_number(n, "staff", 1) for n in part.iter("note")), default=1)
        first_attributes = part.find("measure/attributes")
        if first_attributes is not None and part.find("measure/attributes/staves") is None:
            etree.SubElement(first_attributes, "staves").text = f"{staff_count:.0f}"
        has_accidentals = part.find("measure/note/accidental") is not None
        has_beams = part.find("measure/note/beam") is not None
        for attributes, notes in _iter_measures(part):
            if not has_accidentals:
                _add_accidentals(notes, attributes.fifths)
            if not has_beams:
                _add_beams(notes, attributes)


def _read_number(element: etree._Element, path: str, default: float) -> float:
    """Return the number at `path`, or `default`. A sum such as 3+2 is a time signature's count."""
    try:
        return sum(map(float, element.findtext(path, "").split("+")))
    except ValueError:
        return default


def _iter_measures(part: etree._Element) -> Iterator[tuple[_Attributes, _TimedNotes]]:
    state = _Attributes()
    for index, measure in enumerate(part.findall("measure")):
        notes, position, onset, end = [], 0.0, 0.0, 0.0
        for element in measure:
            duration = _read_number(element, "duration", 0) / state.divisions
            if element.tag == "attributes":
                state = replace(
                    state,
                    divisions=_read_number(element, "divisions", 0) or state.divisions,
                    fifths=int(_read_number(element, "key/fifths", state.fifths)),
                    count=_read_number(element, "time/beats", 0) or state.count,
                    unit=_read_number(element, "time/beat-type", 0) or state.unit,
                )
            elif element.tag == "backup":
                position -= duration
            elif element.find("chord") is None:
                onset, position = position, position + duration
            if element.tag == "note":
                notes.append((onset, element))
            end = max(end, position)
        upbeat_offset = 0 if index else max(4 * state.count / state.unit - end, 0)
        yield state, [(round(onset + upbeat_offset, 6), note) for onset, note in notes]


def _add_accidentals(notes: _TimedNotes, fifths: int) -> None:
    """An accidental holds for its staff and octave until the bar line."""
    signature = {step: (fifths + 6 - i) // 7 for i, step in enumerate(_STEPS_BY_FIFTHS)}
    alters: dict[tuple, int] = {}
    for _, note in sorted(notes, key=lambda item: item[0]):
        step = note.findtext("pitch/step", "").strip()
        if step in signature and note.find("tie[@type='stop']") is None:
            line = note.findtext("staff"), step, note.findtext("pitch/octave")
            alter = round(_read_number(note, "pitch/alter", 0))
            if alter != alters.get(line, signature[step]) and alter in _ACCIDENTALS:
                etree.SubElement(note, "accidental").text = _ACCIDENTALS[alter]
            alters[line] = alter


def _add_beams(notes: _TimedNotes, attributes: _Attributes) -> None:
    """Beam the consecutive short notes of a voice and staff within each beat."""
    is_compound = attributes.count % 3 == 0 and attributes.unit >= 8
    beat_quarters = 12 / attributes.unit if is_compound else 1
    voices = defaultdict(list)
    for onset, note in notes:
        if note.find("chord") is None:
            is_grace = note.find("grace") is not None
            is_short = note.findtext("type") in _BEAMED_TYPES and note.find("rest") is None
            group = (onset // beat_quarters, note.findtext("staff"), is_grace) if is_short else None
            voices[note.findtext("voice")].append((group, note))
    for items in voices.values():
        for group, members in groupby(items, key=lambda item: item[0]):
            beamed = [note for _, note in members]
            if group and len(beamed) > 1:
                states = ["begin", *["continue"] * (len(beamed) - 2), "end"]
                for note, state in zip(beamed, states, strict=True):
                    etree.SubElement(note, "beam", number="1").text = state
