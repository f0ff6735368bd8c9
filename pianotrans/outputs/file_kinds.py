"""The kind of a file's content, and the kind that an output suffix stands for."""

import re
from enum import StrEnum
from typing import BinaryIO

_HEAD_BYTES = 1 << 16
_MAX_HEADER_LINES = 50


class FileKind(StrEnum):
    """Each value is a noun phrase for error messages."""

    EMPTY = "an empty file"
    MIDI = "a MIDI file"
    AUDIO = "a WAV or FLAC recording"
    IMAGE = "a PNG or JPEG image"
    PDF = "a PDF document"
    SVG = "an SVG image"
    HTML = "an HTML page"
    MUSICXML = "a MusicXML score"
    MATCH = "a match file"
    LABELS = "a label file"
    PROFILE = "a piano profile"
    NOTES_JSON = "a JSON file of notes"
    COMPONENTS_JSON = "a JSON file of components"
    FACTORS = "an archive of factors"
    NOTE_TABLE = "a table of notes"
    ALIGNMENT_TABLE = "an alignment table"
    BAR_TABLE = "a table of bars"
    BEAT_TABLE = "a table of beats"
    MISTAKE_TABLE = "a table of mistakes"
    COMPARISON_TABLE = "a comparison table"
    OTHER = "a file of another kind"


# In each of these three tables, the first entry that matches decides.
_CONTENT_PATTERNS = {
    FileKind.MIDI: rb"MThd|RIFF....RMID",
    FileKind.AUDIO: rb"(RIFF|RIFX|RF64)....WAVE|fLaC",
    FileKind.IMAGE: rb"\x89PNG|\xff\xd8\xff",
    FileKind.PDF: rb"%PDF",
    FileKind.HTML: rb"(?i)\s*<(!doctype html|html)",
    FileKind.MUSICXML: rb"\s*(?=<).*<score-(part|time)wise",
    FileKind.SVG: rb"\s*(?=<).*<svg",
    FileKind.MATCH: rb"info\(",
    FileKind.NOTES_JSON: rb'\s*\{.*"pianotrans_notes"',
    FileKind.COMPONENTS_JSON: rb'\s*\{\s*"components"\s*:\s*\[\s*\{\s*"pitch"',
    FileKind.LABELS: rb"[\d.]+\t[\d.]+\t",
}
_ARCHIVE_MEMBERS = {
    FileKind.PROFILE: {"pianotrans_profile.npy"},
    FileKind.FACTORS: {"W.npy", "H.npy"},
    FileKind.MUSICXML: {"META-INF/container.xml"},
}
_TABLE_COLUMNS = {  # A regular expression for each required header cell.
    FileKind.MISTAKE_TABLE: ("mistake_type",),
    FileKind.ALIGNMENT_TABLE: ("score_id", "status"),
    FileKind.NOTE_TABLE: (r"onset(_sec|time)?\b.*", "(midi)?pitch"),
    FileKind.BEAT_TABLE: ("bar", "beat", "time_sec"),
    FileKind.BAR_TABLE: ("bar", "start_sec", "tempo_bpm"),
    FileKind.COMPARISON_TABLE: ("performance", "tempo_bpm"),
}

# A compound suffix precedes the suffix that it ends in.
SUFFIX_KINDS: dict[str, tuple[FileKind, ...]] = {
    ".bars.csv": (FileKind.BAR_TABLE,),
    ".beats.csv": (FileKind.BEAT_TABLE,),
    ".extra.csv": (FileKind.NOTE_TABLE,),
    ".mistakes.csv": (FileKind.MISTAKE_TABLE,),
    ".csv": tuple(_TABLE_COLUMNS),
    **dict.fromkeys([".labels.txt", ".lab"], (FileKind.LABELS,)),
    ".txt": (FileKind.NOTE_TABLE,),
    ".json": (FileKind.NOTES_JSON, FileKind.COMPONENTS_JSON),
    **dict.fromkeys([".mid", ".midi"], (FileKind.MIDI,)),
    **dict.fromkeys([".wav", ".flac"], (FileKind.AUDIO,)),
    **dict.fromkeys([".png", ".jpg", ".jpeg"], (FileKind.IMAGE,)),
    **dict.fromkeys([".html", ".htm"], (FileKind.HTML,)),
    **dict.fromkeys([".musicxml", ".mxl"], (FileKind.MUSICXML,)),
    ".pdf": (FileKind.PDF,),
    ".svg": (FileKind.SVG,),
    ".match": (FileKind.MATCH,),
}


def detect_file_kind(file: BinaryIO) -> FileKind:
    """Classify a seekable file by its content."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    if not head:
        return FileKind.EMPTY
    if head.startswith(b"PK\x03\x04"):
        return _detect_archive_kind(file)
    head = head.removeprefix(b"\xef\xbb\xbf")  # The UTF-8 byte order mark.
    for kind, pattern in _CONTENT_PATTERNS.items():
        if re.match(pattern, head, re.DOTALL):
            return kind
    return _detect_table_kind(head.decode("latin-1"))


def _detect_archive_kind(file: BinaryIO) -> FileKind:
    from zipfile import BadZipFile, ZipFile

    try:
        members = set(ZipFile(file).namelist())
    except (BadZipFile, ValueError, NotImplementedError):
        return FileKind.OTHER
    if "mimetype" in members and any(name.endswith(".opf") for name in members):
        return FileKind.OTHER  # An EPUB book has the container file of compressed MusicXML.
    matches = (kind for kind, required in _ARCHIVE_MEMBERS.items() if required <= members)
    return next(matches, FileKind.OTHER)


def _detect_table_kind(text: str) -> FileKind:
    for line in text.lower().splitlines()[:_MAX_HEADER_LINES]:
        cells = [cell.strip(' "') for cell in re.split("[\t,;|]", line)]
        for kind, columns in _TABLE_COLUMNS.items():
            if all(any(re.fullmatch(column, cell) for cell in cells) for column in columns):
                return kind
    return FileKind.OTHER
