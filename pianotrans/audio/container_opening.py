"""Opening of a file with FFmpeg, and selection of its audio stream."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer

from pianotrans.audio.container_sizes import (
    ContainerStatus,
    PatchedFile,
    has_stated_size,
    inspect_container,
)
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.paths import make_absolute

FileSource = str | os.PathLike | BinaryIO

_OPTIONS = {
    "max_size": "262144",  # Large WAV packets reduce the per-packet cost in Python.
    "protocol_whitelist": "file",  # A playlist saved as a recording must not open a connection.
}
_SHORT_PROBE = {"probesize": "262144"}
# MPEG streams describe their audio only in its packets, which may follow many seconds of video.
_LONG_PROBE = {"probesize": str(128 << 20), "analyzeduration": str(60 * av.time_base)}
# A live stream is read in small packets, and probed no further than its header.
_LIVE_PROBE = {"probesize": "2048", "analyzeduration": "1", "max_size": "1024"}


class AudioInput(NamedTuple):
    container: InputContainer
    stream: av.AudioStream
    is_truncated: bool


@contextmanager
def open_audio_input(
    source: FileSource, name: str, *, is_live: bool = False
) -> Iterator[AudioInput]:
    """Open `source` by content, and select its default audio stream, or else the first."""
    with ExitStack() as stack:
        target, status, is_seekable = _prepare_source(source, name, stack)
        pipe_probe = _LIVE_PROBE if is_live else _LONG_PROBE
        for probe in (_SHORT_PROBE, _LONG_PROBE) if is_seekable else (pipe_probe,):
            if is_seekable and not isinstance(target, str):
                target.seek(0)
            container = stack.enter_context(av.open(target, "r", options=_OPTIONS | probe))
            streams = container.streams.audio
            usable = [x for x in streams if x.codec_context and x.codec_context.sample_rate]
            if usable and len(usable) == len(streams):
                break
        if not streams:
            raise PianotransError(f"{name}: the file has no audio track")
        if not usable:
            raise PianotransError(f"{name}: the audio track is empty, or its codec is unsupported")
        yield AudioInput(container, max(usable, key=_is_default), status.is_truncated)


def describe_stream_selection(audio: AudioInput) -> str | None:
    """Return a message that names the selected track, or None if there is only one."""
    indices = [stream.index for stream in audio.container.streams.audio]
    if len(indices) == 1:
        return None
    reason = "the default" if _is_default(audio.stream) else "none is marked as the default"
    track_number = indices.index(audio.stream.index) + 1
    return f"the file has {len(indices)} audio tracks; using track {track_number} ({reason})"


def _is_default(stream: av.AudioStream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.default)


def _prepare_source(
    source: FileSource, name: str, stack: ExitStack
) -> tuple[Any, ContainerStatus, bool]:
    """Return the argument for `av.open`, the container's status, and whether it can be reread."""
    file: Any = source
    target: Any = source
    if isinstance(source, str | os.PathLike):
        path = make_absolute(source)  # FFmpeg would parse a relative "a:b" as a protocol.
        if os.path.isdir(path):
            raise PianotransError(f"{name}: expected an audio file, got a directory")
        file = stack.enter_context(open(path, "rb"))  # noqa: SIM115
        is_seekable = os.path.isfile(path)
        target = path if is_seekable else file
    else:
        is_seekable = hasattr(file, "seekable") and file.seekable() and file.tell() == 0
    if not is_seekable:
        if not (hasattr(file, "peek") and has_stated_size(file.peek(io.DEFAULT_BUFFER_SIZE))):
            return target, ContainerStatus(), False
        # A stored file arrives through a pipe, and only its end shows whether the size is correct.
        target = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, target)
        file = target
        file.seek(0)
    magic = file.read(4)
    if not isinstance(magic, bytes):
        raise PianotransError(f"{name}: expected a file opened in binary mode")
    if not magic:
        raise PianotransError(f"{name}: the file is empty")
    if magic == b"RIFX":
        raise PianotransError(f"{name}: big-endian WAV is not supported; save it as plain WAV")
    status = inspect_container(file)
    return PatchedFile(file, status.patch) if status.patch else target, status, True
