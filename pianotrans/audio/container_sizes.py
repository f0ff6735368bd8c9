"""Repair of an interrupted PCM recording, whose header states the wrong size.

FFmpeg trusts a size that is too small, and does not report one that is too large.
"""

import io
import os
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal, NamedTuple

# Programs that write to a pipe state a size near the maximum of a signed or unsigned field.
_PLACEHOLDER_SIZES = (
    range(0x7F000000, 0x80010000),
    range(0xFFFF0000, 1 << 32),
    range(1 << 62, 1 << 64),
)
_MIN_UNLISTED_BYTES = 1024  # Fewer bytes after the audio chunk are padding, not audio.
_MAX_CHUNK_COUNT = 10_000
_METADATA_PREFIXES = (b"ID3", b"id3 ", b"TAG", b"APETAGEX", b"LIST", b"RIFF")


class HeaderPatch(NamedTuple):
    """Bytes that replace those at `offset` when the file is read."""

    offset: int
    content: bytes


class ContainerStatus(NamedTuple):
    """`patch` corrects a header that states less audio than the file contains."""

    is_truncated: bool = False
    patch: HeaderPatch | None = None


class _ChunkFormat(NamedTuple):
    """A container that is a sequence of (identifier, size, payload)."""

    first_offset: int
    audio_id: bytes
    byte_order: Literal["little", "big"]
    id_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    size_bias: int = 0  # Bytes of the chunk's header that its size includes.


class _Chunk(NamedTuple):
    identifier: bytes
    start: int  # Offset of the payload.
    end: int


_WAV = _ChunkFormat(12, b"data", "little")
_RF64_MAGIC = (b"RF64", b"BW64")
_RF64_DATA_SIZE_OFFSET = 28
_CHUNK_FORMATS = {
    **dict.fromkeys((b"RIFF", *_RF64_MAGIC), _WAV),
    b"FORM": _ChunkFormat(12, b"SSND", "big"),
    b"caff": _ChunkFormat(8, b"data", "big", size_bytes=8, alignment=1),
    b"riff": _ChunkFormat(40, b"data", "little", 16, 8, alignment=8, size_bias=24),  # Wave64.
}


class PatchedFile(io.RawIOBase):
    """A read-only view of `file` with `patch` applied."""

    def __init__(self, file: BinaryIO, patch: HeaderPatch) -> None:
        self._file, self._patch = file, patch

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        patch_index = self._patch.offset - self._file.tell()
        content = self._file.read(len(buffer))
        buffer[: len(content)] = content
        for index, byte in enumerate(self._patch.content, patch_index):
            if 0 <= index < len(content):
                buffer[index] = byte
        return len(content)


def inspect_container(file: BinaryIO) -> ContainerStatus:
    """Check a seekable file's stated sizes. An unknown container gives the default status."""
    file_size = file.seek(0, os.SEEK_END)
    header = _read_at(file, 0, 256)
    magic = header[:4]
    if magic in _CHUNK_FORMATS:
        return _inspect_chunks(file, file_size, header)
    if magic == b".snd":
        data_offset, data_size = int.from_bytes(header[4:8]), int.from_bytes(header[8:12])
        patch = None if data_size else HeaderPatch(8, b"\xff" * 4)  # The value for "unknown".
        return ContainerStatus(_is_size_overstated(data_size, file_size - data_offset), patch)
    return ContainerStatus()


def has_stated_size(prefix: bytes) -> bool:
    """Whether a file that starts with `prefix` is chunked, and its audio size is no placeholder."""
    return prefix[:4] in _CHUNK_FORMATS and any(inspect_container(io.BytesIO(prefix)))


def _read_at(file: BinaryIO, offset: int, byte_count: int) -> bytes:
    file.seek(offset)
    return file.read(byte_count)


def _is_size_overstated(stated_size: int, available_size: int) -> bool:
    is_placeholder = any(stated_size in sizes for sizes in _PLACEHOLDER_SIZES)
    return stated_size > available_size and not is_placeholder


def _iter_chunks(
    file: BinaryIO, file_size: int, layout: _ChunkFormat, offset: int
) -> Iterator[_Chunk]:
    for _ in range(_MAX_CHUNK_COUNT):
        start = offset + layout.id_bytes + layout.size_bytes
        if start > file_size:
            return
        header = _read_at(file, offset, start - offset)
        size = int.from_bytes(header[layout.id_bytes :], layout.byte_order) - layout.size_bias
        yield _Chunk(header[:4], start, start + max(size, 0))
        offset = start + max(size, 0) + -size % layout.alignment


def _inspect_chunks(file: BinaryIO, file_size: int, header: bytes) -> ContainerStatus:
    layout = _CHUNK_FORMATS[header[:4]]
    chunks = _iter_chunks(file, file_size, layout, layout.first_offset)
    audio = next((chunk for chunk in chunks if chunk.identifier == layout.audio_id), None)
    if audio is None:
        return ContainerStatus()
    field_offset, field_bytes = audio.start - layout.size_bytes, layout.size_bytes
    stated_size, available_size = audio.end - audio.start, file_size - audio.start
    if header[:4] in _RF64_MAGIC:
        field_offset, field_bytes = _RF64_DATA_SIZE_OFFSET, 8
        stated_size = int.from_bytes(header[field_offset:][:field_bytes], "little")
    if available_size - stated_size < (_MIN_UNLISTED_BYTES if stated_size else 1):
        return ContainerStatus(_is_size_overstated(stated_size, available_size))
    # Some writers omit the padding after a chunk of odd size.
    offsets = {
        audio.start + stated_size + padding for padding in (0, -stated_size % layout.alignment)
    }
    if any(_is_metadata(file, file_size, layout, offset) for offset in offsets):
        return ContainerStatus()
    true_size = min(available_size + layout.size_bias, 256**field_bytes - 1)
    field = true_size.to_bytes(field_bytes, layout.byte_order)
    return ContainerStatus(patch=HeaderPatch(field_offset, field))


def _is_metadata(file: BinaryIO, file_size: int, layout: _ChunkFormat, offset: int) -> bool:
    """Whether chunks or tags, rather than samples, extend from `offset` to the end of the file."""
    if _read_at(file, offset, 8).startswith(_METADATA_PREFIXES):
        return True
    for chunk in _iter_chunks(file, file_size, layout, offset):
        if chunk.end > file_size or not all(32 <= byte < 127 for byte in chunk.identifier):
            return False
        next_offset = chunk.end + (chunk.start - chunk.end) % layout.alignment
        if file_size - chunk.end < _MIN_UNLISTED_BYTES:
            return True
        if _read_at(file, next_offset, 8).startswith(_METADATA_PREFIXES):
            return True
    return False
