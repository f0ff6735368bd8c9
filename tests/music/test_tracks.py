"""Selection of the piano's MIDI tracks, and merging of doubled notes."""

import os
from dataclasses import replace

import mido
import numpy as np
import pytest

import pianotrans
from pianotrans import PianotransError, PianotransWarning
from pianotrans.music.notes import make_notes, merge_doubled_notes

pytestmark = pytest.mark.filterwarnings("error::pianotrans.PianotransWarning")

MELODY = np.array([72, 74, 76, 77, 79, 81, 83, 84] * 2)
RIGHT, LEFT, GUITAR = ("Right", 0, MELODY), ("Left", 0, MELODY - 24), ("Guitar", 25, MELODY - 5)


def save_parts(path, *parts, delay_ticks=0, file_type=1, has_tempo_track=True):
    """Give each (name, program, pitches) a channel, with quarters of 0.5 s. A guitar pedals."""
    tempo = [mido.MetaMessage("set_tempo"), mido.MetaMessage("time_signature")]
    tracks = [tempo] if has_tempo_track else []
    for channel, (name, program, pitches) in enumerate(parts):
        track = [
            mido.MetaMessage("track_name", name=name),
            mido.Message("program_change", channel=channel, program=program),
            mido.Message(
                "control_change", channel=channel, control=64, value=127 * (program == 25)
            ),
        ]
        track[-1].time = channel * delay_ticks
        for pitch in pitches.tolist():
            track.append(mido.Message("note_on", channel=channel, note=pitch))
            track.append(mido.Message("note_off", channel=channel, note=pitch, time=480))
        tracks.append(track)
    tracks = tracks if file_type else [mido.merge_tracks(tracks)]
    mido.MidiFile(type=file_type, tracks=tracks).save(path)
    return path


@pytest.mark.parametrize("delay_ticks", [0, 8])
def test_doubled_notes_are_one_strike(delay_ticks):
    take = save_parts("layered.mid", RIGHT, RIGHT, delay_ticks=delay_ticks)
    notes = pianotrans.notate(take).notes
    assert notes[["pitch", "ornament"]].tolist() == [(pitch, "") for pitch in MELODY]
    alignment = pianotrans.align(take, save_parts("score.mid", RIGHT))
    assert (len(alignment.extra), len(alignment.missed)) == (0, 0)
    assert len(pianotrans.load(take).notes) == 2 * len(MELODY)


def test_merged_note_is_the_longest_and_loudest_and_fast_repeats_stay():
    notes = make_notes([1, 1.005, 2, 2.06], [1.5, 1.8, 2.04, 2.1], [60] * 4, [40, 90, 50, 60])
    actual = merge_doubled_notes(notes)[["onset_sec", "duration_sec", "velocity"]].tolist()
    np.testing.assert_allclose(actual, [(1, 0.8, 90), (2, 0.04, 50), (2.06, 0.04, 60)])


@pytest.mark.parametrize("layout", [{}, {"file_type": 0}, {"has_tempo_track": False}])
def test_keyboard_tracks_are_the_default_and_tracks_overrides_it(layout):
    path = save_parts("band.mid", RIGHT, LEFT, GUITAR, **layout)
    with pytest.warns(PianotransWarning, match="keyboard tracks 1.*, 2.* instruments in 3"):
        notation = pianotrans.notate(path)
    assert sorted(notation.notes["pitch"]) == sorted([*RIGHT[2], *LEFT[2]])
    assert not len(notation.performance.pedal)
    assert pianotrans.notate(path, tracks=[3]).notes["pitch"].tolist() == GUITAR[2].tolist()


def test_take_with_backing_tracks_has_no_extra_notes():
    score = save_parts("score.mid", RIGHT, LEFT)
    with pytest.warns(PianotransWarning, match="Guitar"):
        assert not len(pianotrans.align(save_parts("band.mid", RIGHT, LEFT, GUITAR), score).extra)


def test_file_without_a_keyboard_is_used_whole():
    assert len(pianotrans.notate(save_parts("guitar.mid", GUITAR)).notes) == len(MELODY)


@pytest.mark.parametrize(
    ("tracks", "message"),
    [("1,3", r"track 3 has no notes; there are 1 \(Right\), 2"), ("left", "1,2"), ([], "1,2")],
)
def test_invalid_tracks_are_an_error(tracks, message):
    with pytest.raises(PianotransError, match=message):
        pianotrans.notate(save_parts("a.mid", RIGHT, LEFT), tracks=tracks)


def test_loaded_performance_does_not_depend_on_its_file():
    crossed = "Left", 0, np.r_[LEFT[2][:-1], 88]
    performance = pianotrans.load(save_parts("a.mid", RIGHT, crossed))
    expected = pianotrans.notate(performance)
    os.remove("a.mid")
    actual = pianotrans.notate(replace(performance, notes=performance.notes.copy()))
    assert actual.is_from_grid
    assert actual.notes.tolist() == expected.notes.tolist()
    assert actual.notes["staff"][actual.notes["pitch"] == 88] == 2
