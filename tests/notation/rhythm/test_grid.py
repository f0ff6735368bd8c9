import numpy as np
import pytest

from benchmarks.plain_tunes import TUNES, list_tune_rows
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.estimation import estimate_rhythm

TEMPO_MAP = TempoMap.from_tempos(np.array([0.0, 10, 100]), np.array([0.5, 0.8]))
SYNCOPATED = (np.arange(12)[:, None] * 144 + [0, 24, 72, 96, 112, 128]).ravel()


def estimate_from_ticks(ticks, signatures, **hints):
    onset_sec = TEMPO_MAP.to_seconds(np.divide(ticks, 48))
    notes = make_notes(onset_sec, onset_sec + 0.1, 60 + np.arange(len(ticks)) * 5 % 12)
    return estimate_rhythm(notes, make_pedal(), grid=MetricGrid(TEMPO_MAP, signatures), **hints)


def test_sequenced_file_keeps_ticks_signatures_and_tempo():
    rhythm = estimate_from_ticks(SYNCOPATED, [(0, 3, 4), (24, 2, 2)])
    assert rhythm.is_from_grid
    assert rhythm.onset_tick.tolist() == SYNCOPATED.tolist()
    assert rhythm.bars[["numerator", "denominator"]].tolist() == [(3, 4)] * 8 + [(2, 2)] * 3
    np.testing.assert_allclose(rhythm.beats["time_sec"][9:12], [4.5, 5, 5.8])


def test_playing_to_a_metronome_is_rounded_to_its_grid():
    ticks = (np.arange(16)[:, None] * 192 + [0, 48, 72, 96, 132, 144]).ravel()
    rhythm = estimate_from_ticks(
        192 + ticks + np.random.default_rng(0).normal(0, 1.3, len(ticks)), []
    )
    assert rhythm.is_from_grid
    assert rhythm.onset_tick.tolist() == ticks.tolist()


def test_short_first_signature_becomes_upbeat():
    rhythm = estimate_from_ticks(np.r_[0, 48 + SYNCOPATED], [(0, 1, 4), (1, 3, 4)])
    assert rhythm.bars[:2].tolist() == [(0, 0, 48, 3, 4), (1, 48, 144, 3, 4)]
    assert rhythm.beats[:2].tolist() == [(0, 3, 0.0, 0), (1, 1, 0.5, 48)]


def test_hints_replace_the_bar_lines_of_the_file():
    rhythm = estimate_from_ticks(SYNCOPATED, [], time_signature=TimeSignature(3, 4), upbeat_beats=1)
    assert rhythm.is_from_grid
    assert rhythm.bars["tick_count"].tolist() == [48] + [144] * 12


def test_grid_is_ignored_for_another_tempo_or_a_contradicting_hint():
    assert not estimate_from_ticks(SYNCOPATED * 1.0731, [(0, 3, 4)]).is_from_grid
    assert not estimate_from_ticks(SYNCOPATED, [(0, 3, 4)], tempo_bpm=160).is_from_grid


def estimate_from_rows(rows, quarter_sec, grid, **hints):
    """Return the rhythm of exactly timed rows from 0 s, and each note's written tick."""
    onset, duration, pitch = np.array(sorted(rows, key=lambda row: row[::2])).T
    onset -= onset[0]
    notes = make_notes(quarter_sec * onset, quarter_sec * (onset + duration), pitch)
    return estimate_rhythm(notes, make_pedal(), grid=grid, **hints), np.round(48 * onset).tolist()


@pytest.mark.parametrize("bpm", [80, 90, 160])
def test_take_at_another_tempo_than_the_files_default_is_tracked(bpm):
    rows = list_tune_rows(TUNES["Kuckuck"], "beats")
    rhythm, expected = estimate_from_rows(rows, 60 / bpm, MetricGrid.from_bpm(120))
    assert not rhythm.is_from_grid and rhythm.time_signature == TimeSignature(3, 4)
    assert rhythm.onset_tick.tolist() == expected


def test_tempo_hint_overrides_a_grid_at_a_similar_tempo():
    rows = list_tune_rows(TUNES["Ode to Joy"], "chords")
    assert not estimate_from_rows(rows, 0.5, MetricGrid.from_bpm(120), tempo_bpm=90)[0].is_from_grid


@pytest.mark.parametrize(("name", "bar_ticks"), [("Auld Lang Syne", 192), ("Amazing Grace", 144)])
def test_upbeat_at_the_start_of_a_file_in_common_time_is_found(name, bar_ticks):
    rows = list_tune_rows(TUNES[name], "chords")
    rhythm, expected = estimate_from_rows(
        rows, 0.6, MetricGrid(TempoMap.from_bpm(100), [(0, 4, 4)])
    )
    assert rhythm.is_from_grid and rhythm.onset_tick.tolist() == expected
    assert rhythm.bars["tick_count"][:3].tolist() == [48, bar_ticks, bar_ticks]


def test_quintuplets_keep_the_grid():
    rows = [(i / 5, 0.2, 60 + 2 * (i % 5)) for i in range(80)] + [(i, 1, 48) for i in range(16)]
    rhythm, _ = estimate_from_rows(rows, 0.5, MetricGrid.from_bpm(120))
    assert rhythm.is_from_grid and rhythm.bars["tick_count"].tolist() == [192] * 4


def test_time_signature_hint_replaces_all_of_the_files():
    rhythm = estimate_from_ticks(
        SYNCOPATED, [(0, 4, 4), (24, 3, 4)], time_signature=TimeSignature(3, 4)
    )
    assert rhythm.is_from_grid and rhythm.bars["tick_count"].tolist() == [144] * 12


@pytest.mark.parametrize(("swing", "off_beat_tick"), [(None, 24), (False, 32)])
def test_sequenced_swing_is_written_as_plain_eighths(swing, off_beat_tick):
    rhythm = estimate_from_ticks((48 * np.arange(16)[:, None] + [0, 32]).ravel(), [], swing=swing)
    assert rhythm.is_from_grid and rhythm.is_swung == (swing is None)
    assert set(rhythm.onset_tick % 48) == {0, off_beat_tick}


def test_silence_of_hours_on_a_grid_is_a_few_bars():
    assert len(estimate_from_ticks(np.r_[SYNCOPATED, 4_800_000], [(0, 3, 4)]).bars) <= 17
