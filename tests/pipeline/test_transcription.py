"""End-to-end transcription of audio with known notes."""

import warnings
from difflib import SequenceMatcher

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import lfilter

import pianotrans
from pianotrans import PianotransWarning
from pianotrans.analysis.evaluation import match_notes
from pianotrans.decoding import candidates, decoders
from pianotrans.music.notes import is_pedal_down, make_notes
from pianotrans.pipeline import sections
from tests.synthesis import DATA, RATE, SAMPLES, TUNE, compute_onset_f1, synthesize_notes

parametrize_decoders = pytest.mark.parametrize("decoder", ["learned", "threshold"])


def transcribe_samples(samples, rate=RATE, **options):
    return pianotrans.transcribe(samples, sample_rate=rate, **options)


@pytest.mark.parametrize(
    ("piece", "min_f1"), [("mozart", 0.93), ("schubert", 0.9), ("chopin", 0.85)]
)
def test_accuracy_on_held_out_pianos_and_rooms(piece, min_f1):
    result, truth = (
        pianotrans.transcribe(SAMPLES / f"{piece}.wav"),
        pianotrans.load(SAMPLES / f"{piece}.mid"),
    )
    scores = pianotrans.evaluate(truth, result)
    assert scores.raw["onset"].f1 > min_f1
    assert scores.raw["frame"].f1 > 0.75
    assert abs(scores.lag_sec) < 0.01
    truth_indices, found = match_notes(truth.notes, result.notes)
    assert (
        np.corrcoef(truth.notes["velocity"][truth_indices], result.notes["velocity"][found])[0, 1]
        > 0.75
    )
    times = np.arange(0, truth.end_sec, 0.01)
    assert (is_pedal_down(truth.pedal, times) == is_pedal_down(result.pedal, times)).mean() > 0.65


def test_real_piano_matches_its_score():
    """The first four bars of BWV 846. Each half bar is five notes, and the last three again."""
    chords = [
        [60, 64, 67, 72, 76],
        [60, 62, 69, 74, 77],
        [59, 62, 67, 74, 77],
        [60, 64, 67, 72, 76],
    ]
    expected = [pitch for chord in chords for pitch in 2 * (chord + chord[2:])]
    result = pianotrans.transcribe(SAMPLES / "bach.flac")
    assert SequenceMatcher(None, expected, result.notes["pitch"].tolist()).ratio() > 0.97
    assert np.median(np.diff(result.notes["onset_sec"])) == pytest.approx(0.267, abs=0.01)


@parametrize_decoders
@pytest.mark.parametrize("solver", ["mu", "hals"])
def test_each_decoder_and_solver_transcribes_tune(tune, decoder, solver):
    notes = transcribe_samples(tune, decoder=decoder, solver=solver).notes
    assert compute_onset_f1(TUNE, notes) >= (1 if decoder == "learned" else 0.8)


def test_descending_scale_over_88_keys():
    onsets = 0.3 + 0.4 * np.arange(88)
    scale = make_notes(onsets, onsets + 0.3, np.arange(108, 20, -1), 75)
    assert match_notes(scale, transcribe_samples(synthesize_notes(scale)).notes).shape[1] == 88


@pytest.mark.parametrize(("pitches", "step"), [([72, 74], 0.07), ([65], 0.11)])
def test_trills_and_fast_repeats_give_one_note_per_onset(pitches, step):
    onsets = 0.3 + step * np.arange(20)
    strikes = make_notes(onsets, onsets + 0.6 * step, np.resize(pitches, 20), 70)
    assert compute_onset_f1(strikes, transcribe_samples(synthesize_notes(strikes)).notes) > 0.95


@pytest.mark.parametrize("interval", [12, 19])
def test_recall_of_notes_on_a_partial_of_a_lower_note(interval):
    lower, onsets = np.arange(36, 66), np.tile(0.3 + 0.7 * np.arange(30), 2)
    pairs = make_notes(onsets, onsets + 0.5, np.r_[lower, lower + interval], 70)
    found = transcribe_samples(synthesize_notes(pairs)).notes
    assert match_notes(pairs, found).shape[1] == len(found) > 1.5 * len(lower)


def test_reverberation_causes_no_repeated_onsets():
    chord = make_notes([0.3] * 3, [4] * 3, [48, 64, 67], 80)
    rng = np.random.default_rng(0)
    impulse_response = np.r_[
        1, rng.normal(0, 0.015, 2 * RATE) * np.exp(-3.5 * np.arange(2 * RATE) / RATE)
    ]
    signal = np.fft.irfft(
        np.fft.rfft(synthesize_notes(chord), 8 * RATE) * np.fft.rfft(impulse_response, 8 * RATE)
    )
    assert sorted(transcribe_samples(signal + rng.normal(0, 3e-4, len(signal))).notes["pitch"]) == [
        48,
        64,
        67,
    ]


@parametrize_decoders
@pytest.mark.parametrize(
    "kind", ["silence", "hiss", "rumble", "hum", "offset", "five samples", "empty"]
)
def test_noise_and_silence_give_no_notes(decoder, kind):
    hiss = np.random.default_rng(0).normal(0, 0.01, 5 * RATE)
    signal = {
        "silence": 0 * hiss,
        "hiss": hiss,
        "rumble": lfilter([1], [1, -0.99], hiss),
        "hum": hiss + 0.1 * np.sin(2 * np.pi * 50 * np.arange(len(hiss)) / RATE),
        "offset": 0 * hiss + 0.3,
        "five samples": hiss[:5],
        "empty": hiss[:0],
    }[kind]
    assert len(transcribe_samples(signal, decoder=decoder).notes) == 0


def test_gain_changes_no_note_and_no_velocity_by_more_than_two(mozart):
    samples, rate = soundfile.read(SAMPLES / "mozart.wav")
    quiet = transcribe_samples(samples / 300, rate).notes
    expected, found = match_notes(mozart.notes, quiet)
    assert len(expected) == len(mozart.notes) == len(quiet)
    assert np.abs(mozart.notes["velocity"][expected] - quiet["velocity"][found]).max() <= 2


def test_velocities_are_not_normalized_to_full_range():
    found = pianotrans.transcribe(SAMPLES / "chopin.wav").notes["velocity"]
    truth = pianotrans.load(SAMPLES / "chopin.mid").notes["velocity"]
    assert found.std() < 1.3 * truth.std()


def test_soft_piece_has_no_fortissimo_note():
    assert pianotrans.transcribe(SAMPLES / "chopin.wav").notes["velocity"].max() < 100


@pytest.mark.skipif(not DATA.exists(), reason="needs the real recordings")
def test_soft_real_piece_has_lower_velocities_than_loud_one():
    soft, loud = (
        pianotrans.transcribe(DATA / "recordings" / "maestro" / name, end=30).notes
        for name in ("2006_05.mp3", "2013_17.flac")
    )
    assert soft["velocity"].max() < 100
    assert soft["velocity"].mean() + 10 < loud["velocity"].mean()


@pytest.mark.parametrize("cents", [-40, 30])
def test_tuning_is_estimated(cents):
    result = transcribe_samples(synthesize_notes(TUNE, cents=cents))
    assert 1200 * np.log2(result.tuning_hz / 440) == pytest.approx(cents, abs=4)
    assert compute_onset_f1(TUNE, result.notes) == 1


@pytest.mark.parametrize(("cents", "alternative_semitones"), [(-57, 1), (-50, 1), (38, -1)])
def test_ambiguous_tuning_prefers_flat_and_warns(cents, alternative_semitones):
    with pytest.warns(PianotransWarning, match="ambiguous") as caught:
        result = transcribe_samples(synthesize_notes(TUNE, cents=cents))
    assert 1200 * np.log2(result.tuning_hz / 440) == pytest.approx(cents, abs=4)
    alternative_hz = result.tuning_hz * 2 ** (alternative_semitones / 12)
    assert str(caught[0].message).endswith(f"--tuning {alternative_hz:.1f}")
    assert compute_onset_f1(TUNE, result) == 1


@pytest.mark.parametrize(("cents", "tuning"), [(-40, None), (50, 452.9)])
def test_unambiguous_or_given_tuning_does_not_warn(cents, tuning):
    with warnings.catch_warnings(action="error", category=PianotransWarning):
        result = transcribe_samples(synthesize_notes(TUNE, cents=cents), tuning=tuning)
    assert compute_onset_f1(TUNE, result) == 1


def test_tuning_option_resolves_semitone_ambiguity():
    assert (
        compute_onset_f1(
            TUNE, transcribe_samples(synthesize_notes(TUNE, cents=-101), tuning=415).notes
        )
        == 1
    )


def test_excerpt_keeps_absolute_times(mozart):
    part = pianotrans.transcribe(SAMPLES / "mozart.wav", start=5.1, end=11)
    assert compute_onset_f1(mozart.select(5.1, 11), part) > 0.95
    assert (part.notes["onset_sec"] + part.notes["sounding_sec"]).max() <= 11 + 1e-9


def test_higher_sensitivity_accepts_less_confident_notes():
    strict, lenient = (
        pianotrans.transcribe(SAMPLES / "chopin.wav", sensitivity=s).notes for s in (0.1, 0.9)
    )
    assert len(strict) < len(lenient)
    assert (
        lenient["confidence"].min() < strict["confidence"].min() <= strict["confidence"].max() <= 1
    )


@parametrize_decoders
def test_notes_are_invariant_to_block_size_and_thread_count(decoder, monkeypatch):
    expected = pianotrans.transcribe(SAMPLES / "mozart.wav", decoder=decoder, threads=1)
    multithreaded = pianotrans.transcribe(SAMPLES / "mozart.wav", decoder=decoder, threads=3)
    np.testing.assert_array_equal(multithreaded.notes, expected.notes)
    monkeypatch.setattr(decoders, "_MAX_WINDOW_FRAMES", 104)
    monkeypatch.setattr(sections, "BLOCK_FRAMES", 77)
    monkeypatch.setattr(candidates, "_WINDOW_FRAMES", 131)
    reblocked = pianotrans.transcribe(SAMPLES / "mozart.wav", decoder=decoder)
    for table, other in ((expected.notes, reblocked.notes), (expected.pedal, reblocked.pedal)):
        np.testing.assert_allclose(table.tolist(), other.tolist(), atol=1e-3)


def test_times_do_not_drift_after_long_silence(tune):
    short = soxr.resample(tune, RATE, 11_025)
    signal = np.zeros(400 * 11_025 + len(short), np.float32)
    signal[: len(short)] = signal[-len(short) :] = short
    progress_calls = []
    notes = transcribe_samples(
        signal, 11_025, decoder="threshold", progress=lambda *step: progress_calls.append(step)
    ).notes
    first, last = np.split(notes["onset_sec"], 2)
    np.testing.assert_allclose(last - first, 400, atol=1e-3)
    assert len(progress_calls) > 10
    assert progress_calls[-1][1] == progress_calls[-1][2]


@pytest.mark.skipif(not DATA.exists(), reason="needs the real recordings")
def test_accuracy_on_disklavier_recording():
    stem = DATA / "recordings" / "smd" / "Bach_BWV875-01_002_20090916-SMD"
    result = pianotrans.transcribe(stem.with_suffix(".mp3"), end=15)
    assert pianotrans.evaluate(stem.with_suffix(".mid"), result, end=15).raw["onset"].f1 > 0.95
