"""The page follows the music, and not the fingers."""

from dataclasses import replace

import numpy as np
import pytest

from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.spelling import Key
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.music.tracks import NO_TRACK, TRACK_ROW_DTYPE
from pianotrans.notation.engraving.engraver import engrave
from pianotrans.notation.rhythm.ornaments import assign_roles
from tests.notation.scores import engrave_rows, make_exact_rhythm, make_line, parse_engraving

TUNE = [64, 64, 65, 67, 67, 65, 64, 62, 60, 60, 62, 64, 64, 62, 62, 60]
CHORDS = [[48, 52, 55], [47, 53, 55], [48, 52, 55], [47, 53, 55]]
HYMN = [[48, 55, 64, 72], [53, 57, 65, 72], [55, 59, 62, 67], [48, 55, 64, 67]] * 4


def engrave_played(rows, held_share, meter=(4, 4), pedal=None, **keywords):
    """Each key is held for `held_share` of its value, give or take a tenth."""
    notes, rhythm = make_exact_rhythm(rows, meter)
    shares = held_share(notes["pitch"]) if callable(held_share) else held_share
    held_sec = (
        notes["duration_sec"] * shares * np.random.default_rng(0).uniform(0.9, 1.1, len(notes))
    )
    pedal = make_pedal() if pedal is None else pedal
    played = make_notes(
        notes["onset_sec"], notes["onset_sec"] + held_sec, notes["pitch"], pedal=pedal
    )
    return engrave(played, pedal, replace(rhythm, is_from_grid=False), **keywords)


def test_beginners_detached_notes_have_their_full_values():
    notes = engrave_played(make_line(TUNE * 2, 1) + make_line(CHORDS * 2, 4), 0.6).notes
    assert (notes["duration_ticks"] == np.where(notes["pitch"] < 60, 192, 48)).all()


def test_bass_under_the_pedal_lasts_its_bar():
    rows = make_line(np.add(TUNE * 2, 12), 1) + make_line([[36, 48], [31, 43]] * 4, 4)
    pedal = make_pedal(2.4 * np.arange(8) + 0.15, 2.4 * np.arange(1, 9))
    notes = engrave_played(rows, lambda pitch: np.where(pitch < 60, 0.3, 1), pedal=pedal).notes
    assert set(notes["duration_ticks"][notes["pitch"] < 60]) == {192}


def test_alberti_bass_with_a_held_finger_is_one_voice():
    rows = make_line([48, 55, 52, 55, 47, 55, 50, 55] * 8, 0.5) + make_line([76, 74] * 8, 2)
    notes = engrave_played(rows, lambda pitch: np.where(pitch < 49, 2.5, 0.95)).notes
    assert set(notes[["duration_ticks", "voice"]][notes["pitch"] < 60].tolist()) == {(24, 0)}


@pytest.mark.parametrize("gate", [0.5, 0.75, 0.8])
def test_gated_notes_on_a_grid_have_no_rests(gate):
    rows = make_line(TUNE * 2, 1) + make_line([48, 43] * 8, 2)
    root = parse_engraving(engrave_rows([(t, gate * length, pitch) for t, length, pitch in rows]))
    assert {x.text for x in root.iter("type")} == {"quarter", "half"}
    assert not root.findall(".//rest")


def test_rests_on_a_grid_stay_where_other_notes_have_their_full_length():
    rows = make_line(TUNE, 1) + [(2 * index, 1, 48) for index in range(8)]
    assert set(engrave_rows(rows).notes["duration_ticks"]) == {48}


def test_scale_in_octaves_is_one_line_for_each_hand():
    rising = np.add.outer(12 * np.arange(4), [0, 2, 4, 5, 7, 9, 11]).ravel()
    line = np.r_[rising, 48, rising[::-1]]
    notes = engrave_played(make_line(np.c_[36 + line, 48 + line], 0.25), 0.95).notes
    assert notes["staff"].tolist() == [1, 0] * len(line)


@pytest.mark.parametrize(("shift", "clef"), [(0, "G"), (-5, "G"), (-17, "F")])
def test_tune_for_one_hand_has_one_staff(shift, clef):
    root = parse_engraving(engrave_played(make_line(np.add(TUNE, shift), 1), 0.9))
    assert root.findtext(".//staves") == "1"
    assert [sign.text for sign in root.iter("sign")] == [clef]


@pytest.mark.parametrize(
    ("tracks", "channels"), [([1, 1, 1, 1], [1, 1, 0, 0]), ([4, 3, 2, 1], [0, 0, 0, 0])]
)
def test_hands_follow_channels_and_tracks_despite_an_added_note(tracks, channels):
    notes, rhythm = make_exact_rhythm(make_line([*HYMN, [55, 64, 67, 72]], 1))
    rows = np.zeros(len(notes), TRACK_ROW_DTYPE)
    rows["track"], rows["channel"] = np.tile(tracks, 17), np.tile(channels, 17)
    rows[0]["track"] = rows[0]["channel"] = NO_TRACK
    assert (
        engrave(notes, make_pedal(), rhythm, tracks=rows).notes["staff"].tolist()
        == [1, 1, 0, 0] * 17
    )


@pytest.mark.parametrize(
    ("stated", "shift", "expected"),
    [
        ([(0, 0), (8, 2), (12, 0)], 0, [0, 0, 2, 0]),
        ([(0, -1)], 0, [-1] * 4),
        ([(0, 0)], 4, [4] * 4),
    ],
    ids=["changes", "another key", "a default C major"],
)
def test_stated_key_signatures_are_kept(stated, shift, expected):
    notes, rhythm = make_exact_rhythm(make_line(np.add(HYMN, shift), 1))
    grid = MetricGrid(TempoMap.from_bpm(100), [], [(q, Key(fifths)) for q, fifths in stated])
    measures = engrave(notes, make_pedal(), rhythm, grid=grid).measures
    assert [measure.key.fifths for measure in measures] == expected


def test_transcribed_pedal_is_marked_only_where_it_blends_notes():
    def count_marks(rows, period_sec):
        starts = period_sec * np.arange(8)
        pedal = make_pedal(starts + 0.15, starts + period_sec)
        root = parse_engraving(engrave_played(rows, 0.5, pedal=pedal, is_transcription=True))
        return len(root.findall(".//pedal[@type='start']") + root.findall(".//words"))

    assert count_marks(make_line(HYMN[:8], 2), 1.2) == 0
    assert count_marks(make_line([36, 48, 55, 64] * 8, 1), 2.4) == 8


@pytest.mark.parametrize(
    ("pitches", "tag", "name"),
    [
        ([76, 77, 76], "inverted-mordent", "mordent"),
        ([76, 74, 76], "mordent", "mordent"),
        ([77, 76, 74, 76], "turn", "turn"),
        ([77, 76, 77, 76], "trill-mark", "trill"),
    ],
)
def test_short_ornaments_are_signs(pitches, tag, name):
    count = len(pitches)
    rows = make_line([72, 74], 1) + make_line(pitches, 0.125, 2) + make_line([72], 1, 3)
    notes, rhythm = make_exact_rhythm(rows)
    tick, probability = [0, 48, *[96] * count, 144], [0, 0, *[0.9] * (count - 1), 0.3, 0]
    tick, role, main_index = assign_roles(notes, np.array(tick), np.array(probability))
    rhythm = replace(rhythm, onset_tick=tick, role=role, main_index=main_index, is_from_grid=False)
    engraving = engrave(notes, make_pedal(), rhythm)
    root = parse_engraving(engraving)
    assert [step.text for step in root.iter("step")] == list("CDEC")
    assert [sign.tag for sign in root.iterfind(".//ornaments/*")] == [tag]
    assert engraving.notes["ornament"].tolist() == ["", "", *[name] * count, ""]


def test_fermata_and_swing_are_marked():
    notes, rhythm = make_exact_rhythm(make_line(TUNE, 1) + make_line(CHORDS, 4))
    rhythm = replace(rhythm, is_swung=True, fermata_ticks=(336,))
    root = parse_engraving(engrave(notes, make_pedal(), rhythm))
    held = root.findall("part/measure[2]/note/notations/fermata/../..")
    assert [note.findtext("pitch/step") for note in held] == ["D", "B"]
    assert len(root.findall(".//fermata")) == 2 and root.findtext(".//words") == "Swing"


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [
        (np.arange(5) / 5, ["5"] * 5),
        (np.arange(7) / 7, ["7"] * 7),
        (np.array([0, 2, 4, 6, 7]) / 8, []),
    ],
)
def test_even_runs_of_five_and_seven_are_tuplets(offsets, expected):
    rows = make_line(TUNE[:9], 1) + make_line(TUNE[:6], 1, 10) + make_line([48, 43] * 4, 2)
    lengths = np.diff(offsets, append=1)
    rows += [(9 + t, lengths[i], 67 + i) for i, t in enumerate(offsets)]
    root = parse_engraving(engrave_rows(rows))
    assert [count.text for count in root.iter("actual-notes")] == expected
    assert not root.findall(".//tie") + root.findall(".//rest")


def test_melody_track_stays_one_voice_over_an_accompaniment_for_both_hands():
    melody = make_line([76, 79, 77, 74] * 4, 1)
    notes, rhythm = make_exact_rhythm(melody + make_line([[36, 64, 67], [43, 62, 67]] * 4, 2))
    rows = np.zeros(len(notes), TRACK_ROW_DTYPE)
    rows["track"] = 1 + (notes["pitch"] < 70)
    written = engrave(notes, make_pedal(), rhythm, tracks=rows).notes
    lines = {(76, 0, 0), (79, 0, 0), (77, 0, 0), (74, 0, 0), (36, 1, 0), (43, 1, 0)}
    assert set(written[["pitch", "staff", "voice"]].tolist()) == lines | {
        (x, 0, 1) for x in (62, 64, 67)
    }


def test_blues_is_in_the_key_of_its_tonic():
    roots = np.repeat([36, 36, 36, 36, 41, 41, 36, 36, 43, 41, 36, 36], 4)
    left = make_line(np.c_[roots, roots + np.tile([7, 9], 24)], 1)
    right = make_line([67, 70, 72, 75, 72, 70, 65, 70] * 6, 1)
    assert engrave_rows(left + right).get_main_key() == Key(0)
