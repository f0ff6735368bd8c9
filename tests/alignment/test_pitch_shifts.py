import pretty_midi
import pytest

import pianotrans
from tests.alignment.takes import (
    LEFT_LINE,
    PIANO,
    RIGHT_LINE,
    play_lines,
    shift_line,
    write_parts,
)


def play_transposed(semitones, right_line=RIGHT_LINE):
    return play_lines(shift_line(right_line, semitones), shift_line(LEFT_LINE, semitones))


@pytest.mark.parametrize(
    ("semitones", "text"), [(12, "an octave higher"), (-1, "a semitone lower"), (5, "5 semitones")]
)
def test_transposed_take_is_aligned_and_named_once(semitones, text):
    result = pianotrans.align(play_transposed(semitones), write_parts(PIANO))
    assert (result.transposition, result.summarize_mistakes()) == (semitones, "No mistakes")
    assert f"; played {text}" in result.summary()


def test_transposed_take_has_its_mistakes_in_the_key_of_the_score():
    written = [*RIGHT_LINE[:5], [(77, 1), *RIGHT_LINE[5][1:]], *RIGHT_LINE[6:]]
    played = [*RIGHT_LINE[:5], [(78, 1), *RIGHT_LINE[5][1:]], *RIGHT_LINE[6:]]
    take = play_transposed(2, played)
    result = pianotrans.align(take, write_parts({"Piano": [written, LEFT_LINE]}))
    assert result.mistakes[["bar", "performed_pitch", "description"]].tolist() == [
        (6, 78, "F#5 for F5")
    ]
    result.save("a.mid")
    assert pianotrans.load("a.mid").notes["pitch"].sum() == take.notes["pitch"].sum()
    assert pretty_midi.PrettyMIDI("a.mid").key_signature_changes[0].key_number == 2  # D major.


def test_transpose_option_replaces_the_detection():
    take, score = play_transposed(3), write_parts(PIANO)
    assert pianotrans.align(take, score, transpose=3).transposition == 3
    with pytest.raises(pianotrans.PianotransError, match="does not fit the score"):
        pianotrans.align(take, score, transpose=0)
    with pytest.raises(pianotrans.PianotransError, match="whole number"):
        pianotrans.align(take, score, transpose=0.5)


@pytest.mark.parametrize(
    ("right_shift", "left_shift", "expected"),
    [
        (0, -12, "the left hand played an octave too low (24 wrong notes)"),
        (0, 1, "the left hand played a semitone too high (24 wrong notes)"),
        (12, 0, "the right hand played an octave too high (48 wrong notes)"),
        (-1, 0, "the right hand played a semitone too low (48 wrong notes)"),
    ],
)
def test_displaced_hand_is_wrong_notes_in_one_line(right_shift, left_shift, expected):
    take = play_lines(shift_line(RIGHT_LINE, right_shift), shift_line(LEFT_LINE, left_shift))
    result = pianotrans.align(take, write_parts(PIANO))
    assert (result.transposition, set(result.mistakes["mistake_type"])) == (0, {"wrong"})
    assert result.summarize_mistakes().splitlines()[1:] == [f"  bars 1-12: {expected}"]


def test_hand_on_the_next_white_key_is_one_line():
    line = [[(x + (1 if x % 12 in (4, 11) else 2), n) for x, n in bar] for bar in RIGHT_LINE]
    result = pianotrans.align(play_lines(line, LEFT_LINE), write_parts(PIANO))
    assert result.summarize_mistakes().splitlines()[1:] == [
        "  bars 1-12: the right hand played one key too high (48 wrong notes)"
    ]


def test_ignored_octave_sign_is_no_restart():
    written = [*shift_line(RIGHT_LINE[:2], 12), *RIGHT_LINE]
    take = play_lines([*RIGHT_LINE[:2], *RIGHT_LINE])
    result = pianotrans.align(take, write_parts({"Piano": [written]}))
    assert result.summarize_mistakes().splitlines() == [
        "8 wrong notes",
        "  bars 1-2: the passage was played an octave too low (8 wrong notes)",
    ]
