"""The signature that marks a file of notes as unedited output of pianotrans.

It is a comment in the file: the origin of the notes, a CRC-32 of the whole file, which any edit
invalidates, and, in a plain transcription, the id of the recording. MAPS text has no comments, so
its checksum is further decimals of the first onset, below the microsecond.
"""

import os
import re
import zlib
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from pianotrans.runtime.errors import wrap_file_errors

_PLACEHOLDER = b" by pianotrans, checksum --------"
_PATTERN = rb" by pianotrans, checksum ([0-9a-f]{8})(?:, recording ([0-9a-f]{8}))?"
_TEXT_PATTERN = rb"(OnsetTime\tOffsetTime\tMidiPitch\n\d+\.\d{6})\d*"
_MAX_SIGNED_BYTES = 64 << 20  # No larger file of notes can be loaded.
# A recording's id covers this many evenly spaced blocks, so its cost is bounded.
_ID_BLOCK_COUNT = 64
_ID_BLOCK_BYTES = 1 << 17


class Origin(StrEnum):
    """The first word of a signature."""

    TRANSCRIBED = "Transcribed"  # Unedited notes from audio. They never count as truth.
    DERIVED = "Written"  # A score or a tempo map, computed from the user's notes.
    SAVED = "Saved"  # The user's own or edited notes, of which this may be the only copy.


class Signature(NamedTuple):
    origin: Origin
    recording_id: str  # "" if it is unknown.


def compute_recording_id(path: str | os.PathLike) -> str:
    """Return a CRC-32 of the file's size and content, or "" if it is no readable regular file."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            checksum = zlib.crc32(b"%d" % size)
            for offset in range(0, size, max(_ID_BLOCK_BYTES, size // _ID_BLOCK_COUNT)):
                file.seek(offset)
                checksum = zlib.crc32(file.read(_ID_BLOCK_BYTES), checksum)
            return f"{checksum:08x}"
    return ""


def make_signature_comment(origin: Origin, recording_id: str | None = None) -> str:
    """Return a comment with a placeholder that `sign_content` fills."""
    return origin + _PLACEHOLDER.decode() + (f", recording {recording_id}" if recording_id else "")


def sign_content(content: bytes) -> bytes:
    """Replace the placeholder in `content` with the checksum of `content`."""
    return content.replace(_PLACEHOLDER, b"%s%08x" % (_PLACEHOLDER[:-8], zlib.crc32(content)))


def sign_musicxml(content: bytes) -> bytes:
    """Append a signature: an XML comment, or for .mxl the comment of the zip archive."""
    comment = make_signature_comment(Origin.DERIVED).encode()
    if content.startswith(b"PK"):  # The archive ends with the length of its empty comment.
        return sign_content(content[:-2] + len(comment).to_bytes(2, "little") + comment)
    return sign_content(content + b"<!-- %s -->\n" % comment)


def sign_maps_text(content: bytes) -> bytes:
    """Mark the text of a transcription. Text with a valid signature is returned unchanged."""
    unsigned = re.sub(_TEXT_PATTERN, rb"\1", content)
    return re.sub(_TEXT_PATTERN, rb"\g<1>0%010d" % zlib.crc32(unsigned), unsigned)


def parse_signature(content: bytes) -> Signature | None:
    """Return None if `content` has no signature, or was edited."""
    if re.match(_TEXT_PATTERN, content):
        return Signature(Origin.TRANSCRIBED, "") if sign_maps_text(content) == content else None
    if match := re.search(_PATTERN, content):
        unsigned = content[: match.start(1)] + b"-" * 8 + content[match.end(1) :]
        for origin in Origin:
            is_origin = content.endswith(origin.encode(), 0, match.start())
            if is_origin and sign_content(unsigned) == content:
                return Signature(origin, (match[2] or b"").decode())
    return None


def read_recording_id(path: str | os.PathLike) -> str | None:
    """Return the recording id ("" if unknown) of an unedited transcription, or else None."""
    if not os.path.isfile(path):  # A pipe cannot be read twice.
        return None
    with wrap_file_errors(path, "cannot be read"), open(path, "rb") as file:
        signature = parse_signature(file.read(_MAX_SIGNED_BYTES))
    return signature.recording_id if signature and signature.origin is Origin.TRANSCRIBED else None
