"""Estimation of A4 from the offsets of spectral peaks within the semitone grid.

Each peak is a phasor whose angle is its offset, at one turn per semitone.
"""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import LONG
from pianotrans.music.keyboard import A4_PITCH, get_typical_stretch_cents
from pianotrans.runtime.arrays import Matrix

# An offset is known only modulo 100 cents. Pianos drift flat, so estimates start this far below.
MIN_CENTS = -60
_UNAMBIGUOUS_CENTS = (-45, 35)
_BAND_HZ = (150, 2500)  # Lower peaks are too poorly resolved, and higher ones too inharmonic.
_MIN_COHERENCE = 0.08  # Below this the peaks are noise, with uniformly distributed offsets.


def sum_peak_phasors(power: Matrix, reference_hz: float) -> tuple[NDArray, NDArray]:
    """Return the sum of the peaks' phasors, and of their magnitudes, for each frame.

    `power` is (frames, bins), from `LONG.compute_power`. Angles are relative to `reference_hz`.
    """
    low, high = np.searchsorted(LONG.bin_hz, _BAND_HZ)
    band = power[:, low - 1 : high + 1]
    below, center, above = band[:, :-2], band[:, 1:-1], band[:, 2:]
    floor = 1e-3 * center.max(axis=1, keepdims=True)
    frame, column = peaks = np.nonzero((center > below) & (center >= above) & (center > floor))
    left, magnitude, right = (np.sqrt(x[peaks], dtype=float) for x in (below, center, above))
    peak_bin = low + column + 2 * (right - left) / (left + 2 * magnitude + right)  # Exact for Hann.
    pitch = A4_PITCH + 12 * np.log2(peak_bin * LONG.bin_hz[1] / reference_hz)
    angle = 2 * np.pi * (pitch - get_typical_stretch_cents(pitch) / 100)
    real, imaginary, total = (
        np.bincount(frame, magnitude * factor, len(power))
        for factor in (np.cos(angle), np.sin(angle), 1)
    )
    return real + 1j * imaginary, total


def estimate_tuning(phasors: NDArray, magnitudes: NDArray, reference_hz: float) -> float:
    """Return A4 in Hz, from 60 cents below `reference_hz` to 40 above it.

    `phasors` and `magnitudes` come from `sum_peak_phasors`.
    """
    if abs(phasors.sum()) <= _MIN_COHERENCE * magnitudes.sum():
        return reference_hz
    cents = (np.angle(phasors.sum()) * 50 / np.pi - MIN_CENTS) % 100 + MIN_CENTS
    return round(float(reference_hz * 2 ** (cents / 1200)), 1)


def find_alternative_tuning(tuning_hz: float, reference_hz: float) -> float | None:
    """Return the A4 a semitone from the estimate `tuning_hz`, if it is about as plausible."""
    cents = 1200 * np.log2(tuning_hz / reference_hz)
    if _UNAMBIGUOUS_CENTS[0] <= cents <= _UNAMBIGUOUS_CENTS[1]:
        return None
    return tuning_hz * 2 ** (-np.sign(cents) / 12)
