import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

import pianotrans
from pianotrans.music.notes import make_notes
from tests.synthesis import RATE, TUNE, compute_onset_f1, run_command


def test_all_outputs_match_the_api_result(wav):
    wav = wav.rename("Dvořák 月光 $x^$.wav")
    names = ["a.mid", "a.csv", "a.json", "a.txt"]
    process = run_command(
        "transcribe", wav, *(f"--output={name}" for name in names), "--plot", "a.png", "--json"
    )
    assert process.stderr.startswith("Dvořák 月光 $x^$.wav: 5 notes in 3.0 s, A4 = 4")
    assert process.stderr.count("\n") == 1
    expected = pianotrans.transcribe(wav).notes
    assert compute_onset_f1(TUNE, expected) == 1
    assert [note["pitch"] for note in json.loads(process.stdout)["notes"]] == expected[
        "pitch"
    ].tolist()
    for name in names:
        notes = np.sort(pianotrans.load(name).notes, order="pitch")
        for field in ("onset_sec", "sounding_sec", "pitch"):
            np.testing.assert_allclose(
                notes[field], np.sort(expected, order="pitch")[field], atol=2e-3
            )
    assert Image.open("a.png").width > 1500


def test_default_output_does_not_overwrite_the_truth(wav):
    Path("tune.mid").write_text("truth")
    run_command("transcribe", wav, "--decoder", "threshold")
    assert Path("tune.mid").read_text() == "truth"
    assert compute_onset_f1(TUNE, pianotrans.load("tune.transcribed.mid")) >= 0.8


def test_silence_gives_empty_midi_and_a_message():
    soundfile.write("quiet.wav", np.zeros(RATE), RATE)
    assert (
        "no notes"
        in run_command(
            "transcribe", "quiet.wav", "-o", "a.mid", "--plot", "a.png", "--report", "a.html"
        ).stderr
    )
    assert len(pianotrans.load("a.mid").notes) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.wav"], "missing.wav: No such file"),
        (["missing.wav", "-o", "nowhere/a.mid"], "directory nowhere does not exist"),
        (["tune.wav", "-o", "tune.wav"], "never overwritten"),
        (["tune.wav", "-o", "a.mid", "-o", "a.docx"], "a.docx: the suffix must be"),
        (["tune.wav", "--start", "99"], "the audio ends at 3.0 s"),
        (["tune.wav", "--start", "2", "--end", "1"], "must come after"),
        (["tune.wav", "--sensitivity", "nan"], "sensitivity must be"),
        (["tune.wav", "--bpm", "0"], "bpm must be"),
        (["tune.wav", "--piano", "tune.wav"], "not a piano profile"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_nothing(wav, arguments, cause):
    (line,) = run_command("transcribe", *arguments, status=1).stderr.splitlines()
    assert cause in line
    assert os.listdir() == ["tune.wav"]


def test_evaluate_prints_scores_and_plots():
    pianotrans.Performance(TUNE).save("truth.txt")
    pianotrans.Performance(TUNE[:3]).save("result.mid")
    scores = json.loads(
        run_command("evaluate", "truth.txt", "result.mid", "--json", "--plot", "e.pdf").stdout
    )
    assert (scores["onset_recall"], scores["onset_f1"], scores["velocity_f1"]) == (0.6, 0.75, None)
    assert Path("e.pdf").read_bytes().startswith(b"%PDF")
    assert "75.0" in run_command("evaluate", "truth.txt", "result.mid").stdout


def test_decompose_prints_pitches_and_saves_factors(wav):
    process = run_command(
        "decompose", wav, "--rank", 2, "--end", 1.25, "--json", "-o", "d.npz", "--plot", "d.png"
    )
    assert [part["pitch"] for part in json.loads(process.stdout)["components"]] == [60, 64]
    assert np.load("d.npz")["H"].shape == (2, 63)


@pytest.mark.parametrize(
    ("arguments", "slow_modules"),
    [
        (["--help"], {"numpy"}),
        (
            ["transcribe", "tune.wav"],
            {"numba", "librosa", "scipy", "matplotlib", "torch", "numpy.random"},
        ),
        (["transcribe", "tune.wav", "--decoder", "threshold"], {"numba", "scipy", "onnxruntime"}),
    ],
)
def test_slow_libraries_are_not_imported(wav, arguments, slow_modules):
    line = [sys.executable, "-X", "importtime", "-m", "pianotrans", *arguments]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {row.split("|")[-1].strip() for row in log.splitlines()}
    assert "typer" in imported
    assert not slow_modules & imported


def test_missing_extra_is_named_in_the_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(pianotrans.PianotransError, match="its score extra"):
        pianotrans.Performance(make_notes()).to_frame()
