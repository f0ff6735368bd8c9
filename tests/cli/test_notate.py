import os
import re
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans.formats.midi import read_midi
from tests.synthesis import SAMPLES, run_command


def test_command_matches_the_api_and_states_what_it_assumed():
    source = SAMPLES / "mozart.mid"
    process = run_command("notate", source, "-o", "a.musicxml", "--time-signature", "6/8")
    pianotrans.notate(source, time_signature="6/8").save("b.musicxml")
    assert Path("a.musicxml").read_bytes() == Path("b.musicxml").read_bytes()
    assert re.search(r'assumed: --tempo \d+ --upbeat-beats \S+ --key "A major"', process.stderr)


def test_transcribe_writes_sheet_music_and_a_tempo_map(wav):
    outputs = ["-o", "a.pdf", "-o", "a.beats.csv", "-o", "a.mid", "-o", "a.json"]
    assert "--time-signature" in run_command("transcribe", wav, *outputs, "--bpm", "auto").stderr
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    beat_sec = np.loadtxt("a.beats.csv", delimiter=",", skiprows=1, ndmin=2)[:, 2]
    eighths = 2 * read_midi("a.mid").grid.tempo_map.to_quarters(beat_sec)
    np.testing.assert_allclose(eighths, eighths.round(), atol=0.02)
    actual, expected = (pianotrans.load(name).notes["onset_sec"] for name in ("a.mid", "a.json"))
    np.testing.assert_allclose(actual, expected, atol=0.004)


def test_plain_transcribe_imports_no_notation(wav):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = run_command("transcribe", wav, env=environment).stderr
    assert "pianotrans.pipeline" in imports
    assert not re.search(r"pianotrans\.notation|verovio|typst|pypdf", imports)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["notate", "missing.wav", "-o", "a.png"], "suffix must be one of .musicxml"),
        (["notate", "missing.wav", "-o", "a.pdf", "--key", "X"], "key must be"),
        (["transcribe", "missing.wav", "--bpm", "fast"], "bpm must be a number or 'auto'"),
    ],
)
def test_invalid_options_are_refused_before_the_input_is_read(arguments, message):
    assert message in run_command(*arguments, status=1).stderr


def test_notate_takes_a_range_and_beats_and_prints_two_alternatives():
    source = SAMPLES / "five-pianists" / "pianist-1.mid"
    stderr = run_command(
        "notate", source, "-o", "a.beats.csv", "--start", "5", "--end", "20"
    ).stderr
    assert len(re.findall(r"^or: +--time-signature \S+ --tempo \d+ --upbeat", stderr, re.M)) == 2
    beat_sec = np.loadtxt("a.beats.csv", delimiter=",", skiprows=1)[:, 2]
    assert 5 <= beat_sec[0] < 6 and 19 < beat_sec[-1] < 20
    process = run_command("notate", source, "--beats", "a.beats.csv", "-o", "a.beats.csv", status=1)
    assert "input" in process.stderr


def test_transcribe_takes_hints_only_with_an_output_that_uses_them(wav):
    run_command("transcribe", wav, "-o", "a.musicxml", "--time-signature", "5/8", "--steady")
    assert "<beats>5</beats>" in Path("a.musicxml").read_text()
    process = run_command("transcribe", "missing.wav", "-o", "a.mid", "--tempo", "90", status=1)
    assert "--tempo needs sheet music" in process.stderr
