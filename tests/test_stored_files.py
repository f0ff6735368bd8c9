"""Files written by each release still open whole. See tests/stored/README.md."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from tests.synthesis import ROOT, TUNE, compute_onset_f1


@pytest.fixture(autouse=True, params=["0.1.0", "0.2.0"])
def version(request, tmp_path):
    stored = ROOT / "tests" / "stored"
    shutil.copytree(stored / request.param, tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.copytree(stored / "recordings", tmp_path / "recordings", copy_function=shutil.copy)
    return request.param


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


@pytest.mark.filterwarnings("ignore:.*kept as")
def test_batch_directory_is_updated_and_its_midi_is_not_truth(version):
    shutil.copy("batch/unscored.mid", "recordings")
    before = {path.name: path.read_bytes() for path in Path("batch").glob("[!.]*")}
    assert len(pianotrans.load("batch/scored.mid").notes) == 5
    result = pianotrans.run_batch("recordings", "batch", jobs=1)
    assert (result.files, result.resumed, result.failures) == (2, 0, {})
    assert all(Path("batch", name).exists() for name in before)
    kept = {path.stem: path.read_bytes() for path in Path("batch").glob("*.kept-1")}
    if version == "0.1.0":  # It stored no checksums of its tables, so those are kept.
        assert {"run.json", "scores.csv", "summary.csv"} <= kept.keys()
        assert all(not x.endswith(".mid") and kept[x] == before[x] for x in kept)
    else:
        assert not kept
    with open("batch/scores.csv") as file:
        assert [row["true_notes"] for row in csv.DictReader(file)] == ["4", ""]
    assert pianotrans.run_batch("recordings", "batch", jobs=1).resumed == 2


def test_edited_files_in_a_batch_directory_are_kept():
    edited = {x: Path("batch", x).read_bytes() + b"\n" for x in ("scores.csv", "scored.mid")}
    for name, content in edited.items():
        Path("batch", name).write_bytes(content)
    with pytest.warns(pianotrans.PianotransWarning, match="kept as"):
        pianotrans.run_batch("recordings", "batch", jobs=1)
    assert {name: Path("batch", f"{name}.kept-1").read_bytes() for name in edited} == edited
