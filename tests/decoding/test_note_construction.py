import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.ndimage import uniform_filter1d
from scipy.special import logit

from pianotrans.decoding import evidence as ev
from pianotrans.decoding.candidates import (
    PEAK_DTYPE,
    Candidates,
    concatenate_candidates,
    find_candidates,
)
from pianotrans.decoding.learned import VELOCITY_CALIBRATION
from pianotrans.decoding.note_construction import build_notes
from pianotrans.decoding.velocity import estimate_velocities
from pianotrans.music.notes import find_next_onsets, make_pedal

PARAMETERS = ev.DecoderParameters(threshold=0)


def make_random_evidence(seed, frame_count=300):
    shape = ev.EVIDENCE_ROWS, frame_count
    noise = np.random.default_rng(seed).normal(0, 4, shape).astype(np.float32)
    evidence = uniform_filter1d(noise, 3, axis=1)
    ev.get_planes(evidence)[ev.ONSET] -= 5
    return evidence


def decode_notes(blocks, first_frame=0, max_sensitivity=1.0):
    candidates = find_candidates(blocks, first_frame, PARAMETERS, max_sensitivity)
    return build_notes(candidates, candidates.peaks["logit"] > 0, VELOCITY_CALIBRATION)


@pytest.mark.parametrize("seed", range(5))
def test_rejected_candidates_do_not_change_any_note(seed):
    evidence = make_random_evidence(seed, 3000)
    evidence[ev.PEDAL_ROW] = 3 * np.sin(np.arange(3000) / (3 + 20 * seed))
    ev.get_planes(evidence)[[ev.SOUNDING, ev.HELD]] += 0.3 * seed
    notes, _ = decode_notes([evidence])
    assert len(find_candidates([evidence], 0, PARAMETERS).peaks) > 3 * len(notes)
    np.testing.assert_array_equal(notes, decode_notes([evidence], max_sensitivity=0.5)[0])


def test_pedal_press_continues_across_concatenated_candidates():
    peaks = np.zeros(0, PEAK_DTYPE)
    parts = [Candidates(peaks, make_pedal(*x)) for x in [([0, 2], [1, 3]), ([3, 5], [4, 6])]]
    assert concatenate_candidates(parts).pedal.tolist() == [(0, 1), (2, 4), (5, 6)]


@given(st.integers(0, 999), st.lists(st.integers(0, 300), max_size=5))
def test_random_evidence_gives_valid_notes_for_any_block_boundaries(seed, boundaries):
    evidence = make_random_evidence(seed)
    notes, pedal = decode_notes([evidence])
    assert (notes["duration_sec"] > 0).all()
    assert (notes["sounding_sec"] >= notes["duration_sec"]).all()
    assert (
        notes["onset_sec"] + notes["sounding_sec"]
        <= find_next_onsets(notes["onset_sec"], notes["pitch"]) + 1e-9
    ).all()
    assert 1 <= notes["velocity"].min() <= notes["velocity"].max() <= 127
    assert (np.diff(np.ravel(pedal.tolist())) >= 0).all()
    np.testing.assert_array_equal(
        decode_notes(np.split(evidence, sorted(boundaries), axis=1))[0], notes
    )


def test_onset_has_subframe_precision_and_pedal_extends_sound():
    evidence = np.full((ev.EVIDENCE_ROWS, 100), -8, np.float32)
    planes, frames = ev.get_planes(evidence), np.arange(100)
    planes[ev.ONSET, 39] = logit(np.clip(1 - np.abs(frames - 10.3) / 2, 1e-3, 1))
    planes[ev.HELD, 39, 10:30] = planes[ev.SOUNDING, 39, 10:60] = evidence[ev.PEDAL_ROW, 20:60] = 8
    (note,), (press,) = decode_notes([evidence], 50)
    assert note["pitch"] == 60
    assert note["onset_sec"] == pytest.approx(60.3 / 50, abs=1e-3)
    assert note["onset_sec"] + note["duration_sec"] == pytest.approx(1.6, abs=0.02)
    assert (
        note["onset_sec"] + note["sounding_sec"] == press["up_sec"] == pytest.approx(2.2, abs=0.02)
    )


def test_key_offset_is_removed_and_crescendo_is_preserved():
    onsets, keys = np.arange(200) / 5, 40 + np.arange(200) % 4
    crescendo_db = np.linspace(-8, 8, 200)
    peaks = np.zeros(200, PEAK_DTYPE)
    peaks["onset_frame"], peaks["key"] = 50 * onsets, keys
    peaks["level_db"], peaks["timbre_db"] = crescendo_db + 4 * (keys == 41), crescendo_db
    velocities = estimate_velocities(peaks, VELOCITY_CALIBRATION)
    assert velocities[keys == 41].mean() - velocities[keys != 41].mean() < 4
    assert velocities[-20:].mean() - velocities[:20].mean() > 30
