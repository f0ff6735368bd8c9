import re
import warnings
import zipfile
from pathlib import Path

import numpy as np
import partitura
import pytest

import pianotrans
from pianotrans import PianotransError
from pianotrans.formats.musicxml import read_musicxml_text

START, STOP = '<tie type="start"/>', '<tie type="stop"/>'
VOICE_2 = "<voice>2</voice>"
HIDDEN = ' print-object="no"'
FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'
BACKWARD = '<barline location="right"><repeat direction="backward"/></barline>'
TIME_4_4 = "<time><beats>4</beats><beat-type>4</beat-type></time>"


def make_note(name, duration=1, content="", attributes=""):
    """`name` is a natural such as C4, or "" for a rest. A `duration` of 0 gives a grace note."""
    pitch = name and f"<pitch><step>{name[0]}</step><octave>{name[1]}</octave></pitch>"
    length = f"<duration>{duration}</duration>" if duration else "<grace/>"
    return f"<note{attributes}>{pitch or '<rest/>'}{length}{content}</note>"


def make_backup(duration):
    return f"<backup><duration>{duration}</duration></backup>"


def make_ending(number, content, is_repeated=False):
    repeat = '<repeat direction="backward"/>' * is_repeated
    return (
        f'<barline location="left"><ending number="{number}" type="start"/></barline>{content}'
        f'<barline location="right"><ending number="{number}" type="stop"/>{repeat}</barline>'
    )


def make_direction(content, sound=""):
    return f"<direction><direction-type>{content}</direction-type><sound {sound}/></direction>"


def make_ornament(content):
    return f"<notations><ornaments>{content}</ornaments></notations>"


def make_document(*parts, divisions=1, attributes=TIME_4_4, numbers=None):
    """Each part is a list with the content of each measure."""
    header = f"<attributes><divisions>{divisions}</divisions>{attributes}</attributes>"
    listing = body = ""
    for index, measures in enumerate(parts):
        listing += f'<score-part id="P{index}"><part-name/></score-part>'
        contents = [header + measures[0], *measures[1:]]
        numbered = zip(numbers or range(1, len(contents) + 1), contents, strict=True)
        content = "".join(f'<measure number="{n}">{x}</measure>' for n, x in numbered)
        body += f'<part id="P{index}">{content}</part>'
    return f"<score-partwise><part-list>{listing}</part-list>{body}</score-partwise>"


def load_measures(*measures, **options):
    Path("score.musicxml").write_text(make_document(measures, **options))
    return pianotrans.load_score("score.musicxml")


def get_strikes(score):
    return score.notes[["onset", "duration", "pitch"]].tolist()


WHOLE = make_note("C4", 4)


def test_broken_chord_tied_into_next_bar_is_struck_once():
    names = "C3", "E3", "G3", "C4"
    chord = "".join(make_note(x, 4, "<chord/>" * (x != "C3") + STOP) for x in names)
    score = load_measures("".join(make_note(x, 1, START) for x in names), chord)
    assert get_strikes(score) == [(0, 8, 48), (1, 7, 52), (2, 6, 55), (3, 5, 60)]


def test_tie_from_later_voice_to_earlier_voice_in_one_bar():
    upper = make_note("E4", 2) + make_note("C4", 2, STOP)
    score = load_measures(upper + make_backup(4) + make_note("C4", 2, START + VOICE_2))
    assert get_strikes(score) == [(0, 4, 60), (0, 2, 64)]


@pytest.mark.parametrize("second_start", [START, ""])
def test_tied_unison_is_not_struck_again(second_start):
    score = load_measures(
        make_note("C4", 4, START) + make_backup(4) + make_note("C4", 4, second_start + VOICE_2),
        make_note("C4", 4, STOP) + make_backup(4) + make_note("C4", 2, STOP + VOICE_2),
    )
    assert score.notes["onset"].tolist() == [0, 0]
    assert score.notes["duration"][0] == 8


def test_tie_into_both_endings():
    continuation = make_note("C4", 4, STOP)
    score = load_measures(
        make_note("C4", 4, START), make_ending(1, continuation, True), make_ending(2, continuation)
    )
    assert get_strikes(score) == [(0, 8, 60)]
    assert score.jumps == [(4, 8), (8, 0)]


def test_tie_stated_only_in_notations():
    start, stop = (f'<notations><tied type="{x}"/></notations>' for x in ("start", "stop"))
    score = load_measures(make_note("C4", 4, start), make_note("C4", 4, stop))
    assert get_strikes(score) == [(0, 8, 60)]


@pytest.mark.parametrize(("first", "second"), [(START, ""), ("", STOP)])
def test_tie_with_one_end_makes_second_note_optional(first, second):
    score = load_measures(make_note("C4", 4, first), make_note("C4", 4, second), WHOLE)
    assert score.notes["is_optional"].tolist() == [False, True, False]


def test_tie_across_repeat_sign_makes_first_note_optional():
    last = make_note("C4", 2, STOP) + make_note("C4", 2, START) + BACKWARD
    score = load_measures(make_note("C4", 4, STOP + START), last)
    assert score.notes[["onset", "is_optional"]].tolist() == [(0, True), (6, False)]


def test_tie_from_invisible_note_extends_visible_note():
    anchor = make_note("", 3, VOICE_2) + make_note("C4", 1, START + VOICE_2, HIDDEN)
    score = load_measures(WHOLE + make_backup(4) + anchor, make_note("C4", 4, STOP))
    assert get_strikes(score) == [(0, 8, 60)]


def test_visible_note_tied_from_invisible_playback_is_due():
    score = load_measures(make_note("C4", 1, START, HIDDEN) + make_note("C4", 3, STOP))
    assert get_strikes(score) == [(1, 3, 60)]
    assert not score.notes["is_optional"].any()


def test_invisible_notes_are_ornaments_and_cue_notes_are_optional():
    playback = make_note("D4", 2, VOICE_2, HIDDEN) + make_note("A4", 2, VOICE_2 + "<cue/>")
    score = load_measures(WHOLE + make_backup(4) + playback)
    assert score.notes[["pitch", "is_optional"]].tolist() == [(60, False), (69, True)]
    assert score.ornaments.tolist() == [(0, 2, 62, 1, 0)]


@pytest.mark.parametrize(
    ("sign", "pitches"),
    [
        ("<trill-mark/>", [58, 59, 60, 61, 62]),
        ("<turn/>", [58, 59, 60, 61, 62]),
        ("<mordent/>", [58, 59, 60]),
        ("<inverted-mordent/>", [60, 61, 62]),
        ('<tremolo type="single">3</tremolo>', [60]),
    ],
)
def test_ornament_sign_covers_tied_note(sign, pitches):
    first = make_note("C4", 4, START + make_ornament(sign))
    score = load_measures(first, make_note("C4", 2, STOP) + make_note("G4", 2))
    assert score.ornaments.tolist() == [(0, 6, pitch, 1, 0) for pitch in pitches]


def test_wavy_line_continues_trill_to_its_stop():
    start, stop = (make_ornament(f'<wavy-line type="{x}"/>') for x in ("start", "stop"))
    notes = make_note("C4", 1, start), make_note("C5"), make_note("C6", 1, stop), make_note("C7")
    assert set(load_measures("".join(notes)).ornaments["onset"]) == {0, 1, 2}


def test_two_note_tremolo_alternates_over_both_durations():
    start, stop = (make_ornament(f'<tremolo type="{x}">3</tremolo>') for x in ("start", "stop"))
    score = load_measures(make_note("C2", 2, start) + make_note("C3", 2, stop))
    assert score.notes["onset"].tolist() == [0, 0.125]
    assert {(0, 4, 36, 1, 0), (0, 4, 48, 1, 0)} <= set(score.ornaments.tolist())


def test_glissando_allows_keys_between_its_ends():
    start = '<notations><glissando type="start"/></notations>'
    score = load_measures(make_note("C4", 2, start) + make_note("E4", 2))
    assert score.ornaments.tolist() == [(0, 2, pitch, 1, 0) for pitch in (61, 62, 63)]


def test_grace_chord_has_one_rank():
    graces = make_note("D4", 0) + make_note("E4", 0) + make_note("G4", 0, "<chord/>")
    score = load_measures(graces + WHOLE)
    assert score.notes[["pitch", "grace"]].tolist() == [(62, 2), (64, 1), (67, 1), (60, 0)]


def test_upbeat_and_bar_split_by_repeat_sign():
    quarter, dotted_half = make_note("G3"), make_note("G4", 3)
    measures = quarter, WHOLE, dotted_half + BACKWARD, FORWARD + quarter, dotted_half + BACKWARD
    score = load_measures(*measures, numbers=[0, 1, 2, 3, 4])
    assert score.bars[["bar", "offset"]].tolist() == [(0, 3), (1, 0), (2, 0), (2, 3), (4, 0)]
    assert score.jumps == [(8, 0), (12, 8)]


def test_upbeat_of_later_section():
    score = load_measures(WHOLE + BACKWARD, make_note("G3"), WHOLE)
    assert score.bars[["bar", "offset"]].tolist() == [(1, 0), (2, 3), (3, 0)]


def test_lettered_bar_numbers():
    score = load_measures(*[WHOLE] * 6, numbers="1 2 3a 3b X1 4".split())
    assert score.bars["bar"].tolist() == [1, 2, 3, 3, 3, 4]
    assert score.bars["index"].tolist() == list(range(6))


@pytest.mark.parametrize("duration", [36, 37])
@pytest.mark.parametrize("is_backup_rounded", [False, True])
def test_rounded_tuplet_keeps_metre(duration, is_backup_rounded):
    ratio = "<actual-notes>7</actual-notes><normal-notes>4</normal-notes>"
    tuplet = make_note(
        "C5", duration, f"<type>16th</type><time-modification>{ratio}</time-modification>"
    )
    backup = make_backup(768 + (7 * duration if is_backup_rounded else 256))
    first = 7 * tuplet + make_note("D5", 768) + backup + make_note("C3", 1024, VOICE_2)
    score = load_measures(first, make_note("C4", 1024), divisions=256)
    assert score.bars["end"].tolist() == [4, 8]
    np.testing.assert_allclose(score.notes["onset"], [0, *np.arange(8) / 7, 4], atol=1e-6)


def test_rounded_durations_without_type_keep_metre():
    score = load_measures(7 * make_note("C5", 147), make_note("C4", 1024), divisions=256)
    assert score.bars["end"].tolist() == [4, 8]


@pytest.mark.parametrize("other_voice", ["", make_backup(6) + WHOLE])
def test_overlong_whole_bar_rest_keeps_metre(other_voice):
    score = load_measures(WHOLE, make_note("", 6, "<type>whole</type>") + other_voice, WHOLE)
    assert score.bars["end"].tolist() == [4, 8, 12]


def test_whole_bar_rest_does_not_fill_upbeat():
    rest = make_note("", 4, "<type>whole</type>" + VOICE_2)
    score = load_measures(make_note("G3") + make_backup(1) + rest, WHOLE)
    assert score.bars[["end", "offset"]].tolist() == [(1, 3), (5, 0)]


def test_cadenza_bar_keeps_its_length():
    assert load_measures(7 * make_note("C5"), WHOLE).bars["end"].tolist() == [7, 11]


@pytest.mark.parametrize(
    ("terms", "expected"), [([("3+2", 8)], (5, 8)), ([(2, 4), (3, 8)], (7, 8))]
)
def test_composite_time_signature(terms, expected):
    time = "".join(f"<beats>{count}</beats><beat-type>{unit}</beat-type>" for count, unit in terms)
    score = load_measures(make_note("C4", 2.5), attributes=f"<time>{time}</time>")
    assert score.bars[["count", "unit"]].tolist() == [expected]


def test_decimal_durations_and_fingering_without_digit():
    fingering = "<notations><technical><fingering>-</fingering><fingering/></technical></notations>"
    score = load_measures(make_note("C4", 1.5, fingering) + make_note("D4", "2.50"))
    assert get_strikes(score) == [(0, 1.5, 60), (1.5, 2.5, 62)]


@pytest.mark.parametrize(
    ("steps", "semitones", "octaves", "expected", "fifths"),
    [(0, 0, 1, (72, "C", 0), 0), (-1, -2, 0, (58, "B", -1), -2)],
)
def test_transpose_gives_sounding_pitch(steps, semitones, octaves, expected, fifths):
    attributes = (
        f"<key><fifths>0</fifths><mode>minor</mode></key><transpose><diatonic>{steps}</diatonic>"
        f"<chromatic>{semitones}</chromatic><octave-change>{octaves}</octave-change></transpose>"
    )
    score = load_measures(WHOLE, attributes=attributes)
    assert score.notes[["pitch", "step", "alter"]].tolist() == [expected]
    assert (score.fifths, score.is_minor) == (fifths, True)


@pytest.mark.parametrize("label", ["segno", "1", None])
def test_segno_and_coda_with_any_label_or_none(label):
    def make_sign(kind, content):
        return make_direction(content, f'{kind}="{label}"' if label else "")

    score = load_measures(
        WHOLE,
        make_sign("segno", "<segno/>") + WHOLE + make_sign("tocoda", "<words>To Coda</words>"),
        WHOLE + make_sign("dalsegno", "<words>D.S. al Coda</words>"),
        make_sign("coda", "<coda/>") + WHOLE,
    )
    assert score.jumps == [(8, 12), (12, 4)]


def test_dal_segno_selects_segno_by_label():
    first, second = (make_direction("<segno/>", f'segno="{x}"') + WHOLE for x in "ab")
    score = load_measures(first, second, WHOLE + '<sound dalsegno="b"/>')
    assert score.jumps == [(12, 4)]


def test_repeats_without_forward_signs_and_three_endings():
    endings = [make_ending(number, WHOLE, number < 3) for number in (1, 2, 3)]
    score = load_measures(WHOLE + BACKWARD, WHOLE, *endings, WHOLE + BACKWARD)
    assert [jump for jump in score.jumps if jump[0] > jump[1]] == [
        (4, 0),
        (12, 4),
        (16, 4),
        (24, 20),
    ]
    assert {(8, 12), (8, 16)} <= set(score.jumps)


def test_fermata_on_note_and_on_rest():
    fermata = "<notations><fermata/></notations>"
    score = load_measures(WHOLE, make_note("C4", 2, fermata) + make_note("", 2, fermata))
    assert score.fermatas == (4, 6)


def test_two_single_staff_parts_are_two_staves():
    Path("score.xml").write_text(make_document([make_note("C5", 4)], [make_note("C3", 4)]))
    assert pianotrans.load_score("score.xml").notes[["pitch", "staff"]].tolist() == [
        (48, 2),
        (72, 1),
    ]


def test_generated_ids_equal_those_of_partitura_and_of_the_text():
    upper = make_note("", 1) + make_note("D5", 0) + make_note("C5", 3)
    lower = make_note("C3", 1, VOICE_2) + make_note("E3", 3, VOICE_2, ' id="own"')
    ids = dict(load_measures(upper + make_backup(4) + lower, WHOLE).notes[["pitch", "id"]].tolist())
    with warnings.catch_warnings(action="ignore"):
        part = partitura.load_musicxml("score.musicxml", force_note_ids="keep").parts[0]
    assert ids == {note.midi_pitch: note.id for note in part.notes}
    text_ids = re.findall(r'<note id="(\w+)"><pitch>', read_musicxml_text("score.musicxml"))
    assert text_ids == [ids[pitch] for pitch in (74, 72, 48, 52, 60)]


def test_compressed_utf16_score_is_found_through_its_container():
    with zipfile.ZipFile("score.mxl", "w") as archive:
        archive.writestr("other.xml", "<other/>")
        archive.writestr(
            "META-INF/container.xml", '<container><rootfile full-path="a/b.xml"/></container>'
        )
        archive.writestr("a/b.xml", make_document([WHOLE]).encode("utf-16"))
    assert get_strikes(pianotrans.load_score("score.mxl")) == [(0, 4, 60)]


@pytest.mark.parametrize(
    ("name", "duration", "divisions"),
    [("H4", 1, 1), ("C4", "nan", 1), ("C4", "1e12", 1), ("C4", "x", 1), ("C4", 1, 0)],
)
def test_invalid_value_error_names_file_and_measure(name, duration, divisions):
    with pytest.raises(PianotransError, match=r"^score\.musicxml: .* in measure 1$"):
        load_measures(make_note(name, duration), divisions=divisions)


def make_measure_repeat(kind, length=1, attributes=""):
    sign = f'<measure-repeat type="{kind}">{length}</measure-repeat>'
    return f"<attributes><measure-style{attributes}>{sign}</measure-style></attributes>"


def test_bar_repeat_sign_on_one_staff_stands_for_the_notes_before():
    def make_measure(upper_name, lower_name):
        lower = make_note("", 1, "<staff>2</staff>") + make_note(lower_name, 3, "<staff>2</staff>")
        return make_note(upper_name, 4) + make_backup(4) + lower

    start, stop = (make_measure_repeat(x, attributes=' number="2"') for x in ("start", "stop"))
    score = load_measures(
        make_measure("C5", "C3"),
        start + make_measure("D5", ""),
        make_measure("", ""),
        stop + make_measure("F5", ""),
    )
    assert get_strikes(score) == [
        *((0, 4, 72), (1, 3, 48), (4, 4, 74), (5, 3, 48), (9, 3, 48), (12, 4, 77))
    ]
    assert len(set(score.notes["id"])) == 6


def test_two_bar_repeat_sign_over_empty_and_written_measures():
    score = load_measures(
        WHOLE, make_note("D4", 4), make_measure_repeat("start", 2), "", make_note("E4", 4)
    )
    assert score.notes["pitch"].tolist() == [60, 62, 60, 62, 64]


@pytest.mark.parametrize(
    ("first_length", "number", "expected"), [(4, 0, [1, 2, 3]), (1, "X", [0, 1, 2])]
)
def test_measures_that_share_one_number_are_counted(first_length, number, expected):
    score = load_measures(make_note("C4", first_length), WHOLE, WHOLE, numbers=[number] * 3)
    assert score.bars["bar"].tolist() == expected


def test_repeat_and_da_capo_may_start_after_a_final_barline():
    final = '<barline location="right"><bar-style>light-heavy</bar-style></barline>'
    da_capo = make_direction("<words>D.C.</words>")
    score = load_measures(WHOLE + final, WHOLE + BACKWARD, WHOLE + da_capo)
    assert score.jumps == [(8, 0), (8, 4), (12, 0), (12, 4)]


def test_timewise_score_is_read():
    measures = "".join(
        f'<measure number="{number}"><part id="A">{make_note(upper, 4)}</part>'
        f'<part id="B">{make_note(lower, 4)}</part></measure>'
        for number, upper, lower in [(7, "C5", "C3"), (8, "D5", "D3")]
    )
    Path("score.xml").write_text(f"<score-timewise><part-list/>{measures}</score-timewise>")
    score = pianotrans.load_score("score.xml")
    assert get_strikes(score) == [(0, 4, 48), (0, 4, 72), (4, 4, 50), (4, 4, 74)]
    assert score.bars["bar"].tolist() == [7, 8]


@pytest.mark.parametrize(
    ("element", "count", "limit"),
    [
        ("<measure/>", 6_000_000, "4,000,000 XML tags"),
        ("<measure/>", 100_001, "100,000 measures"),
        (f"<measure>{'<note/>' * 10_001}</measure>", 1, "10,000 elements in one measure"),
        ('<measure><barline><ending type="start"/></barline></measure>', 200, "10,000 repeats"),
    ],
    ids=["tags", "measures", "one measure", "jumps"],
)
def test_score_over_a_limit_is_refused(element, count, limit):
    with zipfile.ZipFile("score.mxl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        text = make_document([WHOLE]).replace("</part>", f"{element * count}</part>")
        archive.writestr("score.xml", text)
    with pytest.raises(PianotransError, match=f"exceeds the limit of {limit}"):
        pianotrans.load_score("score.mxl")


def test_score_that_is_too_long_to_engrave_is_refused():
    load_measures(WHOLE, *[""] * 5_000)
    with pytest.raises(PianotransError, match="limit of 5,000 measures for engraving"):
        read_musicxml_text("score.musicxml")
