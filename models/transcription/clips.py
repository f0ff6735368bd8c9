"""Training clips: a recording through the product's front end, with its targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from models.rendering.action import render_piano
from models.rendering.instrument import Instrument
from models.rendering.performance import PITCH, SOURCE_PROBABILITIES, KeyEvents, draw_events
from models.rendering.samples import list_sources, load_piano_samples, load_release_samples
from models.rendering.scene import record_scene, resample_scene
from models.rendering.signals import db_to_gain, draw_log_uniform
from models.transcription.excerpts import draw_excerpt
from models.transcription.targets import make_targets, mix_targets
from pianotrans.audio.recording import open_recording
from pianotrans.audio.spectrogram import FRAME_RATE, SAMPLE_RATE
from pianotrans.decoding.features import compute_network_input
from pianotrans.music.keyboard import A4_HZ, PITCHES
from pianotrans.music.notes import Notes, Pedal, db_to_velocity, make_pedal, velocity_to_db
from pianotrans.pipeline.calibration import fit_factorization
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.piano import load_default_piano

DURATION_SEC = 30
_SILENT_FRAMES = (24, 12)  # Before and after the sound, like any file.
FRAMES = range(-_SILENT_FRAMES[0], DURATION_SEC * FRAME_RATE + _SILENT_FRAMES[1])
_LEAD_SEC = 3
_PIANO_WEIGHTS = {
    **{"vcsl_yamaha_upright": 0.4, "old_fb": 0.6, "salamander": 1.7},
    **{"iowa": 1.3, "splendid": 1.3, "headroom": 1.2, "vcsl_steinway_b": 1.2},
}
_NO_PIANO_PROBABILITY = 0.07
_SOLVER_STEPS = (4, 4, 4, 10)  # The network accepts H at any stage of convergence.
# A real piano needs this much less force than a rendered one for the same sound, at A0 and C8.
_REAL_FORCE_DB = (-4.7, -0.9)
_SHORT_SOURCE_PROBABILITIES = {"isolated": 0.65, "exercises": 0.25, "piano-midi-de": 0.1}
_SHORT_SYNTHETIC_PROBABILITY = 0.4
_MIX_PROBABILITY = 0.25  # A second real excerpt masks soft notes whose labels are still known.
_MIX_GAIN_RANGE_DB = (-15, -2)
_UNPROCESSED_PROBABILITY = 0.25  # Of a real clip.


@dataclass(frozen=True)
class Clip:
    features: Matrix  # (INPUT_ROWS, frames)
    target: Matrix  # (EVIDENCE_ROWS, frames)
    notes: Notes
    pedal: Pedal


def make_rendered_clip(rng: Generator, data_directory: Path, *, held_out: bool = False) -> Clip:
    instrument = Instrument(rng, load_piano_samples(_draw_piano(rng, data_directory, held_out)))
    return _render_clip(
        rng, data_directory, instrument, SOURCE_PROBABILITIES, DURATION_SEC, held_out
    )


def make_montage_clip(rng: Generator, data_directory: Path, *, held_out: bool = False) -> Clip:
    """Files of a few seconds in a row. Each is calibrated alone, and many start on a note."""
    parts, frame_count = [], 0
    while frame_count < len(FRAMES):
        samples = load_piano_samples(_draw_piano(rng, data_directory, held_out))
        instrument = Instrument(rng, samples, synthetic_probability=_SHORT_SYNTHETIC_PROBABILITY)
        duration_sec = round(draw_log_uniform(rng, 0.8, 5))
        part = _render_clip(
            rng, data_directory, instrument, _SHORT_SOURCE_PROBABILITIES, duration_sec, held_out
        )
        notes = part.notes[part.notes["onset_sec"] >= 0]
        notes["onset_sec"] += frame_count / FRAME_RATE
        parts.append((part.features, part.target, notes))
        frame_count += part.target.shape[1]
    features, target, notes = map(np.hstack, zip(*parts, strict=True))
    return Clip(features[:, : len(FRAMES)], target[:, : len(FRAMES)], notes, make_pedal())


def make_real_clip(rng: Generator, data_directory: Path, *, held_out: bool = False) -> Clip:
    """One real excerpt or a mix of two, mostly degraded, with the labels of the clean audio."""
    tuning_cents = np.clip(rng.normal(0, 10), -25, 25)
    gains_db = [0, rng.uniform(*_MIX_GAIN_RANGE_DB)][: 1 + (rng.random() < _MIX_PROBABILITY)]
    excerpts = [
        draw_excerpt(rng, data_directory, DURATION_SEC, tuning_cents, held_out=held_out)
        for _ in gains_db
    ]
    layers = list(zip(excerpts, gains_db, strict=True))
    sound = np.sum([excerpt.sound * db_to_gain(gain_db) for excerpt, gain_db in layers], axis=0)
    notes = np.sort(np.concatenate([x.passes[0][0] for x in excerpts]), order="onset_sec")
    if rng.random() < _UNPROCESSED_PROBABILITY:
        recorded = resample_scene(rng, sound[None])
    else:
        onset, pitch = notes["onset_sec"], notes["pitch"] + tuning_cents / 100
        rows = np.column_stack([onset, onset + notes["duration_sec"], pitch])
        reverberate = rng.random() < 0.55
        recorded = record_scene(rng, data_directory, sound, rows, reverberate, held_out=held_out)
    features, level_db = _compute_features(rng, *recorded, tuning_cents, FRAMES)
    targets = [excerpt.make_target(gain_db - level_db, FRAMES) for excerpt, gain_db in layers]
    target = mix_targets(*targets) if len(targets) > 1 else targets[0]
    return Clip(features, _clear_margins(target), notes, excerpts[0].passes[0][1])


def _draw_piano(rng: Generator, data_directory: Path, held_out: bool) -> Path:
    pianos = list_sources(data_directory, "pianos", held_out=held_out)
    weights = np.array([_PIANO_WEIGHTS.get(piano.name, 1) for piano in pianos])
    return pianos[rng.choice(len(pianos), p=weights / weights.sum())]


def _render_clip(
    rng: Generator,
    data_directory: Path,
    instrument: Instrument,
    source_probabilities: Mapping[str, float],
    duration_sec: int,
    held_out: bool,
) -> Clip:
    total_sec = duration_sec + _LEAD_SEC
    playing_sec = total_sec * (1 if rng.random() < 0.9 else rng.uniform(0.25, 1))
    events = draw_events(rng, data_directory, playing_sec, source_probabilities)
    start_sec = _draw_start(rng, events)
    rows = events.rows[:, : PITCH + 1] + [-start_sec, -start_sec, instrument.tuning_cents / 100]
    if rng.random() < _NO_PIANO_PROBABILITY:
        events = KeyEvents(events.rows[:0], events.controls[-1:])

    sound = render_piano(rng, instrument, events, total_sec, load_release_samples(data_directory))
    sound = sound[round(start_sec * SAMPLE_RATE) :][: duration_sec * SAMPLE_RATE]
    reverberate = rng.random() < (0.45 if instrument.is_synthetic else 0.96)
    recorded = record_scene(rng, data_directory, sound, rows, reverberate, held_out=held_out)
    frames = range(FRAMES.start, duration_sec * FRAME_RATE + _SILENT_FRAMES[1])
    features, level_db = _compute_features(rng, *recorded, instrument.tuning_cents, frames)

    notes, pedal = events.notes, events.pedal
    notes["onset_sec"] -= start_sec
    for field in ("down_sec", "up_sec"):
        pedal[field] -= start_sec
    notes = notes[notes["onset_sec"] < duration_sec]
    force_db = np.interp(notes["pitch"], PITCHES[[0, -1]], _REAL_FORCE_DB)
    notes["velocity"] = db_to_velocity(velocity_to_db(notes["velocity"]) + force_db).round()
    gain_db = -np.mean(_REAL_FORCE_DB) - level_db
    return Clip(features, _clear_margins(make_targets(notes, pedal, gain_db, frames)), notes, pedal)


def _draw_start(rng: Generator, events: KeyEvents) -> float:
    """Start on notes that already ring, exactly on the first note, or in the silence before it."""
    first_onset = min(float(events.rows[:, 0].min(initial=_LEAD_SEC)), _LEAD_SEC)
    return rng.choice([_LEAD_SEC, first_onset, 0], p=[0.2, 0.4, 0.4])


def _clear_margins(target: Matrix) -> Matrix:
    """Zero the known cells in the silence around the sound, except a first onset's slope."""
    target[:, : _SILENT_FRAMES[0] - 2] *= 0
    target[:, 1 - _SILENT_FRAMES[1] :] *= 0
    return target


def _compute_features(
    rng: Generator, sound: Matrix, sample_rate: int, tuning_cents: float, frames: range
) -> tuple[Matrix, float]:
    """The network's input, and the recording's level in dB."""
    piano, adapt = load_default_piano(), rng.random() < 0.6
    tuning_hz = A4_HZ * 2 ** (tuning_cents / 1200)
    with open_recording(sound, sample_rate) as recording:
        fit = fit_factorization(recording, piano, adapt=adapt)
        if abs(1200 * np.log2(fit.tuning_hz / tuning_hz)) > 50:  # The labels would be a key off.
            fit = fit_factorization(recording, piano, adapt=adapt, tuning_hz=tuning_hz)
        V = fit.compute_spectrogram(recording, frames)
    H = fit.compute_activations(V, int(rng.choice(_SOLVER_STEPS)))
    return compute_network_input(V, fit.W, H), 20 * np.log10(fit.level)
