"""Simulated playing of a score: its tempo, and when each key is released."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.quantized_notes import (
    QUANTIZED_NOTE_DTYPE,
    QuantizedNotes,
    group_chords,
)
from pianotrans.notation.meter import TICKS_PER_QUARTER

# The share of passages in each articulation.
_LEGATO, _DETACHED, _STACCATO, _PEDALED, _OVERHELD, _EXACT = range(6)
_ARTICULATION_SHARES = (0.38, 0.2, 0.13, 0.17, 0.08, 0.04)
_PASSAGE_NOTE_COUNT = 24


def simulate_playing(
    labels: NDArray[np.void], rng: np.random.Generator
) -> tuple[QuantizedNotes, NDArray[np.void]]:
    """The notes as the engraver gets them, and the row of `labels` for each.

    Unisons become one note. A third of the pieces are read at double or half the note values, as
    the beat tracker may do; the returned durations are scaled to match.
    """
    labels = labels[np.lexsort((-labels["duration"], labels["pitch"], labels["onset"].round(3)))]
    scale = TICKS_PER_QUARTER * rng.choice([1, 1, 1, 1, 0.5, 2])
    onset = np.round(labels["onset"] * scale).astype(int)
    _, unique = np.unique(onset * 256 + labels["pitch"], return_index=True)
    labels, onset = labels[unique], onset[unique] - onset.min()
    labels["duration"] *= scale / TICKS_PER_QUARTER

    notes = np.zeros(len(labels), QUANTIZED_NOTE_DTYPE)
    notes["onset_tick"], notes["pitch"] = onset, labels["pitch"]
    numerator = np.maximum(labels["numerator"].astype(int), 1)
    unit = np.maximum(4 * scale // labels["denominator"], 6)
    notes["bar_ticks"] = numerator * unit
    notes["beat_ticks"] = unit * np.where((numerator % 3 == 0) & (numerator > 3), 3, 1)
    notes["bar_offset"] = np.round(labels["bar_offset"] * scale) % notes["bar_ticks"]

    chord, first, _ = group_chords(onset)
    gaps = np.diff(onset[first], prepend=0)
    shortest_sec = np.exp(rng.uniform(np.log(0.075), np.log(0.4)))
    rubato = np.exp(np.repeat(rng.normal(0, 0.12, len(first) // 8 + 1), 8)[: len(first)])
    tick_sec = shortest_sec / max(np.quantile(gaps, 0.3), 1) * rubato
    jitter = np.exp(rng.normal(0, 0.08, len(first)))
    notes["onset_sec"] = (gaps * tick_sec * jitter).cumsum()[chord]
    written_sec = labels["duration"] * TICKS_PER_QUARTER * tick_sec[chord]
    notes["duration_sec"] = _simulate_releases(notes, labels["staff"], written_sec, rng)
    notes["held_ticks"] = notes["duration_sec"] / tick_sec[chord]
    return notes, labels


def _simulate_releases(
    notes: QuantizedNotes, staff: NDArray, written_sec: NDArray, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Seconds for which each key is held. Each hand changes its articulation between passages."""
    count = len(notes)
    chord = group_chords(notes["onset_tick"])[0]
    passage = 2 * (rng.random(count) < 1 / _PASSAGE_NOTE_COUNT).cumsum() + staff
    hand_chord = 2 * chord + staff

    def draw_per_group(group: NDArray, low: float, high: float) -> NDArray:
        return rng.uniform(low, high, group.max() + 1)[group]

    def draw_noise(deviation: float) -> NDArray:
        """The notes of one hand's chord share most of it."""
        shared = rng.normal(0, deviation, hand_chord.max() + 1)[hand_chord]
        return shared + rng.normal(0, deviation / 2, count)

    shares = rng.dirichlet(6 * np.array(_ARTICULATION_SHARES))
    articulation = rng.choice(len(shares), passage.max() + 1, p=shares)[passage]
    is_exception = draw_per_group(hand_chord, 0, 1) < 0.15
    exception = rng.choice(len(shares), hand_chord.max() + 1, p=_ARTICULATION_SHARES)[hand_chord]
    articulation = np.where(is_exception, exception, articulation)

    legato = written_sec * np.exp(draw_noise(0.08) - 0.04) + draw_per_group(passage, -0.04, 0.05)
    legato += draw_noise(0.02)
    short_sec = draw_per_group(passage, 0.04, 0.13) * np.exp(draw_noise(0.25))
    pedaled_sec = draw_per_group(passage, 0.1, 0.5) * np.exp(draw_noise(0.45))
    extra_sec = rng.exponential(draw_per_group(passage, 0.05, 0.4))
    choices = {
        _LEGATO: legato,
        _DETACHED: written_sec * draw_per_group(passage, 0.5, 0.9) * np.exp(draw_noise(0.18)),
        _STACCATO: np.where(written_sec < 0.6, np.minimum(short_sec, legato), 0.8 * legato),
        _PEDALED: np.minimum(pedaled_sec * np.maximum(written_sec, 1), legato),
        _OVERHELD: legato + extra_sec,
        _EXACT: written_sec * draw_per_group(passage, 0.93, 1),
    }
    held_sec = np.choose(articulation, [choices[index] for index in range(len(choices))])
    # A key is released before it is struck again.
    order = np.lexsort((notes["onset_sec"], notes["pitch"]))
    is_repeated = np.diff(notes["pitch"][order]) == 0
    interval = np.diff(notes["onset_sec"][order])[is_repeated]
    limit = np.maximum(interval - rng.uniform(0, 0.14, len(interval)), 0.45 * interval)
    repeated = order[:-1][is_repeated]
    held_sec[repeated] = np.minimum(held_sec[repeated], limit)
    return np.maximum(held_sec, 0.02)
