import csv
import re
from dataclasses import replace
from pathlib import Path

import pypdf
import pytest
from lxml import etree

import pianotrans
from pianotrans.alignment.marked_score import list_marks, mark_musicxml
from pianotrans.formats.musicxml import read_musicxml_text
from tests.alignment.takes import get_chords, make_score, make_take
from tests.synthesis import make_random_bars

BARS = [
    *make_random_bars(2),
    [[48, 64], [50, 66], [52, 67], [69]],
    [[43, 59, 74], [72], [55, 71], [62]],
    *make_random_bars(3, seed=1),
]


@pytest.fixture
def alignment():
    faulty_bars = [[48, 64], [50, 65], [52, 67], [70], [43, 74], [72, 90], [55, 71], [62]]
    take = make_take(
        [*get_chords(BARS, 1, 2), *faulty_bars], [*faulty_bars[:2], *get_chords(BARS, 3, 7)[2:]]
    )
    return pianotrans.align(take, make_score(BARS))


def test_table_has_one_row_for_each_mistake(alignment):
    alignment.save("a.mistakes.csv")
    assert Path("a.mistakes.csv").read_text().splitlines() == [
        "mistake_type,bar,pass,beat,time_sec,score_pitch,performed_pitch,score_note_name,"
        "performed_note_name,is_confident,duration_sec,description",
        "wrong,3,1,2,5.5,66,65,F#4,F4,True,,F4 for F#4",
        "wrong,3,1,4,6.5,69,70,A4,Bb4,True,,Bb4 for A4",
        "missed,4,1,1,7,59,,B3,,True,,B3 not played",
        "extra,4,1,2,7.5,,90,,F#6,True,,extra F#6",
        "stop,4,1,4,9,,,,,True,2.5,stop of 2.5 s",
        "restart,3,2,1,11.5,,,,,True,,restart",
        "wrong,3,2,2,12,66,65,F#4,F4,True,,F4 for F#4",
    ]
    assert (len(alignment.missed), len(alignment.extra)) == (4, 4)


def test_summary_lists_the_worst_bar_first(alignment):
    assert alignment.summarize_mistakes().splitlines() == [
        "3 wrong notes, 1 missed note, 1 extra note, 1 stop, 1 restart",
        "  bar 3, beat 1: restart; beat 2: F4 for F#4 (2 times); beat 4: Bb4 for A4",
        "  bar 4, beat 1: B3 not played; beat 2: extra F#6; beat 4: stop of 2.5 s",
    ]


def test_faultless_take_has_an_empty_table():
    result = pianotrans.align(make_take(get_chords(BARS, 1, 7)), make_score(BARS))
    result.save("a.mistakes.csv")
    with open("a.mistakes.csv") as file:
        assert list(csv.DictReader(file)) == []
    assert result.summarize_mistakes() == "No mistakes"


def test_pause_on_a_fermata_is_no_stop():
    take, score = make_take(get_chords(BARS, 1, 3), get_chords(BARS, 4, 7)), make_score(BARS)
    assert pianotrans.align(take, score).mistakes["mistake_type"].tolist() == ["stop"]
    assert len(pianotrans.align(take, replace(score, fermatas=(11.0,))).mistakes) == 0


def test_marked_score_colours_the_written_notes(alignment):
    musicxml = read_musicxml_text("score.musicxml")
    root = etree.fromstring(mark_musicxml(musicxml, list_marks(alignment.marked_take, range(7))))
    colored = root.iterfind(".//note[@color]")
    assert [(n.getparent().get("number"), n.findtext("pitch/step")) for n in colored] == [
        ("3", "F"),
        ("3", "A"),
        ("4", "B"),
    ]


def test_pdf_has_the_labels(alignment):
    alignment.save("a.pdf")
    text = "".join(pypdf.PdfReader("a.pdf").pages[0].extract_text().split())
    for label in ("F4forF#4×2", "Bb4forA4", "noB3", "+F#6", "3wrongnotes"):
        assert label in text


def test_pdf_of_a_midi_score_is_refused():
    take = make_take(get_chords(BARS, 1, 7))
    take.save("score.mid")
    with pytest.raises(pianotrans.PianotransError, match="requires a MusicXML score"):
        pianotrans.align(take, "score.mid").save("a.pdf")


def test_transcribed_mistakes_are_confident_only_where_no_other_note_explains_them():
    bars = [[[48, 60], [62], [50, 64], [65]], [[52, 67], [69], [53, 71], [72]], *BARS[:2]]
    played = [[48], [63], [50, 64, 76], [65], [52], [69], [53, 71, 82], [72]]
    take = make_take([*played, *get_chords(bars, 3, 4)])
    take.notes["confidence"] = 0.97
    result = pianotrans.align(take, make_score(bars))
    assert result.mistakes["description"].tolist() == [
        "C4 perhaps too soft to hear",
        "Eb4 for D4",
        "perhaps an extra E5",
        "G4 not played",
        "extra Bb5",
    ]
    assert result.mistakes["is_confident"].tolist() == [False, True, False, True, True]


def test_played_key_is_spelled_in_the_local_key():
    key = "<attributes><key><fifths>{}</fifths></key></attributes>"
    bar = [[60], [64], [69], [72]]
    score = make_score([[key.format(-3), *bar], *BARS[:2], [key.format(5), *bar], BARS[-1]])
    faulty_bar = [[60], [64], [70], [72]]
    take = make_take([*faulty_bar, *get_chords(BARS, 1, 2), *faulty_bar, *BARS[-1]])
    assert pianotrans.align(take, score).mistakes["description"].tolist() == [
        "Bb4 for A4",
        "A#4 for A4",
    ]


def test_pdf_of_a_score_with_an_entity_repeated_ids_and_a_huge_repeat_count(alignment):
    words = "<direction><direction-type><words>poco&nbsp;f</words></direction-type></direction>"
    repeat = '<barline><repeat direction="backward" times="100000"/></barline>'
    text = re.sub(r'id="x\d+"', 'id="x"', Path("score.musicxml").read_text())
    Path("odd.musicxml").write_text(text.replace("</measure>", f"{words}{repeat}</measure>", 1))
    result = pianotrans.align(alignment.performance, "odd.musicxml")
    (page,) = result.render_pages()
    measures = etree.fromstring(page).iterfind(".//{*}g[@class='measure']")
    texts = ["".join(measure.itertext()) for measure in measures]
    assert "poco\N{NO-BREAK SPACE}f" in texts[0]
    assert ["F4 for F#4" in text for text in texts] == [x == 3 for x in range(1, 8)]
