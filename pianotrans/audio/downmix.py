"""A stereo-to-mono downmix in which the channels cannot cancel.

In each STFT bin the second channel is rotated to the phase of the first before the two are
averaged. That corrects inverted polarity, and partials that reach spaced microphones out of phase.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pianotrans.runtime.arrays import Matrix

_HOP = 1024
_WINDOW = np.sqrt(np.hanning(2 * _HOP + 1)[:-1]).astype(np.float32)
_MARGIN = 2 * _HOP  # One hop for the overlap, and one for smoothing over time.
# Biases the rotation towards none. Higher rotates less where one channel dominates.
_IN_PHASE_BIAS = 0.1


def get_downmix_range(start: int, stop: int) -> tuple[int, int]:
    """Return the samples that `downmix_stereo` needs for the range from `start` to `stop`.

    The range lies on a fixed grid, so separate calls give seamless output.
    """
    return start // _HOP * _HOP - _MARGIN, -(-stop // _HOP) * _HOP + _MARGIN


def downmix_stereo(samples: Matrix) -> Matrix:
    """Mix (2, n) samples of a `get_downmix_range` to (n,). The margins are not valid output."""
    frames = sliding_window_view(samples, 2 * _HOP, axis=1)[:, ::_HOP]
    first, second = np.fft.rfft(frames * _WINDOW)
    cross = first * second.conj() + _IN_PHASE_BIAS * (np.abs(first) ** 2 + np.abs(second) ** 2)
    cross[1:-1] = cross[:-2] + 2 * cross[1:-1] + cross[2:]
    rotation = cross / np.maximum(np.abs(cross), np.float32(1e-30))
    mixed = np.fft.irfft((first + rotation * second) / 2) * _WINDOW
    output = np.zeros((len(mixed) + 1, _HOP), np.float32)
    output[:-1] += mixed[:, :_HOP]
    output[1:] += mixed[:, _HOP:]
    return output.ravel()
