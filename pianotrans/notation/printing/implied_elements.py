"""Staff counts, accidentals and beams for MusicXML that leaves them to the renderer.

Verovio draws only what a file states, and files from partitura state none of the three.
"""

from collections import defaultdict
from itertools import groupby

from lxml import etree

from pianotrans.formats.musicxml.measures import read_measures
from pianotrans.notation.engraving.accidentals import list_signature_alters
from pianotrans.notation.printing.musicxml_notes import ACCIDENTAL_NAMES

_BEAMED_TYPES = ("eighth", "16th", "32nd", "64th", "128th")
_TimedNotes = list[tuple[float, etree._Element]]  # Onsets in quarter notes from the downbeat.


def add_implied_elements(root: etree._Element) -> None:
    """Modify each part of `root`. A part that has any accidental, or any beam, keeps its own."""
    for part, measures in zip(root.findall("part"), read_measures(root, "score"), strict=True):
        first_attributes = part.find("measure/attributes")
        if first_attributes is not None and part.find("measure/attributes/staves") is None:
            staves = (x.text.strip() for x in part.iterfind("measure/note/staff") if x.text)
            etree.SubElement(first_attributes, "staves").text = max(staves, default="1")
        has_accidentals = part.find("measure/note/accidental") is not None
        has_beams = part.find("measure/note/beam") is not None
        fifths = 0  # As written: the reader's keys are at sounding pitch.
        for element, measure in zip(part.iterchildren("measure"), measures, strict=True):
            fifths = int(element.findtext("attributes/key/fifths") or fifths)
            count, unit = measure.time_signature or (4, 4)
            upbeat = max(4 * count / unit - measure.length, 0) if measure is measures[0] else 0
            notes = [(round(onset + upbeat, 6), note) for onset, note in measure.note_elements]
            if not has_accidentals:
                _add_accidentals(notes, fifths)
            if not has_beams:
                _add_beams(notes, 12 / unit if count % 3 == 0 and unit >= 8 else 1)


def _add_accidentals(notes: _TimedNotes, fifths: int) -> None:
    """An accidental holds for its staff and octave until the bar line."""
    signature = list_signature_alters(fifths)
    alters: dict[tuple, int] = {}
    for _, note in sorted(notes, key=lambda item: item[0]):
        step = note.findtext("pitch/step", "").strip()
        if step in signature and note.find("tie[@type='stop']") is None:
            line = note.findtext("staff"), step, note.findtext("pitch/octave")
            alter = round(float(note.findtext("pitch/alter", "").strip() or 0))
            if alter != alters.get(line, signature[step]) and alter in ACCIDENTAL_NAMES:
                etree.SubElement(note, "accidental").text = ACCIDENTAL_NAMES[alter]
            alters[line] = alter


def _add_beams(notes: _TimedNotes, beat_quarters: float) -> None:
    """Beam the consecutive short notes of a voice and staff within each beat."""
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
