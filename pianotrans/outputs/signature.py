"""The signature that marks a MIDI or JSON file as unedited output of the transcriber.

It is a comment in the file: a CRC-32 of the whole file, which any edit invalidates, and, in a plain
transcription, the id of the recording.
"""

import os
import re
import zlib
from contextlib import suppress

from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import wrap_file_errors

_PREFIX = b"Transcribed by pianotrans, checksum "
_PLACEHOLDER = _PREFIX + b"--------"
_PATTERN = b"(" + _PREFIX + b"[0-9a-f]{8})(?:, recording ([0-9a-f]{8}))?"
_HEAD_BYTES = 4096  # The signature follows the title, and precedes the notes.
# A recording's id covers this many evenly spaced blocks, so its cost is bounded.
_ID_BLOCK_COUNT = 64
_ID_BLOCK_BYTES = 1 << 17


def compute_recording_id(path: PathLike) -> str:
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


def make_signature_comment(recording_id: str | None) -> str:
    """Return a comment with a placeholder that `sign_content` fills, or "" if the id is None."""
    if recording_id is None:
        return ""
    return _PLACEHOLDER.decode() + (f", recording {recording_id}" if recording_id else "")


def sign_content(content: bytes) -> bytes:
    """Replace the placeholder in `content`, if it has one, with the checksum of `content`."""
    return content.replace(_PLACEHOLDER, b"%s%08x" % (_PREFIX, zlib.crc32(content)))


def read_signature(path: PathLike) -> str | None:
    """Return the recording id in a valid signature ("" if it has none), or else None."""
    if not os.path.isfile(path):  # A pipe cannot be read twice.
        return None
    with wrap_file_errors(path, "cannot be read"), open(path, "rb") as file:
        content = file.read(_HEAD_BYTES)
        if not (match := re.search(_PATTERN, content)):
            return None
        content += file.read()
    if sign_content(content.replace(match[1], _PLACEHOLDER)) != content:
        return None
    return (match[2] or b"").decode()


def is_transcription_of(path: PathLike, recording_id: str | None) -> bool:
    """Return whether `path` is an unedited, plain transcription of the recording with this id."""
    return bool(recording_id) and read_signature(path) == recording_id
