"""Pitch estimation for a spectrum, from its peaks.

Each key is a series of partials, which scores the peaks that it explains minus the score expected
by chance. Low partial numbers have more weight, so the series an octave lower, which explains the
same peaks, scores less. The fundamental may be weak or absent.
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.keyboard import (
    PITCHES,
    get_typical_inharmonicity,
    get_typical_stretch_cents,
    pitch_to_hz,
)
from pianotrans.nmf.validation import validate_matrix
from pianotrans.runtime.errors import PianotransError

UNPITCHED = -1
_PEAK_COUNT = 16
_FLOOR_RADIUS_HZ = 45.0  # Wider than a partial, and than the gap between those of the lowest key.
_HEIGHT_EXPONENT = 0.7
# Higher values cause octave errors upward, and lower ones downward. Treble fundamentals are strong.
_PARTIAL_NUMBER_EXPONENT = np.interp(PITCHES, [60, 90], [0.32, 0.6]).astype(np.float32)
_FREQUENCY_TOLERANCE = 0.005  # Relative to the partial's frequency.
_DETUNINGS = np.linspace(-0.44, 0.44, 9)  # Semitones.
_INHARMONICITY_FACTORS = (0.0, 0.5, 1.0, 2.0)  # Times the typical inharmonicity.
# A pitched spectrum has these fractions of its total and its peak energy in one key's partials.
_MIN_TOTAL_FRACTION, _MIN_PEAK_FRACTION = 0.12, 0.36
_MAX_IMPACT_NOISE_HZ = 125.0  # A peak below this with no overtones is impact noise.


def permute_spectra(
    W: ArrayLike,
    frequencies: ArrayLike,
    *,
    in_tune: bool = False,
    initial_pitches: NDArray | None = None,
) -> NDArray[np.intp]:
    """Return the column order of W with the lowest key first and unpitched spectra last.

    Args:
        W: (bins, components) magnitude spectra.
        frequencies: (bins,) in Hz.
        in_tune: As for `match_pitches`.
        initial_pitches: The distinct pitch of each column before W was refitted. The result then
            has one column for each: a column keeps its own unless it was exchanged with others.
    """
    pitches = match_pitches(W, frequencies, in_tune=in_tune)
    if initial_pitches is not None:
        pitches = _assign_distinct_pitches(pitches, initial_pitches)
    return np.lexsort((pitches, pitches == UNPITCHED))


def match_pitches(W: ArrayLike, frequencies: ArrayLike, *, in_tune: bool = False) -> NDArray:
    """Return the MIDI pitch of each column of W, or UNPITCHED.

    `in_tune` assumes a typical piano at A4 = 440 Hz, which makes the search much shorter.
    """
    spectra, hz = _normalize_spectra(W, frequencies)
    peak_hz, heights, widths = _find_peaks(spectra, hz)
    strengths = (heights**_HEIGHT_EXPONENT).astype(np.float32)
    tolerance = np.maximum(_FREQUENCY_TOLERANCE * peak_hz, 0.25 * widths).astype(np.float32)
    best_scores = np.zeros(len(spectra))
    pitches, explained_energy = np.full(len(spectra), UNPITCHED), np.zeros(len(spectra))
    search_grid = [(0, 1)] if in_tune else product(_DETUNINGS, _INHARMONICITY_FACTORS)
    for detuning, inharmonicity_factor in search_grid:
        fit, number = _fit_series(
            peak_hz.astype(np.float32), tolerance, detuning, inharmonicity_factor
        )
        scores = (fit * strengths * number ** -_PARTIAL_NUMBER_EXPONENT[:, None, None]).sum(axis=2)
        key, is_better = scores.argmax(axis=0), scores.max(axis=0) > best_scores
        best_scores[is_better] = scores.max(axis=0)[is_better]
        pitches[is_better] = PITCHES[key[is_better]]
        energies = fit[key, np.arange(len(key))] * heights**2
        overtones = (energies * (peak_hz > _MAX_IMPACT_NOISE_HZ)).sum(axis=1)
        explained_energy[is_better] = np.minimum(energies.sum(axis=1), 20 * overtones)[is_better]
    energy = (spectra**2).sum(axis=1) / _measure_peak_width(spectra, hz)
    required_energy = np.maximum(
        _MIN_TOTAL_FRACTION * energy, _MIN_PEAK_FRACTION * (heights**2).sum(axis=1)
    )
    return np.where(explained_energy > required_energy, pitches, UNPITCHED)


def _assign_distinct_pitches(pitches: NDArray, initial_pitches: NDArray) -> NDArray:
    """Revert to `initial_pitches` where needed for the result to be a permutation of them."""
    while True:
        is_shared = (pitches[:, None] == pitches).sum(axis=1) > 1
        is_invalid = (is_shared | ~np.isin(pitches, initial_pitches)) & (pitches != initial_pitches)
        if not is_invalid.any():
            return pitches
        pitches = np.where(is_invalid, initial_pitches, pitches)


def _normalize_spectra(W: ArrayLike, frequencies: ArrayLike) -> tuple[NDArray, NDArray]:
    """Return one spectrum per row with maximum 1, and the frequencies in ascending order."""
    W, hz = validate_matrix(W, "W", float), np.asarray(frequencies, float)
    if hz.shape != (len(W),) or not np.isfinite(hz).all():
        raise PianotransError(
            f"frequencies must be {len(W)} finite numbers, one for each row of W; "
            f"got shape {hz.shape}"
        )
    hz, rows = np.unique(hz, return_index=True)
    if len(hz) < 3:
        raise PianotransError(f"frequencies must have at least 3 distinct values, got {len(hz)}")
    maxima = W.max(axis=0)
    return (W[rows] / np.where(maxima > 0, maxima, 1)).T, hz


def _find_peaks(spectra: NDArray, hz: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the frequency, height above the floor and bin width of the highest peaks."""
    widths = np.gradient(hz)
    radius = int(np.clip(_FLOOR_RADIUS_HZ / np.median(widths[: len(hz) // 4 + 1]), 4, 64))
    floor = spectra
    for reducer in (np.min, np.max):  # A morphological opening removes narrow peaks.
        padded = np.pad(floor.T, ((radius, radius), (0, 0)), "reflect")
        floor = reducer(sliding_window_view(padded, len(hz), axis=0), axis=0)
    left, center, right = spectra[:, :-2], spectra[:, 1:-1], spectra[:, 2:]
    heights = (spectra - floor)[:, 1:-1] * ((center > left) & (center >= right) & (hz[1:-1] > 20))
    indices = np.arange(len(spectra))[:, None], np.argsort(-heights, axis=1)[:, :_PEAK_COUNT]
    left, center, right = left[indices], center[indices], right[indices]
    shift = np.clip(2 * (right - left) / (left + 2 * center + right + 1e-30), -0.5, 0.5)
    peak_bins = indices[1] + 1
    return (
        np.maximum(hz[peak_bins] + shift * widths[peak_bins], 1),
        heights[indices],
        widths[peak_bins],
    )


def _measure_peak_width(spectra: NDArray, hz: NDArray) -> NDArray:
    """Return the energy around each spectrum's maximum, relative to the maximum bin's."""
    indices = spectra.argmax(axis=1)[:, None]
    is_near = (np.abs(np.arange(len(hz)) - indices) <= 1) | (np.abs(hz - hz[indices]) < 15)
    return np.maximum((spectra**2 * is_near).sum(axis=1), 1)


def _fit_series(
    peak_hz: NDArray, tolerance: NDArray, detuning: float, inharmonicity_factor: float
) -> tuple[NDArray, NDArray]:
    """Return each peak's fit above chance, and its partial number, as (keys, spectra, peaks)."""
    stretch = min(inharmonicity_factor, 1) * get_typical_stretch_cents(PITCHES) / 100
    B = (inharmonicity_factor * get_typical_inharmonicity(PITCHES)).astype(np.float32)[
        :, None, None
    ]
    ideal_hz = pitch_to_hz(PITCHES + detuning + stretch).astype(np.float32)[:, None, None]
    ideal_hz /= np.sqrt(1 + B)
    squared = (peak_hz / ideal_hz) ** 2
    fractional_number = np.sqrt(
        2 * squared / (1 + np.sqrt(1 + 4 * B * squared))
    )  # f = n·f0·√(1 + Bn²)
    number, spread = np.maximum(fractional_number.round(), 1), tolerance / ideal_hz
    closeness = np.exp(-0.5 * np.minimum(((fractional_number - number) / spread) ** 2, 60))
    return (closeness - np.minimum(2.5 * spread, 1)) * (spread < 0.4), number
