"""An audio stream from a pipe, decoded as it arrives.

PCM in WAV is read here, because FFmpeg waits for its first 64 KiB, which is up to 8 s of audio.
"""

import io
import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.container_sizes import has_stated_size
from pianotrans.audio.file_decoding import decode_file
from pianotrans.audio.sources import MAX_CHANNELS, SAMPLE_RATE_RANGE, Chunk
from pianotrans.runtime.errors import wrap_file_errors

WAV_PCM, WAV_FLOAT, _WAV_EXTENSIBLE = 1, 3, 0xFFFE
_DTYPES = {  # By encoding and bytes per sample. 24 bits are widened to 32.
    **{(WAV_PCM, 1): "u1", (WAV_PCM, 2): "<i2", (WAV_PCM, 3): "<i4", (WAV_PCM, 4): "<i4"},
    **{(WAV_FLOAT, 4): "<f4", (WAV_FLOAT, 8): "<f8"},
}
_MAX_HEADER_BYTES = 1 << 20
_BLOCK_SEC = 0.01


class _PcmFormat(NamedTuple):
    rate: int
    channel_count: int
    sample_bytes: int
    dtype: str
    data_bytes: float  # Infinite if the header states no length.


class _PrefixedFile(io.RawIOBase):
    """An unbuffered file that returns the bytes in `prefix` before any others."""

    def __init__(self, file: io.RawIOBase, prefix: bytes) -> None:
        self._file, self._prefix = file, io.BytesIO(prefix)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        return self._prefix.readinto(buffer) or self._file.readinto(buffer)


def decode_pipe(file: io.RawIOBase, name: str) -> Iterator[Chunk]:
    """Yield chunks without waiting for later ones. `file` is unbuffered."""
    with wrap_file_errors(name, "cannot be read"):
        header = bytearray()
        if pcm := _read_wav_header(file, header):
            yield from _iter_pcm_chunks(file, pcm)
        else:
            yield from decode_file(_PrefixedFile(file, bytes(header)), name, is_live=True)  # type: ignore[arg-type]


def _read_bytes(file: io.RawIOBase, count: int) -> bytes:
    """Return `count` bytes, or fewer at the end of the stream."""
    content = b""
    while len(content) < count and (part := file.read(count - len(content))):
        content += part
    return content


def _read_wav_header(file: io.RawIOBase, header: bytearray) -> _PcmFormat | None:
    """Read up to the first sample, into `header`. Return None for any other format."""
    header += _read_bytes(file, 12)
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return None
    description = b""
    while True:
        header += (prefix := _read_bytes(file, 8))
        size = int.from_bytes(prefix[4:], "little")
        if prefix[:4] == b"data":
            break
        if len(prefix) < 8 or len(header) + size > _MAX_HEADER_BYTES:
            return None
        header += (payload := _read_bytes(file, size + size % 2))
        description = payload if prefix[:4] == b"fmt " else description
    encoding, channel_count, rate, _, _, bit_count, subformat = struct.unpack_from(
        "<HHIIHH8xH", description.ljust(26, b"\0")
    )
    dtype = _DTYPES.get((subformat if encoding == _WAV_EXTENSIBLE else encoding, bit_count // 8))
    min_rate, max_rate = SAMPLE_RATE_RANGE
    if not dtype or bit_count % 8 or not 0 < channel_count <= MAX_CHANNELS:
        return None
    data_bytes = size if has_stated_size(bytes(header)) else math.inf
    pcm = _PcmFormat(rate, channel_count, bit_count // 8, dtype, data_bytes)
    return pcm if min_rate <= rate <= max_rate else None


def _iter_pcm_chunks(file: io.RawIOBase, pcm: _PcmFormat) -> Iterator[Chunk]:
    frame_bytes = pcm.channel_count * pcm.sample_bytes
    block_bytes, remaining = round(pcm.rate * _BLOCK_SEC) * frame_bytes, pcm.data_bytes
    content = b""
    while remaining and (part := file.read(int(min(block_bytes, remaining)))):
        content, remaining = content + part, remaining - len(part)
        if size := len(content) // frame_bytes * frame_bytes:
            yield Chunk(_parse_samples(content[:size], pcm), pcm.rate)
            content = content[size:]


def _parse_samples(content: bytes, pcm: _PcmFormat) -> NDArray:
    if pcm.sample_bytes == 3:
        content = np.pad(np.frombuffer(content, "u1").reshape(-1, 3), ((0, 0), (1, 0))).tobytes()
    return np.frombuffer(content, pcm.dtype).reshape(-1, pcm.channel_count).T
