import json
import tracemalloc

import mir_eval
import numpy as np
import pytest
from hypothesis import given, strategies as st

import pianotrans
from pianotrans import Performance, PianotransError
from pianotrans.music.notes import make_notes, make_pedal
from tests.synthesis import SAMPLES, TUNE, run_command

# Steps of 12.5 ms on two pitches give ambiguous matchings and differences exactly at a tolerance.
dense_note_rows = st.lists(
    st.tuples(st.integers(0, 40), st.integers(1, 30), st.integers(60, 61), st.integers(1, 127)),
    min_size=1,
    max_size=30,
    unique_by=lambda row: (row[0], row[2]),
)


def evaluate_notes(truth, result):
    return pianotrans.evaluate(Performance(truth), Performance(result))


def shift_notes(notes, lag_sec):
    shifted = notes.copy()
    shifted["onset_sec"] += lag_sec
    return shifted


def convert_to_mir_eval(notes):
    intervals = np.column_stack([notes["onset_sec"], notes["onset_sec"] + notes["sounding_sec"]])
    return intervals, mir_eval.util.midi_to_hz(notes["pitch"])


def assert_note_scores_equal_mir_eval(truth, result):
    scores, arguments = (
        evaluate_notes(truth, result).raw,
        convert_to_mir_eval(truth) + convert_to_mir_eval(result),
    )
    score_notes = mir_eval.transcription.precision_recall_f1_overlap
    assert scores["onset"] == pytest.approx(score_notes(*arguments, offset_ratio=None)[:3])
    assert scores["offset"] == pytest.approx(score_notes(*arguments)[:3])
    expected = mir_eval.transcription_velocity.precision_recall_f1_overlap(
        *arguments[:2], truth["velocity"], *arguments[2:], result["velocity"], offset_ratio=None
    )
    assert scores["velocity"] == pytest.approx(expected[:3])


def test_scores_equal_mir_eval_on_transcription(mozart):
    truth = pianotrans.load(SAMPLES / "mozart.mid").notes
    assert_note_scores_equal_mir_eval(truth, mozart.notes)
    times = np.arange(0, 18, 0.01)
    truth_frames, result_frames = (
        [hz[(intervals[:, 0] <= time) & (time < intervals[:, 1])] for time in times]
        for intervals, hz in map(convert_to_mir_eval, (truth, mozart.notes))
    )
    expected = mir_eval.multipitch.metrics(times, truth_frames, times, result_frames)[:2]
    assert evaluate_notes(truth, mozart.notes).raw["frame"][:2] == pytest.approx(expected, abs=1e-3)


@given(dense_note_rows, dense_note_rows, st.sampled_from([0, 5e-5, 0.003]))
def test_scores_equal_mir_eval_on_ambiguous_matchings(truth_rows, result_rows, lag_sec):
    truth, result = (
        make_notes(onset / 80, (onset + duration) / 80, pitch, velocity)
        for onset, duration, pitch, velocity in map(np.transpose, (truth_rows, result_rows))
    )
    assert_note_scores_equal_mir_eval(truth, shift_notes(result, lag_sec))


def test_scores_match_manual_counts():
    scores = evaluate_notes(TUNE, make_notes([0.3, 0.8, 1.0], [0.7, 2.0, 1.1], [60, 64, 90])).raw
    assert scores["onset"] == pytest.approx((2 / 3, 2 / 5, 1 / 2))
    assert scores["offset"] == pytest.approx((1 / 3, 1 / 5, 1 / 4))
    assert evaluate_notes(TUNE, make_notes()).raw["onset"] == (0, 0, 0)


@pytest.mark.parametrize("lag_sec", [0.07, 0.12, -0.4, 3.217, -9.5, 25])
def test_constant_lag_is_estimated_and_removed(lag_sec):
    truth = shift_notes(pianotrans.load(SAMPLES / "schubert.mid").notes, 10)
    scores = evaluate_notes(truth, shift_notes(truth, lag_sec))
    assert scores.lag_sec == pytest.approx(lag_sec)
    assert scores.raw["onset"].f1 < 0.5
    assert scores.aligned["onset"].f1 == 1


def test_lag_of_repeated_notes_is_not_aliased():
    onsets = np.arange(60) / 6
    truth = make_notes(onsets, onsets + 0.1, np.full(60, 60))
    assert evaluate_notes(truth, shift_notes(truth, 0.12)).lag_sec == pytest.approx(0.12)


def test_unrelated_pieces_report_no_lag():
    paths = SAMPLES / "mozart.mid", SAMPLES / "schubert.mid"
    scores = pianotrans.evaluate(*paths)
    assert scores.lag_sec is None
    assert scores.aligned == scores.raw
    assert "No lag of up to 30 s was found" in run_command("evaluate", *paths).stdout


def test_range_without_notes_is_error():
    Performance(TUNE).save("a.mid", "b.mid")
    process = run_command("evaluate", "a.mid", "b.mid", "--start", 50, "--end", 60, status=1)
    assert "neither a nor b has notes from start=50 s to end=60 s" in process.stderr


def test_memory_is_linear_in_repeats_of_one_pitch():
    onsets = np.arange(8000) * 0.04
    notes = make_notes(onsets, onsets + 0.03, np.full(8000, 60))
    evaluate_notes(TUNE, TUNE)  # Imports are not counted.
    tracemalloc.start()
    try:
        scores = evaluate_notes(notes, notes)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (scores.raw["offset"].f1, scores.lag_sec) == (1, 0)
    assert peak_bytes < 20 << 20


def test_thousands_of_simultaneous_duplicates_are_rejected():
    notes = np.repeat(TUNE[:1], 3000)
    with pytest.raises(PianotransError, match="9000000 pairs of notes on one key"):
        evaluate_notes(notes, notes)


@pytest.mark.parametrize(
    ("down_sec", "up_sec", "expected"),
    [
        ([1.2, 3.8], [1.3, 9], (1, 1)),
        ([1.21, 4], [1.5, 8], (0.5, 0.5)),
        ([1, 4], [1.71, 8], (0.5, 0.5)),
        ([1, 4], [1.5, 11.1], (0.5, 0.5)),
        ([4], [10], (1, 0.5)),
        ([], [], (0, 0)),
    ],
)
def test_pedal_tolerances(down_sec, up_sec, expected):
    truth = Performance(TUNE, make_pedal([1, 4], [1.5, 9]))
    scores = pianotrans.evaluate(truth, Performance(TUNE, make_pedal(down_sec, up_sec)))
    assert scores.raw["pedal"][:2] == expected


def test_pedal_presses_match_one_to_one():
    truth = Performance(TUNE, make_pedal([1], [1.15]))
    result = Performance(TUNE, make_pedal([0.9, 1.1], [1.05, 1.2]))
    assert pianotrans.evaluate(truth, result).raw["pedal"][:2] == (0.5, 1)


def test_pedal_is_reported_only_if_truth_has_pedal():
    Performance(TUNE).save("plain.mid")
    Performance(TUNE, make_pedal([1], [2])).save("truth.mid")
    Performance(shift_notes(TUNE, 1), make_pedal([2], [3])).save("late.mid")
    assert "pedal" not in pianotrans.evaluate("plain.mid", "truth.mid").raw
    assert pianotrans.evaluate("plain.mid", "truth.mid").as_dict()["pedal_f1"] is None
    scores = json.loads(run_command("evaluate", "truth.mid", "late.mid", "--json").stdout)
    assert (scores["pedal_f1"], scores["pedal_f1_aligned"]) == (0, 1)
    last_row = run_command("evaluate", "truth.mid", "late.mid").stdout.splitlines()[-1]
    assert last_row.split() == ["Pedal", "0.0", "0.0", "0.0", "100.0"]
