"""Single tones of voices and instruments other than the piano, playable at any pitch."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from models.rendering.samples import load_audio, transpose
from models.rendering.signals import draw_log_uniform, make_band_noise, scale_to_rms
from pianotrans.audio.spectrogram import HOP, SAMPLE_RATE
from pianotrans.music.keyboard import A4_HZ, A4_PITCH, pitch_to_hz
from pianotrans.runtime.arrays import Matrix

_PITCH_WINDOW = 1536
_MIN_LAG, _MAX_LAG = SAMPLE_RATE // 2200, SAMPLE_RATE // 38
_MIN_PERIODICITY = 0.85
_MIN_TONE_FRAMES = 12
_MAX_DEVIATION = 0.7  # Semitones within one tone, which admits vibrato.
_WAVETABLE_SIZE = 2048


class ToneSource(Protocol):
    @property
    def pitch_range(self) -> tuple[float, float]: ...

    def render_tone(self, rng: Generator, pitch: float, length: int) -> Matrix:
        """About `length` samples with an RMS near 1. The caller applies the release."""


@dataclass(frozen=True)
class SampledTones:
    """The steady tones of one monophonic recording."""

    pitches: NDArray
    tones: list[Matrix]
    pitch_range: tuple[float, float]

    def render_tone(self, rng: Generator, pitch: float, length: int) -> Matrix:
        index = (np.abs(self.pitches - pitch) + rng.uniform(0, 2, len(self.pitches))).argmin()
        semitones = pitch - self.pitches[index]
        tone = self.tones[index][: int(length * 2 ** (semitones / 12)) + HOP]
        tone = transpose(tone, semitones)
        first_half, second_half = np.array_split(tone, 2)
        if len(tone) < length and second_half.std() > 0.6 * first_half.std():
            extension = np.pad(second_half, (0, length - len(tone)), "reflect")
            return np.concatenate([first_half, extension])
        return tone[:length]


@cache
def extract_tones(path: Path) -> SampledTones | None:
    """Cut a recording at its pitch changes. None if it has too few steady tones."""
    samples = load_audio(path)
    pitch_track = _track_pitch(samples)
    pitches, tones, start = [], [], 0
    for frame, pitch in enumerate([*pitch_track, np.nan]):
        if frame > start and abs(pitch - np.median(pitch_track[start:frame])) < _MAX_DEVIATION:
            continue
        if frame - start >= _MIN_TONE_FRAMES:
            tone = samples[max(0, start - 1) * HOP : frame * HOP + _PITCH_WINDOW // 2].copy()
            tone[:48] *= np.linspace(0, 1, 48, dtype=np.float32)
            tone[-HOP:] *= np.linspace(1, 0, HOP, dtype=np.float32)
            pitches.append(np.median(pitch_track[start:frame]))
            tones.append(tone / tone[: SAMPLE_RATE // 2].std())
        start = frame
    if len(tones) < 4:
        return None
    low, high = np.percentile(pitches, [5, 95])
    return SampledTones(np.array(pitches), tones, (low - 3, max(high + 3, low + 10)))


def _track_pitch(samples: Matrix) -> NDArray:
    """The MIDI pitch of each frame by normalized autocorrelation, or NaN where it is aperiodic."""
    window = np.hanning(_PITCH_WINDOW).astype(np.float32)
    frames = sliding_window_view(samples, _PITCH_WINDOW)[::HOP] * window

    def autocorrelate(x: Matrix) -> Matrix:
        return fft.irfft(np.abs(fft.rfft(x, 2 * _PITCH_WINDOW)) ** 2)[..., : _MAX_LAG + 1]

    correlation = autocorrelate(frames) / autocorrelate(window)
    power = correlation[:, 0].copy()
    correlation /= power[:, None] + 1e-20
    left, centre, right = (correlation[:, _MIN_LAG + x : _MAX_LAG + x] for x in (-1, 0, 1))
    peaks = np.where((centre > left) & (centre >= right), centre, 0)
    best = np.arange(len(peaks)), (peaks >= 0.93 * peaks.max(axis=1, keepdims=True)).argmax(axis=1)
    curvature = np.maximum(2 * centre[best] - left[best] - right[best], 1e-6)
    lag = _MIN_LAG + best[1] + np.clip((right[best] - left[best]) / (2 * curvature), -0.5, 0.5)
    is_voiced = (peaks[best] > _MIN_PERIODICITY) & (power > 3e-4 * np.percentile(power, 95))
    return np.where(is_voiced, A4_PITCH + 12 * np.log2(SAMPLE_RATE / lag / A4_HZ), np.nan)


class SyntheticTones:
    """Sustained harmonic tones with formants, vibrato and glides: a voice, a bow or a pad."""

    def __init__(self, rng: Generator) -> None:
        centre = rng.uniform(48, 76)
        self.pitch_range = (centre - 14, centre + 14)
        self._slope = rng.uniform(0.6, 2)
        self._formant_gain = rng.choice([0, 3, 10])
        self._vibrato_semitones = rng.choice([0, 0.15, 0.4, 0.8]) * rng.uniform(0.5, 1)
        self._glide_semitones = rng.choice([0, 0, 1.2])
        self._attack_sec = draw_log_uniform(rng, 0.015, 0.4)
        self._unison_count = rng.choice([1, 1, 3])
        self._breath_gain = draw_log_uniform(rng, 0.003, 0.1)

    def render_tone(self, rng: Generator, pitch: float, length: int) -> Matrix:
        time = np.arange(length) / SAMPLE_RATE
        fundamental_hz = float(pitch_to_hz(pitch))
        numbers = np.arange(1, max(2, int(0.45 * SAMPLE_RATE / fundamental_hz)))
        formants_hz = rng.uniform([300, 900, 2300], [850, 2200, 3300])
        distance = (numbers[:, None] * fundamental_hz - formants_hz) / (60 + 0.04 * formants_hz)
        gains = numbers**-self._slope * (1 + self._formant_gain * (1 / (1 + distance**2)).sum(1))
        spectrum = np.r_[0, gains * np.exp(1j * rng.uniform(0, 7, len(gains)))]
        wavetable = fft.irfft(spectrum, _WAVETABLE_SIZE)
        tone = np.zeros(length)
        for _ in range(self._unison_count):
            vibrato = np.sin(2 * np.pi * rng.uniform(4.5, 7) * time + rng.uniform(0, 7))
            semitones = self._vibrato_semitones * vibrato * np.minimum(time / 0.3, 1)
            semitones += self._glide_semitones * rng.normal(-0.5, 1) * np.exp(-time / 0.05)
            semitones += rng.normal(0, 0.03 * self._unison_count)
            cycles = np.cumsum(fundamental_hz / SAMPLE_RATE * 2 ** (semitones / 12))
            tone += wavetable[(cycles * _WAVETABLE_SIZE).astype(int) % _WAVETABLE_SIZE]
        breath = make_band_noise(rng, fft.next_fast_len(length, real=True), 500, 4000)[:length]
        envelope = (1 - np.exp(-time / self._attack_sec)) * np.exp(rng.normal(0, 0.2) * time)
        return scale_to_rms((scale_to_rms(tone, 1) + self._breath_gain * breath) * envelope, 1)
