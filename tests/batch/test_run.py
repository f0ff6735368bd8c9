import csv
import errno
import json
import os
import shutil
from pathlib import Path

import pytest
import soundfile

import pianotrans
from pianotrans import Performance, PianotransError, run_batch
from tests.synthesis import RATE, TUNE, run_command


def read_table(directory="run", name="scores.csv"):
    with open(Path(directory, name), encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_maps_velocity_is_scored_from_midi_and_solver_columns_are_filled(maps):
    stem = next(maps.glob("AkPnBcht/MUS/*.wav")).with_suffix("")
    run_batch(maps, "run", instruments="AkPnBcht", jobs=1)
    (row,) = read_table()
    expected = pianotrans.evaluate(f"{stem}.mid", f"run/AkPnBcht/MUS/{stem.name}.mid")
    assert float(row["velocity_f1"]) == pytest.approx(expected.raw["velocity"].f1, abs=1e-6)
    assert float(row["velocity_f1"]) > 0
    assert float(row["run_time_sec"]) > 0
    assert 0 < float(row["kl_divergence"]) < 1
    assert list(row)[-3:] == ["error", "run_time_sec", "kl_divergence"]


def test_maps_directory_layout_is_scored(maps):
    process = run_command("batch", maps, "-o", "run", "--jobs", 2)
    rows = read_table()
    assert [float(row["onset_f1"]) for row in rows] == pytest.approx(
        [4 / 7, 6 / 8, 1, 8 / 9], abs=1e-6
    )
    for row in rows:
        direct = pianotrans.evaluate(
            (maps / row["file"]).with_suffix(".txt"), Path("run", row["file"]).with_suffix(".mid")
        )
        assert float(row["frame_f1"]) == pytest.approx(direct.raw["frame"].f1, abs=1e-6)
    summary = read_table(name="summary.csv")
    groups = [(row["piano"], row["category"], row["files"]) for row in summary]
    assert groups == [
        ("AkPnBcht", "MUS", "1"),
        ("ENSTDkCl", "ISOL", "1"),
        ("ENSTDkCl", "MUS", "2"),
        ("all", "", "4"),
    ]
    assert "94.4 (88.9-100.0)" in process.stdout
    record = json.loads(Path("run/run.json").read_text())
    assert (record["version"], record["options"]["decoder"]) == (pianotrans.__version__, "learned")
    assert {"by_piano.png", "by_pitch.png"} < set(os.listdir("run"))


def test_filters_and_first_select_files_and_notes(maps):
    result = run_batch(maps, "run", instruments="enstdkcl", categories=["MUS"], first=1.2, jobs=1)
    assert (result.files, result.summary[0]["onset_f1"]) == (2, 1)
    assert [row["true_notes"] for row in read_table()] == ["2", "2"]
    with pytest.raises(PianotransError, match="instrument must be one of"):
        run_batch(maps, "run", instruments="Steinway")


def test_invalid_files_are_reported_and_the_others_finish(wav):
    Path("in").mkdir()
    for name in ("=1+1.wav", "same.wav", "same.flac", "odd.wav", "._hidden.wav"):
        shutil.copy(wav, Path("in", name))
    Path("in/bad.wav").write_text("<html>")
    Path("in/odd.mid").write_text("no MIDI")
    process = run_command("batch", "in", "-o", "run", "--jobs", 1, status=1)
    assert "bad.wav: not an audio" in process.stderr
    assert "odd.mid: not a MIDI file" in process.stderr
    assert [(row["file"], bool(row["error"]), row["onset_f1"]) for row in read_table()] == [
        ("'=1+1.wav", False, ""),
        ("bad.wav", True, ""),
        ("odd.wav", True, ""),
        ("same.flac", False, ""),
        ("same.wav", False, ""),
    ]
    assert sorted(path.name for path in Path("run").glob("*.mid")) == [
        "=1+1.mid",
        "odd.mid",
        "same.flac.mid",
        "same.wav.mid",
    ]


def test_only_stale_results_are_recomputed(maps, tune):
    def count_recomputed(**options):
        before = {path: path.stat().st_mtime_ns for path in Path("run").rglob("*.mid")}
        assert not run_batch(maps, "run", jobs=1, categories="MUS", **options).failures
        return sum(
            path.stat().st_mtime_ns != before.get(path) for path in Path("run").rglob("*.mid")
        )

    assert [count_recomputed(), count_recomputed()] == [3, 0]
    audio = next(maps.rglob("*AkPnBcht.wav"))
    audio.touch()
    Performance(TUNE).save(audio.with_suffix(".txt"))
    assert count_recomputed() == 0
    assert read_table()[0]["onset_f1"] == "1"
    soundfile.write(audio, tune[::-1], RATE)
    next(Path("run").rglob("*b_ENSTDkCl.mid")).write_bytes(b"MThd")
    assert count_recomputed() == 2
    assert count_recomputed(sensitivity=0.4) == 3


def test_in_place_run_keeps_truth_and_ignores_its_own_outputs(wav):
    shutil.copy(wav, "other.wav")
    Performance(TUNE[:3]).save("tune.mid")
    truth = Path("tune.mid").read_bytes()
    for options in ({}, {}, {"bpm": 90}):
        run_batch(".", ".", jobs=1, **options)
        assert [row["onset_f1"] for row in read_table(".")] == ["", "0.75"]
        assert Path("tune.mid").read_bytes() == truth
    assert sorted(path.name for path in Path().glob("*.mid")) == [
        "other.mid",
        "tune.mid",
        "tune.transcribed.mid",
    ]


def test_run_resumes_after_a_full_disk(maps, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(PianotransError, match="No space left"):
        run_batch(maps, "run", jobs=1, progress=lambda *_: patch.setattr(os, "fsync", fsync))
    result = run_batch(maps, "run", jobs=1)
    assert (result.resumed, result.failures) == (1, {})
    assert not list(Path("run").rglob("*.partial"))
