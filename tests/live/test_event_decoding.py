import numpy as np
import pytest

from pianotrans.decoding import evidence as ev, threshold
from pianotrans.decoding.candidates import describe_onsets
from pianotrans.live.event_decoding import EventDecoder

KEY, PITCH = 39, 60


def decode_pedalled_note(has_pedal, pedal_logit=5):
    """The key is down in frames 100 to 120, and the pedal holds its sound from 110 to 150."""
    evidence = np.full((ev.EVIDENCE_ROWS, 200), -5, np.float32)
    planes = ev.get_planes(evidence)
    planes[ev.LEVEL :] = 0
    planes[ev.ONSET, KEY, 100] = planes[ev.SOUND_END, KEY, 150] = 3
    planes[ev.HELD, KEY, 100:120] = planes[ev.SOUNDING, KEY, 100:150] = 5
    evidence[ev.PEDAL_ROW, 110:150] = pedal_logit
    decoder, rows = EventDecoder(threshold.VELOCITY_CALIBRATION, has_pedal), []
    for start in range(0, 104, 4):
        window = evidence[:, start : start + 96]
        peaks = describe_onsets(ev.get_planes(window), 0)
        peaks["frame"] += start
        peaks["onset_frame"] += start
        rows += decoder.decode_window(window, start, start + 91, peaks)
    assert decoder.release_all(200) == []
    return [row[1:3] for row in rows], [row[0] for row in rows]


def test_key_is_released_under_the_pedal():
    kinds, times_sec = decode_pedalled_note(has_pedal=True)
    assert kinds == [("note_on", PITCH), ("pedal_down", 0), ("note_off", PITCH), ("pedal_up", 0)]
    assert times_sec == pytest.approx([2, 2.2, 2.4, 3], abs=0.02)


@pytest.mark.parametrize("has_pedal, pedal_logit", [(False, 5), (True, 1)])
def test_key_is_held_for_its_sound_without_a_certain_pedal(has_pedal, pedal_logit):
    kinds, times_sec = decode_pedalled_note(has_pedal, pedal_logit)
    assert kinds == [("note_on", PITCH), ("note_off", PITCH)]
    assert times_sec == pytest.approx([2, 3], abs=0.02)
