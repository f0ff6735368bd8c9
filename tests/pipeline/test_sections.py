"""Recordings whose tuning, level or content changes. Each part must score as it does alone."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
import soundfile
import soxr

import pianotrans
from pianotrans.music.notes import make_notes
from tests.synthesis import RATE, SAMPLES, compute_onset_f1, synthesize_notes

MAX_F1_LOSS = 0.02


class Part(NamedTuple):
    samples: np.ndarray
    truth: np.ndarray
    alone: pianotrans.Performance


def transcribe_samples(samples, **options):
    return pianotrans.transcribe(samples, sample_rate=RATE, **options)


@cache
def load_part(piece, tuning_hz=440, gain_db=0):
    """Return a sample recording, retuned by resampling."""
    samples, rate = soundfile.read(SAMPLES / f"{piece}.wav", dtype="float32")
    samples = soxr.resample(samples, rate * tuning_hz / 440, RATE)
    samples *= 0.05 / samples.std() * 10 ** (gain_db / 20)
    truth = pianotrans.load(SAMPLES / f"{piece}.mid").notes
    truth["onset_sec"] *= 440 / tuning_hz
    return Part(samples, truth, transcribe_samples(samples))


def transcribe_parts(*parts):
    """Transcribe the concatenation, check each part's F1, and return the whole and the parts."""
    result, start_sec = transcribe_samples(np.concatenate([x.samples for x in parts])), 0
    selections = []
    for part in parts:
        truth, end_sec = part.truth.copy(), start_sec + len(part.samples) / RATE
        truth["onset_sec"] += start_sec
        selections.append(result.select(start_sec, end_sec))
        expected_f1 = compute_onset_f1(part.truth, part.alone)
        assert compute_onset_f1(truth, selections[-1]) >= expected_f1 - MAX_F1_LOSS
        start_sec = end_sec
    return result, selections


def count_sections(result):
    return len(result.source_recording.analysis.sections)


@pytest.fixture(scope="module")
def album():
    return transcribe_parts(load_part("mozart", 443), load_part("schubert", 430))


@pytest.mark.parametrize("decoder", ["learned", "threshold"])
def test_ten_seconds_of_music_in_seven_minutes_of_hiss(decoder):
    part, start_sec = load_part("mozart"), 200
    samples = np.random.default_rng(0).normal(0, 0.003, 420 * RATE).astype(np.float32)
    excerpt = samples[start_sec * RATE : (start_sec + 10) * RATE]
    excerpt += part.samples[: len(excerpt)]
    truth = part.truth[part.truth["onset_sec"] < 10]
    expected_f1 = compute_onset_f1(truth, transcribe_samples(excerpt, decoder=decoder))
    truth["onset_sec"] += start_sec
    actual_f1 = compute_onset_f1(truth, transcribe_samples(samples, decoder=decoder))
    assert actual_f1 >= expected_f1 - MAX_F1_LOSS > 0.7


def test_tuning_change_starts_a_section_and_main_section_sets_tuning_hz(album):
    result, _ = album
    assert count_sections(result) == 2
    assert result.tuning_hz == pytest.approx(load_part("schubert", 430).alone.tuning_hz, abs=0.3)


def test_factors_use_the_section_that_covers_most_of_the_range(album):
    result, (first, _) = album
    early, late = result.factors(2, 4), result.factors(25, 27)
    assert late.frequencies_hz / early.frequencies_hz == pytest.approx(430 / 443, abs=0.003)
    for offset, expected in ((-2, early), (2, late)):
        V, W, H, *_ = result.factors(first.end_sec + offset - 3, first.end_sec + offset + 3)
        np.testing.assert_array_equal(W, expected.W)
        assert (W @ H).shape == V.shape


def test_audio_and_strings_use_their_own_section(album):
    _, (first, _) = album
    alone = load_part("mozart", 443).alone
    actual, expected = (x.select(2, 8, pitches=range(70, 109)).audio() for x in (first, alone))
    error = np.linalg.norm(actual.samples - expected.samples)
    assert error < 0.1 * np.linalg.norm(expected.samples)
    actual, expected = (np.median(x.strings()["cents"]) for x in (first, alone))
    assert actual == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("gains_db", [(0, -50), (-50, 0)])
def test_quiet_piece_is_transcribed_with_lower_velocities(gains_db):
    parts = load_part("mozart", gain_db=gains_db[0]), load_part("chopin", gain_db=gains_db[1])
    _, selections = transcribe_parts(*parts)
    loud_index = gains_db.index(0)
    loud, quiet = (selections[index].notes["velocity"] for index in (loud_index, 1 - loud_index))
    assert loud.mean() == pytest.approx(parts[loud_index].alone.notes["velocity"].mean(), abs=2)
    assert quiet.mean() < loud.mean() - 20
    assert quiet.std() > 3


def test_soft_passage_stays_in_its_section_and_stays_soft():
    result, (loud, soft, _) = transcribe_parts(
        *(load_part("mozart", gain_db=x) for x in (0, -18, 0))
    )
    assert count_sections(result) == 1
    assert soft.notes["velocity"].mean() < loud.notes["velocity"].mean() - 20


def test_long_decay_is_not_a_section():
    chord = make_notes([0.3] * 3, [24] * 3, [36, 43, 52], 90)
    result = transcribe_samples(synthesize_notes(chord, rate=RATE))
    assert count_sections(result) == 1
    assert result.notes["onset_sec"].max() < 1
