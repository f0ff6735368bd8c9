"""Files as a stream of (channels, samples) chunks that starts at time zero."""

from collections.abc import Generator, Iterator

import av
import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.container_opening import (
    AudioInput,
    FileSource,
    describe_stream_selection,
    open_audio_input,
)
from pianotrans.audio.sources import CHUNK_SAMPLES, Chunk
from pianotrans.music.notes import MAX_DURATION_SEC, check_duration
from pianotrans.runtime.errors import PianotransError, emit_warning, wrap_file_errors

_MIN_GAP_SEC = 0.015  # Timestamps are rounded; a larger jump is missing audio.
_MAX_DRIFT = 0.005  # Timestamps may run this much faster or slower than the sample clock.
_MAX_OVERLAP_SEC = 1.0  # A larger backward jump restarts the timestamps, as in concatenated files.
_DURATION_TOLERANCE_SEC = 0.2
_MAX_LISTED_ERRORS = 5


def decode_file(
    source: FileSource, name: str, *, is_live: bool = False
) -> Generator[Chunk, None, None]:
    """Decode the default audio stream. Lost packets become silence, with a warning.

    Args:
        is_live: Yield each packet as soon as it has arrived. `source` must be unbuffered.
    """
    cause = "not an audio or video file, or too damaged to read"
    with (
        wrap_file_errors(name, cause, av.FFmpegError),
        open_audio_input(source, name, is_live=is_live) as audio,
    ):
        check_duration((audio.container.duration or 0) / av.time_base, name)
        if selection := describe_stream_selection(audio):
            emit_warning(f"{name}: {selection}")
        chunks = _iter_frame_chunks(audio, name)
        yield from chunks if is_live else _concatenate_chunks(chunks)


def has_audio_stream(source: FileSource) -> bool:
    """Whether `decode_file` would decode at least one frame. It never raises or warns."""
    try:
        with open_audio_input(source, "") as audio:
            return any(frame is not None for frame in _iter_frames(audio))
    except (OSError, ValueError, av.FFmpegError):
        return False


def _iter_frame_chunks(audio: AudioInput, name: str) -> Iterator[Chunk]:
    """Yield a chunk for each frame, and silence where the timestamps jump ahead."""
    container = audio.container
    start_sec = (container.start_time or 0) / av.time_base
    offset_sec = start_sec  # The timestamp minus the sample position.
    position_sec = 0.0
    error_times: list[float] = []
    for frame in _iter_frames(audio):
        if frame is None:
            error_times.append(position_sec)
            continue
        rate, samples = frame.sample_rate, _frame_to_array(frame)
        duration_sec = samples.shape[1] / rate
        gap_sec = 0.0 if frame.time is None else frame.time - offset_sec - position_sec
        if not -_MAX_OVERLAP_SEC <= gap_sec <= MAX_DURATION_SEC:
            offset_sec += gap_sec
        elif gap_sec > _MIN_GAP_SEC:
            if position_sec:  # A gap at the start is a video whose audio begins later.
                error_times.append(position_sec)
            yield from _iter_silence(len(samples), round(gap_sec * rate), rate)
            position_sec += round(gap_sec * rate) / rate
        else:
            offset_sec += min(max(gap_sec, -_MAX_DRIFT * duration_sec), _MAX_DRIFT * duration_sec)
        position_sec += duration_sec
        yield Chunk(samples, rate)
    missing_sec = _get_stated_duration(container) - (offset_sec + position_sec)
    if audio.is_truncated or missing_sec > _DURATION_TOLERANCE_SEC:
        error_times.append(position_sec)
    if error_times and not position_sec:
        raise PianotransError(f"{name}: the audio track is too damaged to read")
    if error_times:
        emit_warning(
            f"{name}: audio is damaged or cut short at {_format_times(error_times)} s; "
            "later timestamps are unchanged"
        )


def _get_stated_duration(container: av.container.InputContainer) -> float:
    """Return the seconds of audio that the header states, or 0 if FFmpeg may have guessed them."""
    is_tagged_mp3 = container.format.name == "mp3" and container.start_time
    is_audio_matroska = container.format.name == "matroska,webm" and len(container.streams) == 1
    return (container.duration or 0) / av.time_base if is_tagged_mp3 or is_audio_matroska else 0


def _iter_silence(channel_count: int, sample_count: int, rate: int) -> Iterator[Chunk]:
    for start in range(0, sample_count, rate):
        yield Chunk(np.zeros((channel_count, min(rate, sample_count - start)), np.float32), rate)


def _format_times(times_sec: list[float]) -> str:
    times = [str(time) for time in sorted({round(time, 1) for time in times_sec})]
    return ", ".join(times[:_MAX_LISTED_ERRORS] + ["..."] * (len(times) > _MAX_LISTED_ERRORS))


def _iter_frames(audio: AudioInput) -> Iterator[av.AudioFrame | None]:
    """Yield decoded frames, and None for each decoding error."""
    try:
        for packet in audio.container.demux(audio.stream):
            try:
                yield from audio.stream.decode(packet)
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


def _frame_to_array(frame: av.AudioFrame) -> NDArray:
    if frame.format.name in ("s64", "s64p"):  # PyAV has no array for these.
        (frame,) = av.AudioResampler("fltp").resample(frame)
    samples = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T


def _concatenate_chunks(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Concatenate short chunks of equal format, so that later stages work on large arrays."""
    pending: list[NDArray] = []
    pending_format, length = (0.0, 0, ""), 0
    for samples, rate in chunks:
        chunk_format = (rate, len(samples), samples.dtype.char)
        if pending and (length >= CHUNK_SAMPLES or chunk_format != pending_format):
            yield Chunk(np.concatenate(pending, axis=1), pending_format[0])
            pending, length = [], 0
        pending.append(samples)
        pending_format, length = chunk_format, length + samples.shape[1]
    if pending:
        yield Chunk(np.concatenate(pending, axis=1), pending_format[0])
