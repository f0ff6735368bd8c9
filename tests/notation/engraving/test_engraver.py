from dataclasses import replace

import numpy as np
import pytest

from pianotrans import PianotransWarning
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.spelling import Key, SpelledPitch
from pianotrans.notation.engraving.engraver import engrave
from pianotrans.notation.rhythm.estimation import NoteRole
from tests.notation.scores import engrave_rows, make_exact_rhythm, make_line, parse_engraving

SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12])
CADENCE = np.array([[48, 64, 67, 72], [53, 65, 69, 72], [55, 62, 67, 71], [48, 64, 67, 72]])
MINOR_CADENCE = np.array([[48, 63, 67, 72], [53, 65, 68, 72], [55, 62, 67, 71], [48, 63, 67, 72]])


def list_texts(root, path):
    return [element.text for element in root.iterfind(path)]


def list_names(engraving):
    pairs = engraving.notes[["pitch", "tonal_pitch_class"]].tolist()
    return [SpelledPitch.from_fifths(*pair).class_name for pair in pairs]


def test_melody_that_crosses_middle_c_stays_on_the_upper_staff():
    melody = make_line([67, 65, 64, 62, 60, 59, 57, 55, 57, 59, 60, 62, 64, 62, 60, 59] * 2, 0.5)
    bass = make_line([[36, 43], [31, 43], [36, 43], [31, 43]] * 2, 2)
    notes = engrave_rows(melody + bass).notes
    assert (notes["staff"] == (notes["pitch"] < 50)).all()


def test_accompaniment_that_crosses_middle_c_stays_on_the_lower_staff():
    alberti = make_line([55, 64, 60, 64, 55, 65, 59, 65] * 4, 0.5)
    notes = engrave_rows(alberti + make_line([76, 74, 79, 77] * 2, 2)).notes
    assert (notes["staff"] == (notes["pitch"] < 70)).all()


def test_chords_take_one_voice():
    root = parse_engraving(engrave_rows(make_line([*CADENCE] * 4, 1)))
    assert set(list_texts(root, ".//voice")) == {"1", "5"}
    assert set(list_texts(root, ".//type")) == {"quarter"}


def test_held_note_over_a_moving_line_takes_a_second_voice():
    rows = make_line([76, 77] * 2, 4) + make_line([67, 69, 71, 69] * 4, 1)
    engraving = engrave_rows(rows + make_line([43, 41] * 2, 4))
    notes = engraving.notes[engraving.notes["pitch"] > 60]
    assert (notes["voice"] == (notes["pitch"] < 75)).all()
    assert (notes["duration_ticks"] == np.where(notes["pitch"] > 75, 192, 48)).all()
    root = parse_engraving(engraving)
    assert set(list_texts(root, ".//note[voice='2']/stem")) == {"down"}


@pytest.mark.parametrize("held_share", [0.2, 0.6, 1.15])
@pytest.mark.parametrize("has_pedal", [False, True])
def test_articulation_and_pedal_do_not_change_played_values(held_share, has_pedal):
    rows = make_line([*(72 + SCALE), *(72 + SCALE[::-1])] * 2, 0.5) + make_line([48, 43] * 4, 2)
    notes, rhythm = make_exact_rhythm(rows)
    is_melody = notes["pitch"] > 60
    release_sec = notes["onset_sec"] + notes["duration_sec"] * np.where(is_melody, held_share, 0.9)
    pedal = make_pedal([0.0], [10.0]) if has_pedal else make_pedal()
    played = make_notes(notes["onset_sec"], release_sec, notes["pitch"], pedal=pedal)
    written = engrave(played, pedal, replace(rhythm, is_from_grid=False)).notes
    assert (written["duration_ticks"][is_melody] == 24).all()
    assert (written["is_staccato"] == (is_melody & (held_share < 0.4 and not has_pedal))).all()


@pytest.mark.parametrize("fifths", range(-5, 7))
def test_major_keys_have_their_signature_and_no_accidentals(fifths):
    shift = (7 * fifths + 5) % 12 - 5
    rows = make_line([*(CADENCE + shift)] * 2, 1) + make_line(72 + shift + SCALE, 0.5, 8)
    engraving = engrave_rows(rows + make_line(CADENCE + shift, 1, 12))
    assert engraving.get_main_key() == Key(fifths)
    assert not list_texts(parse_engraving(engraving), ".//accidental")


@pytest.mark.parametrize(
    ("shift", "name", "leading_note"), [(5, "F minor", "E"), (1, "C# minor", "B#")]
)
def test_minor_keys_spell_their_leading_note(shift, name, leading_note):
    engraving = engrave_rows(make_line([*(MINOR_CADENCE + shift)] * 4, 1))
    assert engraving.get_main_key().name == name
    assert list_names(engraving)[11] == leading_note


def test_signature_changes_only_where_the_new_key_lasts():
    def list_signatures(bar_count):
        chords = [*CADENCE] * 32 + [*(CADENCE - 4)] * bar_count + [*CADENCE] * 32
        return list_texts(parse_engraving(engrave_rows(make_line(chords, 1))), ".//fifths")

    assert list_signatures(2) == ["0"]
    assert list_signatures(32) == ["0", "-4", "0"]


@pytest.mark.parametrize(
    ("first_bar", "expected"),
    [([66, 67, 66, 65], ["sharp", "sharp"]), ([66, 67, 65, 64], ["sharp", "natural"])],
    ids=["lower neighbor E sharp", "F natural"],
)
def test_accidentals_hold_for_the_bar_and_are_cancelled_in_the_next(first_bar, expected):
    rows = make_line([*first_bar, 66, 67, 69, 67, 65, 64, 65, 67, 65, 64, 62, 60], 1)
    root = parse_engraving(engrave_rows(rows, key=Key()))
    accidentals = [list_texts(measure, ".//accidental") for measure in root.iter("measure")]
    assert accidentals == [expected, ["sharp"], ["natural"], []]


@pytest.mark.parametrize(
    ("meter", "quarters", "group_size"),
    [((4, 4), 0.5, 4), ((4, 4), 0.25, 4), ((3, 4), 0.5, 6), ((6, 8), 0.5, 3), ((2, 4), 1 / 3, 3)],
)
def test_beams_group_by_the_meter(meter, quarters, group_size):
    root = parse_engraving(engrave_rows(make_line([72, 74, 76, 77] * 12, quarters), meter))
    group = ["begin", *["continue"] * (group_size - 2), "end"]
    assert list_texts(root, ".//beam[@number='1']") == group * (48 // group_size)


def test_high_passage_gets_a_clef_and_an_octave_sign_and_a_high_note_does_not():
    def engrave_passage(count):
        right = [76] * 16 + [100] * count + [76] * 16
        left = [48] * 16 + [76] * count + [48] * 16
        hands = dict(enumerate([2, 1] * len(left)))
        root = parse_engraving(engrave_rows(make_line(np.c_[left, right], 1), hands=hands))
        shifts = [shift.get("type") for shift in root.iter("octave-shift")]
        return list_texts(root, ".//clef[@number='2']/sign"), shifts

    assert engrave_passage(1) == (["F"], [])
    assert engrave_passage(8) == (["F", "G", "F"], ["down", "stop"])


def test_marks_state_the_tempo_lasting_dynamics_and_long_pedal():
    velocity = np.repeat([46] * 3 + [60] + [46] * 4 + [84] * 8, 16)
    pedal = make_pedal([0.1, 4.9], [2.4, 5.1])
    rows = make_line([*CADENCE] * 16, 1)
    root = parse_engraving(engrave_rows(rows, velocity=velocity, pedal=pedal))
    assert list_texts(root, ".//per-minute") == ["100"]
    assert [dynamic.tag for dynamic in root.iterfind(".//dynamics/*")] == ["p", "f"]
    assert root.find(".//measure[@number='9']//dynamics") is not None
    assert len(root.findall(".//pedal")) == len(root.findall(".//measure[@number='1']//pedal")) == 2


def test_ornaments_are_written_as_signs():
    rows = make_line([72, 74], 1) + make_line([76, 77] * 8, 0.125, 2) + make_line([78, 79], 2, 4)
    notes, rhythm = make_exact_rhythm(rows + make_line([[48, 52, 55]], 8))
    role, main_index = np.zeros(len(notes), np.int8), np.arange(len(notes))
    role[5], role[6:21], main_index[6:21] = NoteRole.TRILL_MAIN, NoteRole.TRILL, 5
    role[21], main_index[21] = NoteRole.GRACE, 22
    rhythm = replace(
        rhythm,
        onset_tick=rhythm.onset_tick[main_index],
        role=role,
        main_index=main_index,
        is_rolled=notes["pitch"] < 60,
    )
    root = parse_engraving(engrave(notes, make_pedal(), rhythm))
    assert list_texts(root, ".//note[staff='1']/pitch/step") == list("CDEFG")
    assert list_texts(root, ".//trill-mark/../../../type") == ["half"]
    assert list_texts(root, ".//note[grace]/accidental") == ["sharp"]
    assert len(root.findall(".//arpeggiate")) == 3


def test_pitches_below_musicxml_octaves_are_raised_with_a_warning():
    with pytest.warns(PianotransWarning, match="below C0"):
        root = parse_engraving(engrave_rows(make_line([0, 11, 12, 127] * 4, 1)))
    assert min(map(int, list_texts(root, ".//octave"))) == 0


def test_repeats_of_a_figure_get_the_same_values_despite_uneven_releases():
    notes, rhythm = make_exact_rhythm(
        make_line([48, 55, 52, 55, 52, 55] * 12, 0.5) + make_line([72, 76] * 6, 3), (3, 4)
    )
    is_bass = notes["pitch"] == 48
    notes["duration_sec"][is_bass] = [0.3, 0.35, 0.3, 1.6] * 3
    written = engrave(notes, make_pedal(), replace(rhythm, is_from_grid=False)).notes
    assert set(written["duration_ticks"][is_bass]) == {24}
