"""Conversion of chunks in any format to one or two float32 channels at SAMPLE_RATE.

Two channels are stored as the first channel and the difference (second minus first). While the
difference is zero it is omitted, so a stereo file with equal channels costs as little as mono.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import soxr

from pianotrans.audio.sources import MAX_CHANNELS, SAMPLE_RATE_RANGE, Chunk
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError

_MAX_SAMPLE_VALUE = 1e12
# Below this correlation with the loudest channel, a channel is inverted before it is mixed.
# Spaced microphones stay above it.
_INVERSION_CORRELATION = -0.3
_CROSSFADE_SAMPLES = 512


def resample_chunks(
    chunks: Iterable[Chunk], name: str, output_rate: int = SAMPLE_RATE
) -> Iterator[list[Matrix]]:
    """Yield [first] or [first, difference], of equal length. `name` appears in error messages."""
    for (rate, channel_count), run in groupby(chunks, lambda x: (x.rate, len(x.samples))):
        _check_format(rate, channel_count, name)
        converted: Iterable[Matrix] = (convert_to_float(chunk.samples, name) for chunk in run)
        if channel_count > 2:
            converted = _fold_to_stereo(converted, channel_count)
        yield from _resample_stream(converted, rate, output_rate)


def _check_format(rate: float, channel_count: int, name: str) -> None:
    min_rate, max_rate = SAMPLE_RATE_RANGE
    if not min_rate <= rate <= max_rate:
        raise PianotransError(
            f"{name}: the sample rate is {rate:g} Hz; expected {min_rate} to {max_rate} Hz"
        )
    if channel_count > MAX_CHANNELS:
        raise PianotransError(f"{name}: {channel_count} channels; the maximum is {MAX_CHANNELS}")


def convert_to_float(source: np.ndarray, name: str) -> Matrix:
    dtype = source.dtype
    with np.errstate(over="ignore"):
        samples = source.astype(np.float32, order="C")
    if dtype.kind == "f":
        if not np.abs(samples).max(initial=0) < _MAX_SAMPLE_VALUE:
            raise PianotransError(
                f"{name}: samples are NaN, infinite or larger than {_MAX_SAMPLE_VALUE:g}"
            )
        return samples
    if dtype.itemsize == 8:  # NumPy's default integer type, whose range is not the full scale.
        return samples * np.float32(2**-15)
    samples *= np.float32(2.0 ** (1 - 8 * dtype.itemsize))
    return samples - 1 if dtype.kind == "u" else samples


def _fold_to_stereo(chunks: Iterable[Matrix], channel_count: int) -> Iterator[Matrix]:
    """Mix the even-numbered and the odd-numbered channels, correcting polarity chunk by chunk."""
    groups = np.arange(channel_count) % 2 == np.arange(2)[:, None]
    weights = (groups / groups.sum(axis=1, keepdims=True)).astype(np.float32)
    for samples in chunks:
        previous_weights = weights.copy()
        decimated = samples[:, ::16].astype(float)
        decimated -= decimated.mean(axis=1, keepdims=True)
        covariance = decimated @ decimated.T
        power = np.diag(covariance)
        for row, group in zip(weights, groups, strict=True):
            loudest = np.where(group, power, -1).argmax()
            signed_covariance = np.sign(row * row[loudest]) * covariance[loudest]
            row[signed_covariance < _INVERSION_CORRELATION * np.sqrt(power * power[loudest])] *= -1
        mixed, head = weights @ samples, samples[:, :_CROSSFADE_SAMPLES]
        fade_out = np.linspace(1, 0, head.shape[1], dtype=np.float32)
        mixed[:, : head.shape[1]] += fade_out * ((previous_weights - weights) @ head)
        yield mixed


def _resample_stream(
    chunks: Iterable[Matrix], rate: float, output_rate: int
) -> Iterator[list[Matrix]]:
    resamplers = [_ChannelResampler(rate, output_rate)]
    chunk_lengths: list[int] = []
    for samples in chunks:
        if len(resamplers) < len(samples) and not np.array_equal(*samples):
            resamplers.append(_ChannelResampler(rate, output_rate, chunk_lengths))
        channels = [samples[0]] if len(resamplers) == 1 else [samples[0], samples[1] - samples[0]]
        chunk_lengths.append(samples.shape[1])
        yield [resampler.process(x) for resampler, x in zip(resamplers, channels, strict=True)]
    yield [resampler.flush() for resampler in resamplers]


class _ChannelResampler:
    """Resamples one channel. The DC offset is removed first, or it would click at both ends."""

    def __init__(
        self, rate: float, output_rate: int, silent_chunk_lengths: Iterable[int] = ()
    ) -> None:
        """Start in the state that follows all-zero chunks of `silent_chunk_lengths` samples."""
        self._stream = soxr.ResampleStream(rate, output_rate, 1, "float32", "HQ")
        self._offset: np.float32 | None = None
        for length in silent_chunk_lengths:
            self.process(np.zeros(length, np.float32))

    def process(self, samples: Matrix) -> Matrix:
        if self._offset is None:
            self._offset = np.float32(samples.mean(dtype=float))
        return self._stream.resample_chunk(samples - self._offset)

    def flush(self) -> Matrix:
        return self._stream.resample_chunk(np.empty(0, np.float32), last=True)
