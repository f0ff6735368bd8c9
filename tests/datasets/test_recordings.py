"""Which files count as recordings, and which as truth."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import pianotrans
from pianotrans import Performance, PianotransWarning, run_batch
from tests.synthesis import RATE, TUNE, encode_audio

pytestmark = pytest.mark.filterwarnings("ignore::pianotrans.PianotransWarning")


@pytest.fixture
def result(wav):
    Path("in").mkdir()
    return pianotrans.transcribe(shutil.copy(wav, "in"))


def count_true_notes(**options):
    """Return the number of true notes that a batch finds, or None if it finds no truth."""
    assert not run_batch("in", "run", jobs=1, **options).failures
    with open("run/scores.csv") as file:
        (row,) = csv.DictReader(file)
    return int(row["true_notes"]) if row["true_notes"] else None


@pytest.mark.parametrize("options", [{}, {"first": 1.5, "bpm": 20}, {"decoder": "threshold"}])
def test_own_text_is_not_truth(result, options):
    result.save("in/tune.txt")
    assert count_true_notes(**options) is None


def test_own_text_is_not_truth_in_a_resumed_batch(result):
    assert count_true_notes() is None
    result.save("in/tune.txt")
    assert count_true_notes() is None


def test_learn_does_not_use_own_text_as_truth(result):
    result.save("in/tune.txt")
    with pytest.warns(PianotransWarning, match="not used as truth"):
        pianotrans.learn("in")


@pytest.mark.parametrize("suffix", [".mid", ".txt"])
def test_notes_corrected_in_place_are_truth(result, suffix):
    result.notes["onset_sec"][0] += 0.002
    result.save(f"in/tune{suffix}")
    assert count_true_notes() == 5


def test_notes_removed_by_select_or_replace_are_truth(result):
    result.select(where=result.notes["pitch"] != 73).save("in/tune.mid")
    assert count_true_notes() == 4
    assert pianotrans.learn("in").strikes.sum() == 4
    replace(result, notes=result.notes[:3]).save("in/tune.mid")
    assert count_true_notes() == 3


@pytest.mark.parametrize("name", ["own.json", "own.mid"])
def test_unedited_output_is_not_truth_after_a_round_trip(result, name):
    result.save(name)
    pianotrans.load(name).select(0, 1.5).save("in/tune.mid", bpm=90)
    assert count_true_notes() is None


def test_edited_json_is_truth(result):
    result.save("own.json")
    stored = json.loads(Path("own.json").read_text())
    stored["notes"][0]["pitch"] += 1
    Path("own.json").write_text(json.dumps(stored))
    pianotrans.load("own.json").save("in/tune.mid")
    assert count_true_notes() == 5


def test_recordings_are_found_by_content_and_other_files_are_counted(wav, tune):
    Path("in").mkdir()
    for name in ("a.mts", "b.ts"):
        encode_audio("stream.ts", tune, RATE, "mp2")
        shutil.move("stream.ts", f"in/{name}")
    shutil.copy(wav, "in/no-suffix")
    Performance(TUNE).save("in/a.mid")
    Performance(TUNE).plot("in/cover.png")
    Path("in/script.ts").write_text("export const bpm = 120;\n")
    message = "left out 2 files with no audio stream: cover.png, script.ts$"
    for _ in range(2):  # The second run does not count the outputs of the first.
        with pytest.warns(PianotransWarning, match=message):
            batch = run_batch("in", "in/run", jobs=1)
        assert (batch.files, batch.failures) == (3, {})
    shutil.rmtree("in/run")
    with pytest.warns(PianotransWarning, match=message):
        assert pianotrans.learn("in").strikes.sum() > 2 * len(TUNE)


def test_learn_with_only_truth_files_is_an_error():
    Performance(TUNE).save("a.mid", "a.txt")
    with pytest.raises(pianotrans.PianotransError, match="no recordings"):
        pianotrans.learn(["a.mid", "a.txt"])
