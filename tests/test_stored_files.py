"""Files written by version 0.1.0 still open whole. See tests/stored/README.md."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from tests.synthesis import ROOT, TUNE, compute_onset_f1


@pytest.fixture(autouse=True)
def stored_files(tmp_path):
    shutil.copytree(
        ROOT / "tests" / "stored", tmp_path, dirs_exist_ok=True, copy_function=shutil.copy
    )


def test_json_result_loads_whole():
    stored = json.loads(Path("result.json").read_text())
    result = pianotrans.load("result.json")
    for name in ("notes", "pedal"):
        table = getattr(result, name)
        assert stored[name]
        assert [dict(zip(table.dtype.names, row, strict=True)) for row in table.tolist()] == stored[
            name
        ]
    for name in ("title", "tuning_hz", "start_sec", "end_sec"):
        assert getattr(result, name) == stored[name]


def test_profile_loads_whole_and_transcribes():
    stored, piano = np.load("profile.piano"), pianotrans.load_piano("profile.piano")
    np.testing.assert_array_equal(piano.templates, stored["templates"])
    np.testing.assert_array_equal(piano.strikes, stored["strikes"])
    assert piano.tuning_hz == stored["tuning_hz"]
    assert compute_onset_f1(TUNE, pianotrans.transcribe("recordings/scored.flac", piano=piano)) == 1


def test_batch_directory_is_updated_and_its_midi_is_not_truth():
    shutil.copy("batch/unscored.mid", "recordings")
    names = sorted(path.name for path in Path("batch").iterdir())
    assert len(pianotrans.load("batch/scored.mid").notes) == 5
    result = pianotrans.run_batch("recordings", "batch", jobs=1)
    assert (result.files, result.resumed, result.failures) == (2, 0, {})
    assert sorted(path.name for path in Path("batch").iterdir()) == names
    with open("batch/scores.csv") as file:
        assert [row["true_notes"] for row in csv.DictReader(file)] == ["4", ""]
    assert pianotrans.run_batch("recordings", "batch", jobs=1).resumed == 2


@pytest.mark.parametrize("name", ["scores.csv", "run.json", "by_pitch.png"])
def test_edited_file_in_a_batch_directory_is_kept(name):
    edited = Path("batch", name).read_bytes() + b"\n"
    Path("batch", name).write_bytes(edited)
    with pytest.warns(pianotrans.PianotransWarning, match="kept as"):
        pianotrans.run_batch("recordings", "batch", jobs=1)
    kept = {path.name: path.read_bytes() for path in Path("batch").glob("*.kept-*")}
    assert kept == {f"{name}.kept-1": edited}
