"""The shipped templates: each key's attack and decay, averaged over the training pianos."""

from pathlib import Path

import numpy as np

from models.rendering.samples import list_sources, load_piano_samples, transpose
from pianotrans.audio.spectrogram import (
    FRAME_RATE,
    LONG_ROWS,
    MARGIN,
    ROW_COUNT,
    ROW_HZ,
    SAMPLE_RATE,
    compute_band_magnitudes,
    get_sample_range,
)
from pianotrans.music.keyboard import A4_HZ, KEY_COUNT, LOWEST_PITCH, PITCHES
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.piano import COMPRESSION, UNPITCHED_COLUMNS, Piano

ATTACK_FRAMES = slice(0, 2)
DECAY_FRAMES = slice(5, FRAME_RATE // 2)
MAX_TRANSPOSITION = 1.5  # Semitones by which a sample may replace a key that was not recorded.


def build_templates(data_directory: Path) -> Piano:
    total = np.zeros((2, KEY_COUNT, ROW_COUNT))
    counts = np.zeros(KEY_COUNT, int)
    for piano in list_sources(data_directory, "pianos", held_out=False):
        piano_samples = load_piano_samples(piano)
        for key, pitch in enumerate(PITCHES):
            distance = np.array([abs(sample.pitch - pitch) for sample in piano_samples])
            nearest = np.flatnonzero((distance == distance.min()) & (distance < MAX_TRANSPOSITION))
            for index in nearest:
                sample = piano_samples[index]
                samples = transpose(sample.samples[:SAMPLE_RATE], pitch - sample.pitch)
                total[:, key] += _compute_stage_spectra(samples) / len(nearest)
            counts[pitch - LOWEST_PITCH] += len(nearest)
    W = np.vstack([*total, _make_unpitched_spectra()]).T
    return Piano((W / W.sum(axis=0)).astype(np.float32), counts)


def _compute_stage_spectra(samples: Matrix) -> Matrix:
    start, stop = get_sample_range(range(DECAY_FRAMES.stop))
    padded = np.pad(samples, (MARGIN, stop))[: stop - start]
    V = compute_band_magnitudes(padded, A4_HZ) ** COMPRESSION
    stages = np.stack([V[:, ATTACK_FRAMES].sum(axis=1), V[:, DECAY_FRAMES].sum(axis=1)])
    return stages / stages.sum(axis=1, keepdims=True)


def _make_unpitched_spectra() -> Matrix:
    """Gaussians in log frequency, which absorb hammer noise, rumble and hiss."""
    octaves = np.log2(ROW_HZ)
    centres = np.linspace(np.log2(35), np.log2(7000), UNPITCHED_COLUMNS)
    spectra = np.exp(-0.5 * ((octaves - centres[:, None]) / 0.7) ** 2) + 1e-4
    spectra[:, LONG_ROWS] *= 0.7  # The long window's bands are narrower, and hold less noise.
    return spectra
