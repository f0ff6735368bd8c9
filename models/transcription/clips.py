"""Training clips: a simulated recording through the product's front end, with its targets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from models.rendering.action import render_piano
from models.rendering.instrument import Instrument
from models.rendering.performance import PITCH, KeyEvents, draw_events
from models.rendering.samples import (
    list_sources,
    load_audio,
    load_piano_samples,
    measure_attack_rms,
)
from models.rendering.scene import record_scene
from models.transcription.self_training import MIN_CONFIDENCE, draw_real_piano
from models.transcription.targets import make_onset_targets, make_targets
from pianotrans.audio.recording import open_recording
from pianotrans.audio.spectrogram import FRAME_RATE, SAMPLE_RATE
from pianotrans.decoding.features import compute_network_input
from pianotrans.music.notes import Notes
from pianotrans.pipeline.calibration import fit_factorization
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.piano import load_default_piano

DURATION_SEC = 30
FRAMES = range(-24, DURATION_SEC * FRAME_RATE + 12)  # With silence on both sides, like any file.
WITHOUT_H_PROBABILITY = 0.04  # Training hides H and the residual, for the ablation benchmark.
_LEAD_SEC = 3
_PIANO_WEIGHTS = {
    **{"vcsl_yamaha_upright": 0.4, "old_fb": 0.6, "salamander": 1.7},
    **{"iowa": 1.3, "splendid": 1.3, "headroom": 1.2, "vcsl_steinway_b": 1.2},
}
_NO_PIANO_PROBABILITY = 0.05
_SOLVER_STEPS = (4, 4, 4, 10)  # The network accepts H at any stage of convergence.


@dataclass(frozen=True)
class Clip:
    features: Matrix  # (INPUT_ROWS, FRAMES)
    target: Matrix  # (EVIDENCE_ROWS, FRAMES)
    notes: Notes


def make_rendered_clip(rng: Generator, data_directory: Path, *, held_out: bool = False) -> Clip:
    pianos = list_sources(data_directory, "pianos", held_out=held_out)
    weights = np.array([_PIANO_WEIGHTS.get(piano.name, 1) for piano in pianos])
    piano = pianos[rng.choice(len(pianos), p=weights / weights.sum())]
    instrument = Instrument(rng, load_piano_samples(piano))
    total_sec = DURATION_SEC + _LEAD_SEC
    playing_sec = total_sec if rng.random() < 0.9 else rng.uniform(8, total_sec)
    events = draw_events(rng, data_directory, playing_sec)
    start_sec = _draw_start(rng, events)
    tuned_rows = events.rows[:, : PITCH + 1] + [
        -start_sec,
        -start_sec,
        instrument.tuning_cents / 100,
    ]
    if rng.random() < _NO_PIANO_PROBABILITY:
        events = KeyEvents(events.rows[:0], events.controls[-1:])

    releases = [load_audio(path) for path in sorted(data_directory.glob("releases/*.ogg"))]
    releases = [samples / (2 * measure_attack_rms(samples)) for samples in releases]
    sound = render_piano(rng, instrument, events, total_sec, releases)
    sound = sound[round(start_sec * SAMPLE_RATE) :][: DURATION_SEC * SAMPLE_RATE]
    reverberate = not instrument.is_synthetic or rng.random() < 0.5
    recorded = record_scene(rng, data_directory, sound, tuned_rows, reverberate, held_out=held_out)
    features, level = _compute_features(rng, *recorded)

    notes, pedal = events.notes, events.pedal
    notes["onset_sec"] -= start_sec
    for field in ("down_sec", "up_sec"):
        pedal[field] -= start_sec
    notes = notes[notes["onset_sec"] < DURATION_SEC]
    target = make_targets(notes, pedal, -20 * np.log10(level), FRAMES)
    frames = np.array(FRAMES)
    is_outside = (frames < -2) | (frames > DURATION_SEC * FRAME_RATE)
    target[:, is_outside] *= 0
    return Clip(features, target, notes)


def make_real_clip(rng: Generator, data_directory: Path) -> Clip:
    """A degraded copy of real recordings, with the labels of the clean ones."""
    tuning_cents = np.clip(rng.normal(0, 10), -25, 25)
    sound, notes = draw_real_piano(rng, data_directory, DURATION_SEC, tuning_cents)
    is_certain = notes["confidence"] >= MIN_CONFIDENCE
    onset, pitch = notes["onset_sec"], notes["pitch"] + tuning_cents / 100
    rows = np.column_stack([onset, onset + notes["duration_sec"], pitch])[is_certain]
    recorded = record_scene(rng, data_directory, sound, rows, rng.random() < 0.6, held_out=False)
    features, _ = _compute_features(rng, *recorded)
    return Clip(features, make_onset_targets(notes, is_certain, FRAMES), notes[is_certain])


def _draw_start(rng: Generator, events: KeyEvents) -> float:
    """Start on notes that already ring, exactly on the first note, or in the silence before it."""
    first_onset = min(float(events.rows[:, 0].min(initial=_LEAD_SEC)), _LEAD_SEC)
    return rng.choice([_LEAD_SEC, first_onset, 0], p=[0.25, 0.35, 0.4])


def _compute_features(rng: Generator, sound: Matrix, sample_rate: int) -> tuple[Matrix, float]:
    """The network's input, and the recording's level."""
    with open_recording(sound, sample_rate) as recording:
        fit = fit_factorization(recording, load_default_piano(), adapt=rng.random() < 0.5)
        V = fit.compute_spectrogram(recording, FRAMES)
    H = fit.compute_activations(V, int(rng.choice(_SOLVER_STEPS)))
    return compute_network_input(V, fit.W, H), fit.level
