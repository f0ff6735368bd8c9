import numpy as np
import pytest

import pianotrans
from benchmarks.plain_tunes import play_tune
from pianotrans import PianotransError
from pianotrans.music.notes import make_notes


@pytest.fixture(scope="module")
def tune():
    return play_tune("Ode to Joy", "chords")


def get_downbeats(notation):
    return notation.beats["time_sec"][notation.beats["beat"] == 1]


def test_tapped_downbeats_are_snapped_to_the_notes(tune):
    expected = tune.beat_sec[tune.is_downbeat]
    taps = expected + np.random.default_rng(0).normal(0, 0.03, len(expected))
    notation = pianotrans.notate(tune.notes, beats=taps)
    assert notation.time_signature == "4/4"
    np.testing.assert_allclose(get_downbeats(notation), expected, atol=0.02)


@pytest.mark.parametrize(("beat_count", "signature"), [(2, "2/4"), (3, "3/4"), (8, "4/4")])
def test_taps_decide_the_length_of_the_bars(tune, beat_count, signature):
    taps = tune.beat_sec[::beat_count]
    notation = pianotrans.notate(tune.notes, beats=taps, time_signature=signature)
    np.testing.assert_allclose(get_downbeats(notation), taps, atol=0.02)


@pytest.mark.parametrize("rows", [slice(22, 23), slice(2, 15, 4)])
def test_the_rest_follows_from_a_few_downbeats(tune, rows):
    notation = pianotrans.notate(tune.notes, beats=tune.beat_sec[rows], time_signature="4/4")
    np.testing.assert_allclose(get_downbeats(notation), tune.beat_sec[2::4], atol=0.02)


def test_own_table_gives_the_same_score_and_a_corrected_row_is_kept(tune):
    first = pianotrans.notate(tune.notes)
    first.save("a.beats.csv")
    again = pianotrans.notate(tune.notes, beats="a.beats.csv")
    assert again.notes.tolist() == first.notes.tolist()
    table = first.beats.copy()
    table["time_sec"][15] += 0.15  # The silent last beat of bar 4.
    corrected = pianotrans.notate(tune.notes, beats=table)
    np.testing.assert_allclose(corrected.beats["time_sec"], table["time_sec"], atol=1e-4)


def test_table_with_a_bar_of_another_length_is_kept(tune):
    counts = [4, 4, 4, 4, 3, 5, *[4] * 10]
    table = pianotrans.notate(tune.notes).beats.copy()
    table["bar"] = np.repeat(np.arange(16) + 1, counts)[: len(table)]
    table["beat"] = np.concatenate([np.arange(count) + 1 for count in counts])[: len(table)]
    actual = pianotrans.notate(tune.notes, beats=table).beats
    assert actual[["bar", "beat"]].tolist() == table[["bar", "beat"]].tolist()
    np.testing.assert_allclose(actual["time_sec"], table["time_sec"], atol=0.02)


def test_table_that_contradicts_the_time_signature_raises(tune):
    with pytest.raises(PianotransError, match="bars of 4 beats, but time_signature is 3/4"):
        pianotrans.notate(
            tune.notes, beats=pianotrans.notate(tune.notes).beats, time_signature="3/4"
        )


def test_hint_that_has_no_effect_warns(tune):
    with pytest.warns(UserWarning, match="beats has no time among the notes"):
        pianotrans.notate(tune.notes, beats=[500.0])
    with pytest.warns(UserWarning, match="tempo is 30"):
        pianotrans.notate(tune.notes, beats=pianotrans.notate(tune.notes).beats, tempo=30)


def test_alternatives_are_distinct_readings_that_their_keywords_give(tune):
    first = pianotrans.notate(tune.notes)
    readings = {tuple(first.notes["beat"])}
    for hints in first.alternatives[:3]:
        notation = pianotrans.notate(tune.notes, **hints)
        assert notation.time_signature == hints["time_signature"]
        assert notation.upbeat_beats == pytest.approx(hints["upbeat_beats"], abs=0.01)
        readings.add(tuple(notation.notes["beat"]))
    assert len(readings) == 4


def test_hints_of_a_notation_reproduce_it(tune):
    first = pianotrans.notate(tune.notes)
    assert pianotrans.notate(tune.notes, **first.hints).notes.tolist() == first.notes.tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(25))
def test_any_beats_give_a_score_with_every_note(seed):
    generator = np.random.default_rng(seed)
    onset_sec = np.cumsum(generator.choice([0, 0.1, 0.3, 0.5, 3], generator.integers(1, 40)))
    notes = make_notes(onset_sec, onset_sec + 0.2, 40 + np.arange(len(onset_sec)))
    table = np.zeros(generator.integers(1, 30), [("time_sec", float), ("beat", int)])
    table["time_sec"] = np.cumsum(generator.choice([0.06, 0.5, 0.5, 0.5, 4], len(table)))
    counted = np.concatenate([np.arange(count) for count in generator.integers(1, 8, len(table))])
    table["beat"] = 1 + (
        counted[: len(table)] if seed % 3 else generator.integers(0, 1 + seed % 7, len(table))
    )
    notation = pianotrans.notate(notes, beats=table)
    assert len(notation.notes) == len(notes)
    assert (np.diff(notation.beats["time_sec"]) > 0).all()
