"""The messages of a MIDI keyboard as a file that is valid after each one."""

import struct
from pathlib import Path

import mido
from mido.midifiles.meta import encode_variable_int

from pianotrans.runtime.errors import wrap_file_errors

_TICKS_PER_QUARTER, _TICKS_PER_SEC = 480, 960  # At MIDI's default tempo.
_HEADER = b"MThd" + struct.pack(">IHHH", 6, 0, 1, _TICKS_PER_QUARTER) + b"MTrk"
_END_OF_TRACK = b"\x00\xff\x2f\x00"


class MidiRecorder:
    def __init__(self, path: Path) -> None:
        self._file = open(path, "wb", buffering=0)  # noqa: SIM115 (see `close`)
        self._file.write(_HEADER + struct.pack(">I", len(_END_OF_TRACK)) + _END_OF_TRACK)
        self._tick = 0

    def write(self, time_sec: float, message: mido.Message) -> None:
        delta = max(round(time_sec * _TICKS_PER_SEC) - self._tick, 0)
        self._tick += delta
        with wrap_file_errors(Path(self._file.name).name, "cannot be written"):
            self._file.seek(-len(_END_OF_TRACK), 2)
            self._file.write(bytes(encode_variable_int(delta) + message.bytes()) + _END_OF_TRACK)
            track_size = self._file.tell() - len(_HEADER) - 4
            self._file.seek(len(_HEADER))
            self._file.write(struct.pack(">I", track_size))

    def close(self) -> None:
        self._file.close()
