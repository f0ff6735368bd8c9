import numpy as np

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
