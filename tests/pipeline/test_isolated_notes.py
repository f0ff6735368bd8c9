"""Notes with little context: after digital silence, at the first sample, or on the lowest key."""

import numpy as np

import pianotrans
from pianotrans.analysis.evaluation import match_notes
from pianotrans.music.notes import make_notes
from tests.synthesis import RATE, TUNE, compute_onset_f1, synthesize_notes


def find_missed_pitches(pitches, onset_sec, *, after_zeros=False):
    """Transcribe each pitch alone, and return those that do not give exactly their own note."""
    missed = []
    for pitch in pitches:
        note = make_notes([onset_sec], [onset_sec + 1], [pitch], 70)
        samples = synthesize_notes(note)
        if after_zeros:
            samples[: round(onset_sec * RATE)] = 0
        if compute_onset_f1(note, pianotrans.transcribe(samples, sample_rate=RATE)) < 1:
            missed.append(pitch)
    return missed


def test_note_after_digital_silence():
    assert find_missed_pitches(range(36, 97, 6), 1.0, after_zeros=True) == []


def test_bass_note_at_first_sample():
    assert find_missed_pitches(range(24, 49, 4), 0.0) == []


def test_isolated_a0():
    assert find_missed_pitches([21], 0.5) == []


def test_ascending_scale_over_88_keys():
    onsets = 0.3 + 0.4 * np.arange(88)
    scale = make_notes(onsets, onsets + 0.3, np.arange(21, 109), 75)
    notes = pianotrans.transcribe(synthesize_notes(scale), sample_rate=RATE).notes
    assert match_notes(scale, notes).shape[1] == 88


def test_g4_on_third_partial_of_c3():
    notes = TUNE.copy()
    notes["pitch"][notes["pitch"] == 50] = 48
    result = pianotrans.transcribe(synthesize_notes(notes), sample_rate=RATE)
    assert compute_onset_f1(notes, result) == 1
