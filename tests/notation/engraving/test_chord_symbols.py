import mir_eval
import numpy as np
import pytest

from pianotrans.music.spelling import parse_key
from pianotrans.notation.engraving.chord_qualities import QUALITIES
from pianotrans.notation.engraving.chord_symbols import spell_chord
from tests.notation.scores import engrave_rows, make_line

PROGRESSION = {
    "C": [36, 55, 60, 64],
    "G/B": [35, 55, 62, 67],
    "Am": [33, 57, 60, 64],
    "Fmaj7": [41, 57, 60, 64],
    "Dm7": [38, 57, 60, 65],
    "Gsus4": [43, 55, 60, 62],
    "G7": [43, 59, 62, 65],
}


def list_symbols(rows, **options):
    return {tick: x.text for tick, x in engrave_rows(rows, **options).chord_symbols.items()}


def test_block_chords_are_named():
    names = [*PROGRESSION, "C"]
    symbols = list_symbols(make_line([PROGRESSION[name] for name in names for _ in range(2)], 2))
    assert symbols == dict(zip(range(0, 8 * 192, 192), names, strict=True))


def test_anticipated_chords_are_named_at_the_bar_line():
    chords = [PROGRESSION[name] for name in ("C", "Am", "Dm7", "G7")] * 2
    rows = make_line(chords[:1], 3.5) + make_line(chords[1:], 4, 3.5)
    assert list(list_symbols(rows)) == list(range(0, 8 * 192, 192))


def test_broken_chords_and_passing_notes_add_no_symbols():
    left = make_line([48, 55, 52, 55] * 4 + [48, 57, 53, 57] * 2 + [48, 55, 52, 55] * 2, 0.5)
    right = make_line([72, 74, 76, 77, 79, 77, 76, 74, 77, 79, 81, 77, 76, 74, 72, 72], 1)
    symbols = list_symbols(left + right, transpose=3)
    assert {tick: text.partition("/")[0] for tick, text in symbols.items()} == {
        0: "E♭",
        384: "A♭",
        576: "E♭",
    }


@pytest.mark.parametrize(
    ("root", "label", "bass", "key", "expected"),
    [
        (6, "min7", 9, "E", "F♯m7/A"),
        (6, "maj", 10, "Db", "G♭/B♭"),
        (6, "maj", 10, "B", "F♯/A♯"),
        (8, "dim7", 8, "Am", "G♯dim7"),
        (8, "maj", 8, "C", "A♭"),
        (11, "maj", 11, "Gb", "C♭"),
    ],
)
def test_symbols_are_spelled_for_the_key(root, label, bass, key, expected):
    index = [quality.label for quality in QUALITIES].index(label)
    assert spell_chord(root, index, bass, parse_key(key)).text == expected


def test_mir_eval_reads_every_label_as_the_same_notes():
    for index, quality in enumerate(QUALITIES):
        for bass in range(12):
            root, bitmap, degree = mir_eval.chord.encode(
                spell_chord(3, index, bass, parse_key("Bb")).label
            )
            assert (root, (root + degree) % 12) == (3, bass)
            assert set(np.flatnonzero(bitmap)) == {*quality.semitones, degree}
