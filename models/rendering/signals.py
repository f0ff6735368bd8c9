"""Level, filtering and noise primitives at the spectrogram's sample rate."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix

Option = TypeVar("Option")


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_weighted(rng: Generator, probabilities: Mapping[Option, float]) -> Option:
    """One of the keys, each with its probability."""
    options = list(probabilities)
    return options[rng.choice(len(options), p=list(probabilities.values()))]


def db_to_gain(level_db: float) -> np.float32:
    return np.float32(10 ** (level_db / 20))


def scale_to_rms(samples: NDArray, rms: float | np.floating) -> Matrix:
    return (samples * (rms / (samples.std() + 1e-20))).astype(np.float32)


def apply_spectral_gain(samples: Matrix, gain: NDArray) -> Matrix:
    """A zero-phase filter, with one gain for each bin of the real FFT of the last axis."""
    return fft.irfft(fft.rfft(samples) * gain.astype(np.float32), samples.shape[-1])


def make_band_noise(rng: Generator, length: int, low_hz: float, high_hz: float) -> Matrix:
    """Noise of RMS 1 that falls by 12 dB per octave outside the band."""
    hz = fft.rfftfreq(length, 1 / SAMPLE_RATE) + 1
    gain = 1 / (np.hypot(1, (low_hz / hz) ** 2) * np.hypot(1, (hz / high_hz) ** 2))
    return scale_to_rms(apply_spectral_gain(rng.standard_normal(length, np.float32), gain), 1)


def mix_at(output: Matrix, samples: Matrix, time_sec: float) -> None:
    """Add `samples` to `output` from `time_sec`, dropping whatever falls outside it."""
    start = round(time_sec * SAMPLE_RATE)
    samples = samples[max(0, -start) :]
    region = output[max(0, start) :][: len(samples)]
    region += samples[: len(region)]
