import numpy as np

from pianotrans.decoding.pedal import decode_pedal, remove_low_confidence_presses
from pianotrans.music.notes import make_notes, make_pedal


def test_flutter_is_removed_and_short_clear_lift_is_kept():
    logits = np.repeat([-3, 0.3, -3, 2, -0.2, 2, -3, 2, -3], [9, 3, 9, 20, 2, 20, 4, 20, 9])
    is_down, _ = decode_pedal(logits, -10)
    expected = np.repeat([False, True, False, True, False], [21, 42, 4, 20, 9])
    np.testing.assert_array_equal(is_down, expected)


def test_forward_margin_continues_the_path_in_the_next_window():
    logits = np.random.default_rng(0).normal(0, 0.5, 400)
    is_down, margins = decode_pedal(logits, -10)
    for start in range(50, 300, 7):
        np.testing.assert_array_equal(
            decode_pedal(logits[start:], margins[start - 1])[0], is_down[start:]
        )


def test_uncertain_press_under_one_note_becomes_a_held_key():
    pedal = make_pedal([0.2, 2.2, 4.2], [1, 3, 5])
    notes = make_notes([0, 2, 4, 4.3], [0.5, 2.5, 4.5, 4.6], [60, 60, 60, 64], pedal=pedal)
    notes, pedal = remove_low_confidence_presses(notes, pedal, np.array([2.4]))
    assert pedal.tolist() == [(2.2, 3), (4.2, 5)]
    np.testing.assert_allclose(notes["duration_sec"], [1, 0.5, 0.5, 0.3])
    np.testing.assert_allclose(notes["sounding_sec"], [1, 1, 1, 0.7])
