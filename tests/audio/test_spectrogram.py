from unittest.mock import patch

import numpy as np
import pytest

from pianotrans.audio.spectrogram import (
    HOP,
    LONG,
    LONG_ROWS,
    MARGIN,
    SAMPLE_RATE,
    SHORT,
    compute_band_magnitudes,
)
from pianotrans.music.keyboard import PITCHES, pitch_to_hz
from pianotrans.music.spelling import format_pitch


@pytest.fixture(scope="module")
def librosa():
    """The import compiles kernels for 15 s, which the functions tested here do not call."""
    with patch("numba.guvectorize"), patch("numba.vectorize"):
        import librosa.core.spectrum
        import librosa.filters
        import librosa.util.utils
    return librosa


@pytest.mark.parametrize("resolution", [LONG, SHORT], ids=["long", "short"])
def test_stft_matches_librosa(librosa, resolution):
    samples = np.random.default_rng(0).standard_normal(20 * HOP).astype(np.float32)
    size = resolution.window_size
    expected = librosa.stft(samples, n_fft=size, hop_length=HOP) * 4 / size
    actual = resolution.compute_stft(np.pad(samples, MARGIN)).T
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    expected_hz = librosa.fft_frequencies(sr=SAMPLE_RATE, n_fft=size)
    np.testing.assert_allclose(resolution.bin_hz, expected_hz)


def test_pitch_conversions_match_librosa(librosa):
    np.testing.assert_allclose(pitch_to_hz(PITCHES), librosa.midi_to_hz(PITCHES))
    assert librosa.note_to_midi(list(map(format_pitch, PITCHES))).tolist() == PITCHES.tolist()


def test_bands_follow_tuning_and_cover_second_partial_of_c8():
    tone = np.sin(2 * np.pi * 430 * np.arange(SAMPLE_RATE) / SAMPLE_RATE).astype(np.float32)
    assert LONG.band_hz[compute_band_magnitudes(tone, 430)[LONG_ROWS, 9].argmax()].round() in (
        440,
        442,
    )
    assert LONG.band_hz[-1] > 2 * pitch_to_hz(108)
