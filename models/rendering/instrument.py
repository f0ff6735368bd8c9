"""A new piano for every clip: samples that are retuned and refiltered, or synthetic strings."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.rendering.samples import (
    ATTACK_SAMPLE_COUNT,
    PianoSample,
    measure_attack_rms,
    transpose,
)
from models.rendering.signals import db_to_gain
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.keyboard import (
    LOWEST_PITCH,
    PITCHES,
    get_typical_inharmonicity,
    get_typical_stretch_cents,
    pitch_to_hz,
)
from pianotrans.music.notes import velocity_to_db
from pianotrans.runtime.arrays import Matrix

MAX_NOTE_LENGTH = 9 * SAMPLE_RATE
TIME_SEC = np.arange(MAX_NOTE_LENGTH, dtype=np.float32) / SAMPLE_RATE
# The level of each register at equal velocity, from the sample sets that keep natural levels.
_REGISTER_DB = np.interp(PITCHES, [21, 36, 66, 84, 96, 108], [-2, 0, 0, -2.5, -6, -12])


@dataclass(frozen=True)
class Waveform:
    """One key's sound in two frequency bands, whose balance follows the velocity."""

    low_band: Matrix
    high_band: Matrix
    velocity: int


class Instrument:
    """With `variation` 0, the sampled piano as it was recorded."""

    def __init__(
        self,
        rng: Generator,
        piano_samples: list[PianoSample],
        variation: float = 1.0,
        synthetic_probability: float = 0.15,
    ) -> None:
        def draw_by_key(smooth_std: float, rough_std: float) -> NDArray:
            curve = np.interp(PITCHES, np.linspace(21, 108, 5), rng.normal(0, smooth_std, 5))
            return variation * (curve + rng.normal(0, rough_std * rng.uniform(0.3, 1), len(curve)))

        self.rng, self.piano_samples, self.variation = rng, piano_samples, variation
        self.is_synthetic = rng.random() < synthetic_probability * variation
        self.is_harmonic = self.is_synthetic and rng.random() < 0.25  # A few pure harmonics.
        # Half the synthetic pianos are as regular as a simple synthesizer.
        self.is_regular = self.is_synthetic and rng.random() < 0.5
        tuning_cents = rng.uniform(-50, 30) if rng.random() < 0.25 else rng.normal(2, 6)
        self.tuning_cents = variation * tuning_cents
        stretch = variation * get_typical_stretch_cents(PITCHES) * rng.uniform(-0.6, 0.6)
        self.cents = self.tuning_cents + stretch + draw_by_key(1.5, rng.choice([3, 3, 9]))
        self.source_shift = draw_by_key(1.8, 1.6)
        self.gain_db = _REGISTER_DB + draw_by_key(1.2, 1.6)
        self.brightness_db = draw_by_key(2.5, 2.5)
        self.brightness_db_per_velocity = rng.uniform(0.15, 0.35)
        self.extra_decay = draw_by_key(0.35, 0.3) + variation * rng.uniform(0, 0.4)
        self.echo_gain = variation * rng.uniform(0, 0.05 if self.is_regular else 0.42)
        self.beating_probability = variation * rng.choice([0, 0.2, 0.6])
        self.stiffness = np.exp(draw_by_key(0.4, 0.15))
        self._sample_keys = np.array([(x.pitch, x.velocity) for x in piano_samples])
        self._waveforms: dict[tuple[int, int], Waveform] = {}

    def render_note(self, pitch: int, velocity: float, length: int) -> tuple[Matrix, Matrix]:
        """The low and high bands of an undamped note, up to `length` samples."""
        key = pitch - LOWEST_PITCH
        waveform = self._get_waveform(pitch, velocity)
        tilt_db = self.brightness_db_per_velocity * (velocity - waveform.velocity)
        tilt_db += self.brightness_db[key] + self.rng.normal(0, 0.7)
        tilt = db_to_gain(np.clip(tilt_db, -26, 6))
        low, high = waveform.low_band, waveform.high_band
        rms = measure_attack_rms(low[:ATTACK_SAMPLE_COUNT] + tilt * high[:ATTACK_SAMPLE_COUNT])
        gain = db_to_gain(velocity_to_db(velocity) + self.gain_db[key]) / rms
        return gain * low[:length], gain * tilt * high[:length]

    def _get_waveform(self, pitch: int, velocity: float) -> Waveform:
        key, index = pitch - LOWEST_PITCH, -1
        if not self.is_synthetic:
            target_velocity = velocity + 5 + self.variation * self.rng.normal(0, 5)
            offsets = self._sample_keys - (pitch + self.source_shift[key], target_velocity)
            index = int((np.abs(offsets) @ (1, 1 / 25)).argmin())
        if (pitch, index) not in self._waveforms:
            if self.is_synthetic:
                samples, layer_velocity = self._synthesize_string(pitch), 75
            else:
                piano_sample = self.piano_samples[index]
                samples, layer_velocity = self._retune(piano_sample, pitch), piano_sample.velocity
            samples = self._apply_soundboard(samples, key)
            corner_hz = max(2.5 * float(pitch_to_hz(pitch)), 650)
            kernel = np.hanning(2 * max(1, int(0.4 * SAMPLE_RATE / corner_hz)) + 3)[1:-1]
            low = _convolve_short(samples, kernel / kernel.sum())
            self._waveforms[pitch, index] = Waveform(low, samples - low, layer_velocity)
        return self._waveforms[pitch, index]

    def _retune(self, piano_sample: PianoSample, pitch: int) -> Matrix:
        stretch = get_typical_stretch_cents(pitch) - get_typical_stretch_cents(piano_sample.pitch)
        cents = float(self.cents[pitch - LOWEST_PITCH] + stretch)
        semitones = pitch - piano_sample.pitch + cents / 100
        samples = transpose(piano_sample.samples, semitones)[:MAX_NOTE_LENGTH]
        if self.rng.random() < self.beating_probability:  # A second string, slightly detuned.
            second = transpose(piano_sample.samples, semitones + self.rng.normal(0, 0.025))
            second = second[: len(samples)]
            samples[: len(second)] += np.float32(self.rng.uniform(0.15, 0.6)) * second
        return samples

    def _synthesize_string(self, pitch: int) -> Matrix:
        """Stiff strings struck near one end. Each partial has a fast and a slow decay."""
        rng, key, harmonic = self.rng, pitch - LOWEST_PITCH, self.is_harmonic
        irregularity = rng.uniform(0, 0.3) if self.is_regular else 1
        mode_count = 1 if harmonic or self.is_regular else 2
        stiffness = 0.0 if harmonic else get_typical_inharmonicity(pitch) * self.stiffness[key]
        cents = self.cents[key] + (0 if harmonic else get_typical_stretch_cents(pitch))
        numbers = np.arange(1, rng.integers(2, 10) if harmonic else 45)
        ratios = numbers * np.sqrt((1 + stiffness * numbers**2) / (1 + stiffness))
        hz = pitch_to_hz(pitch + cents / 100) * ratios
        gains = numbers ** -rng.uniform(0.7, 1.6)
        if not harmonic:
            gains *= 0.1 + np.abs(np.sin(np.pi * numbers / rng.uniform(7, 9.5)))
            gains /= np.hypot(1, (hz / rng.uniform(1200, 3000)) ** 2) * np.hypot(1, (110 / hz) ** 2)
            gains *= np.exp(rng.normal(0, 0.55 * irregularity, len(hz)))
        samples = np.zeros(int(np.interp(pitch, [50, 108], [6, 2]) * SAMPLE_RATE), np.float32)
        base_decay = rng.uniform(0.6, 4 if harmonic else 1.5)
        for frequency, gain in zip(hz, gains, strict=True):
            decay = (base_decay + frequency / 450) * np.exp(rng.normal(0, 0.3 * irregularity))
            slow_mode = (rng.uniform(0.08, 0.4), decay / 4, rng.normal(0, 6e-4))
            for amplitude, mode_decay, detuning in [(1, decay, 0), slow_mode][:mode_count]:
                if frequency < 0.47 * SAMPLE_RATE:
                    time = TIME_SEC[: min(len(samples), int(6 / mode_decay * SAMPLE_RATE))]
                    phase = np.float32(2 * np.pi * frequency * (1 + detuning)) * time
                    wave = np.sin(phase + np.float32(rng.uniform(0, 7)))
                    log_gain = np.float32(np.log(gain * amplitude))
                    samples[: len(time)] += wave * np.exp(log_gain - np.float32(mode_decay) * time)
        samples *= 1 - np.exp(-TIME_SEC[: len(samples)] / np.float32(rng.uniform(0.001, 0.004)))
        samples[-SAMPLE_RATE:] *= np.linspace(1, 0, SAMPLE_RATE, dtype=np.float32)
        return samples

    def _apply_soundboard(self, samples: Matrix, key: int) -> Matrix:
        """Echoes of a few milliseconds amplify some partials and attenuate others."""
        output = samples.copy()
        for delay in self.rng.integers(4, 220, 4):
            output[delay:] += np.float32(self.rng.normal(0, self.echo_gain)) * samples[:-delay]
        decay = np.float32(max(self.extra_decay[key], -0.15))
        return output * np.exp(-decay * TIME_SEC[: len(output)])


def _convolve_short(samples: Matrix, kernel: NDArray) -> Matrix:
    """Centred convolution in pieces of 11 taps, the most for which NumPy has a fast path."""
    output = np.zeros(len(samples) + len(kernel) - 1, np.float32)
    for start in range(0, len(kernel), 11):
        piece = np.convolve(samples, kernel[start : start + 11].astype(np.float32))
        output[start : start + len(piece)] += piece
    return output[len(kernel) // 2 :][: len(samples)]
