"""The most recent samples of a stream, read at the spectrogram's sample rate."""

import numpy as np
import soxr
from numpy.typing import ArrayLike

from pianotrans.audio.channels import convert_to_float
from pianotrans.audio.sources import MAX_CHANNELS
from pianotrans.audio.spectrogram import SAMPLE_RATE, get_sample_range
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError


def convert_block(samples: ArrayLike, channel_count: int | None) -> Matrix:
    """Convert mono or channels-last `samples` to float32 (channels, samples).

    Args:
        channel_count: That of the earlier blocks, if there were any.
    """
    block = np.asarray(samples)
    if block.ndim not in (1, 2) or block.dtype.kind not in "iuf":
        raise PianotransError(
            "samples must be real numbers with shape (samples,) or (samples, channels), "
            f"got dtype {block.dtype} and shape {block.shape}"
        )
    if not block.size:
        return np.empty((channel_count or 1, 0), np.float32)
    channels = np.atleast_2d(block.T)
    if len(channels) > MAX_CHANNELS:
        raise PianotransError(
            f"samples has shape {block.shape}; expected at most {MAX_CHANNELS} channels, last"
        )
    if channel_count not in (None, len(channels)):
        raise PianotransError(
            f"samples has {len(channels)} channels, but earlier blocks had {channel_count}"
        )
    return convert_to_float(channels, "the stream")


class SampleBuffer:
    """A ring buffer for the windows of the last `frame_count` frames.

    Each read is resampled separately. A streaming resampler would delay the samples by up to 60 ms,
    whereas the errors at the ends of a read lie where the analysis windows are nearly zero.

    Attributes:
        sample_count: The number of samples appended so far, at `sample_rate`.
        channel_count: None until the first sample.
    """

    def __init__(self, sample_rate: float, frame_count: int) -> None:
        self.sample_rate, self.sample_count = sample_rate, 0
        self.channel_count: int | None = None
        start, stop = self.get_input_range(range(frame_count))
        self._ring = np.zeros((1, stop - start + 2), np.float32)  # Both ends are rounded.

    def get_input_range(self, frames: range) -> tuple[int, int]:
        """Return the start and stop, at `sample_rate`, of the samples that `frames` need."""
        start, stop = get_sample_range(frames)
        ratio = self.sample_rate / SAMPLE_RATE
        return round(start * ratio), round(stop * ratio)

    def append_samples(self, channels: Matrix) -> None:
        if not channels.size:
            return
        capacity = self._ring.shape[1]
        if self.channel_count is None:
            self.channel_count = len(channels)
            self._ring = np.zeros((len(channels), capacity), np.float32)
        self.sample_count += channels.shape[1]
        kept = channels[:, -capacity:]
        indices = np.arange(self.sample_count - kept.shape[1], self.sample_count)
        self._ring[:, indices % capacity] = kept

    def read_frames(self, frames: range) -> Matrix:
        """Return what `Recording.read_frames` would. Samples outside the stream read as zero."""
        start, stop = self.get_input_range(frames)
        samples = np.zeros((len(self._ring), stop - start + 2), np.float32)
        first, last = max(start, 0), min(stop, self.sample_count)
        if first < last:
            stored = self._ring.take(np.arange(first, last), axis=1, mode="wrap")
            samples[:, first - start : last - start] = stored - stored.mean(axis=1, keepdims=True)
        if self.sample_rate != SAMPLE_RATE:
            samples = soxr.resample(samples.T, self.sample_rate, SAMPLE_RATE).T
        output_start, output_stop = get_sample_range(frames)
        return np.ascontiguousarray(samples[:, : output_stop - output_start])
