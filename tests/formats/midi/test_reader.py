"""Fixtures are raw bytes at 100 ticks per second: 50 per quarter note, at the default tempo."""

import struct
from pathlib import Path

import mido
import numpy as np
import pytest

import pianotrans
from pianotrans import Performance, PianotransError, PianotransWarning
from pianotrans.formats.midi import read_note_rows
from tests.synthesis import DATA, TUNE, compute_onset_f1


def make_note_on(pitch, channel=0):
    return bytes([0x90 + channel, pitch, 70])


def make_note_off(pitch, channel=0):
    return bytes([0x80 + channel, pitch, 0])


def make_control_change(controller, value, channel=0):
    return bytes([0xB0 + channel, controller, value])


def make_track(*events):
    """Encode (time_sec, message bytes) pairs, with every delta time in two bytes."""
    deltas = np.diff([0, *(round(100 * time_sec) for time_sec, _ in events)]).tolist()
    body = b"".join(
        bytes([0x80 | delta >> 7, delta & 0x7F]) + message
        for delta, (_, message) in zip(deltas, events, strict=True)
    )
    return b"MTrk" + struct.pack(">I", len(body) + 4) + body + b"\0\xff\x2f\0"


def make_file(*chunks, file_type=1):
    track_count = sum(chunk.startswith(b"MTrk") for chunk in chunks)
    return b"MThd" + struct.pack(">IHHH", 6, file_type, track_count, 50) + b"".join(chunks)


def load_bytes(content):
    Path("a.mid").write_bytes(content)
    return pianotrans.load("a.mid")


def assert_notes_equal(performance, expected):
    rows = performance.notes[["onset_sec", "duration_sec", "sounding_sec", "pitch"]].tolist()
    np.testing.assert_allclose(rows, expected, atol=1e-9)


NOTE = ((1, make_note_on(60)), (1.5, make_note_off(60)))
PLAIN = make_file(make_track(*NOTE))
CONTAINER_VARIANTS = {
    "riff": b"RIFF\xff\0\0\0RMIDdata" + struct.pack("<I", len(PLAIN)) + PLAIN + b"LIST\0\0\0\0",
    "macbinary": bytes(128) + PLAIN,
    "trailing bytes": PLAIN + b"\x1a" * 50,
    "unknown chunk": make_file(b"XFIH\0\0\0\2ab", make_track(*NOTE)),
    "unknown meta event": make_file(make_track((1, b"\xff\x4b\x01A"), *NOTE)),
    "eight sharps": make_file(make_track((0, b"\xff\x59\x02\x08\x00"), *NOTE)),
    "empty meta events": make_file(make_track((0, b"\xff\x58\0"), (0, b"\xff\x51\0"), *NOTE)),
    "system exclusive": make_file(make_track((0.5, b"\xf0\x03\x43\x90\xf7"), *NOTE)),
    "active sensing": make_file(make_track((0.5, b"\xfe"), (0.6, b"\xc0\x01"), *NOTE)),
    "running status": make_file(make_track(NOTE[0], (1.2, b"\xff\x01\x01a"), (1.5, b"\x3c\0"))),
    "overstated track size": PLAIN[:21] + b"\x7f" + PLAIN[22:],
    "note-off in another track": make_file(make_track(NOTE[0]), make_track(NOTE[1])),
}


@pytest.mark.parametrize("variant", CONTAINER_VARIANTS)
def test_nonstandard_file_gives_same_note(variant):
    assert_notes_equal(load_bytes(CONTAINER_VARIANTS[variant]), [(1, 0.5, 0.5, 60)])


def test_tempo_change_applies_to_all_tracks_and_open_note_ends_with_file():
    tempo_track = make_track((1, b"\xff\x51\x03" + (1_000_000).to_bytes(3)))
    content = make_file(tempo_track, make_track(*NOTE), make_track((0.5, make_note_on(62))))
    assert_notes_equal(load_bytes(content), [(0.5, 1.5, 1.5, 62), (1, 1, 1, 60)])


def test_pedal_applies_to_its_own_channel_also_after_saving():
    lower = make_track(
        (0, make_note_on(48)),
        (0.1, make_control_change(64, 127)),
        (0.25, make_note_off(48)),
        (4, make_control_change(64, 0)),
    )
    upper = make_track(
        (0.5, make_control_change(64, 0, 1)), (0.5, make_note_on(72, 1)), (1, make_note_off(72, 1))
    )
    load_bytes(make_file(lower, upper)).save("b.mid")
    for performance in map(pianotrans.load, ("a.mid", "b.mid")):
        assert_notes_equal(performance, [(0, 0.25, 4, 48), (0.5, 0.5, 0.5, 72)])
        np.testing.assert_allclose(performance.pedal.tolist(), [(0.1, 4)])


@pytest.mark.parametrize("controller", [120, 123])
def test_all_notes_off_ends_notes_of_its_channel(controller):
    track = make_track(
        (0, make_note_on(60)),
        (0, make_note_on(64, 1)),
        (1, make_control_change(controller, 0)),
        (3, make_note_off(64, 1)),
    )
    assert_notes_equal(load_bytes(make_file(track)), [(0, 1, 1, 60), (0, 3, 3, 64)])


def test_reset_all_controllers_releases_pedal():
    track = make_track(
        (0, make_control_change(64, 127)),
        *NOTE,
        (2, make_control_change(121, 0)),
        (9, make_note_off(1)),
    )
    assert_notes_equal(load_bytes(make_file(track)), [(1, 0.5, 1, 60)])


@pytest.mark.parametrize(
    ("tracks", "expected"),
    [
        ([[(0, 1.5), (1, 2.5)]], [(0, 1.5), (1, 1.5)]),
        ([[(0, 2)], [(0, 0.25)]], [(0, 2), (0, 0.25)]),
        ([[(0, 2)], [(0.5, 1)]], [(0, 2), (0.5, 0.5)]),
        ([[(0, 1), (1, 2)]], [(0, 1), (1, 1)]),
    ],
    ids=["overlap", "unison", "nested", "note-on before note-off"],
)
def test_overlapping_notes_of_one_pitch_keep_durations(tracks, expected):
    chunks = []
    for intervals in tracks:
        events = [(onset, make_note_on(60)) for onset, _ in intervals]
        events += [(release, make_note_off(60)) for _, release in intervals]
        chunks.append(make_track(*sorted(events, key=lambda event: event[0])))
    expected_rows = [(onset, duration, duration, 60) for onset, duration in expected]
    assert_notes_equal(load_bytes(make_file(*chunks)), expected_rows)


def test_missing_note_off_does_not_shift_later_releases():
    track = make_track(
        (0, make_note_on(60)), *NOTE, (5, make_note_on(60)), (5.5, make_note_off(60))
    )
    expected = [(0, 1, 1, 60), (1, 0.5, 0.5, 60), (5, 0.5, 0.5, 60)]
    assert_notes_equal(load_bytes(make_file(track)), expected)


def test_drum_channel_gives_no_notes_and_no_pedal():
    drums = make_track(
        (0, make_control_change(64, 127, 9)), (0, make_note_on(36, 9)), (3, make_note_off(36, 9))
    )
    assert_notes_equal(load_bytes(make_file(drums, make_track(*NOTE))), [(1, 0.5, 0.5, 60)])
    with pytest.warns(PianotransWarning, match="channel 10"):
        assert not len(load_bytes(make_file(drums)).notes)


@pytest.mark.parametrize(
    ("offset", "field"),
    [(10, b"\0\0"), (10, b"\0\1"), (20, b"\0\0"), (20, b"\0\5"), (20, b"\1\0"), (42, b"\0\0")],
    ids=["no tracks", "one track", "first empty", "first short", "first long", "last empty"],
)
def test_wrong_track_count_or_length_loses_no_notes(offset, field):
    left_hand = make_track((1, make_note_on(48)), (1.5, make_note_off(48)))
    content = bytearray(make_file(make_track(*NOTE), left_hand))
    content[offset : offset + 2] = field
    assert_notes_equal(load_bytes(content), [(1, 0.5, 0.5, 48), (1, 0.5, 0.5, 60)])


def test_type_2_error_names_file_type():
    with pytest.raises(PianotransError, match=r"a\.mid: MIDI file type 2"):
        load_bytes(make_file(make_track(*NOTE), make_track(*NOTE), file_type=2))


def test_every_truncation_raises_error_with_file_name():
    Performance(TUNE).save("a.mid")
    content = Path("a.mid").read_bytes()
    for size in range(len(content)):
        with pytest.raises(PianotransError, match=r"a\.mid: not a MIDI file"):
            load_bytes(content[:size])


PEDALED_TRACK = make_track(
    (0.2, make_control_change(67, 80)),
    (0.4, make_control_change(64, 40)),
    (0.6, make_control_change(64, 90)),
    (1, make_note_on(60)),
    (1.2, make_control_change(66, 127)),
    (1.5, make_note_off(60)),
    (2, make_control_change(64, 50)),
    (2.2, make_control_change(66, 0)),
    (2.4, make_control_change(64, 100)),
    (3, make_note_off(60)),
)


def read_control_changes(path):
    messages = list(mido.MidiFile(path))
    times = np.cumsum([message.time for message in messages]).round(2).tolist()
    return [(t, x.control, x.value) for t, x in zip(times, messages, strict=True) if x.is_cc()]


def test_pedal_controllers_survive_load_json_and_save():
    original = load_bytes(make_file(PEDALED_TRACK))
    original.save("b.json")
    pianotrans.load("b.json").select(pitches=[60]).save("b.mid")
    assert read_control_changes("b.mid") == read_control_changes("a.mid")
    np.testing.assert_allclose(pianotrans.load("b.mid").pedal.tolist(), [(0.6, 2), (2.4, 3)])


def test_select_keeps_pedal_values_at_start_and_releases_them_at_end():
    load_bytes(make_file(PEDALED_TRACK)).select(0.8, 2.3).save("b.mid")
    assert read_control_changes("b.mid") == [
        *[(0.8, 64, 90), (0.8, 67, 80), (1.2, 66, 127), (2, 64, 50), (2.2, 66, 0)],
        *[(2.3, 64, 0), (2.3, 67, 0)],
    ]


def test_read_note_rows_returns_raw_notes_and_sustain_values():
    Path("a.mid").write_bytes(make_file(PEDALED_TRACK))
    rows, sustain = read_note_rows("a.mid")
    np.testing.assert_allclose(rows, [(1, 1.5, 60, 70)])
    np.testing.assert_allclose(sustain, [(0.4, 40), (0.6, 90), (2, 50), (2.4, 100), (3, 0)])


@pytest.mark.skipif(not DATA.exists(), reason="requires the MAPS files")
def test_maps_midi_matches_maps_text():
    stem = DATA / "midi-forms" / "MAPS_MUS-grieg_wanderer_AkPnBsdf"
    assert compute_onset_f1(*(pianotrans.load(stem.with_suffix(x)) for x in (".txt", ".mid"))) == 1
