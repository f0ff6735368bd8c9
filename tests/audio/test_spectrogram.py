import numpy as np
from scipy.signal import ShortTimeFFT, get_window

from pianotrans.audio.spectrogram import (
    HOP,
    LONG,
    LONG_ROWS,
    MARGIN,
    SAMPLE_RATE,
    compute_band_magnitudes,
)
from pianotrans.music.keyboard import pitch_to_hz


def test_stft_matches_scipy():
    samples = np.random.default_rng(0).standard_normal(20 * HOP).astype(np.float32)
    reference = ShortTimeFFT(get_window("hann", LONG.window_size), HOP, 1, phase_shift=None)
    expected = reference.stft(samples, p0=0, p1=21) * 4 / LONG.window_size
    np.testing.assert_allclose(LONG.compute_stft(np.pad(samples, MARGIN)).T, expected, atol=1e-6)


def test_bands_follow_tuning_and_cover_second_partial_of_c8():
    tone = np.sin(2 * np.pi * 430 * np.arange(SAMPLE_RATE) / SAMPLE_RATE).astype(np.float32)
    assert LONG.band_hz[compute_band_magnitudes(tone, 430)[LONG_ROWS, 9].argmax()].round() in (
        440,
        442,
    )
    assert LONG.band_hz[-1] > 2 * pitch_to_hz(108)
