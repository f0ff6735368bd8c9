"""Dispatch of note file loading by suffix."""

import os
from dataclasses import replace
from pathlib import Path

from pianotrans.formats import tables
from pianotrans.formats.json_notes import load_json
from pianotrans.formats.match_reader import load_match
from pianotrans.formats.midi import load_midi
from pianotrans.music.sequence import NoteSequence
from pianotrans.outputs.signature import read_recording_id
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, check_file_size, wrap_file_errors
from pianotrans.runtime.paths import make_absolute

MIDI_SUFFIXES = (".mid", ".midi")
TABLE_SUFFIXES = (".txt", ".csv", ".tsv")
MAX_MEBIBYTES = 64


def is_note_file(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (*MIDI_SUFFIXES, *TABLE_SUFFIXES, ".json", ".match")


def load_note_sequence(path: PathLike) -> NoteSequence:
    suffix = Path(path).suffix.lower()
    with wrap_file_errors(path, "cannot be read"):
        check_file_size(path, os.path.getsize(path), MAX_MEBIBYTES)
    if suffix == ".json":
        sequence = load_json(path)
    elif suffix in MIDI_SUFFIXES:
        sequence = replace(load_midi(path), title=get_title(path))
    elif suffix == ".match":
        sequence = replace(load_match(path), title=get_title(path))
    elif suffix in TABLE_SUFFIXES:
        sequence = NoteSequence(tables.load_table(path), title=get_title(path))
    else:
        raise PianotransError(
            f"{path}: unsupported suffix {suffix!r}; "
            "expected .mid, .txt, .csv, .tsv, .json or .match"
        )
    sequence = replace(complete_sequence(sequence), inputs=(make_absolute(path),))
    return sequence.mark_unedited(read_recording_id(path))


def complete_sequence(sequence: NoteSequence) -> NoteSequence:
    """Derive the fields that no format stores: `pitch_range` and `is_transcription`."""
    pitches = [*sequence.pitch_range, *sequence.notes["pitch"].tolist()]
    is_transcription = sequence.tuning_hz is not None
    return replace(
        sequence, pitch_range=(min(pitches), max(pitches)), is_transcription=is_transcription
    )


def get_title(path: PathLike) -> str:
    """Return the file's stem, with characters that UTF-8 cannot encode replaced."""
    return Path(path).stem.encode(errors="replace").decode()
