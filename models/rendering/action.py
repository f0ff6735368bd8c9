"""The piano's action: dampers, repeated strikes, the pedal, and mechanical noise."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import oaconvolve

from models.rendering.instrument import MAX_NOTE_LENGTH, TIME_SEC, Instrument
from models.rendering.performance import ONSET, PITCH, RELEASE, VELOCITY, KeyEvents
from models.rendering.signals import db_to_gain, draw_log_uniform, make_band_noise, mix_at
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.notes import velocity_to_db
from pianotrans.runtime.arrays import Matrix

_ENVELOPE_HOP = 48  # Samples per envelope step.
_ENVELOPE_RATE = SAMPLE_RATE / _ENVELOPE_HOP
_MIN_ENVELOPE = 2e-3


def render_piano(
    rng: Generator,
    instrument: Instrument,
    events: KeyEvents,
    duration_sec: float,
    release_samples: Sequence[Matrix] = (),
) -> Matrix:
    """The anechoic sound. `release_samples` are recordings of keys that return."""
    length = int(duration_sec * SAMPLE_RATE)
    step_count = (length + 2 * MAX_NOTE_LENGTH) // _ENVELOPE_HOP
    lift = _compute_damper_lift(rng, events.controls, step_count)
    sound = _render_strings(rng, instrument, events.rows, lift, length)
    if instrument.is_harmonic or not len(events.rows):
        return sound
    if rng.random() < 0.8:
        sound += _render_resonance(rng, sound, np.repeat(lift, _ENVELOPE_HOP)[:length])
    if instrument.variation and rng.random() < 0.88:
        sound += _render_action_noise(rng, events, length, release_samples)
    return sound


def _compute_damper_lift(rng: Generator, controls: NDArray, step_count: int) -> Matrix:
    """How far the pedal lifts the dampers, from 0 to 1, at each envelope step."""
    time = np.arange(step_count) / _ENVELOPE_RATE - rng.uniform(-0.005, 0.025)
    depth = np.r_[0, controls[:, 1]][np.searchsorted(controls[:, 0], time, "right")]
    depth = uniform_filter1d(depth, int(rng.uniform(0.04, 0.12) * _ENVELOPE_RATE))
    lift = 0.5 + (depth - rng.uniform(48, 62)) / rng.uniform(20, 45)
    return np.clip(lift, 0, 1).astype(np.float32)


def _render_strings(
    rng: Generator, instrument: Instrument, rows: NDArray, lift: Matrix, length: int
) -> Matrix:
    sound = np.zeros(length, np.float32)
    damping = draw_log_uniform(rng, 12, 60)  # Nepers per second, at middle C.
    damping_by_pitch = np.exp(rng.normal(0, 0.25, 128) + (np.arange(128) - 60) / 55) * damping
    damping_by_pitch[128 if instrument.is_synthetic else rng.integers(88, 94) :] = 0  # No dampers.
    residue, delay = float(db_to_gain(rng.uniform(-48, -22))), rng.uniform(-0.005, 0.025)
    note_time = np.arange(MAX_NOTE_LENGTH // _ENVELOPE_HOP) / _ENVELOPE_RATE
    for onset, release, pitch, velocity in rows:
        first_step, time = int(onset * _ENVELOPE_RATE), onset + note_time
        contact = np.clip((time - release - delay - rng.normal(0, 0.006)) / 0.025, 0, 1)
        restrikes = rows[(rows[:, PITCH] == pitch) & (rows[:, ONSET] > onset)][:3]
        retained = np.ones(len(time))
        for restrike in restrikes:  # It lifts the damper, and its hammer absorbs old vibration.
            contact[(time > restrike[ONSET] - 0.02) & (time < restrike[RELEASE])] = 0
            fraction = rng.uniform(0, 0.85) ** 1.5
            retained *= np.interp(time, restrike[ONSET] + [0, 0.01], [1, fraction])
        if len(restrikes) == 3:
            retained *= np.interp(time, restrikes[-1, ONSET] + [0, 0.01], [1, 0])
        contact *= (1 - lift[first_step : first_step + len(time)]) ** 2
        loss = damping_by_pitch[int(pitch)] * np.cumsum(contact) / _ENVELOPE_RATE
        envelopes = [
            retained * ((1 - residue) * np.exp(-speed * loss) + residue * np.exp(-loss / 7))
            for speed in (1, 1.4)
        ]
        step_count = int(np.count_nonzero(envelopes[0] > _MIN_ENVELOPE))
        bands = instrument.render_note(int(pitch), velocity, step_count * _ENVELOPE_HOP)
        for band, envelope in zip(bands, envelopes, strict=True):
            band *= _upsample_envelope(envelope[: step_count + 1])[: len(band)]
            mix_at(sound, band, onset)
    return sound


def _upsample_envelope(envelope: NDArray) -> Matrix:
    ramp = np.arange(_ENVELOPE_HOP, dtype=np.float32) / _ENVELOPE_HOP
    ends = np.column_stack([envelope, np.r_[envelope[1:], envelope[-1]]]).astype(np.float32)
    return (ends @ np.stack([1 - ramp, ramp])).ravel()


def _render_resonance(rng: Generator, sound: Matrix, lift: Matrix) -> Matrix:
    """The sympathetic vibration of all strings while the pedal is down."""
    time = TIME_SEC[: 2 * SAMPLE_RATE]
    response = make_band_noise(rng, len(time), 70, 2500) * np.exp(-time * np.float32(2.2))
    response *= db_to_gain(rng.uniform(-30, -14)) / np.linalg.norm(response)
    return oaconvolve(sound * lift, response)[: len(sound)] * uniform_filter1d(lift, 1500)


def _render_action_noise(
    rng: Generator, events: KeyEvents, length: int, release_samples: Sequence[Matrix]
) -> Matrix:
    """Impacts of the finger, of the key on its bed and on its return, and of the pedal."""
    rows, pedal = events.rows, events.pedal
    note_count = len(rows)
    force_db = 0.6 * velocity_to_db(rows[:, VELOCITY])
    finger_lead_sec = np.interp(rows[:, VELOCITY], [15, 110], [0.09, 0.02])
    sources: list[tuple[NDArray, NDArray | float, Sequence[Matrix]]] = [
        # Times, levels in dB, and recordings where there are any.
        (rows[:, ONSET] - finger_lead_sec, force_db - 34, ()),
        (rows[:, ONSET] + rng.uniform(-0.002, 0.008, note_count), force_db - 20, ()),
        (rows[:, RELEASE] + rng.uniform(0.01, 0.05, note_count), -33, release_samples),
        (pedal["down_sec"] - 0.02, -30, ()),
        (pedal["up_sec"] + 0.03, -27, ()),
    ]
    noise = np.zeros(length, np.float32)
    for times, level_db, recordings in sources:
        impacts = recordings if recordings and rng.random() < 0.6 else _synthesize_impacts(rng)
        levels_db = level_db + rng.normal(0, 7) + rng.normal(0, 3, len(times))
        for time_sec, impact_db in zip(times, levels_db, strict=True):
            mix_at(
                noise, db_to_gain(impact_db) * impacts[int(rng.integers(len(impacts)))], time_sec
            )
    return noise


def _synthesize_impacts(rng: Generator) -> list[Matrix]:
    """Four variants of one damped noise burst."""
    time, high_hz = TIME_SEC[: SAMPLE_RATE // 4], draw_log_uniform(rng, 150, 2500)
    envelope = np.exp(-time / np.float32(rng.uniform(0.01, 0.06)))
    body = make_band_noise(rng, len(time), rng.uniform(30, 120), high_hz)
    return [(body + make_band_noise(rng, len(time), 50, high_hz)) * envelope for _ in range(4)]
