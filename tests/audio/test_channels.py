"""Channels add their powers, and no output loses a partial to cancellation."""

import numpy as np
import pytest

import pianotrans
from pianotrans.audio.recording import open_recording
from pianotrans.audio.sources import CHUNK_SAMPLES
from pianotrans.audio.spectrogram import SAMPLE_RATE, compute_band_magnitudes
from pianotrans.music.notes import make_notes
from tests.synthesis import RATE, TUNE, compute_onset_f1, synthesize_notes


def make_noise(*shape):
    return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)


def read_channels(samples, rate=RATE):
    with open_recording(samples, rate) as recording:
        return recording.read_channels(0, round(recording.end_sec * SAMPLE_RATE))


def test_band_magnitude_is_root_mean_power_over_channels():
    samples = make_noise(3, 9000)
    powers = [compute_band_magnitudes(channel, 440) ** 2 for channel in samples]
    expected = np.sqrt(np.mean(powers, axis=0))
    np.testing.assert_allclose(compute_band_magnitudes(samples, 440), expected, rtol=1e-4)


def test_equal_channels_are_stored_once(tune):
    np.testing.assert_array_equal(read_channels(np.array([tune, tune])), read_channels(tune))
    assert len(read_channels(tune)) == 1


def test_channels_that_diverge_after_several_chunks_stay_aligned():
    samples = make_noise(2, 4 * CHUNK_SAMPLES)
    samples[1, : 2 * CHUNK_SAMPLES + 99] = samples[0, : 2 * CHUNK_SAMPLES + 99]
    expected = np.vstack([read_channels(channel) for channel in samples])
    np.testing.assert_allclose(read_channels(samples), expected, atol=1e-3)


def test_surround_is_folded_to_two_channels_without_cancellation():
    signal = make_noise(4 * CHUNK_SAMPLES)
    samples = np.array([signal, 0 * signal, signal, 0 * signal])
    samples[2, 2 * CHUNK_SAMPLES :] *= -1
    channels = read_channels(samples)
    assert len(channels) == 2
    assert channels[0].std() == pytest.approx(read_channels(signal).std(), rel=0.01)


def test_polarity_flip_midway_changes_neither_notes_nor_audio_nor_strings(tune):
    mono = np.tile(tune, 4)
    stereo = np.array([mono, mono])
    stereo[1, 3 * len(tune) :] *= -1
    expected, actual = (pianotrans.transcribe(x, sample_rate=RATE) for x in (mono, stereo))
    assert len(actual.notes) == 4 * len(TUNE)
    assert compute_onset_f1(expected, actual) == 1
    expected, actual = expected.select(9), actual.select(9)
    error = actual.audio().samples - expected.audio().samples
    assert np.linalg.norm(error) < 0.02 * np.linalg.norm(expected.audio().samples)
    np.testing.assert_allclose(actual.strings()["cents"], expected.strings()["cents"], atol=0.5)


def test_mono_mix_keeps_a_partial_that_is_out_of_phase():
    mono = synthesize_notes(make_notes([0.3], [1.5], [81], 70), rate=SAMPLE_RATE)
    stereo = np.array([mono, np.roll(mono, 11)])  # Half a period of A5.
    assert stereo.mean(axis=0).std() < 0.7 * mono.std()
    with open_recording(stereo, SAMPLE_RATE) as recording:
        mixed = recording.read_mono(0, len(mono))
        blocks = [recording.read_mono(0, 7001), recording.read_mono(7001, len(mono))]
    assert mixed.std() == pytest.approx(mono.std(), rel=0.03)
    np.testing.assert_allclose(np.concatenate(blocks), mixed, atol=1e-6)
