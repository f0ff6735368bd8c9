"""The events of a Standard MIDI File, parsed from its bytes.

mido's parser rejects a whole file for an unknown chunk or an invalid key signature, and drops the
delta time of an unknown meta event.
"""

import struct
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from pianotrans.runtime.errors import PianotransError

NOTE_OFF, NOTE_ON, CONTROL_CHANGE, PROGRAM_CHANGE, META = 0x80, 0x90, 0xB0, 0xC0, 0xFF
TRACK_NAME, END_OF_TRACK, SET_TEMPO, TIME_SIGNATURE, KEY_SIGNATURE = 0x03, 0x2F, 0x51, 0x58, 0x59
CHANNEL_COUNT = 16
DRUM_CHANNEL = 9  # Channel 10, counted from 1.
PARSE_ERRORS = (ValueError, IndexError, struct.error)
_TRACK_END = bytes([META, END_OF_TRACK, 0])
_SYSTEM_EXCLUSIVE = (0xF0, 0xF7)
_SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_MAX_WRAPPER_BYTES = 256  # A RIFF or MacBinary header may precede the MIDI data.


class Event(NamedTuple):
    """A channel message, or a meta event, whose `number` is its type."""

    tick: int
    track_index: int
    status: int  # Without the channel.
    channel: int
    number: int  # The pitch, the controller or the program.
    value: int
    payload: bytes = b""


def parse_events(content: bytes, name: str) -> tuple[list[Event], int]:
    """Return the events of all tracks in time order, and the ticks per quarter note.

    Malformed content raises one of PARSE_ERRORS.
    """
    offset = content.index(b"MThd", 0, _MAX_WRAPPER_BYTES)
    header = struct.unpack_from(">IHHh", content, offset + 4)
    header_size, file_type, track_count, ticks_per_quarter = header
    if file_type == 2:
        raise PianotransError(
            f"{name}: MIDI file type 2 (independent sequences) is not supported; "
            "export it as type 0 or type 1"
        )
    if ticks_per_quarter < 0:
        raise PianotransError(f"{name}: MIDI files timed in SMPTE frames are not supported")
    if not ticks_per_quarter:
        raise ValueError("ticks per quarter note is 0")
    offset += 8 + header_size
    events: list[Event] = []
    track_index = 0
    # Some writers state too few tracks, so every track chunk that follows is read.
    while track_index < track_count or content.startswith(b"MTrk", offset):
        identifier, size = struct.unpack_from(">4sI", content, offset)
        start, offset = offset + 8, offset + 8 + size
        if identifier == b"MTrk":
            offset = _find_track_end(content, start, offset)
            events += _parse_track(content[start:offset], track_index)
            track_index += 1
    events.sort(key=attrgetter("tick"))
    return events, ticks_per_quarter


def _find_track_end(content: bytes, start: int, stated_end: int) -> int:
    """Correct a wrong track length, such as the 0 of an interrupted or streaming writer."""
    next_track = content.find(b"MTrk", start)
    limit = len(content) if next_track < 0 else next_track
    if stated_end <= limit and content.endswith(_TRACK_END, start, stated_end):
        return stated_end
    if stated_end == start or content.endswith(_TRACK_END, start, limit):
        return limit
    if stated_end > len(content):
        raise ValueError(f"the track at offset {start} is truncated")
    return stated_end


def _parse_track(chunk: bytes, track_index: int) -> Iterator[Event]:
    offset = tick = running_status = 0
    while offset < len(chunk):
        delta, offset = _parse_variable_length(chunk, offset)
        tick += delta
        if (status := chunk[offset]) >= 0x80:
            offset += 1
        elif not (status := running_status):
            raise ValueError(f"data byte without a status at offset {offset}")
        if status < 0xF0:
            running_status, kind = status, status & 0xF0
            if kind in (NOTE_OFF, NOTE_ON, CONTROL_CHANGE):
                number, value = min(chunk[offset], 127), min(chunk[offset + 1], 127)
                yield Event(tick, track_index, kind, status & 0x0F, number, value)
            elif kind == PROGRAM_CHANGE:
                yield Event(tick, track_index, kind, status & 0x0F, min(chunk[offset], 127), 0)
            offset += 1 if kind in (PROGRAM_CHANGE, 0xD0) else 2  # 0xD0 is channel pressure.
        elif status == META:
            meta_type = chunk[offset]
            size, start = _parse_variable_length(chunk, offset + 1)
            offset = start + size
            yield Event(tick, track_index, META, 0, meta_type, 0, chunk[start:offset])
            if meta_type == END_OF_TRACK and not any(chunk[offset:]):  # Zeros are padding.
                return
        elif status in _SYSTEM_EXCLUSIVE:
            size, start = _parse_variable_length(chunk, offset)
            offset = start + size
        else:
            offset += _SYSTEM_DATA_BYTES.get(status, 0)


def _parse_variable_length(chunk: bytes, offset: int) -> tuple[int, int]:
    """Return a variable-length quantity and the offset after it."""
    value = 0
    for index in range(offset, offset + 5):
        value = value << 7 | chunk[index] & 0x7F
        if chunk[index] < 0x80:
            return value, index + 1
    raise ValueError(f"variable-length quantity at offset {offset} is too long")
