import numpy as np
import pytest

import pianotrans
from pianotrans.music.notes import make_notes
from tests.synthesis import DATA, RATE, synthesize_notes


@pytest.mark.parametrize("solver", ["mu", "hals"])
def test_components_are_in_key_order_and_peak_at_their_onsets(solver):
    notes = make_notes([0.2, 0.9, 1.6], [0.8, 1.5, 2.2], [72, 40, 61], 70)
    result = pianotrans.decompose(synthesize_notes(notes), 3, sample_rate=RATE, solver=solver)
    assert result.pitches == [40, 61, 72]
    np.testing.assert_allclose(
        result.times_sec[result.H.argmax(axis=1)], [0.95, 1.65, 0.25], atol=0.06
    )
    assert (np.diff(result.losses) <= 1e-3 * result.losses[1:]).all()


@pytest.mark.parametrize("exponent", [0.5, 1], ids=["pink", "brown"])
def test_components_of_noise_are_unpitched(exponent):
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(RATE))
    noise = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)), 10) ** exponent)
    result = pianotrans.decompose(noise / np.abs(noise).max(), 12, sample_rate=RATE)
    assert result.names == ["unpitched"] * 12


def test_silent_input_is_rejected():
    with pytest.raises(pianotrans.PianotransError, match="silent"):
        pianotrans.decompose(np.zeros(RATE), 2, sample_rate=RATE)


@pytest.mark.skipif(not DATA.exists(), reason="needs MAPS")
def test_real_recording_gives_same_pitches_for_most_seeds():
    path = DATA / "recordings/maps/ENSTDkAm/MUS/MAPS_MUS-muss_1_ENSTDkAm.flac"
    pitch_lists = [pianotrans.decompose(path, 7, end=6, seed=seed).pitches for seed in range(10)]
    assert pitch_lists.count([65, 67, 70, 72, 74, 77, None]) >= 9
