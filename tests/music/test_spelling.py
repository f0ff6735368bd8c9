import pytest

from pianotrans import PianotransError
from pianotrans.music.spelling import PITCH_CLASS_NAMES, Key, format_pitch, parse_key, spell_pitch

ALL_KEYS = [Key(fifths, is_minor) for fifths in range(-7, 8) for is_minor in (False, True)]


def test_default_names():
    assert " ".join(PITCH_CLASS_NAMES) == "C C# D Eb E F F# G Ab A Bb B"
    assert [format_pitch(pitch) for pitch in (21, 60, 108)] == ["A0", "C4", "C8"]


@pytest.mark.parametrize(
    ("pitch", "key", "expected"),
    [(68, "A minor", "G#4"), (60, "C# minor", "B#3"), (59, "Gb", "Cb4"), (67, "G#m", "F##4")],
)
def test_spelling_depends_on_key(pitch, key, expected):
    assert format_pitch(pitch, parse_key(key)) == expected


def test_spelling_and_key_names_round_trip():
    for key in ALL_KEYS:
        assert parse_key(key.name) == key
        assert [spell_pitch(pitch, key).pitch for pitch in range(128)] == list(range(128))


def test_key_from_tonic_has_fewest_accidentals():
    major, minor = (
        " ".join(Key.from_tonic(x, mode).tonic_name for x in range(12)) for mode in (False, True)
    )
    assert major == "C Db D Eb E F F# G Ab A Bb B"
    assert minor == "C C# D Eb E F F# G G# A Bb B"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("E-flat Major", Key(-3)), ("bb minor", Key(-5, True)), ("b", Key(5)), ("F♯m", Key(3, True))],
)
def test_parse_key_accepts_common_forms(text, expected):
    assert parse_key(text) == expected


@pytest.mark.parametrize(("text", "message"), [("H dur", "got 'H dur'"), ("G#", "use 'Ab major'")])
def test_parse_key_error_names_value(text, message):
    with pytest.raises(PianotransError, match=message):
        parse_key(text)
