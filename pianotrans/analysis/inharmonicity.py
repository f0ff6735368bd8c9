"""The tuning and inharmonicity of each key, measured from the audio of its most isolated notes.

Partial n of a stiff string lies at n·F·√(1 + Bn²), so (fₙ / n)² is linear in n².
"""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.keyboard import (
    A4_HZ,
    PITCHES,
    compute_partial_hz,
    get_typical_inharmonicity,
    pitch_to_hz,
)
from pianotrans.music.notes import Notes
from pianotrans.music.tables import make_table
from pianotrans.runtime.arrays import Matrix

_MAX_NOTES_PER_KEY = 5
_ATTACK_SEC, _MIN_DURATION_SEC, _MAX_DURATION_SEC = 0.03, 0.12, 1.0
_FFT_SIZE = 1 << 16
_BIN_HZ = SAMPLE_RATE / _FFT_SIZE
_MAX_PARTIAL_COUNT, _MAX_PARTIAL_HZ = 24, 7500
_GRID_CENTS = np.arange(-45, 46, 1.5)[:, None, None]
_GRID_INHARMONICITY_FACTORS = np.geomspace(0.1, 6, 48)[:, None]
_MIN_PARTIAL_COUNT = 4  # Needed to estimate B.
_MIN_PROMINENCE = 4.0
_FREQUENCY_TOLERANCE = 0.0025  # Relative. A more distant peak belongs to another note.


def measure_strings(recording: Recording, notes: Notes, tuning_hz: float) -> NDArray[np.void]:
    """Return one row for each measurable key, with medians over up to five of its notes."""
    durations = np.clip(notes["sounding_sec"] - _ATTACK_SEC, 0, _MAX_DURATION_SEC)
    onsets, ends = notes["onset_sec"], np.sort(notes["onset_sec"] + notes["sounding_sec"])
    polyphony = np.searchsorted(onsets, onsets + durations) - np.searchsorted(ends, onsets)
    quality = notes["confidence"] * durations**0.5 * (notes["velocity"] + 10)
    quality /= np.maximum(polyphony, 1)
    rows = []
    for pitch in PITCHES.tolist():
        usable = np.flatnonzero((notes["pitch"] == pitch) & (durations >= _MIN_DURATION_SEC))
        measurements: list[tuple[float, float]] = []
        for index in usable[np.argsort(-quality[usable])[:_MAX_NOTES_PER_KEY]]:
            start = round((onsets[index] + _ATTACK_SEC) * SAMPLE_RATE)
            samples = recording.read_mono(start, start + round(durations[index] * SAMPLE_RATE))
            measurements += filter(None, [_measure_note(samples, pitch, tuning_hz)])
        if measurements:
            hz, B = np.array(measurements).T
            B = B[~np.isnan(B)]
            rows.append((pitch, np.median(hz), np.median(B) if len(B) else np.nan, len(hz)))
    pitches, hz, B, note_counts = np.array(rows).reshape(-1, 4).T
    cents = 1200 * np.log2(hz / pitch_to_hz(pitches) * A4_HZ / tuning_hz)
    columns = {"pitch": pitches.astype(int), "frequency_hz": hz, "cents": cents}
    return make_table(columns | {"inharmonicity": B, "strikes": note_counts.astype(int)})


def _measure_note(samples: Matrix, pitch: int, tuning_hz: float) -> tuple[float, float] | None:
    """Return the first partial's frequency and B (or NaN), by regression on the partials."""
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), _FFT_SIZE))
    numbers, hz = _find_partials(spectrum, pitch, tuning_hz)
    if len(numbers) < _MIN_PARTIAL_COUNT:
        return (float(hz[0]), np.nan) if 1 in numbers else None
    # The Theil-Sen estimator, which is robust to outliers. SciPy's would slow the report's start.
    x, y = numbers**2, (hz / numbers) ** 2
    low, high = np.triu_indices(len(numbers), 1)
    slope = np.median((y[high] - y[low]) / (x[high] - x[low]))
    intercept = np.median(y - slope * x)
    return float(np.sqrt(intercept + slope)), float(slope / intercept) if slope > 0 else np.nan


def _find_partials(spectrum: NDArray, pitch: int, tuning_hz: float) -> NDArray:
    """Return rows of partial numbers and frequencies, from a grid search over tuning and B."""
    numbers = np.arange(1, _MAX_PARTIAL_COUNT + 1)
    numbers = numbers[compute_partial_hz(pitch, numbers) < _MAX_PARTIAL_HZ]
    first_hz = float(compute_partial_hz(pitch, 1)) * tuning_hz / A4_HZ
    B = _GRID_INHARMONICITY_FACTORS * get_typical_inharmonicity(pitch)
    grid = first_hz * 2 ** (_GRID_CENTS / 1200) * numbers * np.sqrt((1 + B * numbers**2) / (1 + B))
    bins = np.minimum(grid / _BIN_HZ + 0.5, len(spectrum) - 1).astype(int).reshape(-1, len(numbers))
    best_bins = bins[np.sqrt(spectrum)[bins].sum(axis=1).argmax()]

    partials, floor_radius = [], int(min(first_hz / 2, 150) / _BIN_HZ)
    for number, center in zip(numbers, best_bins, strict=True):
        radius = max(3, int(_FREQUENCY_TOLERANCE * center))
        window = spectrum[center - radius : center + radius + 1]
        floor = np.percentile(spectrum[center - floor_radius : center + floor_radius], 25)
        min_height = max(_MIN_PROMINENCE * floor, 1e-3 * spectrum.max())
        if 0 < window.argmax() < len(window) - 1 and window.max() > min_height:
            partials.append((number, (center - radius + window.argmax()) * _BIN_HZ))
    return np.reshape(partials, (-1, 2)).T
