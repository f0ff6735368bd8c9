"""A piece's audio as FLAC, which every browser plays and seeks on the transcriber's time axis."""

import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile

from pianotrans.app.library import Piece
from pianotrans.audio.channels import resample_chunks
from pianotrans.audio.file_decoding import decode_file
from pianotrans.formats.loading import is_note_file
from pianotrans.outputs.writing import open_atomic
from pianotrans.runtime.errors import PianotransError, collect_warnings

_PLAYBACK_RATE = 44_100
_encoding_lock = threading.Lock()


def find_audio(piece: Piece) -> Path | None:
    """Return the recording, unless it is that of a MIDI keyboard."""
    path = piece.find_file("recording")
    return path if path and not is_note_file(path) else None


def get_playback_path(piece: Piece) -> Path:
    """Encode the file on first use."""
    if not (source := find_audio(piece)):
        raise PianotransError(f"{piece.id}: the piece has no audio")
    path = piece.get_derived_path("playback.flac")
    if not path.is_file():
        with _encoding_lock:
            if not path.is_file():
                _encode_flac(source, path)
    return path


def measure_playback(path: Path) -> float:
    """Return the duration in seconds."""
    return float(soundfile.info(path).duration)


def _encode_flac(source: Path, path: Path) -> None:
    with (
        collect_warnings(),  # The transcription has reported them.
        closing(decode_file(source, source.name)) as chunks,
        open_atomic(path) as file,
        soundfile.SoundFile(
            file, "w", _PLAYBACK_RATE, 2, "PCM_16", format="FLAC", compression_level=0
        ) as encoder,
    ):
        for left, *difference in resample_chunks(chunks, source.name, _PLAYBACK_RATE):
            encoder.write(np.column_stack([left, left + sum(difference)]).clip(-1, 1))
