from dataclasses import replace
from pathlib import Path

import mido
import numpy as np
import pretty_midi
import pytest
from hypothesis import given, strategies as st

import pianotrans
from pianotrans import Performance
from pianotrans.formats.midi import encode_midi, read_midi
from pianotrans.music.controls import make_controls
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.spelling import Key
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from tests.synthesis import TUNE

note_rows = st.lists(
    st.tuples(st.integers(0, 360_000), st.floats(0, 3), st.integers(58, 61), st.integers(1, 127)),
    max_size=40,
    unique_by=lambda row: row[0] // 2,
)


def read_channel_messages(path):
    return [message for message in mido.MidiFile(path).tracks[0] if not message.is_meta]


@given(note_rows, st.floats(20, 400))
def test_round_trip_error_is_within_one_tick_at_any_tempo(tmp_path_factory, rows, bpm):
    steps, length, pitch, velocity = np.reshape(rows, (-1, 4)).T
    notes, path = (
        make_notes(steps / 100, steps / 100 + length, pitch, velocity),
        tmp_path_factory.mktemp("m") / "a.mid",
    )
    Performance(notes).save(path, bpm=bpm)
    loaded, tick = pianotrans.load(path).notes, 60 / bpm / 480
    np.testing.assert_array_equal(loaded[["pitch", "velocity"]], notes[["pitch", "velocity"]])
    np.testing.assert_allclose(loaded["onset_sec"], notes["onset_sec"], atol=0.51 * tick)
    np.testing.assert_allclose(loaded["duration_sec"], notes["duration_sec"], atol=1.01 * tick)
    assert (loaded["duration_sec"] > 0).all()


def test_pretty_midi_reads_equal_times_after_one_hour():
    notes = make_notes([0.25, 3600.125], [1, 3601], [60, 64], [30, 90])
    Performance(notes, make_pedal([0.5], [2])).save("a.mid", bpm=97)
    (piano,) = pretty_midi.PrettyMIDI("a.mid").instruments
    np.testing.assert_allclose(
        [(n.start, n.end) for n in piano.notes], [(0.25, 1), (3600.125, 3601)], atol=1e-3
    )
    assert (piano.program, piano.pitch_bends) == (0, [])
    assert [(change.number, change.value) for change in piano.control_changes] == [
        (64, 127),
        (64, 0),
    ]
    assert mido.MidiFile("a.mid").ticks_per_beat == 480


def test_note_off_precedes_next_note_on_of_same_pitch():
    Performance(make_notes([0, 1, 1.0001], [2, 2, 2], [60] * 3)).save("a.mid")
    assert [message.type for message in read_channel_messages("a.mid")[1:]] == [
        "note_on",
        "note_off",
    ] * 3


def test_written_pedal_reproduces_sounding_durations(mozart):
    mozart.save("a.mid")
    assert (mozart.notes["sounding_sec"] > mozart.notes["duration_sec"] + 0.1).any()
    loaded = pianotrans.load("a.mid").notes
    ends = (np.sort(x["onset_sec"] + x["sounding_sec"]) for x in (loaded, mozart.notes))
    np.testing.assert_allclose(*ends, atol=2e-3)


def test_title_is_encoded_as_utf8():
    Performance(TUNE, title="Dvořák 月光").save("a.mid")
    assert mido.MidiFile("a.mid", charset="utf-8").tracks[0].name == "Dvořák 月光"


def test_overlapping_notes_keep_key_down_until_latest_release():
    notes = make_notes([0, 0, 1], [1, 1, 1.5], [60, 61, 62])
    notes["pitch"], notes["duration_sec"] = 60, [2, 0.25, 0.5]
    Performance(notes).save("a.mid")
    loaded = pianotrans.load("a.mid").notes
    assert (loaded["duration_sec"] > 0).all()
    assert loaded["duration_sec"].sum() == pytest.approx(2)


def test_tracks_tempo_map_and_signatures():
    notes = make_notes([2.0, 2.5, 3.5], [2.4, 3.0, 4.0], [72, 48, 74])
    tempo_map = TempoMap(np.array([2.0, 3, 4, 6]), np.array([2.0, 2.5, 3.5, 4.5]))
    grid = MetricGrid(tempo_map, [(0, 3, 4), (6, 6, 8)], [(0, Key(-4, is_minor=True))])
    tracks = {"Right hand": notes["pitch"] > 60, "Left hand": np.array([1])}
    sequence = Performance(notes, make_pedal([2.6], [3.2]), "Title")
    Path("a.mid").write_bytes(encode_midi(sequence, grid, tracks=tracks, comment="A comment"))
    midi, content = mido.MidiFile("a.mid"), read_midi("a.mid")
    assert [track.name for track in midi.tracks] == ["Title", "Right hand", "Left hand"]
    assert [x.text for x in midi.tracks[0] if x.type == "text"] == ["A comment"]
    assert content.notes[:, 0].tolist() == [2, 3, 4]
    assert content.track_indices.tolist() == [1, 2, 1]
    assert content.grid.time_signatures == [(0, 3, 4), (6, 6, 8)]
    assert content.grid.key_signatures == [(0, Key(-4, is_minor=True))]
    np.testing.assert_allclose(
        pianotrans.load("a.mid").notes["sounding_sec"], [0.4, 0.7, 0.5], atol=2e-3
    )


@pytest.mark.parametrize(("start_sec", "expected_quarter"), [(0, 0), (1, 3), (60, 6)])
def test_lead_in_consists_of_whole_bars(start_sec, expected_quarter):
    tempo_map = TempoMap(np.array([0.0, 3]), np.array([0.0, 2]) + start_sec)
    sequence = Performance(make_notes([start_sec], [start_sec + 1], [60]))
    Path("a.mid").write_bytes(encode_midi(sequence, MetricGrid(tempo_map, [(0, 3, 4)])))
    assert read_midi("a.mid").notes[0, 0] == expected_quarter
    assert pianotrans.load("a.mid").notes["onset_sec"] == pytest.approx([start_sec], abs=1e-4)


def test_edited_pedal_replaces_sustain_events_only():
    controls = make_controls([0.5, 1, 2, 3], [67, 64, 64, 67], [90, 70, 30, 0])
    performance = Performance(TUNE, make_pedal([1], [2]), controls=controls)
    replace(performance, pedal=make_pedal([1.5], [2.5])).save("a.mid")
    events = pianotrans.load("a.mid").controls[["time_sec", "controller", "value"]]
    assert events.tolist() == [(0.5, 67, 90), (1.5, 64, 127), (2.5, 64, 0), (3, 67, 0)]
