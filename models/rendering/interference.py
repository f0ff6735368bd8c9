"""Sounds that are not the piano: recordings, parts that follow its notes, and metronomes."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.rendering.performance import ONSET, PITCH, RELEASE
from models.rendering.samples import list_sources, load_audio, transpose
from models.rendering.signals import (
    db_to_gain,
    draw_log_uniform,
    draw_weighted,
    make_band_noise,
    mix_at,
    scale_to_rms,
)
from models.rendering.tones import SyntheticTones, ToneSource, extract_tones
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix

# Each kind's probability, and the range of its level against the piano's, in dB.
KINDS = {
    "speech": (0.2, (-16, 6)),
    "singing": (0.11, (-12, 6)),
    "instruments": (0.1, (-12, 5)),
    "noises": (0.07, (-18, 3)),
    "melody": (0.19, (-12, 6)),
    "chords": (0.1, (-22, 0)),
    "metronome": (0.23, (-18, 0)),
}
TONE_CATEGORIES = {"singing": 0.3, "instruments": 0.27, "soundfont": 0.3, "synthetic": 0.13}
_CLICK_KINDS = {"recorded": 0.4, "synthetic": 0.3, "block": 0.3}


def draw_interference(
    rng: Generator, data_directory: Path, piano_rows: NDArray, length: int, *, held_out: bool
) -> Matrix:
    """One anechoic source, scaled for a piano of RMS 1.

    `piano_rows` are the piano's onset, release and pitch, with the pitch as it is tuned.
    """
    kind = draw_weighted(rng, {name: probability for name, (probability, _) in KINDS.items()})
    if kind == "metronome":
        sound = _render_metronome(rng, data_directory, piano_rows, length, held_out=held_out)
    elif kind in ("melody", "chords"):
        source = _draw_tone_source(rng, data_directory, held_out=held_out)
        rows = (derive_melody if kind == "melody" else derive_chords)(rng, piano_rows)
        sound = render_part(rng, source, rows, length)
    else:
        paths = list_sources(data_directory, f"others/{kind}", held_out=held_out)
        sound = _draw_excerpts(rng, paths, length)
    return scale_to_rms(sound, db_to_gain(rng.uniform(*KINDS[kind][1])))


def _draw_excerpts(rng: Generator, paths: list[Path], length: int) -> Matrix:
    """Consecutive transposed excerpts, with or without pauses between them."""
    sound, time = np.zeros(length, np.float32), 0.0
    mean_pause_sec = rng.choice([0, 0, 3])
    while time * SAMPLE_RATE < length:
        samples = load_audio(paths[rng.integers(len(paths))])
        excerpt_length = min(len(samples), int(rng.uniform(4, 25) * SAMPLE_RATE))
        excerpt = samples[rng.integers(len(samples) - excerpt_length + 1) :][:excerpt_length]
        excerpt = transpose(excerpt, np.clip(rng.normal(0, 2.5), -6, 6))
        mix_at(sound, scale_to_rms(excerpt, db_to_gain(rng.normal(0, 2))), time)
        time += len(excerpt) / SAMPLE_RATE + mean_pause_sec * rng.exponential()
    return sound


def _draw_tone_source(rng: Generator, data_directory: Path, *, held_out: bool) -> ToneSource:
    while True:
        category = draw_weighted(rng, TONE_CATEGORIES)
        if category == "synthetic":
            return SyntheticTones(rng)
        paths = list_sources(data_directory, f"others/{category}", held_out=held_out)
        if paths and (tones := extract_tones(paths[rng.integers(len(paths))])):
            return tones


def derive_melody(rng: Generator, piano_rows: NDArray) -> NDArray:
    """Rows of a line that doubles the piano's top notes, or moves with them in other pitches."""
    rows, time = [], 0.0
    min_length, doubling_probability = draw_log_uniform(rng, 0.12, 0.7), rng.choice([0.2, 0.6, 1])
    jitter_sec, lag_sec = rng.uniform(0, 0.04), rng.normal(0, 0.015)
    onsets = piano_rows[:, ONSET]
    for onset in onsets:
        if onset >= time:
            pitch = piano_rows[np.abs(onsets - onset) < 0.08, PITCH].max()
            if rng.random() > doubling_probability:
                pitch += rng.choice([-5, -4, -3, -2, 2, 3, 4, 5, 7, 9, 12])
            rows.append([onset + lag_sec + rng.normal(0, jitter_sec), 0, pitch])
            time = onset + min_length * (1 + rng.exponential(0.7))
    melody = np.reshape(rows, (-1, 3))
    gaps = np.minimum(np.diff(melody[:, ONSET], append=np.inf), 3)
    melody[:, RELEASE] = melody[:, ONSET] + np.maximum(gaps * rng.choice([0.6, 0.9, 1]), 0.08)
    return melody[rng.random(len(melody)) > rng.uniform(0, 0.2)]


def derive_chords(rng: Generator, piano_rows: NDArray) -> NDArray:
    """Rows of held chords, each made of pitches that the piano plays during it."""
    rows, time, chord_sec = [], 0.0, draw_log_uniform(rng, 0.7, 4)
    onsets = piano_rows[:, ONSET]
    for onset in onsets:
        if onset >= time:
            time = onset + chord_sec * rng.uniform(0.7, 1.3)
            pitches = piano_rows[(onsets >= onset) & (onsets < time), PITCH]
            pitches = np.unique(rng.choice(pitches, rng.integers(3, 6)))
            rows += [(onset + rng.normal(0, 0.015), time + 0.1, pitch) for pitch in pitches]
    return np.reshape(rows, (-1, 3))


def render_part(rng: Generator, source: ToneSource, rows: NDArray, length: int) -> Matrix:
    """Play rows of (onset, release, pitch), moved by octaves into the source's range."""
    sound = np.zeros(length, np.float32)
    (low, high), intonation_std = source.pitch_range, rng.uniform(0, 0.15)
    release_length = int(draw_log_uniform(rng, 0.03, 0.25) * SAMPLE_RATE)
    for onset, release, pitch in rows:
        pitch += 12 * (np.ceil(max(0, low - pitch) / 12) - np.ceil(max(0, pitch - high) / 12))
        tone_length = int((release - onset) * SAMPLE_RATE) + release_length
        tone = source.render_tone(rng, pitch + rng.normal(0, intonation_std), tone_length)
        envelope = np.minimum(np.arange(len(tone), 0, -1, dtype=np.float32) / release_length, 1)
        mix_at(sound, tone * envelope**2 * db_to_gain(rng.normal(0, 2.5)), onset)
    return sound


def _render_metronome(
    rng: Generator, data_directory: Path, piano_rows: NDArray, length: int, *, held_out: bool
) -> Matrix:
    """Clicks at a steady tempo, or each at the nearest piano onset, as when playing in time."""
    kind = draw_weighted(rng, _CLICK_KINDS)
    if kind == "recorded":
        paths = list_sources(data_directory, "others/noises", held_out=held_out)
        paths = [path for path in paths if path.stem.startswith(("metronome", "clock"))] or paths
        click = _cut_click(rng, load_audio(paths[rng.integers(len(paths))]))
    else:
        click = _synthesize_click(rng) if kind == "synthetic" else _synthesize_block(rng)
    accent = 1.4 * transpose(click, rng.choice([0, 3, 5, 7, 12]))
    times = np.arange(rng.random(), length / SAMPLE_RATE, 60 / rng.uniform(50, 190))
    if len(piano_rows) and rng.random() < 0.6:
        nearest = piano_rows[np.abs(piano_rows[:, ONSET] - times[:, None]).argmin(axis=1), ONSET]
        nearest += rng.normal(0, 0.015, len(times))
        times = np.where(np.abs(nearest - times) < 0.12, nearest, times)
    sound, beats_per_bar = np.zeros(length, np.float32), rng.integers(2, 5)
    for beat, time in enumerate(times):
        mix_at(sound, click if beat % beats_per_bar else accent, time)
    return sound


def _cut_click(rng: Generator, samples: Matrix) -> Matrix:
    """The loudest transient of a random 3.2 s of a recording, transposed."""
    excerpt = np.roll(samples, rng.integers(len(samples)))
    start = max(0, int(np.abs(excerpt[: int(3.2 * SAMPLE_RATE)]).argmax()) - 200)
    click = excerpt[start : start + 4000] * np.linspace(1, 0, 4000, dtype=np.float32) ** 0.5
    return transpose(click, rng.uniform(-7, 7))


def _synthesize_click(rng: Generator) -> Matrix:
    """A gated beep, or a few fast-decaying modes with a noise burst."""
    time = np.arange(4000) / SAMPLE_RATE
    if rng.random() < 0.3:
        hz = draw_log_uniform(rng, 350, 3000)
        wave = np.tanh(rng.choice([0.1, 0.1, 3]) * np.sin(2 * np.pi * hz * time))
        gate = np.clip((rng.uniform(0.015, 0.11) - time) / draw_log_uniform(rng, 0.001, 0.05), 0, 1)
        return (wave * gate).astype(np.float32)
    hz, decay_sec = draw_log_uniform(rng, 150, 2500), draw_log_uniform(rng, 0.006, 0.07)
    ratios = np.r_[1, rng.uniform(1.1, 3.5, rng.integers(6))]
    wave = np.sin(2 * np.pi * hz * ratios[:, None] * time).T @ ratios ** -rng.uniform(0.5, 2)
    noise = rng.random() * make_band_noise(rng, len(time), 500, 6000) * np.exp(-time / 0.004)
    return (wave * np.exp(-time / decay_sec) + noise).astype(np.float32)


def _synthesize_block(rng: Generator) -> Matrix:
    """A struck hollow body: a cluster of inharmonic modes that ring, and weak modes above it."""
    time = np.arange(int(rng.uniform(0.15, 0.5) * SAMPLE_RATE)) / SAMPLE_RATE
    centre_hz, decay_sec = draw_log_uniform(rng, 170, 1200), draw_log_uniform(rng, 0.025, 0.2)
    octaves = np.r_[rng.normal(0, rng.uniform(0.1, 0.45), rng.integers(3, 14)), 3 * rng.random(8)]
    gains = db_to_gain(rng.normal(0, 7, len(octaves)) - rng.uniform(8, 20) * np.abs(octaves))
    phases = 2 * np.pi * (centre_hz * 2 ** octaves.clip(max=2.9) * time[:, None] + rng.random())
    decays_sec = decay_sec * rng.uniform(0.4, 1.2, len(octaves)) * 2 ** (-0.4 * octaves)
    wave = (np.sin(phases) * np.exp(-time[:, None] / decays_sec)) @ gains
    noise = make_band_noise(rng, len(time), centre_hz / 2, 3 * centre_hz)
    wave += rng.uniform(0, 0.3) * gains.max() * noise * np.exp(-2 * time / decay_sec)
    envelope = np.minimum(time / draw_log_uniform(rng, 5e-4, 8e-3), (time[-1] - time) / 0.04)
    return (wave * envelope.clip(max=1)).astype(np.float32)
