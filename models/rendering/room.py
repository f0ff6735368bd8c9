"""The acoustic path from a source to the microphones: room, distance and frequency response."""

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.signal import oaconvolve

from models.rendering.samples import transpose
from models.rendering.signals import db_to_gain, draw_log_uniform, make_band_noise, scale_to_rms
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix

_FILTER_LENGTH = 2048
_ANECHOIC_PROBABILITY, _MEASURED_PROBABILITY = 0.08, 0.42


class Room:
    """One room and microphone, from which each source and channel draws an impulse response."""

    def __init__(self, rng: Generator, measured_response: Matrix, *, phone: bool = False) -> None:
        self._rng, self._measured_response = rng, measured_response
        selector = rng.random()
        self._anechoic = selector < _ANECHOIC_PROBABILITY and not phone
        self._measured = selector > 1 - _MEASURED_PROBABILITY
        self._size_semitones = rng.uniform(-5, 4)
        self._decay_sec = draw_log_uniform(rng, 0.3, 2.8)
        self._treble_decay_ratio = rng.uniform(0.5, 1)
        self._direct_db = rng.uniform(-12, 2) if phone else rng.uniform(-9, 11)
        self._microphone = draw_microphone_filter(rng, phone=phone)

    def record(self, samples: Matrix, channel_count: int = 1) -> Matrix:
        """(channel_count, samples) of a source at a new position, with unchanged RMS."""
        channels = [convolve(samples, self._draw_response()) for _ in range(channel_count)]
        return np.stack(channels)

    def _draw_response(self) -> Matrix:
        rng = self._rng
        if self._anechoic:
            return self._microphone
        if self._measured:  # A slight rescaling moves the room's modes, as another position does.
            semitones = self._size_semitones + rng.uniform(-0.7, 0.7)
            response = transpose(self._measured_response, semitones)
            response /= np.linalg.norm(response)
        else:
            response = self._synthesize_reverberation()
        if not self._measured or self._direct_db > 0:
            response[0] += db_to_gain(self._direct_db + rng.normal(0, 1.5))
        return oaconvolve(response, self._microphone)

    def _synthesize_reverberation(self) -> Matrix:
        """Early reflections, and a tail of unit energy whose treble decays fastest."""
        rng = self._rng
        length = fft.next_fast_len(int(self._decay_sec * SAMPLE_RATE), real=True)
        time = np.arange(length) / SAMPLE_RATE
        tail = sum(
            make_band_noise(rng, length, low_hz, high_hz)
            * np.sqrt((high_hz - low_hz) / 9000)
            * np.exp(-6.9 * time / (self._decay_sec * self._treble_decay_ratio**band))
            for band, (low_hz, high_hz) in enumerate([(20, 500), (500, 2000), (2000, 9000)])
        )
        tail = tail * (1 - np.exp(-time / rng.uniform(0.003, 0.04)))
        tail /= np.linalg.norm(tail)
        tail[rng.integers(20, 900, 8)] += rng.normal(0, rng.uniform(0, 0.25), 8)
        return tail.astype(np.float32)


def convolve(samples: Matrix, response: Matrix) -> Matrix:
    """Apply an impulse response, keeping the length and the RMS."""
    return scale_to_rms(oaconvolve(samples, response)[: len(samples)], samples.std())


def draw_microphone_filter(rng: Generator, *, phone: bool) -> Matrix:
    """A random smooth filter. It has minimum phase, so that it has no pre-echo."""
    hz = fft.rfftfreq(_FILTER_LENGTH, 1 / SAMPLE_RATE) + 1
    octaves = np.log2(hz / 600)
    gain_db = np.interp(octaves, np.arange(-5, 5), rng.normal(0, rng.uniform(0.5, 3.5), 10))
    gain_db += rng.normal(-0.1, 1.0) * np.clip(octaves, -3, 4)
    low_hz = rng.uniform(100, 380) if phone else rng.uniform(15, 90)
    high_hz = rng.uniform(2800, 9000) if phone else 20_000
    gain_db -= 10 * np.log10((1 + (low_hz / hz) ** rng.choice([4, 8])) * (1 + (hz / high_hz) ** 12))
    cepstrum = fft.irfft(np.maximum(gain_db, -70) * np.log(10) / 20)
    cepstrum[1 : _FILTER_LENGTH // 2] *= 2
    cepstrum[_FILTER_LENGTH // 2 + 1 :] = 0
    return fft.irfft(np.exp(fft.rfft(cepstrum))).astype(np.float32)
