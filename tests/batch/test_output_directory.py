"""What a batch does with the files that exist in its output directory."""

import csv
import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import soundfile

import pianotrans
from pianotrans import Performance, PianotransError, PianotransWarning, run_batch
from tests.synthesis import RATE, SAMPLES, TUNE, run_command


@pytest.fixture(autouse=True)
def input_directory(tmp_path, wav):
    (tmp_path / "in").mkdir()
    shutil.move(wav, tmp_path / "in")
    Performance(TUNE).save(tmp_path / "in" / "tune.txt")


def read_outputs():
    return {path.name: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}


def read_kept_files():
    return {name: content for name, content in read_outputs().items() if ".kept-" in name}


def test_earlier_result_stays_when_its_recording_fails():
    run_batch("in", "run")
    result = Path("run/tune.mid").read_bytes()
    Path("in/tune.wav").write_text("corrupt")
    assert list(run_batch("in", "run").failures) == ["tune.wav"]
    assert Path("run/tune.mid").read_bytes() == result
    with open("run/scores.csv") as file:
        (row,) = csv.DictReader(file)
    assert row["error"]
    assert row["onset_f1"] == ""
    assert sorted(read_outputs()) == ["run.json", "scores.csv", "tune.mid"]


def test_earlier_tables_stay_when_a_run_is_interrupted():
    def interrupt(*_):
        raise KeyboardInterrupt

    run_batch("in", "run")
    before = read_outputs()
    with pytest.raises(KeyboardInterrupt):
        run_batch("in", "run", sensitivity=0.4, progress=interrupt)
    assert read_outputs() == before
    run_batch("in", "run", sensitivity=0.4, bpm=90)
    assert json.loads(Path("run/run.json").read_text())["options"]["sensitivity"] == 0.4
    assert not read_kept_files()


@pytest.mark.parametrize("score", [True, False])
def test_edited_and_foreign_files_are_kept(score):
    run_batch("in", "run", score=False)
    edited = {
        "tune.mid": b"MThd",
        "scores.csv": Path("run/scores.csv").read_bytes() + b"checked by ear\n",
        "summary.csv": b"month,rent\n",
        "by_piano.png": b"\x89PNG annotated",
    }
    for name, content in edited.items():
        Path("run", name).write_bytes(content)
    with pytest.warns(PianotransWarning, match="kept as") as warnings:
        run_batch("in", "run", score=score)
    assert len(warnings) == len(edited)
    assert read_kept_files() == {f"{name}.kept-1": content for name, content in edited.items()}
    assert len(pianotrans.load("run/tune.mid").notes) == len(TUNE)


def test_foreign_files_in_a_new_output_directory_are_kept():
    os.mkdir("run")
    for name in ("run.json", "scores.csv"):
        Path("run", name).write_text("[1]")
    with pytest.warns(PianotransWarning, match="kept as"):
        run_batch("in", "run", score=False)
    assert read_kept_files() == {"run.json.kept-1": b"[1]", "scores.csv.kept-1": b"[1]"}


def test_corrected_result_is_kept():
    run_batch("in", "run", score=False)
    Performance(TUNE[:2]).save("run/tune.mid")
    corrected = Path("run/tune.mid").read_bytes()
    with pytest.warns(PianotransWarning, match="kept as"):
        run_batch("in", "run", score=False)
    assert read_kept_files() == {"tune.mid.kept-1": corrected}
    assert len(pianotrans.load("run/tune.mid").notes) == 5


def test_midi_from_align_is_kept_and_is_not_truth():
    shutil.copy(SAMPLES / "schubert.wav", "in/tune.wav")
    os.remove("in/tune.txt")
    pianotrans.align("in/tune.wav", SAMPLES / "schubert.mid", end=10).save("in/tune.mid")
    aligned = Path("in/tune.mid").read_bytes()
    with pytest.warns(PianotransWarning, match="kept as"):
        assert run_batch("in", "in", first=2).summary == []
    assert Path("in/tune.mid.kept-1").read_bytes() == aligned


@pytest.mark.parametrize("has_records", [True, False])
def test_result_of_another_recording_is_kept(tune, has_records):
    os.mkdir("other")
    soundfile.write("other/tune.wav", tune[:RATE], RATE)
    run_batch("in", "run", score=False)
    first_result = Path("run/tune.mid").read_bytes()
    if not has_records:
        next(Path("run/.pianotrans").glob("*.json")).unlink()
    with pytest.warns(PianotransWarning, match="kept as"):
        run_batch("other", "run")
    assert read_kept_files() == {"tune.mid.kept-1": first_result}


def test_second_batch_in_one_directory_stops():
    def start_second_batch(*_):
        errors.append(run_command("batch", "in", "-o", "run", status=1).stderr)

    errors = []
    assert not run_batch("in", "run", score=False, progress=start_second_batch).failures
    assert errors == ["error: run: another batch is already running in this output directory\n"]
    assert run_batch("in", "run", score=False).resumed == 1


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_batch_runs_where_locks_are_unsupported(monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    with pytest.warns(PianotransWarning, match="no locks"):
        assert not run_batch("in", "run", score=False, jobs=1).failures


def test_newer_directory_version_is_refused():
    os.mkdir("run")
    Path("run/run.json").write_text('{"pianotrans_batch": 2}')
    with pytest.raises(PianotransError, match=r"version 2 \(maximum 1\)"):
        run_batch("in", "run")
