"""Reading of MusicXML scores: parse the measures, lay out the bars, then resolve the ties."""

from itertools import chain

import numpy as np
from lxml import etree

from pianotrans.formats.musicxml.bars import lay_out_bars
from pianotrans.formats.musicxml.document import parse_document
from pianotrans.formats.musicxml.jumps import find_jumps
from pianotrans.formats.musicxml.measures import read_measures
from pianotrans.formats.musicxml.ornaments import expand_ornaments
from pianotrans.formats.musicxml.ties import merge_ties
from pianotrans.formats.musicxml.written_note import POSITION_DECIMALS
from pianotrans.music.score import ORNAMENT_DTYPE, SCORE_NOTE_DTYPE, Score
from pianotrans.music.spelling import C_MAJOR
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import wrap_file_errors


def read_musicxml(path: PathLike) -> Score:
    """Return the score at `path`, without a title, and with its notes in document order."""
    parts = read_measures(parse_document(path), path)
    with wrap_file_errors(
        path, "a pitch, staff, voice or signature is out of range", OverflowError
    ):
        bars = lay_out_bars(parts)
        jumps = find_jumps(parts, bars)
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
    return Score(
        *("", notes, bars, jumps, key.fifths),
        is_minor=key.is_minor,
        ornaments=ornaments,
        fermatas=tuple(sorted(fermatas)),
    )


def read_musicxml_text(path: PathLike) -> str:
    """Return the uncompressed document, in which each note has its id of `Score.notes`."""
    root = parse_document(path)
    read_measures(root, path)
    return str(etree.tostring(root, encoding="unicode"))
