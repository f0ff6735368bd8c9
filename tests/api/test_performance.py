import numpy as np
import pytest
import soundfile
import soxr

import pianotrans
from pianotrans import Performance, PianotransError
from pianotrans.music.keyboard import compute_partial_hz, get_typical_inharmonicity
from pianotrans.music.notes import make_notes, make_pedal
from tests.synthesis import RATE, TUNE, synthesize_notes


def test_selection_frame_and_roll():
    performance = Performance(TUNE, make_pedal([0.1], [3]))
    part = performance.select(0.5, 1.5, pitches=range(60, 70))
    assert part.to_frame()["pitch"].tolist() == [64, 67]
    assert part.notes["duration_sec"] == pytest.approx([0.4, 0.2])
    assert part.pedal.tolist() == [(0.5, 1.5)]
    assert performance.select(where=TUNE["pitch"] < 55).notes["pitch"].tolist() == [50]
    assert np.flatnonzero(performance.piano_roll(10)[60 - 21]).tolist() == [3, 4, 5, 6]


def test_html_representation_escapes_the_title():
    page = Performance(TUNE, title="<b>x")._repr_html_()
    assert "&lt;b&gt;x" in page
    assert page.count("h", page.index(" d=")) >= len(TUNE)


def test_factors_approximate_the_spectrogram_and_activate_the_played_key(wav):
    V, W, H, times, hz, pitches = pianotrans.transcribe(wav).factors(0.4, 0.6)
    assert V.shape == (len(hz), 10)
    assert times[0] == pytest.approx(0.4)
    assert np.linalg.norm(V - W @ H) < 0.3 * np.linalg.norm(V)
    assert pitches[H.sum(axis=1).argmax()] == 60


def test_audio_separates_one_note_of_a_chord():
    chord = make_notes([0.3, 0.3], [1.5, 1.5], [55, 73], 70)
    result = pianotrans.transcribe(synthesize_notes(chord), sample_rate=RATE)
    upper, lower = (result.select(pitches=[pitch]).audio() for pitch in (73, 55))
    whole = soxr.resample(synthesize_notes(chord), RATE, upper.sample_rate)
    assert np.linalg.norm(upper.samples + lower.samples - whole) < 0.2 * np.linalg.norm(whole)
    spectrum, hz = (
        np.abs(np.fft.rfft(upper.samples)),
        np.fft.rfftfreq(len(whole), 1 / upper.sample_rate),
    )
    assert spectrum[np.abs(hz - 196) < 5].max() < 0.03 * spectrum[np.abs(hz - 554) < 5].max()
    upper.save("upper.flac")
    assert soundfile.info("upper.flac").frames == len(whole)


def test_tuning_and_inharmonicity_by_key():
    pitches = np.array([33, 45, 57, 69])
    notes = make_notes(np.arange(4) * 1.5 + 0.3, np.arange(4) * 1.5 + 1.5, pitches, 75)
    strings = (
        pianotrans.transcribe(synthesize_notes(notes, cents=-12), sample_rate=RATE)
        .select(pitches=pitches)
        .strings()
    )
    np.testing.assert_allclose(
        strings["frequency_hz"], compute_partial_hz(pitches, 1) * 2**-0.01, rtol=5e-4
    )
    np.testing.assert_allclose(
        strings["inharmonicity"], get_typical_inharmonicity(pitches), rtol=0.1
    )


def test_key_density_dynamics_and_pedal_over_time():
    phrase = np.tile([0, 4, 7, 12, 11, 7, 5, 2], 4)
    onsets = np.arange(64) / 4
    notes = make_notes(
        onsets, onsets + 0.25, np.r_[60 + phrase, 64 + phrase], np.repeat([40, 90], 32)
    )
    performance = Performance(notes, make_pedal([0], [6]))
    windows = performance.over_time(4)
    assert windows["key"].tolist() == ["C major", "C major", "E major", "E major"]
    assert windows[["notes_per_sec", "velocity", "pedal_share"]].tolist()[1:3] == [
        (4, 40, 0.5),
        (4, 90, 0),
    ]
    assert performance.select(0, 8).pitch_classes()["G"] == 0.25


def test_performance_without_audio_plots_but_has_no_factors():
    with pytest.raises(PianotransError, match="no audio"):
        Performance(TUNE).factors()
    assert len(Performance(TUNE).plot("roll.svg").axes) == 1


def test_factors_raises_if_the_recording_changed(wav):
    result = pianotrans.transcribe(wav)
    soundfile.write(wav, np.zeros(99), RATE)
    with pytest.raises(PianotransError, match="changed since"):
        result.factors()


def test_save_refuses_to_overwrite_the_source():
    Performance(TUNE).save("truth.mid")
    with pytest.raises(PianotransError, match="never overwritten"):
        pianotrans.load("truth.mid").select(0, 1).save("truth.mid")
