from lxml import etree

from pianotrans.notation.printing.implied_elements import add_implied_elements

NOTE = (
    "<note><pitch><step>F</step><alter>{}</alter><octave>4</octave></pitch>"
    "<duration>1</duration><type>eighth</type><staff>2</staff>{}</note>"
)


def make_measure(alters, first_note_suffix=""):
    notes = "".join(NOTE.format(a, first_note_suffix * (i == 0)) for i, a in enumerate(alters))
    attributes = (
        "<attributes><divisions>2</divisions><key><fifths>1</fifths></key>"
        "<time><beats>6</beats><beat-type>8</beat-type></time></attributes>"
    )
    root = etree.fromstring(f"<score><part><measure>{attributes}{notes}</measure></part></score>")
    add_implied_elements(root)
    return root.find("part/measure")


def test_staves_accidentals_and_beams_are_added():
    measure = make_measure([1, 0, 0, 1, 1])  # An upbeat of five eighths.
    notes = measure.findall("note")
    assert measure.findtext("attributes/staves") == "2"
    assert [note.findtext("accidental") for note in notes] == [None, "natural", None, "sharp", None]
    assert [note.findtext("beam") for note in notes] == ["begin", "end", "begin", "continue", "end"]


def test_stated_accidentals_are_kept():
    measure = make_measure([1, 0], "<accidental>sharp</accidental>")
    assert [note.findtext("accidental") for note in measure.findall("note")] == ["sharp", None]
