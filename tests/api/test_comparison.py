from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans.music.notes import make_notes, make_pedal
from tests.alignment.takes import get_chords, make_score, make_take
from tests.synthesis import SAMPLES, make_random_bars

BARS = make_random_bars(8)


def test_table_covers_only_the_shared_bars():
    whole, part = make_take(get_chords(BARS, 1, 8)), make_take(get_chords(BARS, 3, 6))
    whole.notes["velocity"][whole.notes["onset_sec"] < 5] = 20
    whole.notes["pitch"][0] += 1
    result = pianotrans.compare({"whole": whole, "part": part}, make_score(BARS))
    assert result.summary() == "2 performances, summarised over bars 3-6"
    columns = ["duration_sec", "velocity", "missed", "extra", "bar_count"]
    assert result.table[columns].tolist() == [(7.5, 64, 0, 0, 4)] * 2


def test_performances_with_no_shared_bar_are_summarised_over_their_own():
    takes = [make_take(get_chords(BARS, 1, 3)), make_take(get_chords(BARS, 5, 8))]
    result = pianotrans.compare(takes, make_score(BARS))
    assert "no bar in common" in result.summary()
    assert result.table[["performance", "bar_count"]].tolist() == [("take", 3), ("take (2)", 4)]


def test_equal_file_names_get_their_directories_in_every_table():
    paths = [Path(name, "etude.mid") for name in ("anna", "ben")]
    for path in paths:
        path.parent.mkdir()
        make_take(get_chords(BARS, 1, 8)).save(path)
    pianotrans.compare(paths, make_score(BARS)).save("c.beats.csv", "c.notes.csv")
    beats, notes = (Path(f"c.{name}.csv").read_text().splitlines() for name in ("beats", "notes"))
    assert [beats[0], beats[1], beats[-1]] == [
        "performance,bar,pass,beat,time_sec",
        "anna/etude,1,1,1,1",
        "ben/etude,8,1,4,16.500003",
    ]
    assert notes[0].startswith("performance,score_id,")
    assert len(notes) == 1 + 2 * sum(map(len, get_chords(BARS, 1, 8)))


def test_pedalling_by_bar():
    take = replace(
        make_take(get_chords(BARS, 1, 3)), pedal=make_pedal([1.1, 2.1, 4.5], [1.6, 2.6, 5.5])
    )
    result = pianotrans.compare(take, make_score(BARS))
    np.testing.assert_allclose(result.bars["pedal_share"], [0.5, 0.25, 0.25], atol=1e-4)
    assert result.bars["pedal_changes"].tolist() == [2, 1, 0]
    assert result.table["pedal_changes"].tolist() == [1]


def test_without_a_score_the_first_performance_is_the_reference():
    first = pianotrans.load(SAMPLES / "schubert.mid").select(0, 12)
    slow_notes = first.notes.copy()
    slow_notes["onset_sec"] *= 1.25
    table = pianotrans.compare([first, pianotrans.Performance(slow_notes)], None).table
    assert table["tempo_bpm"][0] / table["tempo_bpm"][1] == pytest.approx(1.25, rel=0.01)
    assert table[["missed", "extra"]].tolist() == [(0, 0)] * 2


def test_notebook_shows_the_summary_as_text_and_a_plot():
    take = replace(make_take(get_chords(BARS, 1, 2)), title="<b>")
    page = pianotrans.align(take, make_score(BARS))._repr_html_()
    assert "&lt;b&gt;: " in page
    assert "No mistakes" in page
    assert '<img src="data:image/png;base64,iVBOR' in page


def test_notebook_shows_an_evaluation_and_a_decomposition(wav):
    take = make_take(get_chords(BARS, 1, 1))
    results = pianotrans.evaluate(take, take), pianotrans.decompose(wav, 1, end=0.5)
    for result in results:
        assert "array" not in repr(result)
        assert "data:image/png" in result._repr_html_()


def test_without_a_score_a_trill_fits_itself():
    onsets_sec = np.r_[np.arange(64) / 16, np.arange(8) / 2]
    ends_sec = onsets_sec + np.r_[[0.05] * 64, [0.45] * 8]
    trill = pianotrans.Performance(make_notes(onsets_sec, ends_sec, [72, 74] * 32 + [48] * 8))
    table = pianotrans.compare([trill, trill], None).table
    assert table[["missed", "extra"]].tolist() == [(0, 0)] * 2


def test_save_takes_its_path_as_a_keyword():
    pianotrans.compare(make_take(get_chords(BARS, 1, 3)), make_score(BARS)).save(path="c.csv")
    assert Path("c.csv").read_text().startswith("performance,duration_sec,")
