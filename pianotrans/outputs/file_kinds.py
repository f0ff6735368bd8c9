"""The kind of a file's content, from its magic bytes or its table header."""

import os
import re
from enum import Enum
from typing import BinaryIO

_HEAD_BYTES = 1 << 16
_ARCHIVE_INDEX_BYTES = 1 << 12  # A zip archive lists its members at its end.


def _make_header_pattern(*columns: str) -> str:
    """Match a line, among the first 50, that has a cell for each pattern in `columns`."""
    cells = (rf'(?=([^\r\n]*[\t,;|])?[ "]*({x})[ "]*([\t,;|\r\n]|$))' for x in columns)
    return r"(?i)([^\r\n]*+(\r\n?+|\n)){0,49}?" + "".join(cells)


class FileKind(Enum):
    """A noun phrase for messages, the output suffixes, and a pattern. The first match decides."""

    MIDI = "a MIDI file", ".mid .midi", "MThd|RIFF....RMID"
    AUDIO = "a WAV or FLAC recording", ".wav .flac", "(RIFF|RIFX|RF64)....WAVE|fLaC"
    PDF = "a PDF document", ".pdf", "%PDF"
    HTML = "an HTML page", ".html .htm", r"(?i)\s*<(!doctype html|html)"
    MUSICXML = (
        "a MusicXML score",
        ".musicxml .mxl",
        r"\s*(?=<).*<score-(part|time)wise|PK(?!.*epub\+zip).*META-INF/container\.xml",
    )
    IMAGE = "an image", ".png .jpg .jpeg .svg", r"\x89PNG|\xff\xd8\xff|\s*(?=<).*<svg"
    MATCH = "a match file", ".match", r"info\("
    PROFILE = "a piano profile", "", r"PK.*pianotrans_profile\.npy"
    NOTES_JSON = "a JSON file of notes", ".json", r'\s*\{.*"pianotrans_notes"'
    DECOMPOSITION = "a decomposition", ".json .npz", r'\s*\{\s*"components"|PK.*W\.npy.*H\.npy'
    LABELS = "a label file", ".lab .labels.txt", r"[\d.]+\t[\d.]+\t"
    ALIGNMENT_TABLE = "an alignment table", ".csv", _make_header_pattern("score_id", "status")
    BAR_TABLE = (
        "a table of bars, beats, chords or mistakes",
        ".bars.csv .beats.csv .chords.csv .mistakes.csv .progress.csv",
        _make_header_pattern("bar", "time_sec|start_sec|mistake_type"),
    )
    NOTE_TABLE = (
        "a table of notes",
        ".csv .extra.csv .txt",
        _make_header_pattern(r"onset(_sec|time)?\b[^\t,;|\r\n]*", "(midi)?pitch"),
    )
    COUNT_TABLE = "a table of counts", ".counts.csv", _make_header_pattern("performance", "wrong")
    COMPARISON_TABLE = (
        "a comparison table",
        ".csv",
        _make_header_pattern("performance", "tempo_bpm"),
    )

    def __init__(self, description: str, suffixes: str, pattern: str) -> None:
        self.description, self.suffixes, self.pattern = description, suffixes.split(), pattern


OUTPUT_SUFFIXES = frozenset(suffix for kind in FileKind for suffix in kind.suffixes)


def detect_file_kind(file: BinaryIO) -> FileKind | None:
    head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")  # The UTF-8 byte order mark.
    if head.startswith(b"PK"):
        file.seek(max(0, file.seek(0, os.SEEK_END) - _ARCHIVE_INDEX_BYTES))
        head += file.read()
    text = head.decode("latin-1")
    return next((kind for kind in FileKind if re.match(kind.pattern, text, re.DOTALL)), None)
