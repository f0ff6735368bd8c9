"""The key and pedal events of a training clip: a varied excerpt, or generated playing."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.rendering.exercises import generate_exercises, generate_isolated_notes
from models.rendering.signals import draw_weighted
from pianotrans.music.controls import find_presses
from pianotrans.music.keyboard import PITCHES
from pianotrans.music.notes import Notes, Pedal, find_next_onsets, is_pedal_down, make_notes

SOURCE_PROBABILITIES = {
    "piano-midi-de": 0.39,
    "giantmidi": 0.23,
    "vienna4x22": 0.08,
    "pop909": 0.05,
    "paow-rehearsal": 0.04,
    "exercises": 0.15,
    "isolated": 0.06,
}
ONSET, RELEASE, PITCH, VELOCITY = range(4)
_GENERATORS = {"exercises": generate_exercises, "isolated": generate_isolated_notes}
_CAPTURED_SOURCES = ("vienna4x22", "paow-rehearsal")  # Measured from a pianist's keys and pedal.
_HELD_OUT_PIECE = "Chopin_op10_no3"  # The sample on which soft dynamics are tested.
_MIN_REPEAT_SEC = 0.06
_NO_PEDAL = np.zeros((1, 2))


@dataclass(frozen=True)
class KeyEvents:
    rows: NDArray  # (notes, 4): onset, release, pitch, velocity.
    controls: NDArray  # (changes, 2): time, and the sustain pedal's depth from 0 to 127.

    @property
    def pedal(self) -> Pedal:
        return find_presses(self.controls)

    @property
    def notes(self) -> Notes:
        onset, release, pitch, velocity = self.rows.T
        return make_notes(onset, release, pitch, velocity, pedal=self.pedal)


def draw_events(
    rng: Generator,
    data_directory: Path,
    duration_sec: float,
    source_probabilities: Mapping[str, float] = SOURCE_PROBABILITIES,
) -> KeyEvents:
    source = draw_weighted(rng, source_probabilities)
    if source in _GENERATORS:
        rows, controls = _GENERATORS[source](rng, duration_sec), _NO_PEDAL
        pedal_probability = 0.45 if source == "exercises" else 0.15
    else:
        paths = sorted((data_directory / "performances" / source).glob("*.npz"))
        paths = [path for path in paths if not path.name.startswith(_HELD_OUT_PIECE)]
        rows, controls = load_events(paths[rng.integers(len(paths))])
        rows, controls = _draw_excerpt(rng, rows, controls, duration_sec)
        pedal_probability = 0.55
    if source not in _CAPTURED_SOURCES and (len(controls) < 4 or rng.random() < 0.25):
        controls = _generate_pedalling(rng, rows) if rng.random() < pedal_probability else _NO_PEDAL
    controls = np.vstack([controls[controls[:, 0] < duration_sec + 2], [duration_sec + 2, 0]])
    rows = _vary_octaves(rng, rows)
    if source not in (*_CAPTURED_SOURCES, "isolated"):
        rows = _humanize(rng, rows, find_presses(controls))
    return KeyEvents(
        _enforce_key_constraints(rng, _vary_dynamics(rng, rows), duration_sec), controls
    )


@cache
def load_events(path: Path) -> tuple[NDArray, NDArray]:
    with np.load(path) as arrays:
        return arrays["rows"].T.astype(float), arrays["controls"].T.astype(float)


def _draw_excerpt(
    rng: Generator, rows: NDArray, controls: NDArray, duration_sec: float
) -> tuple[NDArray, NDArray]:
    speed = np.exp(rng.uniform(-0.35, 0.35))
    last_start = max(rows[0, ONSET], rows[-1, ONSET] - 0.8 * duration_sec * speed)
    start = rng.choice(rows[rows[:, ONSET] <= last_start, ONSET]) - 0.01
    rows = rows[(rows[:, ONSET] >= start) & (rows[:, ONSET] < start + duration_sec * speed)].copy()
    rows[:, :2] = (rows[:, :2] - start) / speed
    rows[:, PITCH] += rng.integers(-5, 6) + rng.choice([0, -9, 10], p=[0.9, 0.04, 0.06])
    controls = controls[max(0, np.searchsorted(controls[:, 0], start) - 1) :].copy()
    controls[:, 0] = np.maximum(0, (controls[:, 0] - start) / speed + rng.uniform(-0.01, 0.05))
    return rows, controls


def _generate_pedalling(rng: Generator, rows: NDArray) -> NDArray:
    """Legato pedalling: the pedal lifts at an onset and goes down soon after, with some rests."""
    controls, time = [(0.0, 0)], 0.0
    mean_press_sec, rest_probability = np.exp(rng.uniform(-1, 0.8)), rng.uniform(0, 0.5)
    for onset in np.unique(rows[:, ONSET]):
        if onset >= time:
            up_sec = onset + rng.uniform(-0.04, 0.09)
            down_sec = up_sec + rng.uniform(0.08, 0.3)
            controls += [(up_sec, 0), (down_sec, 0 if rng.random() < rest_probability else 127)]
            time = down_sec + 0.1 + mean_press_sec * rng.exponential()
    return np.maximum(controls, 0)


def _vary_octaves(rng: Generator, rows: NDArray) -> NDArray:
    """Add octaves and drop notes, so that context alone cannot predict them."""
    if rng.random() < 0.22 and len(rows):
        low, high = np.percentile(rows[:, PITCH], [20, 75])
        outer = rows[(rows[:, PITCH] <= low) | (rows[:, PITCH] >= high)]
        added = outer[rng.random(len(outer)) < rng.uniform(0.1, 0.8)]
        added[:, PITCH] += np.where(added[:, PITCH] <= low, -12, 12) * rng.choice([1, 1, -1])
        added[:, VELOCITY] += rng.normal(-3, 6, len(added))
        rows = np.vstack([rows, added])
    return rows[rng.random(len(rows)) >= rng.choice([0, 0, 0, 0, 0.08, 0.2])]


def _humanize(rng: Generator, rows: NDArray, pedal: Pedal) -> NDArray:
    """Jitter times and velocities, soften the accompaniment, and release early under the pedal."""
    note_count = len(rows)
    duration = rows[:, RELEASE] - rows[:, ONSET]
    duration *= np.exp(rng.normal(rng.uniform(-0.45, 0.1), rng.uniform(0.05, 0.3), note_count))
    rows[:, ONSET] += rng.normal(0, rng.uniform(0, 0.014), note_count)
    short_duration = np.exp(rng.normal(np.log(0.2), 0.6, note_count))
    is_early = is_pedal_down(pedal, rows[:, ONSET] + short_duration)
    is_early &= rng.random(note_count) < rng.uniform(0, 0.7)
    duration = np.where(is_early, np.minimum(duration, short_duration), duration)
    rows[:, RELEASE] = rows[:, ONSET] + np.maximum(duration, rng.uniform(0.03, 0.07, note_count))
    rows[:, VELOCITY] += rng.normal(0, rng.uniform(1, 6), note_count)
    is_simultaneous = np.abs(rows[:, ONSET, None] - rows[:, ONSET]) < 0.2
    is_accompaniment = (is_simultaneous & (rows[:, PITCH] > rows[:, PITCH, None] + 2)).any(axis=1)
    rows[is_accompaniment, VELOCITY] -= rng.choice([0, rng.uniform(0, 14)])
    return rows


def _vary_dynamics(rng: Generator, rows: NDArray) -> NDArray:
    """Most clips stay near their mean velocity, so that the texture predicts it as in real music.

    The rest have any mean from pianissimo to fortissimo, which only the timbre shows.
    """
    if len(rows):
        deviation = (rows[:, VELOCITY] - rows[:, VELOCITY].mean()) * rng.uniform(0.7, 1.2)
        mean = np.clip(rng.normal(rows[:, VELOCITY].mean() + 2, 7), 30, 100)
        if rng.random() < 0.3:
            mean = rng.uniform(26, 108)
            deviation *= np.interp(mean, [26, 50, 85, 108], [0.5, 1, 1, 0.5])
        rows[:, VELOCITY] = np.clip(mean + deviation, rng.uniform(12, 26, len(rows)), 124).round()
    return rows


def _enforce_key_constraints(rng: Generator, rows: NDArray, duration_sec: float) -> NDArray:
    """Keep the notes on the keyboard and in the clip, and release each key before its repeat."""
    rows = rows[np.isin(rows[:, PITCH], PITCHES) & (rows[:, ONSET] < duration_sec)]
    rows[:, ONSET] = np.maximum(rows[:, ONSET], 0)
    rows = rows[find_next_onsets(rows[:, ONSET], rows[:, PITCH]) > rows[:, ONSET] + _MIN_REPEAT_SEC]
    latest = find_next_onsets(rows[:, ONSET], rows[:, PITCH]) - rng.uniform(0.01, 0.07, len(rows))
    rows[:, RELEASE] = np.maximum(np.minimum(rows[:, RELEASE], latest), rows[:, ONSET] + 0.025)
    return rows[np.argsort(rows[:, ONSET], kind="stable")]
