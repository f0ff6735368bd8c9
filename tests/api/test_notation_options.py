import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import partitura
import pypdf
import pytest

import pianotrans
from pianotrans import Performance, PianotransError
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.notation.engraving.engraver import engrave
from pianotrans.notation.printing.musicxml import encode_musicxml
from tests.notation.scores import check_musicxml_structure, make_exact_rhythm, make_line

MELODY = [76, 76, 77, 79, 79, 77, 74, 71, 72, 72, 74, 76, 76, 74, 72, 72]
CHORDS = [[48, 52, 55], [43, 53, 59], [45, 52, 57], [48, 52, 55]]
ROWS = make_line(MELODY, 1) + make_line(CHORDS, 4)


def notate_rows(rows=ROWS, **options):
    grid = MetricGrid(TempoMap.from_bpm(100), [(0, 4, 4)])
    return pianotrans.notate(Performance(make_exact_rhythm(rows)[0], grid=grid), **options)


def parse_notation(notation):
    notation.save("a.musicxml")
    check_musicxml_structure(Path("a.musicxml").read_bytes())
    return ElementTree.parse("a.musicxml")


def test_chord_table_needs_no_option():
    notation = notate_rows()
    assert parse_notation(notation).find(".//harmony") is None
    assert notation.chords[["bar", "beat", "symbol", "label"]].tolist() == [
        (1, 1, "C", "C:maj"),
        (2, 1, "G7", "G:7"),
        (3, 1, "Am", "A:min"),
        (4, 1, "C", "C:maj"),
    ]
    np.testing.assert_allclose(notation.chords["start_sec"], [0, 2.4, 4.8, 7.2], atol=1e-6)
    np.testing.assert_allclose(notation.chords["end_sec"], [2.4, 4.8, 7.2, 9.6], atol=1e-6)
    notation.save("a.chords.csv")
    header = Path("a.chords.csv").read_text("utf-8-sig").splitlines()[0]
    assert header == "start_sec,end_sec,bar,beat,symbol,label"


def test_lead_sheet_has_the_melody_on_one_staff_under_symbols():
    notation = notate_rows(lead_sheet=True)
    root = parse_notation(notation)
    assert root.findtext(".//staves") == "1" and len(root.findall(".//pitch")) == len(MELODY)
    assert notation.notes["pitch"][notation.notes["staff"] == 1].tolist() == MELODY
    assert [x.text for x in root.iter("root-step")] == list("CGAC")


@pytest.mark.parametrize(
    ("semitones", "key", "first_names"),
    [(2, "D major", ["D3", "F#3"]), (-4, "Ab major", ["Ab2", "C3"]), (12, "C major", ["C4", "E4"])],
)
def test_transposition_moves_the_key_the_names_and_the_midi_file(semitones, key, first_names):
    plain, notation = notate_rows(), notate_rows(transpose=semitones, key="C")
    assert notation.key_signature == key and notation.notes["name"][:2].tolist() == first_names
    assert (notation.notes["staff"] == plain.notes["staff"]).all()
    assert parse_notation(notation).find(".//accidental") is None
    notation.save("a.mid")
    assert (pianotrans.load("a.mid").notes["pitch"] == plain.notes["pitch"] + semitones).all()


def test_single_hands_override_the_split():
    notes = notate_rows(split="G3", hands={0: 1, 3: 2}).notes
    expected = np.where(notes["pitch"] < 55, 2, 1)
    expected[[0, 3]] = 1, 2
    assert (notes["staff"] == expected).all()


def test_max_voices_cuts_a_held_note():
    rows = make_line([76, 77] * 2, 4) + make_line([67, 69, 71, 69] * 4, 1) + make_line([43] * 4, 4)
    assert notate_rows(rows).notes["voice"].max() == 2
    assert notate_rows(rows, max_voices=1).notes["voice"].max() == 1


def test_pedal_and_dynamics_can_be_left_out():
    performance = notate_rows().performance
    performance.notes["velocity"][::2] += 5
    pedal = np.array([(0.1, 2.4)], performance.pedal.dtype)
    for is_printed in (True, False):
        notation = pianotrans.notate(
            replace(performance, pedal=pedal), pedal=is_printed, dynamics=is_printed
        )
        root = parse_notation(notation)
        assert [root.find(x) is not None for x in (".//pedal", ".//dynamics")] == [is_printed] * 2


def test_page_for_a_pupil_has_names_a_composer_and_its_sizes():
    options = {"note_names": True, "staff_size": 11, "page_size": "letter", "chords": True}
    notation = notate_rows(transpose=-2, composer="<A> & B", title="a\udcffb", **options)
    root = parse_notation(notation)
    assert [x.text for x in root.iterfind(".//measure[1]//lyric/text")][3:] == ["F", "F", "D", "B♭"]
    assert (root.findtext(".//creator"), root.findtext(".//millimeters")) == ("<A> & B", "11")
    notation.save("a.pdf", "a.svg", "a.mid")
    page = pypdf.PdfReader("a.pdf").pages[0]
    assert (round(page.mediabox.width), round(page.mediabox.height)) == (612, 792)
    assert "<A> & B" in page.extract_text()


def test_note_ids_name_the_rows():
    notation = notate_rows([*ROWS[:-3], (12, 6, 48)])
    page, measure_count = notation.render_page(2, page_number=2, width_mm=100)
    ids = {x.get("id") for x in ElementTree.fromstring(page).iter() if x.get("class") == "note"}
    rows, tied = (
        np.flatnonzero(notation.notes["bar"] >= 3),
        np.argmax(notation.notes["written_value"]),
    )
    assert ids == {*(f"n{row}" for row in rows), f"n{tied}-1"} and measure_count == 3


@pytest.mark.parametrize(
    "option",
    [
        {"transpose": 1.5},
        {"max_voices": 3},
        {"split": "H4"},
        {"hands": {0: 3}},
        {"staff_size": 40},
        {"page_size": "A9"},
    ],
)
def test_invalid_options_are_refused_before_the_input_is_read(option):
    with pytest.raises(PianotransError, match=next(iter(option))):
        pianotrans.notate("missing.wav", **option)


def test_options_that_do_not_fit_the_notes_are_refused():
    with pytest.raises(PianotransError, match="transpose=-48 gives pitches from -5"):
        notate_rows(transpose=-48)
    with pytest.raises(PianotransError, match="index 99"):
        notate_rows(hands={99: 1})


@pytest.fixture
def every_element():
    """The path of a score with a tuplet, signs, a fermata, swing, chord symbols and note names."""
    run = [(16 + index / 5, 0.2, 72 + index) for index in range(5)]
    ornament = make_line([78, 77, 75, 77], 0.125, 17)
    notation = notate_rows(ROWS + run + ornament + make_line([72], 2, 18), composer="A")
    notes, rhythm = make_exact_rhythm(ROWS + run + ornament + make_line([72], 2, 18))
    rhythm.role[-5:-1], rhythm.main_index[-5:-1] = [3, 3, 3, 2], len(notes) - 2
    rhythm.onset_tick[-5:-1] = 17 * 48
    options = replace(notation.options, chords=True, note_names=True).parse_engraving_options()
    rhythm = replace(rhythm, is_swung=True, fermata_ticks=(18 * 48,))
    measures = engrave(notes, notation.performance.pedal, rhythm, options).measures
    Path("every.musicxml").write_bytes(encode_musicxml(measures, notation.layout))
    return "every.musicxml"


ELEMENTS = ("harmony", "lyric", "fermata", "turn", "tuplet", "words", "creator")


def test_every_element_is_valid_musicxml(every_element):
    partitura.io.importmusicxml.validate_musicxml(every_element, debug=True)
    assert set(ELEMENTS) <= {element.tag for element in ElementTree.parse(every_element).iter()}


@pytest.mark.skipif(not shutil.which("mscore3"), reason="needs MuseScore 3")
def test_musescore_reads_every_element(every_element):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    command = ["mscore3", "-o", "copy.musicxml", every_element]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0 and "rror" not in process.stderr, process.stderr
    assert set(ELEMENTS) <= {element.tag for element in ElementTree.parse("copy.musicxml").iter()}
