"""Reading of MusicXML scores: parse the measures, lay out the bars, then resolve the ties."""

import re
from itertools import chain

import numpy as np
from lxml import etree

from pianotrans.formats.musicxml.bars import group_measures, lay_out_bars
from pianotrans.formats.musicxml.document import check_count, parse_document
from pianotrans.formats.musicxml.jumps import find_jumps
from pianotrans.formats.musicxml.measures import read_measures
from pianotrans.formats.musicxml.ornaments import expand_ornaments
from pianotrans.formats.musicxml.parts import read_parts
from pianotrans.formats.musicxml.tempo_marks import read_tempo_marks
from pianotrans.formats.musicxml.ties import merge_ties
from pianotrans.formats.musicxml.written_note import POSITION_DECIMALS
from pianotrans.music.score import ORNAMENT_DTYPE, SCORE_NOTE_DTYPE, Score
from pianotrans.music.spelling import C_MAJOR
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import wrap_file_errors

# Verovio's time grows faster than the score, and it cannot be interrupted.
MAX_ENGRAVED_MEASURES, MAX_ENGRAVED_NOTES, MAX_ENGRAVED_STAVES = 5_000, 40_000, 12


def read_musicxml(path: PathLike) -> Score:
    """Return the score at `path`, without a title, and with its notes in document order."""
    root = parse_document(path)
    parts = read_measures(root, path)
    with wrap_file_errors(
        path, "a pitch, staff, voice or signature is out of range", OverflowError
    ):
        bars = lay_out_bars(parts)
        jumps = find_jumps(parts, bars, path)
        note_rows, ornament_rows = [], []
        for measures in parts:
            written_notes = [note for measure in measures for note in measure.notes]
            struck_notes = merge_ties(written_notes, jumps)
            ornament_rows += expand_ornaments(written_notes)
            note_rows += [note.to_row() for note in struck_notes]
        key = next((measure.key for measure in chain(*parts) if measure.key), C_MAJOR)
        notes, ornaments = (
            np.array(note_rows, SCORE_NOTE_DTYPE),
            np.array(sorted(set(ornament_rows)), ORNAMENT_DTYPE),
        )
    fermatas = {round(x, POSITION_DECIMALS) for measure in chain(*parts) for x in measure.fermatas}
    key_signatures = tuple(
        (start, keys[0])
        for start, measures in zip(bars["start"].tolist(), group_measures(parts), strict=True)
        if (keys := [measure.key for measure in measures if measure.key])
    )
    return Score(
        *("", notes, bars, jumps, key.fifths),
        is_minor=key.is_minor,
        ornaments=ornaments,
        fermatas=tuple(sorted(fermatas)),
        key_signatures=key_signatures,
        tempo_marks=read_tempo_marks(parts, bars),
        parts=read_parts(root, parts),
    )


def read_musicxml_text(path: PathLike) -> str:
    """Return the document for engraving, in which each note has its id of `Score.notes`."""
    root = parse_document(path)
    measures = list(chain(*read_measures(root, path)))
    note_count = sum(len(measure.note_elements) for measure in measures)
    check_count(path, "measures for engraving", len(measures), MAX_ENGRAVED_MEASURES)
    check_count(path, "notes for engraving", note_count, MAX_ENGRAVED_NOTES)
    for element in root.iter("staves", "staff", "staff-lines"):
        digits = re.search(r"\d{1,9}", element.text or "")
        count = int(digits[0]) if digits else 0
        check_count(path, "staves in a part, or lines in a staff", count, MAX_ENGRAVED_STAVES)
    for repeat in root.iter("repeat"):  # Verovio would unfold the section that many times.
        repeat.attrib.pop("times", None)
    # Each measure is engraved with its notes, so that a mistake has a note to mark.
    etree.strip_elements(root, "measure-style", with_tail=False)
    return str(etree.tostring(root, encoding="unicode"))
