import pytest

from pianotrans import PianotransError
from pianotrans.notation.meter import TimeSignature, parse_time_signature


@pytest.mark.parametrize(
    ("text", "beat_count", "beat_ticks"),
    [("4/4", 4, 48), ("2/2", 2, 96), ("3/8", 3, 24), ("6/8", 2, 72), (" 12 / 16", 4, 36)],
)
def test_parsed_signature_has_expected_beats(text, beat_count, beat_ticks):
    signature = parse_time_signature(text)
    assert (signature.beat_count, signature.beat_ticks) == (beat_count, beat_ticks)


@pytest.mark.parametrize("text", ["", "4", "3/5", "0/4", "99/4", "-3/4", "3/4/4", "waltz"])
def test_invalid_signature_raises(text):
    with pytest.raises(PianotransError, match="time signature must"):
        parse_time_signature(text)


def test_min_note_value_excludes_shorter_triplets():
    assert TimeSignature(4, 4).list_beat_offsets(16) == [0, 12, 16, 24, 32, 36]
    assert TimeSignature(4, 4).list_beat_offsets(8) == [0, 24]
    assert TimeSignature(6, 8).list_beat_offsets(8) == [0, 24, 48]
    assert TimeSignature(6, 8).list_beat_offsets(4) == [0]
