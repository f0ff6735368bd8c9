import io
import os
import shutil
import subprocess
import warnings
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import mido
import numpy as np
import partitura
import pypdf
import pytest
from hypothesis import Phase, given, settings, strategies as st

import pianotrans
from pianotrans import Performance, PianotransError, PianotransWarning
from pianotrans.formats.midi import encode_midi, read_midi
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.spelling import Key
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from tests.notation.scores import check_musicxml_structure, make_exact_rhythm, make_line
from tests.synthesis import SAMPLES

SCORE_NAMES = ["a.musicxml", "a.mxl", "a.pdf", "a.svg", "a.beats.csv", "a.mid"]
TIME_SIGNATURES = [None, None, None, "2/2", "3/8", "5/4", "6/8", "7/8", "12/16"]
FLAGS = ["chords", "lead_sheet", "note_names", "pedal", "dynamics"]
PRINT_OPTIONS = dict.fromkeys(FLAGS, st.booleans()) | {
    "transpose": st.integers(-9, 12),
    "max_voices": st.just(1),
    "split": st.integers(21, 108),
    "hands": st.fixed_dictionaries({0: st.sampled_from([1, 2])}),
    "staff_size": st.floats(4, 14),
    "page_size": st.just("Letter"),
    "composer": st.text(max_size=5),
}


@pytest.fixture(scope="module")
def waltz():
    return pianotrans.notate(SAMPLES / "schubert.mid")


@st.composite
def draw_performances(draw):
    """Chords, runs, trills and silences, with any durations and pitches."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(1, 120))
    gaps_sec = rng.choice(
        [0, 0.01, 0.07, 0.15, 0.3, 0.6, 5], count, p=rng.dirichlet([1] * 6 + [0.1])
    )
    onset_sec = np.cumsum(gaps_sec * rng.uniform(0.8, 1.2, count))
    low = draw(st.integers(21, 106))
    pitch = rng.integers(low, draw(st.sampled_from([low + 3, 109])), count)
    release_sec = onset_sec + rng.exponential(draw(st.sampled_from([0, 0.1, 0.5, 4])), count)
    pedal = make_pedal(*np.sort(rng.uniform(0, onset_sec[-1] + 1, 8)).reshape(4, 2).T)
    velocity = rng.integers(1, 128, count)
    return Performance(make_notes(onset_sec, release_sec, pitch, velocity, pedal=pedal), pedal)


@settings(phases=[Phase.generate])  # Shrinking a seed takes minutes, and simplifies nothing.
@given(
    draw_performances(),
    st.sampled_from(TIME_SIGNATURES),
    st.sampled_from([None, None, 8, 16]),
    st.fixed_dictionaries({}, optional=PRINT_OPTIONS),
)
@pytest.mark.filterwarnings("ignore:with transpose")
def test_any_notes_read_back_with_the_same_pitches_and_full_bars(
    performance, time_signature, min_note_value, options
):
    notation = pianotrans.notate(
        performance, time_signature=time_signature, min_note_value=min_note_value, **options
    )
    notation.save("any.musicxml")
    check_musicxml_structure(Path("any.musicxml").read_bytes())
    with warnings.catch_warnings(action="ignore"):
        part = partitura.load_musicxml("any.musicxml").parts[0]
    played_pitch = performance.extract_piano().notes["pitch"]
    assert (notation.notes["pitch"] == played_pitch + options.get("transpose", 0)).all()
    notes = notation.notes[notation.notes["staff"] > 0]
    assert options.get("lead_sheet") or len(notes) == len(played_pitch)
    assert notes["voice"].max() <= options.get("max_voices", 2)
    assert (notation.chords["end_sec"] >= notation.chords["start_sec"]).all()
    divisions = int(ElementTree.parse("any.musicxml").findtext(".//divisions"))
    assert (notes["ornament"][notes["written_value"] == 0] != "").all()
    written = notes[(notes["written_value"] > 0) | (notes["ornament"] == "grace")]
    expected = zip(
        written["pitch"], written["written_value"].round(4), written["staff"], strict=True
    )
    actual = [
        (x.midi_pitch, np.round(x.duration_tied / divisions, 4), x.staff) for x in part.notes_tied
    ]
    assert sorted(actual) == sorted(expected)


def test_real_performance_gives_valid_files(waltz):
    assert waltz.key_signature in ("F minor", "Ab major")
    waltz.save(*SCORE_NAMES)
    content = Path("a.musicxml").read_bytes()
    check_musicxml_structure(content)
    partitura.io.importmusicxml.validate_musicxml("a.musicxml", debug=True)
    assert zipfile.ZipFile("a.mxl").read("score.musicxml") == content
    assert "schubert" in pypdf.PdfReader("a.pdf").pages[0].extract_text()
    assert Path("a.beats.csv").read_text().startswith("bar,beat,time_sec\n")
    assert "<svg" in waltz._repr_html_()
    assert (waltz.performance.track_beats() == waltz.beats).all()


@pytest.mark.skipif(not shutil.which("mscore3"), reason="needs MuseScore 3")
def test_musescore_opens_the_score_without_errors(waltz):
    waltz.save("a.mxl")
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    command = ["mscore3", "-o", "copy.musicxml", "a.mxl"]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0 and "rror" not in process.stderr, process.stderr


def test_midi_has_a_track_for_each_hand_and_keeps_times(waltz):
    waltz.save("a.mid")
    assert [track.name for track in mido.MidiFile("a.mid").tracks[1:]] == [
        "Right hand",
        "Left hand",
    ]
    midi = read_midi("a.mid")
    onset_sec, _, pitch, _ = midi.compute_rows_in_seconds().T
    order, expected = (
        np.lexsort((onset_sec, pitch)),
        np.sort(waltz.notes, order=["pitch", "onset_sec"]),
    )
    np.testing.assert_allclose(onset_sec[order], expected["onset_sec"], atol=0.004)
    assert (midi.track_indices[order] == expected["staff"]).all()
    _, numerator, denominator = midi.grid.time_signatures[0]
    assert f"{numerator}/{denominator}" == waltz.time_signature
    assert midi.grid.key_signatures[0][1].name == waltz.key_signature
    downbeats = midi.grid.tempo_map.to_quarters(waltz.beats["time_sec"][waltz.beats["beat"] == 1])
    bars = downbeats * denominator / (4 * numerator)
    np.testing.assert_allclose(bars, bars.round(), atol=0.01)


def test_sequenced_file_keeps_its_grid_hands_and_enharmonic_key():
    right = make_line([73, 75, 77, 78, 80, 61] * 8, 0.5)
    left = make_line([49, 56, 49, 65] * 4, 1.5)
    notes, _ = make_exact_rhythm(right + left)
    is_left = np.isin(notes["pitch"], [49, 56, 65])
    grid = MetricGrid(TempoMap.from_bpm(100), [(0, 6, 8)], [(0, Key(7))])
    tracks = {"upper": ~is_left, "lower": is_left}
    Path("grid.mid").write_bytes(encode_midi(Performance(notes), grid, tracks=tracks))
    notation = pianotrans.notate(pianotrans.load("grid.mid"))
    assert notation.is_from_grid
    assert (notation.time_signature, notation.key_signature) == ("6/8", "C# major")
    assert (notation.notes["staff"] == 1 + is_left).all()
    assert (notation.notes["written_value"] == np.where(is_left, 1.5, 0.5)).all()
    assert notation.notes["bar"].max() == 8 and notation.notes["name"][0] == "C#3"


def test_hints_are_followed(waltz):
    notation = pianotrans.notate(
        waltz.performance, time_signature="3/4", key="G# minor", upbeat_beats=1, min_note_value=8
    )
    assert (notation.time_signature, notation.key_signature) == ("3/4", "G# minor")
    assert notation.upbeat_beats == 1 and notation.notes[["bar", "beat"]][0].item() == (0, 3)
    values = notation.notes["written_value"]
    assert values[values > 0].min() >= 0.5


@pytest.mark.parametrize(
    "hint",
    [
        {"time_signature": "3/5"},
        {"key": "H major"},
        {"tempo": float("nan")},
        {"upbeat_beats": -1},
        {"min_note_value": 12},
    ],
)
def test_invalid_hints_are_refused_before_the_input_is_read(hint):
    with pytest.raises(PianotransError, match=next(iter(hint)).replace("_", ".")):
        pianotrans.notate("missing.wav", **hint)


def test_no_notes_give_an_empty_score_and_a_warning():
    with pytest.warns(PianotransWarning, match="no notes"):
        notation = pianotrans.notate(Performance(make_notes()))
    notation.save(*SCORE_NAMES)
    check_musicxml_structure(Path("a.musicxml").read_bytes())
    assert (
        len(notation.notes) == len(notation.beats) == len(notation.performance.track_beats()) == 0
    )


def test_one_note_gives_one_bar():
    notation = pianotrans.notate(Performance(make_notes([12.3], [13.0], [61])))
    notation.save(*SCORE_NAMES)
    assert notation.beats.tolist() == [(1, 1, pytest.approx(12.3))]
    assert len(pypdf.PdfReader("a.pdf").pages) == 1
    assert pianotrans.load("a.mid").notes["onset_sec"] == pytest.approx([12.3], abs=0.004)


@pytest.mark.filterwarnings("ignore:no installed font")
@pytest.mark.parametrize(
    "title", ["Dvořák 月光", '<b>&amp;</b> #pagebreak() {x} font-family="Times"', "a\x00b"]
)
def test_title_stays_text(title):
    notation = pianotrans.notate(Performance(make_notes([0], [1], [60])), title=title)
    notation.save(*SCORE_NAMES)
    expected = title.replace("\x00", " ")
    assert ElementTree.parse("a.musicxml").findtext(".//work-title") == expected
    assert expected in ElementTree.parse("a.svg").getroot().itertext()
    reader = pypdf.PdfReader(io.BytesIO(Path("a.pdf").read_bytes()))
    assert reader.metadata.title == expected and len(reader.pages) == 1
    assert expected.split()[0] in reader.pages[0].extract_text()
    assert "<b>" not in notation._repr_html_()


def test_input_is_never_overwritten():
    shutil.copy(SAMPLES / "mozart.mid", "in.mid")
    with pytest.raises(PianotransError, match="input"):
        pianotrans.notate("in.mid").save("a.musicxml", "in.mid")
    assert not Path("a.musicxml").exists()


@pytest.mark.parametrize("dynamics", ["pp", "ff"])
def test_level_given_to_transcribe_is_printed(dynamics, wav):
    pianotrans.transcribe(wav, dynamics=dynamics).save("a.musicxml")
    assert [mark.tag for mark in ElementTree.parse("a.musicxml").iterfind(".//dynamics/*")] == [
        dynamics
    ]
