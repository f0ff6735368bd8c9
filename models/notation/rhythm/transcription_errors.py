"""The errors of a transcriber, added to a simulated performance."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from models.notation.rhythm.simulation import SimulatedPerformance


def add_transcription_errors(
    performance: SimulatedPerformance, generator: Generator
) -> SimulatedPerformance:
    """Drop soft and doubled notes, add false overtones, and blur releases, velocities and pedal."""
    uniform, notes = generator.uniform, performance.notes.copy()
    count = len(notes)
    softness = (notes["velocity"].mean() - notes["velocity"]) / (notes["velocity"].std() + 1)
    chord_pitch = notes["position"].round(2) * 1e5 + notes["pitch"]
    is_doubled = np.isin(chord_pitch - 12, chord_pitch)
    miss_odds = np.exp(0.8 * softness + is_doubled + 0.7 * (notes["duration_sec"] < 0.08))
    is_missed = generator.random(count) < uniform(0.01, 0.09) * miss_odds / miss_odds.mean()

    notes["onset_sec"] += generator.normal(0, uniform(0.002, 0.009), count)
    log_duration = np.log(notes["duration_sec"])
    log_duration += uniform(0, 0.35) * (log_duration.mean() - log_duration)
    log_duration += generator.normal(generator.normal(0, 0.15), uniform(0.2, 0.55), count)
    notes["duration_sec"] = np.maximum(np.exp(log_duration), 0.03)
    velocity = 64 + uniform(0.55, 1) * (notes["velocity"] - 64)
    notes["velocity"] = np.clip(generator.normal(velocity, uniform(2, 6)), 5, 125)

    overtones = notes[generator.random(count) < generator.exponential(0.012)]
    overtones["pitch"] += generator.choice([12, 12, 12, 19, 24, -12], len(overtones))
    overtones["velocity"] = 0.7 * overtones["velocity"] + 1
    notes = np.concatenate([notes[~is_missed], overtones])

    # Without a pair of changes, a press is lost or two presses are one.
    changes = performance.pedal.view(float)
    changes = np.sort(changes + generator.normal(0, uniform(0.01, 0.06), len(changes)))
    is_pair_start = generator.random(len(changes)) < uniform(0, 0.25)
    is_pair_start[-1:] = False
    is_pair_start &= ~np.roll(is_pair_start, 1)
    pedal = changes[~(is_pair_start | np.roll(is_pair_start, 1))].view(performance.pedal.dtype)
    return replace(performance, notes=notes[np.argsort(notes["onset_sec"])], pedal=pedal)
