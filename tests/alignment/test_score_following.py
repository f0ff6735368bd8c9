import re
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from tests.alignment.takes import get_chords, make_score, make_take
from tests.synthesis import make_musicxml, make_random_bars

BARS = make_random_bars(12)
RIGHT_HAND = [
    [[pitch] for pitch in bar] for bar in np.random.default_rng(0).integers(60, 84, (8, 4)).tolist()
]
LEFT_HAND = [[[40 + 2 * bar], [], [47 + bar], []] for bar in range(8)]
TWO_HANDS = [
    [left + right for left, right in zip(*bars, strict=True)]
    for bars in zip(LEFT_HAND, RIGHT_HAND, strict=True)
]


@pytest.mark.parametrize(
    ("ranges", "pause_sec"),
    [
        ([(1, 6), (5, 12)], 2.5),
        ([(1, 4), (4, 4), (4, 4), (4, 8)], 2.5),
        ([(1, 3), (1, 5), (9, 12)], 2.5),
        ([(3, 6), (5, 6), (5, 9)], 0),
    ],
    ids=["back two bars", "loop of one bar", "restart and cut", "no pause"],
)
def test_restarts_give_the_played_bars_at_the_played_tempo(ranges, pause_sec):
    take = make_take(*(get_chords(BARS, *r) for r in ranges), pause_sec=pause_sec)
    result = pianotrans.align(take, make_score(BARS))
    assert result.bars["bar"].tolist() == [
        b for start, end in ranges for b in range(start, end + 1)
    ]
    np.testing.assert_allclose(result.bars["tempo_bpm"], 120, rtol=1e-3)
    assert (len(result.missed), len(result.extra)) == (0, 0)


def test_restart_among_equal_bars_takes_the_shortest_jump():
    bars = [*BARS[:4], *BARS[:4], *BARS[4:6]]
    result = pianotrans.align(
        make_take(get_chords(bars, 1, 8), get_chords(bars, 6, 7)), make_score(bars)
    )
    assert result.bars["bar"].tolist() == [*range(1, 9), 6, 7]


def test_stop_inside_a_bar_is_excluded_from_tempo_and_articulation():
    chords = get_chords(BARS, 1, 6)
    result = pianotrans.align(make_take(chords[:10], chords[10:]), make_score(BARS))
    np.testing.assert_allclose(result.bars["tempo_bpm"], [120] * 6, rtol=1e-3)
    np.testing.assert_allclose(result.bars["start_sec"], [1, 3, 5, 9.5, 11.5, 13.5], atol=1e-3)
    played = result.notes[result.notes["status"] == "played"]
    np.testing.assert_allclose(played["articulation"], 0.8, rtol=1e-3)


def test_range_inside_bars_skips_their_other_notes():
    result = pianotrans.align(
        make_take(get_chords(BARS, 1, 12)), make_score(BARS), start=5.9, end=13.7
    )
    assert len(result.missed) == 0
    assert result.beats[["bar", "beat"]][[0, -1]].tolist() == [(3, 3), (7, 2)]
    assert set(
        result.notes["beat"][(result.notes["bar"] == 3) & (result.notes["status"] == "skipped")]
    ) == {1, 2}
    np.testing.assert_allclose(result.bars["tempo_bpm"], 120, rtol=1e-3)


@pytest.mark.parametrize(("hand", "staff"), [(RIGHT_HAND, 1), (LEFT_HAND, 2)])
def test_resting_hand_is_skipped(hand, staff):
    result = pianotrans.align(make_take(get_chords(hand, 1, 8)), make_score(TWO_HANDS))
    expected = np.where(result.notes["staff"] == staff, "played", "skipped")
    assert result.notes["status"].tolist() == expected.tolist()
    assert result.bars["bar"].tolist() == list(range(1, 9))


def test_hands_separately_then_together():
    take = make_take(*(get_chords(bars, 1, 8) for bars in (LEFT_HAND, RIGHT_HAND, TWO_HANDS)))
    result = pianotrans.align(take, make_score(TWO_HANDS))
    assert result.bars["bar"].tolist() == 3 * list(range(1, 9))
    assert set(result.notes[["pass", "staff", "status"]].tolist()) == {
        (1, 2, "played"),
        (2, 1, "played"),
        (3, 1, "played"),
        (3, 2, "played"),
    }


def test_one_chord_is_too_few_notes():
    with pytest.raises(pianotrans.PianotransError, match="too few notes to align"):
        pianotrans.align(make_take(BARS[0][:1]), make_score(BARS))


def test_chord_that_the_end_of_the_take_cuts_is_not_missed():
    bars = [*BARS[:2], [[60], [48, 55, 64], [65], [67]]]
    result = pianotrans.align(make_take([*get_chords(bars, 1, 2), [60], [64]]), make_score(bars))
    statuses = result.notes["status"][result.notes["bar"] == 3].tolist()
    assert statuses == ["played", "skipped", "skipped", "played", "skipped", "skipped"]


def test_long_take_with_no_match_is_another_piece():
    with pytest.raises(pianotrans.PianotransError, match="does not fit the score"):
        pianotrans.align(make_take([[100]] * 20), make_score(BARS))


def test_take_starts_in_bar_1_although_the_reprise_has_fewer_misprints():
    opening, middle = make_random_bars(70), make_random_bars(12, seed=1)
    misprinted = [
        [[pitch + (index % 4 == 3) for pitch in bar[0]], *bar[1:]]
        for index, bar in enumerate(opening)
    ]
    take = make_take(get_chords([*opening, *middle], 1, 82))
    result = pianotrans.align(take, make_score([*misprinted, *middle, *opening]))
    assert result.bars["bar"].tolist() == list(range(1, 83))


def test_repeat_of_a_second_movement_starts_with_it():
    repeat = '<barline location="right"><repeat direction="backward"/></barline>'
    text = make_musicxml([*BARS[:7], [*BARS[7], repeat], *BARS[8:]])
    text = re.sub(r'number="(\d+)"', lambda x: f'number="{int(x[1]) - 4 * (int(x[1]) > 4)}"', text)
    Path("movements.musicxml").write_text(text)
    second_movement = [*get_chords(BARS, 5, 8), *get_chords(BARS, 5, 12)]
    second_movement[-1] = [*second_movement[-1], 100]
    take = make_take(get_chords(BARS, 1, 4), second_movement, pause_sec=6)
    assert pianotrans.align(take, "movements.musicxml").summarize_mistakes().splitlines() == [
        "1 extra note",
        "  movement 2, bar 8, beat 4: extra E7",
    ]
