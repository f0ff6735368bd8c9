import warnings
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans import Performance, PianotransError, PianotransWarning
from pianotrans.cli.evaluate import evaluate as evaluate_command
from pianotrans.music.notes import make_notes

ONSETS = np.arange(20.0)
TRUTH = Performance(make_notes(ONSETS, ONSETS + 0.5, 50 + ONSETS, 30 + 4 * ONSETS))
EVERY_OTHER = Performance(TRUTH.notes[[*range(0, 18, 2), 19]])  # Its F1 is 2/3.

pytestmark = pytest.mark.filterwarnings("error::pianotrans.PianotransWarning")


def save_files(performance, *paths):
    for path in paths:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    performance.save(*paths)


def test_directories_pair_by_relative_path(capsys):
    save_files(TRUTH, "truth/x/a.mid", "truth/y/a.txt")
    save_files(TRUTH, "result/x/a.flac.mid")
    save_files(EVERY_OTHER, "result/y/A.json")
    for name in ("truth/README.txt", "truth/run.json", "result/README.txt"):
        Path(name).write_text("{}")
    scores = pianotrans.evaluate("truth", "result")
    assert scores.table[["file", "onset_recall"]].tolist() == [("x/a.mid", 1), ("y/a.txt", 0.5)]
    assert scores.means["onset_f1"] == pytest.approx(5 / 6)
    assert (scores.means["velocity_f1"], scores.means["pedal_f1"]) == (1, None)
    assert scores.as_dict()["files"][1]["velocity_f1"] is None
    evaluate_command(Path("truth"), Path("result"))
    assert capsys.readouterr().out.splitlines()[-1].split()[:4] == ["Mean", "of", "2", "83.3"]


def test_flat_results_inside_truth_directory_pair_by_unique_name():
    save_files(TRUTH, "truth/x/a.mid", "truth/x/b.mid", "truth/y/b.mid")
    save_files(EVERY_OTHER, "truth/run/a.mid", "truth/run/b.mid")
    with pytest.warns(PianotransWarning, match="2 of 3 files have no result"):
        scores = pianotrans.evaluate("truth", "truth/run")
    assert scores.table[["file", "onset_recall"]].tolist() == [("x/a.mid", 0.5)]
    assert scores.missing == ["x/b.mid", "y/b.mid"]


@pytest.mark.parametrize("side", ["truth", "result"])
def test_stray_file_does_not_hide_the_valid_one(side):
    save_files(TRUTH, "truth/a.csv", "result/a.csv")
    Path(side, "a.json").write_text('{"composer": "x"}')
    with pytest.warns(PianotransWarning, match=f"{side}/a.json: not a JSON file of notes"):
        assert pianotrans.evaluate("truth", "result").table["file"].tolist() == ["a.csv"]


@pytest.mark.parametrize("name", ["b.txt", "b.mid", "unpaired.txt"])
def test_unreadable_truth_gives_a_warning(name):
    save_files(TRUTH, "truth/a.mid", "result/a.mid", "result/b.mid")
    Path("truth", name).write_text("0.5\t1.0\t60\n")
    with pytest.warns(PianotransWarning, match=f"{name}: .* not scored"):
        assert pianotrans.evaluate("truth", "result").table["file"].tolist() == ["a.mid"]


def test_names_that_differ_in_case_or_audio_suffix_are_scored_separately():
    save_files(TRUTH, *(f"truth/{x}.mid" for x in ("CM", "Cm", "a.flac", "a.wav")))
    if len(list(Path("truth").iterdir())) < 4:
        pytest.skip("the file system ignores case")
    save_files(TRUTH, "result/CM.mid", "result/a.flac.mid")
    save_files(EVERY_OTHER, "result/Cm.mid", "result/a.wav.mid")
    assert pianotrans.evaluate("truth", "result").table["onset_recall"].tolist() == [1, 0.5] * 2


def test_maps_uses_text_for_onsets_and_midi_for_velocity():
    save_files(EVERY_OTHER, "truth/MAPS_MUS-a_ENSTDkCl.txt", "result/MAPS_MUS-a_ENSTDkCl.mid")
    save_files(TRUTH, "truth/MAPS_MUS-a_ENSTDkCl.mid")
    means = pianotrans.evaluate("truth", "result").means
    assert (means["onset_recall"], means["velocity_recall"]) == (1, 0.5)


def test_corrupt_midi_beside_maps_text_leaves_velocity_unscored():
    save_files(TRUTH, "truth/MAPS_MUS-a_ENSTDkCl.txt", "result/MAPS_MUS-a_ENSTDkCl.mid")
    Path("truth/MAPS_MUS-a_ENSTDkCl.mid").write_text("corrupt")
    with pytest.warns(PianotransWarning, match="not used to score velocity"):
        means = pianotrans.evaluate("truth", "result").means
    assert (means["onset_f1"], means["velocity_f1"]) == (1, None)


@pytest.mark.parametrize("sides", [("truth", "result"), ("truth/a.mid", "result/a.mid")])
def test_partial_result_warns_unless_range_is_given(sides):
    save_files(TRUTH, "truth/a.mid")
    save_files(TRUTH.select(end=10), "result/a.mid")
    with pytest.warns(PianotransWarning, match=r"span 0\.0 to 9\.5 s, and the 9 of 20 true notes"):
        pianotrans.evaluate(*sides)
    with warnings.catch_warnings(action="error"):
        assert pianotrans.evaluate(*sides, end=10).as_dict()["onset_f1"] == 1


@pytest.mark.parametrize(
    ("result", "message"),
    [("truth", "same directory"), ("result", "no result"), ("result/b.mid", "two directories")],
)
def test_unpaired_inputs_are_rejected(result, message):
    save_files(TRUTH, "truth/a.mid", "result/b.mid")
    with pytest.raises(PianotransError, match=message):
        pianotrans.evaluate("truth", result)
