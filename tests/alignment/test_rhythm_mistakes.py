import numpy as np
import pytest

import pianotrans
from tests.alignment.takes import LEFT_LINE, PIANO, RIGHT_LINE, make_line, play_lines, write_parts

QUARTERS, EIGHTHS, DOTTED = [1, 1, 1, 1], [1, 0.5, 0.5, 0.5, 0.5, 1], [1.5, 0.5, 1, 1]
RHYTHMS = [QUARTERS, EIGHTHS, [1, 2, 1], DOTTED, [3, 1], QUARTERS, [4], *[QUARTERS, EIGHTHS] * 2]
LINE = make_line(RHYTHMS)


def align_rhythms(changes, prefixes=None, **options):
    """`changes` maps a bar number to the lengths that are played in it."""
    played = make_line([changes.get(number, x) for number, x in enumerate(RHYTHMS, 1)])
    score = write_parts({"Piano": [LINE]}, prefixes)
    return pianotrans.align(play_lines(played, **options), score)


def list_marks(result):
    return result.mistakes[["mistake_type", "bar", "beat", "description"]].tolist()


def make_words(text):
    return f"<direction><direction-type><words>{text}</words></direction-type></direction>"


@pytest.mark.parametrize(
    ("bar", "lengths", "beat", "description"),
    [
        (2, [1] * 6, 2, "eighths played as quarters"),
        (6, [0.5] * 4, 1, "quarters played as eighths"),
        (3, [1, 1, 1], 2, "the half note got one beat"),
        (4, [1, 1, 1, 1], 1, "the dot of the dotted quarter note was ignored"),
        (5, [2, 1], 1, "the dotted half note got two beats"),
        (7, [3], 1, "the whole note got three beats"),
        (6, [1, 2, 1, 1], 2, "hesitation of 0.6 s (the quarter note got two beats)"),
        (6, [1, 1.5, 0.5, 1], 3, "the quarter note came half a beat late"),
    ],
)
def test_wrong_rhythm_is_described(bar, lengths, beat, description):
    assert list_marks(align_rhythms({bar: lengths})) == [("rhythm", bar, beat, description)]


def test_eighths_that_are_misread_in_every_bar_do_not_become_the_pulse():
    result = align_rhythms(dict.fromkeys([2, 9, 11], [1] * 6))
    assert list_marks(result) == [
        ("rhythm", x, 2, "eighths played as quarters") for x in (2, 9, 11)
    ]
    assert result.summarize_tempo() == "Tempo: 100 quarter notes a minute; steady"


def test_dot_that_is_ignored_in_every_bar_over_another_hand():
    written, played = (make_line([rhythm] * 12) for rhythm in (DOTTED, QUARTERS))
    bass = make_line([QUARTERS] * 12, lowest_pitch=36, seed=1)
    result = pianotrans.align(play_lines(played, bass), write_parts({"Piano": [written, bass]}))
    text = "the dot of the dotted quarter note was ignored"
    assert list_marks(result) == [("rhythm", bar, 1, text) for bar in range(1, 13)]


def test_long_note_that_is_released_early():
    take, score = play_lines(LINE), write_parts({"Piano": [LINE]})
    longest = take.notes["duration_sec"].argmax()
    take.notes["duration_sec"][longest] = take.notes["sounding_sec"][longest] = 0.6
    expected = ("rhythm", 7, 1, "the whole note was held for one beat")
    assert list_marks(pianotrans.align(take, score)) == [expected]
    take.notes["sounding_sec"][longest] = 2.4  # By the pedal.
    assert list_marks(pianotrans.align(take, score)) == []


@pytest.mark.parametrize(
    "tempo_curve",
    [
        lambda quarters: 0.6 * (1 + 0.3 * np.sin(quarters / 2)),
        lambda quarters: np.interp(quarters, [36, 44], [0.6, 1.3]),
        lambda quarters: np.interp(quarters, [41, 44], [0.6, 1.5]),
        lambda quarters: np.interp(quarters, [0, 44], [0.8, 0.4]),
        lambda quarters: np.interp(quarters, [14, 23.9, 24], [0.6, 1.0, 0.6]),
    ],
    ids=["rubato", "closing ritardando", "steep ritardando", "accelerando", "a tempo"],
)
def test_expressive_tempo_is_no_mistake(tempo_curve):
    assert list_marks(align_rhythms({}, tempo_curve=tempo_curve)) == []


def test_limit_follows_the_steadiness_of_the_player():
    hesitation = {6: [1, 1.6, 1, 1]}
    assert [bar for _, bar, *_ in list_marks(align_rhythms(hesitation))] == [6]
    assert list_marks(align_rhythms(hesitation, jitter_sec=0.07)) == []


def test_written_tempo_changes_are_no_mistakes():
    assert list_marks(align_rhythms({6: [1, 2, 1, 1]}, {6: make_words("poco rit.")})) == []
    marks = {8: make_words("Adagio")}
    result = align_rhythms({}, marks, tempo_curve=lambda x: np.where(x < 28, 0.5, 1))
    assert list_marks(result) == []
    assert result.summarize_tempo() == (
        "Tempo: 120 quarter notes a minute, 60 quarter notes a minute from bar 8; steady"
    )


def test_tempo_line_names_a_sag_and_a_rush_but_no_closing_ritardando():
    def tempo_curve(quarters):
        bars = quarters // 4 + 1
        return np.select(
            [np.isin(bars, [3, 4]), np.isin(bars, [7, 8]), bars > 10], [0.75, 0.5, 0.7], 0.6
        )

    take = play_lines(RIGHT_LINE, LEFT_LINE, tempo_curve=tempo_curve, jitter_sec=0)
    result = pianotrans.align(take, write_parts(PIANO))
    assert result.summarize_tempo() == (
        "Tempo: 100 quarter notes a minute; sagged to 80 in bars 3-4; rushed to 120 in bars 7-8"
    )
    assert list_marks(result) == []


def test_take_of_two_chords_has_a_tempo():
    line = [[(60, 2), (67, 2)]]
    result = pianotrans.align(play_lines(line, jitter_sec=0), write_parts({"Piano": [line]}))
    assert result.summarize_tempo() == "Tempo: 100 quarter notes a minute; steady"
