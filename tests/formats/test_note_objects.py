from dataclasses import replace

import numpy as np
import pandas
import partitura
import pretty_midi
import pytest

import pianotrans
from pianotrans import PianotransError
from pianotrans.music.notes import make_notes, make_pedal

PEDAL = make_pedal([0.25], [2.0])
NOTES = make_notes([0, 1, 2.5], [0.5, 1.5, 3], [60, 64, 67], [40, 80, 100], pedal=PEDAL)
PERFORMANCE = pianotrans.Performance(NOTES, PEDAL)


def assert_equal_fields(notes, fields):
    np.testing.assert_allclose(notes[fields].tolist(), NOTES[fields].tolist(), atol=1e-6)


@pytest.mark.parametrize("read", [pretty_midi.PrettyMIDI, partitura.load_performance_midi])
def test_midi_object_gives_same_notes_and_pedal_as_its_file(read):
    PERFORMANCE.save("a.mid")
    performance = pianotrans.load(read("a.mid"))
    assert_equal_fields(performance.notes, list(NOTES.dtype.names))
    np.testing.assert_allclose(performance.pedal.tolist(), PEDAL.tolist())


def test_pretty_midi_pedal_sustains_second_hand_and_drums_are_ignored():
    midi = pretty_midi.PrettyMIDI()
    midi.instruments = [pretty_midi.Instrument(0, is_drum) for is_drum in (False, False, True)]
    for instrument, pitch in zip(midi.instruments, (48, 72, 36), strict=True):
        instrument.notes.append(pretty_midi.Note(64, pitch, 0, 1))
    midi.instruments[1].control_changes = [
        pretty_midi.ControlChange(64, value, time) for value, time in ((0, 3), (127, 0.5))
    ]
    assert pianotrans.load(midi).notes[["pitch", "sounding_sec"]].tolist() == [(48, 3), (72, 3)]


def test_partitura_note_array():
    PERFORMANCE.save("a.mid")
    notes = pianotrans.load(partitura.load_performance_midi("a.mid").note_array()).notes
    assert_equal_fields(notes, ["onset_sec", "sounding_sec", "pitch", "velocity"])


def test_frame_round_trip_in_any_row_order():
    assert pianotrans.load(PERFORMANCE.to_frame()[::-1]).notes.tolist() == NOTES.tolist()


def test_frame_with_other_labels_and_units():
    start = pandas.to_timedelta([500], unit="ms")
    frame = pandas.DataFrame({"start_sec": start, "end_ms": [750], "note": [60], 0: ["x"]})
    assert pianotrans.load(frame).notes.tolist() == [(0.5, 0.25, 0.25, 60, 0, 1)]


def test_evaluate_takes_objects_on_both_sides():
    assert pianotrans.evaluate(PERFORMANCE.to_frame(), NOTES).raw["velocity"].f1 == 1


def test_empty_objects_give_no_notes():
    for source in (pretty_midi.PrettyMIDI(), replace(PERFORMANCE, notes=NOTES[:0]).to_frame()):
        assert len(pianotrans.load(source).notes) == 0


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pandas.DataFrame({"a": [1]}), "expected columns such as"),
        (pandas.DataFrame({"onset": [0], "end": [1], "pitch": ["C4"]}), "'pitch' is not numeric"),
        (pandas.DataFrame({"onset": [None], "end": [1], "pitch": [60]}), "note 1 has onset_sec"),
        (np.zeros(1, [(x, "f4") for x in ("onset_beat", "duration_beat", "pitch")]), "is in beat"),
        (np.zeros((3, 3)), "got ndarray"),
        (None, "got NoneType"),
    ],
)
def test_invalid_object_error_names_cause(source, message):
    with pytest.raises(PianotransError, match=message):
        pianotrans.load(source)
