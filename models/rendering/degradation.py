"""What noise, recorders, old discs and codecs do to a (channels, samples) signal."""

import io

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, oaconvolve, sosfilt

from models.rendering.signals import (
    apply_spectral_gain,
    db_to_gain,
    draw_log_uniform,
    make_band_noise,
    mix_at,
    scale_to_rms,
)
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.runtime.arrays import Matrix

_CODECS = (("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS"), ("OGG", "OPUS"))
_CODEC_PROBABILITIES = (0.55, 0.3, 0.15)  # Opus encodes slowly.


def add_noise(rng: Generator, sound: Matrix, *, loud: bool = False) -> Matrix:
    """Add hiss and rumble, and sometimes hum, applause and knocks."""
    length, rms = sound.shape[1], float(sound.std()) or 1.0

    def draw_rms(min_snr_db: float, max_snr_db: float) -> float:
        return rms * float(db_to_gain(-rng.uniform(min_snr_db, max_snr_db)))

    noise = np.zeros(length, np.float32)
    if rng.random() < 0.12:
        mains_hz = rng.choice([50, 60]) * rng.normal(1, 0.002)
        phase = 2 * np.pi * mains_hz * np.arange(length) / SAMPLE_RATE
        phase = (phase % (2 * np.pi)).astype(np.float32)
        slope = rng.uniform(0.3, 2)
        for harmonic in range(1, rng.integers(2, 12)):
            amplitude = rng.uniform(0.2, 1) * harmonic**-slope
            noise += amplitude * np.sin(harmonic * phase + rng.uniform(0, 7))
        noise = scale_to_rms(noise, draw_rms(8, 40))
    if rng.random() < 0.05:
        applause = scale_to_rms(_synthesize_applause(rng), draw_rms(-3, 15))
        mix_at(noise, applause, rng.uniform(0, length / SAMPLE_RATE))
    for _ in range(rng.poisson(rng.choice([0, 0, 5]))):
        knock_length, centre_hz = int(rng.integers(100, 6000)), draw_log_uniform(rng, 55, 3000)
        knock = make_band_noise(rng, knock_length, centre_hz / 2, centre_hz * 2)
        knock *= np.linspace(1, 0, knock_length) ** 3 * draw_rms(0, 25)
        mix_at(noise, knock, rng.uniform(0, length / SAMPLE_RATE))
    hz = fft.rfftfreq(length, 1 / SAMPLE_RATE) + 20
    hiss = rng.standard_normal(sound.shape, np.float32)
    hiss = apply_spectral_gain(hiss, hz ** -rng.uniform(0, 1.1))
    hiss_rms = draw_rms(12, 35) if loud or rng.random() < 0.07 else draw_rms(30, 65)
    return sound + noise + scale_to_rms(hiss, hiss_rms)


def _synthesize_applause(rng: Generator) -> Matrix:
    length = int(rng.integers(2, 10)) * SAMPLE_RATE
    claps = (rng.random(length) < rng.uniform(4, 200) / SAMPLE_RATE) * rng.exponential(1, length)
    envelope = oaconvolve(claps, np.exp(-np.arange(1500) / rng.uniform(60, 300)))[:length]
    return make_band_noise(rng, length, 500, 3000) * envelope * np.hanning(length) ** 0.3


def simulate_disc(rng: Generator, sound: Matrix) -> Matrix:
    """A mono 78 rpm disc: wow, a narrow band, surface noise and crackle."""
    samples, index = sound[0], np.arange(sound.shape[1])
    rotation = 2 * np.pi * 78 / 60 / SAMPLE_RATE  # Radians per sample.
    phase = rotation * index + rng.uniform(0, 7)
    position = index + rng.uniform(0.001, 0.006) / rotation * np.sin(phase)
    samples = np.interp(position, index, samples)
    band_hz = rng.uniform(80, 250), rng.uniform(3000, 6000)
    samples = sosfilt(butter(3, band_hz, "bandpass", fs=SAMPLE_RATE, output="sos"), samples)
    rms = samples.std()
    surface = make_band_noise(rng, len(index), 300, rng.uniform(3000, 8000))
    surface *= (1 + 0.3 * np.sin(phase)) * rms * db_to_gain(-rng.uniform(12, 32))
    clicks = rng.random(len(index)) < draw_log_uniform(rng, 3, 100) / SAMPLE_RATE
    crackle = clicks * rng.standard_t(3, len(index))
    crackle = np.convolve(crackle, rng.normal(size=24) * np.exp(-np.arange(24) / 5), "same")
    surface += scale_to_rms(crackle, rms * db_to_gain(-rng.uniform(12, 30)))
    return (samples + surface).astype(np.float32)[None]


def compress_dynamics(rng: Generator, sound: Matrix) -> Matrix:
    """The automatic gain control of a phone."""
    rms = sound.std()
    power = uniform_filter1d(np.square(sound[0], dtype=float), int(rng.uniform(500, 8000)))
    gain = (np.abs(power) + (0.1 * rms) ** 2 + 1e-20) ** -rng.uniform(0.1, 0.4)
    return scale_to_rms(sound * gain, rms)


def saturate(rng: Generator, sound: Matrix) -> Matrix:
    ceiling = np.float32(sound.std() * rng.uniform(2.5, 6) + 1e-20)
    return ceiling * np.tanh(sound / ceiling)


def apply_codec(rng: Generator, sound: Matrix, sample_rate: int) -> Matrix:
    """The sound after a low-bitrate codec at 16 or 24 kHz, at that rate and its original level."""
    container, codec = _CODECS[rng.choice(len(_CODECS), p=_CODEC_PROBABILITIES)]
    peak = 2 * np.abs(sound).max() + np.float32(1e-20)
    samples = soxr.resample(sound.T / peak, SAMPLE_RATE, sample_rate)
    file = io.BytesIO()
    options = {"format": container, "compression_level": rng.uniform(0.8, 0.98)}
    soundfile.write(file, samples, sample_rate, codec, **options)
    file.seek(0)
    return soundfile.read(file, dtype="float32", always_2d=True)[0].T * peak
