"""An audio file that grows as the samples arrive, and is readable if its writer is killed."""

import io
import os
import struct
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from numpy.typing import ArrayLike, NDArray

from pianotrans.live.pipe_decoding import WAV_FLOAT, WAV_PCM
from pianotrans.live.sample_buffer import convert_block
from pianotrans.outputs.writing import (
    PathLike,
    check_suffix,
    check_writable,
    remove_default_output,
)
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

AUDIO_SUFFIXES = (".wav", ".flac")
_MAX_RIFF_SIZE = 0xFFFF_FFFF  # Past 4 GiB, readers take this size to mean the rest of the file.
_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_MAX_FLAC_CHANNELS = 8


class AudioRecorder:
    """Appends blocks to a .wav or .flac file. An existing file is kept as NAME.kept-N.

    16-bit samples are stored as they are. Others become 32-bit floats in WAV, and 24 bits in FLAC.
    The file is created by the first sample.
    """

    def __init__(self, path: PathLike, sample_rate: float) -> None:
        self.path, self._sample_rate, self.sample_count = Path(path), sample_rate, 0
        is_flac = check_suffix(path, AUDIO_SUFFIXES) == ".flac"
        check_writable(path)
        self._writer_class = _FlacWriter if is_flac else _WavWriter
        self._writer: _FlacWriter | _WavWriter | None = None
        self._channel_count: int | None = None

    def write(self, samples: ArrayLike) -> None:
        """Append mono or channels-last `samples`. A full disk raises PianotransError."""
        block = convert_block(samples, self._channel_count).T
        if not block.size:
            return
        with wrap_file_errors(self.path, "cannot be written"):
            if self._writer is None:
                remove_default_output(self.path, lambda path: not path.stat().st_size)
                self._channel_count, is_16_bit = block.shape[1], np.asarray(samples).dtype == "i2"
                self._writer = self._writer_class(
                    self.path, round(self._sample_rate), block.shape[1], is_16_bit
                )
            self._writer.write(block)
        self.sample_count += len(block)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with wrap_file_errors(self.path, "cannot be written"):
                writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _quantize_samples(block: NDArray, bit_count: int) -> NDArray[np.int32]:
    scale = 1 << (bit_count - 1)
    return np.clip(np.round(block * scale), -scale, scale - 1).astype(np.int32)


def _write_all(file: io.FileIO, content: bytes) -> None:
    """A write that fills the disk is partial, and only the next one raises."""
    while content:
        content = content[file.write(content) :]


class _WavWriter:
    """Rewrites the header after every block, which libsndfile does only on close."""

    def __init__(self, path: Path, sample_rate: int, channel_count: int, is_16_bit: bool) -> None:
        self._file, self._is_16_bit, self._data_size = io.FileIO(path, "x"), is_16_bit, 0
        encoding, sample_size = (WAV_PCM, 2) if is_16_bit else (WAV_FLOAT, 4)
        frame_size = channel_count * sample_size
        rates = sample_rate, sample_rate * frame_size
        self._format = encoding, channel_count, *rates, frame_size, 8 * sample_size
        self._write_header()

    def write(self, block: NDArray) -> None:
        block = _quantize_samples(block, 16).astype("<i2") if self._is_16_bit else block
        self._file.seek(_WAV_HEADER.size + self._data_size)
        _write_all(self._file, block.tobytes())
        self._data_size += block.nbytes
        self._write_header()

    def close(self) -> None:
        with self._file:
            self._file.truncate(_WAV_HEADER.size + self._data_size)  # Drops a partial block.
            os.fsync(self._file.fileno())

    def _write_header(self) -> None:
        riff_size, data_size = (
            min(size, _MAX_RIFF_SIZE)
            for size in (self._data_size + _WAV_HEADER.size - 8, self._data_size)
        )
        fields = b"RIFF", riff_size, b"WAVE", b"fmt ", 16, *self._format, b"data", data_size
        self._file.seek(0)
        _write_all(self._file, _WAV_HEADER.pack(*fields))


class _FlacWriter:
    """The encoder buffers up to 4096 samples. Until `close`, the header states no length."""

    def __init__(self, path: Path, sample_rate: int, channel_count: int, is_16_bit: bool) -> None:
        if channel_count > _MAX_FLAC_CHANNELS:
            raise PianotransError(
                f"{path}: {channel_count} channels exceed FLAC's {_MAX_FLAC_CHANNELS}; use .wav"
            )
        self._bit_count = 16 if is_16_bit else 24
        self._file = _ErrorRecordingFile(path)
        self._encoder = soundfile.SoundFile(
            self._file, "w", sample_rate, channel_count, f"PCM_{self._bit_count}", format="FLAC"
        )

    def write(self, block: NDArray) -> None:
        self._encoder.write(_quantize_samples(block, self._bit_count) << (32 - self._bit_count))
        if self._file.error:
            raise self._file.error

    def close(self) -> None:
        had_error = self._file.error is not None
        with self._file:
            self._encoder.close()
            os.fsync(self._file.fileno())
        if self._file.error and not had_error:
            raise self._file.error


class _ErrorRecordingFile(io.FileIO):
    """Stores the first write error and ignores later writes, since a C callback cannot raise."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "x")
        self.error: OSError | None = None

    def write(self, content: bytes) -> int:  # type: ignore[override]
        remaining = bytes(content)
        try:
            while remaining and not self.error:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        return len(content)
