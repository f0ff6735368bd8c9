import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import partitura
import pytest

import pianotrans
from pianotrans.music.controls import make_controls
from pianotrans.music.notes import make_notes, make_pedal
from tests.synthesis import make_musicxml, make_random_bars, simulate_performance


def test_alignment_outputs_keep_pedal_controller_values():
    bars = make_random_bars(4)
    Path("score.musicxml").write_text(make_musicxml(bars))
    controls = make_controls([1, 2, 3, 4, 5], [67, 64, 64, 66, 64], [70, 90, 40, 127, 0])
    performance = replace(simulate_performance(bars)[0], pedal=make_pedal([2], [3]))
    replace(performance, controls=controls).save("played.mid")
    pianotrans.align("played.mid", "score.musicxml").save("out.mid", "out.match")
    np.testing.assert_allclose(
        pianotrans.load("out.mid").controls.tolist(), controls.tolist(), atol=5e-3
    )
    lines = Path("out.match").read_text().splitlines()
    assert lines[-4:] == [
        "sustain(1920,90).",
        "sustain(2880,40).",
        "sustain(4800,0).",
        "soft(960,70).",
    ]


def test_match_file_loads_with_extra_notes_and_pedal():
    bars = make_random_bars(4)
    Path("score.musicxml").write_text(make_musicxml(bars))
    notes = np.r_[simulate_performance(bars)[0].notes, make_notes([11], [12], [30], 99)]
    performance = pianotrans.Performance(notes, make_pedal([2], [3]))
    pianotrans.align(performance, "score.musicxml").save("out.match")
    loaded = pianotrans.load("out.match")
    assert pianotrans.evaluate(performance, loaded).raw["velocity"].f1 == 1
    assert (loaded.title, loaded.pedal.tolist()) == ("out", [(2, 3)])


CLOCK = "info(midiClockUnits,480).\ninfo(midiClockRate,500000).\n"


def test_match_file_with_spelled_pitches_of_earlier_version():
    score_note = "snote(1,[C,#],4,1:1,0,1/4,0.0,1.0,[])"
    lines = f"{score_note}-note(1,[c,#],4,960,1440,1920,70).\nsustain(0,127).\nsustain(1920,0).\n"
    Path("old.match").write_text(f"info(matchFileVersion,5.0).\n{CLOCK}{lines}")
    assert pianotrans.load("old.match").notes.tolist() == [(1, 0.5, 1, 61, 70, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text", ": not a match file"),
        (CLOCK + "insertion-note(n0,60,0,48", ", line 3: invalid note"),
        (CLOCK + "insertion-note(n0,60,480,0,64,0,0).", ": note 1 has duration_sec -0.5"),
    ],
)
def test_invalid_match_file_error_names_cause(text, message):
    Path("bad.match").write_text(text)
    with pytest.raises(pianotrans.PianotransError, match=f"^bad.match{message}"):
        pianotrans.load("bad.match")


def test_match_file_has_minor_key_and_true_upbeat_position():
    key = "<attributes><key><fifths>-4</fifths><mode>minor</mode></key></attributes>"
    bars = [[key, [60]], *make_random_bars(3)]
    Path("score.musicxml").write_text(make_musicxml(bars))
    pianotrans.align(simulate_performance(bars)[0], "score.musicxml").save("out.match")
    assert "snote(x0,[C,n],4,0:4,0,1/4,-1.0000,0.0000," in Path("out.match").read_text()
    with warnings.catch_warnings(action="ignore"):
        part = partitura.load_match("out.match", create_score=True)[2][0]
    assert "scoreprop(keySignature,Fm," in Path("out.match").read_text()
    assert np.unique(part.note_array()["onset_beat"]).tolist() == list(range(-1, 12))
