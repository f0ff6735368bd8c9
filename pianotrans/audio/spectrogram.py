"""STFT magnitudes at two resolutions, pooled into bands that follow the piano's tuning.

A long window separates partials and a short one resolves attacks. Their bands are stacked into
the rows of one matrix. Frame t is centered on sample t * HOP.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pianotrans.music.keyboard import A4_HZ
from pianotrans.runtime.arrays import Matrix

SAMPLE_RATE = 19_200  # The lowest convenient rate that covers the second partial of C8.
FRAME_RATE = 50
HOP = SAMPLE_RATE // FRAME_RATE
TOP_HZ = 8_750.0
_BANDS_PER_SUBMATRIX = 48  # The filter bank is a banded matrix, applied as dense submatrices.


@dataclass(frozen=True)
class Resolution:
    """One window length, and the bands that its bins are pooled into."""

    window_size: int
    bands_per_octave: int
    first_bin: int  # 2 or more excludes a DC offset.

    @cached_property
    def window(self) -> Matrix:
        """A periodic Hann window, scaled so that a sine of amplitude 1 peaks at 1."""
        return (np.hanning(self.window_size + 1)[:-1] * 4 / self.window_size).astype(np.float32)

    @cached_property
    def bin_hz(self) -> NDArray[np.float64]:
        return np.arange(self.window_size // 2 + 1) * SAMPLE_RATE / self.window_size

    @cached_property
    def band_hz(self) -> NDArray[np.float64]:
        """Band centers at A4 = 440 Hz: single bins, then equal ratios once those are wider."""
        steps = np.arange(10 * self.bands_per_octave) / self.bands_per_octave
        geometric = A4_HZ / 16 * 2**steps
        geometric = geometric[np.gradient(geometric) >= self.bin_hz[1]]
        linear = self.bin_hz[self.first_bin :]
        linear = linear[linear < geometric[0] - self.bin_hz[1] / 2]
        return np.concatenate([linear, geometric[geometric <= TOP_HZ]])

    def compute_stft(self, samples: Matrix, frame_step: int = 1) -> NDArray:
        """Return every `frame_step`-th STFT frame, as (frames, bins).

        `samples` is one channel, and includes MARGIN samples on each side.
        """
        offset = MARGIN - self.window_size // 2
        frames = sliding_window_view(samples[offset : len(samples) - offset], self.window_size)
        return np.fft.rfft(frames[:: frame_step * HOP] * self.window)

    def compute_power(self, samples: Matrix, frame_step: int = 1) -> Matrix:
        """Return the squared STFT magnitude, averaged over the channels of `samples`."""
        first, *others = channels = np.atleast_2d(samples)
        power = self._compute_channel_power(first, frame_step)
        for channel in others:
            power += self._compute_channel_power(channel, frame_step)
        return power / np.float32(len(channels)) if others else power

    def _compute_channel_power(self, samples: Matrix, frame_step: int) -> Matrix:
        components = self.compute_stft(samples, frame_step).view(np.float32)
        components *= components
        return components[:, ::2] + components[:, 1::2]

    def make_filter_bank(self, tuning_hz: float) -> Matrix:
        """Return overlapping triangular filters, as (bins, bands)."""
        centers = self.band_hz * tuning_hz / A4_HZ
        edges = np.r_[2 * centers[0] - centers[1], centers, 2 * centers[-1] - centers[-2]]
        band_index = np.interp(self.bin_hz, edges, np.arange(-1, len(centers) + 1)).astype(
            np.float32
        )
        return np.maximum(
            0, 1 - np.abs(band_index[:, None] - np.arange(len(centers), dtype=np.float32))
        )


LONG = Resolution(window_size=2304, bands_per_octave=48, first_bin=3)
SHORT = Resolution(window_size=768, bands_per_octave=24, first_bin=2)
MARGIN = LONG.window_size // 2
ROW_HZ = np.concatenate([LONG.band_hz, SHORT.band_hz])
ROW_COUNT = len(ROW_HZ)
LONG_ROWS = slice(0, len(LONG.band_hz))
SHORT_ROWS = slice(LONG_ROWS.stop, ROW_COUNT)


def get_sample_range(frames: range) -> tuple[int, int]:
    """Return the start and stop of the samples that the windows of `frames` cover."""
    return frames.start * HOP - MARGIN, (frames.stop - 1) * HOP + MARGIN


def compute_band_magnitudes(samples: Matrix, tuning_hz: float, frame_step: int = 1) -> Matrix:
    """Return the root of the mean band power over channels, as (ROW_COUNT, frames).

    `samples` is (samples,) or (channels, samples), and covers a `get_sample_range`.
    """
    bands = []
    for resolution in (LONG, SHORT):
        power = resolution.compute_power(samples, frame_step)
        submatrices = _split_filter_bank(resolution, tuning_hz)
        bands += [filters @ power[:, bins].T for bins, filters in submatrices]
    return np.sqrt(np.concatenate(bands))


@lru_cache(maxsize=8)
def _split_filter_bank(resolution: Resolution, tuning_hz: float) -> list[tuple[slice, Matrix]]:
    """Return dense (bands, bins) submatrices of the filter bank, each with its range of bins."""
    bank = resolution.make_filter_bank(tuning_hz).T
    submatrices = []
    for filters in np.split(bank, range(_BANDS_PER_SUBMATRIX, len(bank), _BANDS_PER_SUBMATRIX)):
        nonzero = np.flatnonzero(filters.any(axis=0))
        bins = slice(nonzero[0], nonzero[-1] + 1) if len(nonzero) else slice(0, 1)
        submatrices.append((bins, np.ascontiguousarray(filters[:, bins])))
    return submatrices
