import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import pianotrans
from pianotrans import Performance, PianotransError
from pianotrans.formats.tables import encode_csv
from pianotrans.music.notes import make_notes
from tests.synthesis import TUNE


@given(
    rows=st.lists(
        st.tuples(st.integers(0, 10**6), st.floats(0.01, 9), st.integers(21, 108)), max_size=9
    ),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    preamble=st.sampled_from([[], [["My notes, checked; twice"], []], [["sep=;"]]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_csv_round_trip_through_spreadsheet_dialects(
    tmp_path_factory, rows, separator, decimal, line_end, case, preamble, quoting, encoding
):
    steps, length, pitch = np.reshape(rows, (-1, 3)).T
    notes, path = (
        make_notes(steps / 1000, steps / 1000 + length, pitch, 50, 0.75),
        tmp_path_factory.mktemp("t") / "a.csv",
    )
    Performance(notes).save(path)
    header, *body = csv.reader(path.read_text().splitlines())
    body = [[cell.replace(".", decimal) for cell in [*row, ""]] for row in body]
    with open(path, "w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=quoting)
        writer.writerows([*preamble, [*map(case, header), ""], [], *body, [""] * 7])
    np.testing.assert_allclose(pianotrans.load(path).notes.tolist(), notes.tolist(), atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        b"OnsetTime\tOffsetTime\tMidiPitch\r\n0.5\t1.25\t60\r\n\r\n",
        b"Dvo\xf8\xe1k\n  Onset_Time   Offset_Time  MIDI_pitch\n  0,5   1,25   60\n",
        b"Pitch;Onset (s);Duration (s);Remark\n60.0;0,5;0,75;nice\n",
        b"Onset, Offset, Pitch\n0.5, 1.25, 60\n",
        b"Onset ; Offset ; Pitch\n0,5 ; 1,25 ; 60\n",
        b"Onset (s)  Offset (s)  Pitch\n0.5  1.25  60\n",
        b"Onset (s), Offset (s), Pitch (MIDI)\n0.5, 1.25, 60\n",
        b"# start end note\n5.0e-01 1.25e+00 6.0e+01\n",
        b"onset (ms),offset (ms),pitch\n500,1250,60",
        b"onset_ms,duration_ms,pitch\n500,750,60",
        b"Onset [msec];Offset in milliseconds;Pitch\n500,0;1250,0;60",
        b"onset_beat,duration_beat,onset_sec,duration_sec,pitch\n1,1.5,0.5,0.75,60",
        b"Onset (s),Duration (s),Onset (ticks),Pitch,Velocity\n0.5,0.75,480,60,",
        b'onset,offset,pitch,remark\n0.5,1.25,60,"two\nlines"\nonset,offset,pitch,remark\n',
    ],
)
def test_table_variants_give_same_note(text):
    Path("a.txt").write_bytes(text)
    assert pianotrans.load("a.txt").notes[["onset_sec", "sounding_sec", "pitch"]].tolist() == [
        (0.5, 0.75, 60)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"onset,offset,pitch\n0,5,1,25,60", "line 2: 5 cells, but the header has 3"),
        (b"onset,offset,pitch\n0.5,1,C4", "line 2: pitch is 'C4'"),
        (b"onset,offset,pitch\n0.5,1", "line 2: pitch is ''"),
        (b"onset,offset,pitch\n0.5,1,261.6", "note 1 has pitch 261.6"),
        (b"onset,offset,pitch\n2,1,60", "note 1 has duration_sec -1"),
        (b"onset,offset,pitch\nnan,1,60", "note 1 has onset_sec nan"),
        (b"onset (beats),offset (beats),pitch\n1,2,60", r"'onset \(beats\)' is in beats"),
        (b"onset_tick,duration_tick,pitch\n0,9,60", "'onset_tick' is in tick"),
        (b"onset [1/100 s],offset [1/100 s],pitch\n5,9,60", "is in 1/100 s"),
        (b"onset,offset,pitch (Hz)\n0.5,1,110", "is in hz; expected MIDI numbers"),
        (b"onset (ms),duration,pitch\n500,9,60", "'duration' states no unit"),
        (b"onset,offset,pitch\n500,900,60", "median duration is 400"),
        (b"onset_ms;offset_ms;pitch\n1,500;1,900;60", "line 2: onset_sec is '1,500'.* ambiguous"),
        (b"onset;offset;pitch\n0.5;1.5;60\n1,234;1,235;60", "line 3: .* ambiguous"),
        (b"onset_ms;offset_ms;pitch\n500,0;1.250,0;60", "'1.250,0'.* thousands separators"),
        (b"onset_us,offset_us,pitch\n5,9,60", "'onset_us' is in us"),
        (b"Onset in minutes,End in minutes,pitch\n1,2,60", "is in minutes"),
        (b"onset,onset,offset,pitch\n0,1,2,60", "both give onset_sec"),
        (b"onset,offset,pitch\n#N/A,1,60", "line 2: onset_sec is '#N/A'"),
        (b'onset,offset,pitch,remark\n0,1,60,"a\n1,2,60,b', "line 2: a quotation mark"),
        ("onset,offset,pitch\n".encode("utf-16"), "UTF-16"),
        (b"0.5\t1\t60", "no header"),
        (b"", "no header"),
    ],
)
def test_invalid_table_error_names_cause(text, cause):
    Path("a.csv").write_bytes(text)
    with pytest.raises(PianotransError, match=cause):
        pianotrans.load("a.csv")


def test_formula_prefix_is_escaped():
    assert (
        encode_csv(["file", "lag"], [["=1+1.wav", -0.5], ["@a", None]])
        == b"file,lag\n'=1+1.wav,-0.5\n'@a,\n"
    )


def test_maps_text_and_labels_encoding():
    Performance(TUNE[:1]).save("a.txt", "a.lab", "a.labels.txt")
    assert Path("a.txt").read_text() == "OnsetTime\tOffsetTime\tMidiPitch\n0.300000\t0.700000\t60\n"
    assert (
        Path("a.lab").read_text() == Path("a.labels.txt").read_text() == "0.300000\t0.700000\tC4\n"
    )
