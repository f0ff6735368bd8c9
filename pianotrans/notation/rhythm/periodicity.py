"""Evidence for the metre and the beat level from repetition in a first, rough quantization.

That quantization is usually right up to a factor, even where its beat is not the written one. For
each window and each candidate factor, a small perceptron reads the autocorrelation of accents and
of melodic and harmonic patterns at fractions and multiples of the candidate beat.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_features import OnsetGroups

WEIGHTS_PATH = Path(__file__).parents[2] / "data" / "meter.npz"
# Candidate lengths of the written beat, in beats of the rough quantization.
RATIOS = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 4 / 3, 3 / 2, 2, 3, 4])
_LAG_BEATS = np.array([1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 6, 8, 9, 12])
_STEP_BEATS = np.array([1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 3 / 2, 2, 3])
_HOP_SEC = 10.0  # A window is three hops long.
_TEXTURE_ACCENTS = [0, 2, 5, 6, 7, 8]  # The accents whose window means are features.


class Periodicity:
    """Self-similarity of a performance, given each onset group's rough position `unit`.

    Attributes:
        window_of_group: (group_count,) the window that is centred on each group.
    """

    def __init__(self, notes: NDArray, pedal: NDArray, groups: OnsetGroups, unit: NDArray) -> None:
        self._positions, first_group, chord = np.unique(
            unit, return_index=True, return_inverse=True
        )
        self._time_sec = groups.time_sec[first_group]
        hop = (self._time_sec - self._time_sec[0]) // _HOP_SEC
        _, self._hop_starts, window = np.unique(hop, return_index=True, return_inverse=True)
        self.window_of_group = window[chord]
        self._chord_counts = self._sum_windows(np.ones(len(hop)))
        accents, self._patterns, self._chroma = _describe_chords(
            notes, pedal, chord[groups.group_of_note], self._positions, self._time_sec
        )
        self._accent_means = self._average_windows(accents)
        accents -= self._accent_means[window]
        self._accents = accents / np.sqrt(self._average_windows(accents**2) + 0.01)[window]

    def compute_features(self) -> NDArray[np.float32]:
        """Return the perceptron's (window_count, len(RATIOS), feature_count) input."""
        lags, lag_index = np.unique((RATIOS[:, None] * _LAG_BEATS).round(9), return_inverse=True)
        correlations = np.stack([self._correlate(lag) for lag in lags], axis=1)
        by_ratio = correlations[:, lag_index.ravel()].reshape(len(correlations), len(RATIOS), -1)

        step = np.diff(
            self._positions / UNITS_PER_BEAT, append=self._positions[-1] / UNITS_PER_BEAT + 1
        )
        is_step = abs(step[:, None, None] - RATIOS[:, None] * _STEP_BEATS) < 1e-6
        texture = np.repeat(self._accent_means[:, None, _TEXTURE_ACCENTS], len(RATIOS), axis=1)
        interval_sec = np.clip(np.diff(self._time_sec, append=self._time_sec[-1] + 0.5), 0.02, 4)
        log_density = np.log2(RATIOS) - self._average_windows(np.log2(step))[:, None]
        log_period = log_density + self._average_windows(np.log2(interval_sec))[:, None]
        features = [
            by_ratio,
            np.sqrt(self._average_windows(is_step)),
            texture,
            np.exp(-2 * (log_period[..., None] - np.arange(-2.5, 2, 0.5)) ** 2),
            np.exp(-2 * (log_density[..., None] - np.arange(-1, 4.5, 0.5)) ** 2),
            np.stack([log_period, log_density, log_period**2, log_density**2], axis=-1) / 4,
        ]
        return np.concatenate(features, axis=2, dtype=np.float32)

    def score_candidates(self) -> NDArray:
        """Return (group_count, len(RATIOS), len(METERS)) probabilities; each group sums to 1."""
        weights = _load_weights(WEIGHTS_PATH)
        hidden = self.compute_features() @ weights["hidden.weight"].T + weights["hidden.bias"]
        logits = np.maximum(hidden, 0) @ weights["output.weight"].T + weights["output.bias"]
        odds = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
        return (odds / odds.sum(axis=(1, 2), keepdims=True))[self.window_of_group]

    def _correlate(self, lag_beats: float) -> NDArray:
        """Return each window's share of chords with another at that lag, and their similarities."""
        target = self._positions + round(lag_beats * UNITS_PER_BEAT, 3)
        other = np.minimum(np.searchsorted(self._positions, target), len(target) - 1)
        is_paired = (self._positions[other] == target)[:, None]
        products = [
            is_paired,
            self._accents * self._accents[other],
            self._patterns == self._patterns[other],
            (self._chroma * self._chroma[other]).sum(axis=1, keepdims=True),
        ]
        return self._average_windows(np.hstack(products) * is_paired)

    def _sum_windows(self, values: NDArray) -> NDArray:
        sums = np.add.reduceat(values, self._hop_starts, dtype=np.float32)
        padded = np.concatenate([0 * sums[:1], sums, 0 * sums[:1]])
        return padded[:-2] + sums + padded[2:]

    def _average_windows(self, values: NDArray) -> NDArray:
        return (self._sum_windows(values).T / self._chord_counts).T


def _describe_chords(
    notes: NDArray, pedal: NDArray, chord: NDArray, positions: NDArray, time_sec: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return each chord's accent strengths, pattern labels and unit chroma vector."""
    starts = np.flatnonzero(np.diff(chord, prepend=-1))
    pitch = notes["pitch"].astype(int)
    bottom, top = np.minimum.reduceat(pitch, starts), np.maximum.reduceat(pitch, starts)
    step = np.diff(positions, append=positions[-1] + UNITS_PER_BEAT)
    chroma = np.zeros((len(starts), 12), np.float32)
    chroma[chord, pitch % 12] = 1
    cumulative = np.cumsum(np.pad(chroma, [(1, 0), (0, 0)]), axis=0)

    def normalize_rows(rows: NDArray) -> NDArray:
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3)

    novelties = []
    for length_sec in (0.5, 1.2):
        start, stop = (np.searchsorted(time_sec, time_sec + x) for x in (-length_sec, length_sec))
        past, future = cumulative[:-1] - cumulative[start], cumulative[stop] - cumulative[:-1]
        novelties.append(-(normalize_rows(past) * normalize_rows(future)).sum(axis=1))
    is_bass = bottom <= np.min([np.roll(bottom, shift) for shift in range(-3, 4)], axis=0) + 2
    accents = [
        np.log(np.bincount(chord)),
        np.log(step),
        is_bass,
        np.clip(2 * bottom - np.roll(bottom, 1) - np.roll(bottom, -1), -24, 24) / 12,
        np.clip(2 * top - np.roll(top, 1) - np.roll(top, -1), -12, 12) / 12,
        np.log(np.clip(np.maximum.reduceat(notes["duration_sec"], starts), 0.1, 3)),
        np.diff(np.searchsorted(pedal["down_sec"], time_sec), append=len(pedal)) > 0,
        *novelties,
    ]
    top_step, bottom_step = np.diff(top, append=0), np.diff(bottom, prepend=0)
    contour = np.sign(top_step) + 3 * np.sign(np.roll(top_step, 1)) + 9 * np.sign(bottom_step)
    patterns = [top, bottom, top_step, contour, 1000 * step + np.roll(step, 1)]
    return (
        np.column_stack(accents).astype(np.float32),
        np.column_stack(patterns),
        normalize_rows(chroma),
    )


@cache
def _load_weights(path: Path) -> dict[str, NDArray]:
    with np.load(path) as arrays:
        return {name: values.astype(np.float32) for name, values in arrays.items()}
