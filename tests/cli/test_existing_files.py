"""What each command does with a file that exists at an output path."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

import pianotrans
from pianotrans import Performance, PianotransWarning
from tests.synthesis import RATE, SAMPLES, TUNE, run_command

SCORE = SAMPLES / "schubert.mid"


def read_directory(directory="."):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def assert_refused(*arguments, cause):
    before = read_directory()
    (line,) = run_command(*arguments, status=1).stderr.splitlines()
    assert cause in line
    assert read_directory() == before


def test_learn_does_not_overwrite_a_recording(wav):
    shutil.copy(wav, "take1.wav")
    assert_refused("learn", "-o", "take1.wav", wav, cause="not a piano profile")


@pytest.mark.parametrize("command", ["compare", "align"])
def test_a_table_does_not_overwrite_a_performance(command):
    pianotrans.load(SCORE).save("p1.csv", "p2.csv")
    inputs = [SCORE, "p2.csv"] if command == "compare" else ["p2.csv", SCORE]
    assert_refused(command, *inputs, "-o", "p1.csv", cause="is a table of notes, not")


@pytest.mark.parametrize(
    ("option", "name"),
    [("-o", "a.mid"), ("-o", "a.txt"), ("-o", "a.json"), ("-o", "a.csv"), ("--plot", "a.png")],
)
def test_transcribe_does_not_overwrite_another_kind(wav, option, name):
    Path(name).write_text("Lesson plan, week 3\n")
    assert_refused("transcribe", wav, "-o", "new.mid", option, name, cause="not overwritten")


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", SCORE, SCORE, "-o", "c.chords.csv"],
        ["compare", SCORE, SCORE, "-o", "c.extra.csv"],
        ["transcribe", "tune.wav", "-o", "c.bars.csv"],
        ["learn", "tune.wav", "-o", "c.beats.csv"],
    ],
)
def test_the_suffix_of_another_table_is_an_error(wav, arguments):
    assert_refused(*arguments, cause=arguments[-1][1:])


@pytest.mark.parametrize("arguments", [["notate", "take2.mid"], ["align", "take2.mid", SCORE]])
def test_take_named_as_the_output_is_kept(arguments):
    for name in ("take1.mid", "take2.mid"):
        shutil.copy(SCORE, name)
    assert "kept as take1.mid.kept-1" in run_command(*arguments, "-o", "take1.mid").stderr
    assert Path("take1.mid.kept-1").read_bytes() == SCORE.read_bytes()


@pytest.mark.parametrize("name", ["a.mid", "a.json", "a.txt", "a.musicxml", "a.mxl"])
def test_own_output_is_replaced_until_it_is_edited(mozart, name):
    mozart.select(end=5).save(name)
    mozart.select(end=4).save(name)
    assert os.listdir() == [name]
    edited = Path(name).read_bytes() + b"\n"
    Path(name).write_bytes(edited)
    with pytest.warns(PianotransWarning, match="kept as"):
        mozart.select(end=5).save(name)
    assert Path(f"{name}.kept-1").read_bytes() == edited


@pytest.mark.parametrize("name", ["a.mid", "a.json", "a.txt"])
def test_notes_saved_from_python_are_replaced_only_by_such_notes(mozart, name):
    Performance(TUNE[:2]).save(name)
    Performance(TUNE).save(name)
    saved = read_directory()
    with pytest.warns(PianotransWarning, match="kept as"):
        mozart.save(name)
    assert saved == {name: Path(f"{name}.kept-1").read_bytes()}


def test_midi_from_notate_is_replaced_by_another_reading():
    for time_signature in ("3/4", "4/4"):
        pianotrans.notate(Performance(TUNE), time_signature=time_signature).save("a.mid")
    assert os.listdir() == ["a.mid"]


@pytest.mark.parametrize("other", [["--plot", "x.pdf"], ["-o", "./x.pdf"]])
def test_two_outputs_with_one_name_are_an_error(other):
    assert_refused("transcribe", "missing.wav", "-o", "x.pdf", *other, cause="two outputs")


def test_default_output_keeps_the_result_of_another_recording(wav, tune):
    for directory, samples in (("a", tune), ("b", tune[:RATE])):
        os.mkdir(directory)
        soundfile.write(f"{directory}/take1.wav", samples, RATE)
    run_command("transcribe", "a/take1.wav")
    run_command("transcribe", "a/take1.wav", "--bpm", 90)
    first_result = Path("take1.transcribed.mid").read_bytes()
    assert not list(Path().glob("*.kept-*"))
    assert "kept as take1.transcribed.mid.kept-1" in run_command("transcribe", "b/take1.wav").stderr
    assert Path("take1.transcribed.mid.kept-1").read_bytes() == first_result
    assert len(pianotrans.load("take1.transcribed.mid").notes) == 2


def test_default_output_keeps_a_corrected_result(wav):
    result = pianotrans.transcribe(wav)
    result.notes["velocity"][0] += 1
    result.save("tune.transcribed.mid")
    corrected = Path("tune.transcribed.mid").read_bytes()
    run_command("transcribe", wav)
    assert Path("tune.transcribed.mid.kept-1").read_bytes() == corrected


def test_default_output_of_align_keeps_an_edited_table():
    table = Path("schubert.aligned.csv")
    run_command("align", SCORE, SCORE)
    edited = table.read_bytes() + b"checked,by,ear\n"
    table.write_bytes(edited)
    for _ in range(2):
        run_command("align", SCORE, SCORE)
    assert [path.read_bytes() for path in Path().glob("*.kept-*")] == [edited]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_next_run_removes_the_partial_file_of_a_killed_run():
    script = (
        "import os, signal, pianotrans\n"
        "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)\n"
        f"pianotrans.load({str(SCORE)!r}).save('out.mid')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert [path.suffix for path in Path().iterdir()] == [".partial"]
    Performance(TUNE).save("out.mid")
    assert os.listdir() == ["out.mid"]
