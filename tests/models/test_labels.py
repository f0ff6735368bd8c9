"""Targets from the teacher's labels of real recordings."""

import numpy as np
import pytest
import soundfile

import pianotrans
from models.transcription.excerpts import draw_excerpt
from models.transcription.labels import load_labels, write_student_labels
from models.transcription.targets import average_targets, make_targets, mask_notes, mix_targets
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.decoding import evidence as ev
from pianotrans.music.notes import crop_notes, make_notes, make_pedal
from tests.synthesis import TUNE, compute_onset_f1, synthesize_notes

FRAMES = range(50)


def make_note_target(pitches, velocity=64, pedal=((), ())):
    notes = make_notes([0.2] * len(pitches), [0.4] * len(pitches), pitches, velocity)
    return make_targets(notes, make_pedal(*pedal), 0, FRAMES)


def test_note_of_one_pass_in_two_has_half_the_onset_and_its_whole_force():
    planes = ev.get_planes(
        average_targets([make_note_target([21, 22], 90), make_note_target([21])])
    )
    expected = [[0, 0.5, 1, 0.5, 0], [0, 0.25, 0.5, 0.25, 0]]
    np.testing.assert_allclose(planes[ev.ONSET, :2, 8:13], expected)
    assert planes[ev.TIMBRE, 1, 10] == pytest.approx(2 * planes[ev.TIMBRE, 0, 10])
    assert planes[ev.TIMBRE, 1, 10] > 0


def test_disputed_note_is_masked_on_its_key_alone():
    target = make_note_target([21])
    mask_notes(target, make_notes([0.6], [0.8], [22]), FRAMES)
    is_masked = np.isnan(ev.get_planes(target)[: ev.LEVEL])
    assert np.flatnonzero(is_masked[ev.ONSET, 1]).tolist() == list(range(27, 33))
    assert np.flatnonzero(is_masked[ev.SOUNDING, 1]).tolist() == list(range(27, 43))
    assert np.flatnonzero(is_masked.any(axis=(0, 2))).tolist() == [1]


def test_mix_has_the_notes_of_both_sounds_and_the_pedal_where_they_agree():
    louder, softer = (
        make_note_target([21], 90, ([0], [0.6])),
        make_note_target([22], 40, ([0], [0.8])),
    )
    target = mix_targets(louder, softer)
    planes = ev.get_planes(target)
    assert planes[ev.ONSET, :3, 10].tolist() == [1, 1, 0]
    assert planes[ev.TIMBRE, 0, 10] > 0 > planes[ev.TIMBRE, 1, 10]
    np.testing.assert_array_equal(target[ev.PEDAL_ROW, [15, 35, 45]], [1, np.nan, 0])


@pytest.fixture(scope="module")
def audio_path(tmp_path_factory):
    """A recording of TUNE whose teacher is 10 ms late, and misses the last note."""
    path = tmp_path_factory.mktemp("data") / "unlabelled" / "tune.flac"
    path.parent.mkdir()
    soundfile.write(path, synthesize_notes(TUNE, rate=SAMPLE_RATE), SAMPLE_RATE)
    write_student_labels(path)
    notes = TUNE[:-1].copy()
    notes["onset_sec"] += 0.01
    np.savez(path.with_suffix(".teacher+0.npz"), notes=notes, pedal=make_pedal())
    return path


def test_labels_lose_the_lag_and_dispute_the_missed_note(audio_path):
    labels = load_labels(audio_path)
    assert abs(np.median(labels.passes[0][0]["onset_sec"] - TUNE["onset_sec"][:-1])) < 0.006
    assert labels.disputed_notes["pitch"].tolist() == [TUNE["pitch"][-1]]


@pytest.mark.parametrize("seed", [3, 8])
def test_labels_follow_the_transposed_excerpt(audio_path, seed):
    excerpt = draw_excerpt(np.random.default_rng(seed), audio_path.parents[1], 4, 0, held_out=False)
    notes = np.concatenate([excerpt.passes[0][0], excerpt.disputed_notes])
    assert notes["pitch"][-1] != TUNE["pitch"][-1]
    truth, _ = crop_notes(notes, make_pedal(), -0.01, 4)
    truth["onset_sec"] = truth["onset_sec"].clip(min=0)
    assert compute_onset_f1(truth, pianotrans.transcribe(excerpt.sound, SAMPLE_RATE)) == 1
