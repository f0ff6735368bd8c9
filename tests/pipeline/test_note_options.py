"""The `dynamics` and `pedal` options, and the message on recordings with no piano."""

import mido
import numpy as np
import pytest
import soundfile

import pianotrans
from pianotrans.analysis.piano_presence import has_little_piano
from tests.synthesis import RATE, SAMPLES, run_command


@pytest.mark.parametrize(("dynamics", "expected_mean"), [("pp", 32), ("mf", 74), ("ff", 102)])
def test_dynamics_sets_mean_velocity_and_keeps_contour(mozart, dynamics, expected_mean):
    notes = pianotrans.transcribe(SAMPLES / "mozart.wav", dynamics=dynamics).notes
    assert notes["velocity"].mean() == pytest.approx(expected_mean, abs=0.5)
    assert np.corrcoef(notes["velocity"], mozart.notes["velocity"])[0, 1] > 0.97
    np.testing.assert_array_equal(notes["onset_sec"], mozart.notes["onset_sec"])


def test_unknown_dynamics_is_refused():
    with pytest.raises(pianotrans.PianotransError, match=r"dynamics.*'loud'"):
        pianotrans.transcribe(SAMPLES / "mozart.wav", dynamics="loud")


def test_no_pedal_writes_sounding_durations_and_no_controller(mozart, tmp_path):
    path = tmp_path / "out.mid"
    run_command("transcribe", SAMPLES / "mozart.wav", "-o", path, "--no-pedal")
    assert len(mozart.pedal) > 0
    assert not any(message.is_cc(64) for message in mido.MidiFile(path))
    notes = pianotrans.load(path).notes
    expected = np.sort(mozart.notes["sounding_sec"])
    np.testing.assert_allclose(np.sort(notes["duration_sec"]), expected, atol=0.003)


def test_command_reports_noise_as_no_piano_and_writes_its_file(tmp_path):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.01, RATE), RATE)
    process = run_command("transcribe", tmp_path / "hiss.wav", "-o", tmp_path / "out.mid")
    assert "heard little or no piano" in process.stderr
    assert len(pianotrans.load(tmp_path / "out.mid").notes) == 0


def test_real_piano_is_not_reported_as_little_piano():
    assert not has_little_piano(pianotrans.transcribe(SAMPLES / "bach.flac"))


def test_voice_is_reported_as_no_piano():
    time = np.arange(12 * RATE) / RATE
    hz = 220 * 2 ** (np.sin(1.3 * time) / 3 + np.sin(35 * time) / 40)
    phase = 2 * np.pi * np.cumsum(hz) / RATE
    voice = sum(np.sin(harmonic * phase) / harmonic**1.5 for harmonic in range(1, 12))
    assert has_little_piano(pianotrans.transcribe(0.1 * voice * np.sin(2 * time) ** 2, RATE))
