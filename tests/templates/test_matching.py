import numpy as np
import pytest

import pianotrans
from pianotrans.audio.spectrogram import LONG, LONG_ROWS
from pianotrans.music.keyboard import PITCHES, pitch_to_hz
from pianotrans.templates.piano import COMPRESSION, DECAYS, load_default_piano

HZ = np.fft.rfftfreq(8192, 1 / 44_100)


def make_spectrum(pitch, fundamental=1.0):
    numbers = np.arange(1, 14)[:, None]
    peaks = np.exp(-0.5 * ((HZ - numbers * pitch_to_hz(pitch)) / 5) ** 2) / numbers
    return fundamental * peaks[0] + peaks[1:].sum(axis=0) + 1e-4


def test_spectra_are_ordered_by_pitch_not_by_strongest_bin():
    hammer = np.exp(-HZ / 600) * np.random.default_rng(0).random(len(HZ))
    W = np.column_stack(
        [
            make_spectrum(60),
            hammer,
            make_spectrum(40),
            make_spectrum(33, 0.02),
            make_spectrum(100),
            0 * HZ,
        ]
    )
    assert pianotrans.permute_spectra(W, HZ).tolist() == [3, 2, 0, 4, 1, 5]
    assert pianotrans.match_pitches(W, HZ).tolist() == [60, -1, 40, 33, 100, -1]


def test_bass_pitch_is_found_without_fundamental():
    W = np.column_stack([make_spectrum(pitch, 0) for pitch in range(21, 50)])
    assert pianotrans.match_pitches(W, HZ).tolist() == list(range(21, 50))


def test_default_templates_match_their_pitches():
    W = load_default_piano().templates[LONG_ROWS] ** (1 / COMPRESSION)
    pitches = pianotrans.match_pitches(W, LONG.band_hz)
    assert pitches[DECAYS].tolist() == PITCHES.tolist()
    assert (pitches[DECAYS.stop :] == -1).all()


def test_wrong_frequency_count_is_rejected():
    with pytest.raises(pianotrans.PianotransError, match="one for each row"):
        pianotrans.permute_spectra(np.ones((5, 2)), [1, 2, 3])
