"""Generated playing, as rows of (onset, release, pitch, velocity)."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.rendering.signals import draw_log_uniform

_CHORD_INTERVALS = [1, 2, 3, 3, 4, 4, 5, 7, 7, 8, 9, 10, 12, 12, 12, 16, 19, 24]


def generate_exercises(rng: Generator, duration_sec: float) -> NDArray:
    """One or two hands, each playing figures of a few seconds anywhere on the keyboard."""
    rows = []
    for _hand in range(rng.choice([1, 2, 2])):
        time = rng.exponential(0.3)
        while time < duration_sec:
            stop, velocity = time + rng.uniform(1, 5), rng.normal(64, 11)
            articulation = np.exp(rng.uniform(-1, 0.3))
            for pitches, step in _generate_figure(rng):
                arpeggio_sec = rng.choice([0, 0.04], p=[0.93, 0.07])
                for index, pitch in enumerate(sorted(pitches)):
                    onset = time + index * arpeggio_sec
                    release = onset + step * articulation
                    rows.append((onset, release, pitch, rng.normal(velocity, 5)))
                time += step
                if time > stop:
                    break
            time += rng.exponential(0.3)
    return np.reshape(rows, (-1, 4))


def generate_isolated_notes(rng: Generator, duration_sec: float) -> NDArray:
    """Single notes and a few chords, with silence between them. The low keys are oversampled."""
    rows, time = [], rng.exponential(0.7)
    while time < duration_sec:
        root = rng.integers(21, 34) if rng.random() < 0.2 else rng.integers(21, 109)
        pitches = root + (_draw_chord(rng) if rng.random() < 0.25 else np.zeros(1))
        length = draw_log_uniform(rng, 0.1, 3)
        rows += [(time, time + length, pitch, rng.normal(64, 8)) for pitch in pitches]
        time += length + draw_log_uniform(rng, 0.1, 3)
    return np.reshape(rows, (-1, 4))


def _draw_chord(rng: Generator) -> NDArray:
    return np.unique([0, *rng.choice(_CHORD_INTERVALS, rng.integers(1, 5))]) - 5


def _draw_pitch(rng: Generator) -> int:
    return int(rng.integers(21, 109)) if rng.random() < 0.5 else int(rng.normal(62, 13))


def _generate_figure(rng: Generator) -> Iterator[tuple[NDArray, float]]:
    """Endless (pitches, seconds to the next) of a trill, repeats, a run, chords or leaps."""
    figure = rng.choice(["trill", "repeats", "run", "chords", "chord leaps", "leaps"])
    root = _draw_pitch(rng)
    shape = [np.array([0]), np.array([0]), np.array([0, 12]), _draw_chord(rng)][rng.integers(4)]
    step, direction = draw_log_uniform(rng, 0.055, 0.25), rng.choice([-1, 1])
    interval = rng.choice([1, 2, 1, 2, 3, 7, 12])
    strides = [(1,), (1, 2, 2), (3, 4, 5)][rng.integers(3)]
    while True:
        if figure == "trill":
            direction = -direction
            yield np.array([root + interval * (direction > 0)]), 0.04 + step / 3
        elif figure == "repeats":
            yield root + shape, 0.05 + 1.5 * step
        elif figure == "run":
            if rng.random() < 0.1 or not 21 < root + 5 * direction < 108:
                direction = -direction
            root += direction * rng.choice(strides)
            yield root + shape, step * (0.8 if len(shape) == 1 else 1.8)
        elif figure == "chords":
            yield root + rng.integers(-4, 5) + _draw_chord(rng), step * rng.uniform(2, 6)
        else:
            pitches = _draw_pitch(rng) + (shape if figure == "chord leaps" else shape[:1])
            yield pitches, step * rng.uniform(1, 14)
