import numpy as np
import pytest

from benchmarks.plain_tunes import (
    TUNES,
    list_pattern_rows,
    list_tune_rows,
    play_pattern,
    play_rows,
    play_tune,
)
from benchmarks.rhythm_measures import score_rhythm
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.estimation import estimate_rhythm


def assert_as_written(reference, **hints):
    rhythm = estimate_rhythm(reference.notes, reference.pedal, **hints)
    assert set(rhythm.bars[["numerator", "denominator"]].tolist()) == {
        (reference.time_signature.numerator, reference.time_signature.denominator)
    }
    scores = score_rhythm(reference, rhythm)
    assert (scores["rhythm"], scores["barred"], scores["as written"]) == (100, 100, 100)
    return rhythm


def delay_notes(reference, delays_sec):
    """Delay everything from each quarter note in `delays_sec` on. Keys stay down meanwhile."""
    links, notes = reference.links, reference.notes
    for quarter, delay_sec in delays_sec.items():
        start_sec = links["onset_sec"][links["quarter"] >= quarter].min() - 1e-6
        is_later = notes["onset_sec"] >= start_sec
        is_held = ~is_later & (notes["onset_sec"] + notes["duration_sec"] > start_sec - 0.3)
        notes["duration_sec"] += delay_sec * is_held
        notes["onset_sec"] += delay_sec * is_later
        links["onset_sec"] += delay_sec * (links["onset_sec"] >= start_sec)
    return reference


@pytest.mark.parametrize(
    ("name", "accompaniment"),
    [
        ("Ode to Joy", "none"),
        ("Twinkle", "none"),
        ("Amazing Grace", "none"),
        ("Silent Night", "chords"),
        ("Auld Lang Syne", "beats"),
        ("Row Your Boat", "chords"),
    ],
)
def test_plain_tune_has_its_written_values(name, accompaniment):
    rhythm = assert_as_written(play_tune(name, accompaniment))
    assert not rhythm.is_swung and not rhythm.fermata_ticks


@pytest.mark.parametrize("name", ["3+3+2", "3+3+2, fast", "Charleston"])
def test_steady_syncopation_is_not_evened_out(name):
    assert_as_written(play_pattern(name))


UNANCHORED = pytest.mark.xfail(strict=True, reason="with no struck downbeat, the bar lines drift")


@pytest.mark.parametrize("phrase_quarters", [16, pytest.param(100, marks=UNANCHORED)])
def test_anticipated_chords_are_written_an_eighth_early(phrase_quarters):
    """Every downbeat is anticipated, except the first of a phrase."""
    rows = []
    for onset, length, pitch in list_pattern_rows((1.5, 1.5, 1)):
        start, end = (x - 0.5 * (x % 4 == 0 < x % phrase_quarters) for x in (onset, onset + length))
        rows.append((start, end - start, pitch))
    assert_as_written(play_rows("", rows, "4/4", 76))


def test_hesitations_and_a_stop_add_no_beat():
    assert_as_written(
        delay_notes(play_tune("Ode to Joy", "chords"), {8: 0.5, 21: 0.7, 36: 3, 52: 0.4})
    )


def test_held_note_gets_a_fermata_and_no_beat():
    rhythm = assert_as_written(delay_notes(play_tune("Auld Lang Syne", "chords"), {15: 1.5}))
    assert rhythm.fermata_ticks == (48 + 12 * 48,)


def test_silence_of_hours_is_a_few_bars():
    reference = delay_notes(play_tune("Twinkle", "chords"), {46: 72_000})
    assert len(estimate_rhythm(reference.notes, make_pedal()).bars) <= 16


def play_blues(midpoint):
    """Twelve bars of eighths over a walking bass. Off-beats are at `midpoint` of the beat."""
    rows = []
    for bar, root in enumerate([0, 0, 0, 0, 5, 5, 0, 0, 7, 5, 0, 0]):
        walk = (0, 4, 7, 9) if bar % 2 == 0 else (10, 9, 7, 4)
        rows += [(4 * bar + i, 1, 36 + root + x) for i, x in enumerate(walk)]
        riff = (72, 75, 77, 78, 79, 82, 79, 77) if bar % 2 == 0 else (75, 72, 70, 72)
        rows += [(4 * bar + i / 2, 0.5, pitch) for i, pitch in enumerate(riff)]
    onset, length, pitch = np.array(sorted(rows)).T
    played = 0.5 * (onset + (onset % 1 > 0) * (midpoint - 0.5))
    played += np.random.default_rng(0).normal(1, 0.008, len(rows))
    return make_notes(played, played + 0.35 * length, pitch), 48 * onset[
        np.lexsort((pitch, played))
    ]


@pytest.mark.parametrize("midpoint", [0.6, 2 / 3])
def test_swing_is_heard_and_written_as_plain_eighths(midpoint):
    notes, expected = play_blues(midpoint)
    rhythm = estimate_rhythm(notes, make_pedal())
    assert rhythm.is_swung and rhythm.time_signature == TimeSignature(4, 4)
    assert rhythm.onset_tick.tolist() == expected.tolist()


def test_swing_hint_overrides_what_is_heard():
    assert estimate_rhythm(play_blues(0.5)[0], make_pedal(), swing=True).is_swung
    assert not estimate_rhythm(play_blues(0.5)[0], make_pedal()).is_swung
    rhythm = estimate_rhythm(play_blues(2 / 3)[0], make_pedal(), swing=False)
    beat_ticks = rhythm.time_signature.beat_ticks
    assert not rhythm.is_swung
    assert set(rhythm.onset_tick % beat_ticks) == {0, 2 * beat_ticks // 3}


def test_steady_hint_writes_an_extra_beat_that_is_otherwise_a_pause():
    rows = list_tune_rows(TUNES["Lightly Row"], "chords")
    reference = play_rows("", [(x + (x >= 32), *rest) for x, *rest in rows], "4/4", 120)
    rhythm = estimate_rhythm(reference.notes, make_pedal(), steady=True)
    assert np.ptp(rhythm.onset_tick) == 48 * np.ptp(reference.links["quarter"])
