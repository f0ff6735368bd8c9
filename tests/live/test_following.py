import numpy as np
import pytest

import pianotrans
from pianotrans.live.events import make_events
from pianotrans.live.following import ScoreFollower
from tests.synthesis import make_musicxml, make_random_bars

BARS = make_random_bars(16)
END_REPEAT = '<barline location="right"><repeat direction="backward"/></barline>'


@pytest.fixture
def create_follower(tmp_path):
    def create(bars=BARS):
        (tmp_path / "score.musicxml").write_text(make_musicxml(bars))
        return ScoreFollower(pianotrans.load_score(tmp_path / "score.musicxml"))

    return create


def play_bars(follower, numbers, start_sec=0.0):
    """Play a chord every 0.5 s, and return the position after each."""
    chords = [chord for number in numbers for chord in BARS[number - 1]]
    return [
        follower.process(make_events((start_sec + 0.5 * i, "note_on", x, 64) for x in chord))
        for i, chord in enumerate(chords)
    ]


def get_bars(positions):
    return [position.bar for position in positions]


def test_position_describes_the_chord_just_played(create_follower):
    follower = create_follower()
    assert follower.process(make_events([(0, "pedal_down", 0, 0)])) is None
    positions = play_bars(follower, range(1, 17))
    assert [(x.bar, x.beat) for x in positions] == [
        (bar, beat) for bar in range(1, 17) for beat in range(1, 5)
    ]
    assert positions[0].note_ids == [f"x{index}" for index in range(len(BARS[0][0]))]
    fourth = positions[3]
    assert (fourth.position, fourth.next_position, fourth.next_bar_index) == (3, 4, 1)
    assert positions[-1].next_position == positions[-1].position
    assert follower.process(make_events()) == positions[-1]


@pytest.mark.parametrize("next_bar", [1, 4, 7, 13])
def test_cursor_is_found_within_a_bar_after_a_stop(create_follower, next_bar):
    follower = create_follower()
    play_bars(follower, range(1, 7))
    positions = play_bars(follower, [next_bar, next_bar + 1], start_sec=30)
    assert get_bars(positions)[3:] == [next_bar] + [next_bar + 1] * 4


def test_take_may_start_in_any_bar(create_follower):
    assert get_bars(play_bars(create_follower(), [9, 10]))[3:] == [9, 10, 10, 10, 10]


def test_marked_repeat_is_followed_at_once(create_follower):
    follower = create_follower([BARS[0], [*BARS[1], END_REPEAT], *BARS[2:]])
    numbers = [1, 2, 1, 2, 3]
    assert get_bars(play_bars(follower, numbers)) == np.repeat(numbers, 4).tolist()


def test_wrong_note_does_not_move_the_cursor_away(create_follower):
    follower = create_follower()
    play_bars(follower, [1, 2])
    assert follower.process(make_events([(3.8, "note_on", 61, 64)])).bar in (2, 3)
    assert get_bars(play_bars(follower, [3], start_sec=4.2)) == [3] * 4
