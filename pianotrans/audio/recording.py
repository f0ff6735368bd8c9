"""A decoded recording, spooled to a temporary file so that memory does not grow with it."""

import math
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Self

import numpy as np

from pianotrans.audio.channels import resample_chunks
from pianotrans.audio.downmix import downmix_stereo, get_downmix_range
from pianotrans.audio.file_decoding import decode_file
from pianotrans.audio.sources import Source, get_source_name, iter_array_chunks
from pianotrans.audio.spectrogram import HOP, SAMPLE_RATE, get_sample_range
from pianotrans.music.notes import MAX_DURATION_SEC, check_duration
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError, wrap_file_errors
from pianotrans.runtime.progress import ProgressCallback, ignore_progress

_SPOOL_BYTES = 20 << 20  # Per channel. Over four minutes stay in memory.
_SAMPLE_BYTES = 4
_ENERGY_DECIMATION = 3


class Recording:
    """One or two channels on the source's time axis. Samples outside `frames` read as zero.

    Attributes:
        frames: The spectrogram frames that lie within the stored samples.
        energy: The variance of the samples in each of those frames, averaged over channels.
        end_sec: The time at which decoding stopped.
    """

    def __init__(self, chunks: Iterable[list[Matrix]], start_sec: float, end_sec: float, name: str):
        """`chunks` comes from `resample_chunks`."""
        self._first, self._difference = _ChannelSpool(), _ChannelSpool()
        self._start = self._stop = max(0, int(start_sec * SAMPLE_RATE) // HOP * HOP)
        self.end_sec = 0.0
        try:
            self._store_chunks(chunks, end_sec, name)
        except BaseException:
            self.__exit__()
            raise
        self.frames = range(self._start // HOP, math.ceil(self._stop / HOP))

    def _store_chunks(self, chunks: Iterable[list[Matrix]], end_sec: float, name: str) -> None:
        limit = int(min(end_sec, 2 * MAX_DURATION_SEC) * SAMPLE_RATE)
        position, energy = 0, []
        remainder = np.empty((1, 0), np.float32)
        for chunk in chunks:
            channels = np.array(
                [x[max(0, self._start - position) : limit - position] for x in chunk]
            )
            position = min(position + len(chunk[0]), limit)
            check_duration(position / SAMPLE_RATE, name)
            for spool, samples in zip((self._first, self._difference), channels, strict=False):
                spool.write(self._stop, samples)
            self._stop += channels.shape[1]
            channels[1:] += channels[0]
            channels = np.hstack([np.resize(remainder, (len(chunk), remainder.shape[1])), channels])
            complete, remainder = np.hsplit(channels, [channels.shape[1] // HOP * HOP])
            hops = complete.reshape(len(chunk), -1, HOP)[..., ::_ENERGY_DECIMATION]
            energy.append(hops.var(axis=2).mean(axis=0))
            if position == limit:
                break
        self.end_sec = position / SAMPLE_RATE
        last_energy = [remainder.var(axis=1).mean()] if remainder.size else []
        self.energy = np.concatenate([*energy, last_energy])

    def read_channels(self, start: int, stop: int) -> Matrix:
        """Return samples `start` to `stop` as (channels, samples), without DC offset.

        There is one row where the channels are equal. This method is thread-safe.
        """
        first = self._first.read(start, stop)
        if not self._difference.overlaps(start, stop):
            return first[None]
        return np.array([first, first + self._difference.read(start, stop)])

    def read_frames(self, frames: range) -> Matrix:
        """Return the (channels, samples) that the windows of these spectrogram frames cover."""
        return self.read_channels(*get_sample_range(frames))

    def read_mono(self, start: int, stop: int) -> Matrix:
        """Return samples `start` to `stop`, mixed to mono without cancellation."""
        if not self._difference.overlaps(start, stop):
            return self._first.read(start, stop)
        padded_start, padded_stop = get_downmix_range(start, stop)
        mono = downmix_stereo(self.read_channels(padded_start, padded_stop))
        return mono[start - padded_start : stop - padded_start]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._first.close()
        self._difference.close()


class _ChannelSpool:
    """The samples of one channel in a temporary file. Unwritten positions read as zero."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115 (see `close`)
        self._lock = threading.Lock()
        self._start = self._stop = 0
        self._sum = 0.0

    def write(self, position: int, samples: Matrix) -> None:
        """Store `samples` at `position`, which must not precede the end of the last write."""
        if not len(samples):
            return
        if self._start == self._stop:
            self._start = position
        offset = (position - self._start) * _SAMPLE_BYTES
        with wrap_file_errors(gettempdir(), "cannot store the decoded audio"):
            if offset > _SPOOL_BYTES:
                self._file.rollover()
            self._file.seek(offset)
            self._file.write(samples.data)
        self._stop = position + len(samples)
        self._sum += float(samples.sum())

    def overlaps(self, start: int, stop: int) -> bool:
        return max(start, self._start) < min(stop, self._stop)

    def read(self, start: int, stop: int) -> Matrix:
        """Return samples `start` to `stop`, minus the mean of all stored samples."""
        samples = np.zeros(stop - start, np.float32)
        if self.overlaps(start, stop):
            first, last = max(start, self._start), min(stop, self._stop)
            stored = samples[first - start : last - start]
            with self._lock:
                self._file.seek((first - self._start) * _SAMPLE_BYTES)
                self._file.readinto(stored.data)
            stored -= np.float32(self._sum / (self._stop - self._start))
        return samples

    def close(self) -> None:
        self._file.close()


def open_recording(
    source: Source,
    sample_rate: float | None = None,
    start_sec: float = 0.0,
    end_sec: float = math.inf,
    progress: ProgressCallback = ignore_progress,
) -> Recording:
    """Decode `source` and store the part from `start_sec` to `end_sec`."""
    name = get_source_name(source)
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        if sample_rate is not None:
            raise PianotransError(
                f"{name}: sample_rate={sample_rate} applies only to arrays, not to files"
            )
        chunks = decode_file(source, name)  # type: ignore[arg-type]
    else:
        chunks = iter_array_chunks(np.asarray(source), sample_rate)
    with closing(chunks):
        resampled = _report_progress(resample_chunks(chunks, name), progress)
        return Recording(resampled, start_sec, end_sec, name)


def _report_progress(
    chunks: Iterable[list[Matrix]], progress: ProgressCallback
) -> Iterator[list[Matrix]]:
    sample_count = 0
    for chunk in chunks:
        sample_count += len(chunk[0])
        progress("Reading", sample_count / SAMPLE_RATE, None)
        yield chunk
