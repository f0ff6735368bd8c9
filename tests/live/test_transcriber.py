import pickle

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings, strategies as st

import pianotrans
from pianotrans import LiveTranscriber, PianotransError
from pianotrans.live.events import convert_events_to_notes
from pianotrans.music.notes import make_notes
from tests.synthesis import RATE, SAMPLES, TUNE, compute_onset_f1, synthesize_notes

SHORT_TUNE = make_notes([0.1, 0.4], [0.3, 0.9], [60, 67], 70)


def run_stream(samples, rate=RATE, block_size=None, **options):
    """Return the events, and the stream's time when each was returned."""
    transcriber, parts, return_sec = LiveTranscriber(rate, **options), [], []
    size = block_size or round(0.02 * rate)
    for block in [*np.split(samples, range(size, len(samples), size)), None]:
        parts.append(transcriber.finish() if block is None else transcriber.process(block))
        return_sec += [transcriber.time_sec] * len(parts[-1])
    events = np.concatenate(parts)
    assert_well_formed(events)
    return events, np.array(return_sec)


def assert_well_formed(events):
    """Times never decrease, and each key and the pedal alternate between down and up."""
    assert (np.diff(events["time_sec"], prepend=0) >= 0).all()
    for pitch in np.unique(events["pitch"]):
        rows = events[events["pitch"] == pitch]
        pair = ["note_on", "note_off"] if pitch else ["pedal_down", "pedal_up"]
        assert rows["kind"].tolist() == pair * (len(rows) // 2)
        assert (rows["time_sec"][1::2] > rows["time_sec"][::2]).all()
    velocities = events["velocity"][events["kind"] == "note_on"]
    assert ((velocities >= 1) & (velocities <= 127)).all()


def transcribe_stream(samples, rate=RATE, **options):
    return convert_events_to_notes(run_stream(samples, rate, **options)[0])[0]


def synthesize_speech(seconds):
    """Render syllables: a gliding pulse train through three formants, with abrupt starts."""
    rng, syllables = np.random.default_rng(0), []
    while sum(map(len, syllables)) < seconds * RATE:
        length = int(rng.uniform(0.12, 0.3) * RATE)
        pitch_hz = np.linspace(*rng.uniform(110, 220, 2), length)
        formants_hz = rng.uniform([300, 900, 2300], [800, 2000, 3000])
        phase, voice = 2 * np.pi * np.cumsum(pitch_hz) / RATE, np.zeros(length)
        for number in range(1, 30):
            gain = (1 / np.hypot(1, (number * pitch_hz[:, None] - formants_hz) / 90)).sum(axis=1)
            voice += gain * np.sin(number * phase) / number
        envelope = np.sin(np.linspace(0, np.pi, length)) ** 0.4
        syllables += [0.1 * voice * envelope, np.zeros(int(rng.uniform(0.02, 0.2) * RATE))]
    return np.concatenate(syllables)[: int(seconds * RATE)].astype(np.float32)


@pytest.fixture(scope="module")
def short_tune():
    return synthesize_notes(SHORT_TUNE, 0.7)


@pytest.fixture(scope="module")
def short_events(short_tune):
    return run_stream(short_tune, block_size=len(short_tune))[0]


@pytest.mark.parametrize("latency", [110, 210])
def test_notes_are_returned_within_the_latency(tune, latency):
    events, return_sec = run_stream(tune, latency=latency)
    notes, pedal = convert_events_to_notes(events)
    assert compute_onset_f1(TUNE, notes) == 1
    assert np.sort(notes["duration_sec"]) == pytest.approx(np.sort(TUNE["duration_sec"]), abs=0.1)
    assert len(pedal) == 0
    delays_ms = 1000 * (return_sec - events["time_sec"])[events["kind"] == "note_on"]
    assert delays_ms[0] < 400  # The first note must be shown to be a piano's.
    assert delays_ms[1:].max() <= latency


def test_real_recording_gives_the_notes_and_pedal_of_transcribe():
    rate = soundfile.info(SAMPLES / "mozart.wav").samplerate
    samples, _ = soundfile.read(SAMPLES / "mozart.wav", 8 * rate, dtype="int16")
    offline = pianotrans.transcribe(samples, rate)
    live = pianotrans.Performance(*convert_events_to_notes(run_stream(samples, rate)[0]))
    scores = pianotrans.evaluate(offline, live).raw
    assert scores["onset"].f1 > 0.93
    assert scores["frame"].f1 > 0.85
    assert live.notes["velocity"].mean() == pytest.approx(offline.notes["velocity"].mean(), abs=6)


@settings(max_examples=8)
@given(st.lists(st.integers(0, 15_000), max_size=60))
def test_events_do_not_depend_on_block_sizes(short_tune, short_events, boundaries):
    transcriber = LiveTranscriber(RATE)
    parts = [transcriber.process(block) for block in np.split(short_tune, sorted(boundaries))]
    assert np.concatenate([*parts, transcriber.finish()]).tolist() == short_events.tolist()


def test_finish_releases_a_key_that_is_down(short_events):
    assert short_events[["kind", "pitch"]].tolist() == [
        *(("note_on", 60), ("note_off", 60)),
        *(("note_on", 67), ("note_off", 67)),
    ]
    assert 0.65 < short_events["time_sec"][-1] <= 0.7  # The stream ends at 0.7 s.


def test_finish_returns_a_note_within_the_last_latency(short_tune):
    assert transcribe_stream(short_tune[: round(0.52 * RATE)])["pitch"].tolist() == [60, 67]


def test_repeated_key_is_released_before_each_strike():
    onsets = 0.1 + 0.16 * np.arange(5)
    truth = make_notes(onsets, onsets + 0.08, [64] * 5, 80)
    assert compute_onset_f1(truth, transcribe_stream(synthesize_notes(truth, 1.1))) == 1


@pytest.mark.parametrize(
    "rate, convert",
    [
        (11_025, lambda x: x),  # A hop is not a whole number of samples.
        (48_000, lambda x: np.column_stack([x, -x])),
        (19_200, lambda x: np.column_stack([0 * x, x, x]) + 0.3),
        (RATE, lambda x: (x * 2**15).astype(np.int16)),
        (RATE, lambda x: x * 1e-3),
    ],
)
def test_sample_format_does_not_change_the_notes(short_tune, rate, convert):
    notes = transcribe_stream(convert(soxr.resample(short_tune, RATE, rate)), rate)
    assert notes["pitch"].tolist() == [60, 67]
    assert notes["onset_sec"] == pytest.approx([0.1, 0.4], abs=0.02)


@pytest.mark.parametrize("cents", [-45, 30])
def test_tuning_is_tracked_from_the_first_note(cents):
    notes = transcribe_stream(synthesize_notes(SHORT_TUNE, 0.7, cents=cents))
    assert notes["pitch"].tolist() == [60, 67]


@pytest.mark.parametrize("decoder", ["learned", "threshold"])
def test_noise_and_speech_before_the_first_note_give_no_notes(short_tune, decoder):
    hiss = np.random.default_rng(0).normal(0, 3e-4, RATE).astype(np.float32)
    samples = np.concatenate([0 * hiss[: RATE // 2], hiss, synthesize_speech(2), hiss, short_tune])
    notes = transcribe_stream(samples, decoder=decoder)
    assert notes["onset_sec"][0] == pytest.approx(4.6, abs=0.05)
    assert {60, 67} <= set(notes["pitch"].tolist())


def test_loud_speech_does_not_make_later_notes_soft(tune):
    samples = np.concatenate([20 * synthesize_speech(1), tune])
    assert transcribe_stream(samples)["velocity"][-1] == pytest.approx(70, abs=20)


def test_threshold_decoder_keeps_its_minimum_lookahead(short_tune):
    lowest, minimum = (
        run_stream(short_tune, decoder="threshold", latency=x)[0] for x in (110, 190)
    )
    assert lowest.tolist() == minimum.tolist() != []


def test_rounding_errors_in_silence_give_no_notes(short_tune):
    assert len(transcribe_stream(-(short_tune < 0).astype(np.int16))) == 0


def test_times_and_memory_are_unchanged_after_an_hour(short_tune, short_events):
    transcriber, sizes = LiveTranscriber(RATE), []
    for _ in range(2):
        events = np.concatenate([transcriber.process(short_tune), transcriber.skip([])])
        sizes.append(len(pickle.dumps([transcriber._samples, transcriber._events])))
        assert events["pitch"][events["kind"] == "note_on"].tolist() == [60, 67]
        assert events["time_sec"][0] % 3600 == pytest.approx(short_events["time_sec"][0], abs=0.005)
        transcriber.skip(np.zeros(10 * RATE - len(short_tune), np.float32))
        for _ in range(359):
            transcriber.skip(np.zeros(10 * RATE, np.float32))
    assert transcriber.time_sec == 7200
    assert sizes[1] < 1.01 * sizes[0]


def test_skip_releases_every_key(short_tune):
    transcriber = LiveTranscriber(RATE)
    parts = [transcriber.process(short_tune), transcriber.skip(short_tune)]
    assert parts[1][["kind", "pitch"]].tolist() == [("note_off", 67)]
    assert len(transcriber.finish()) == 0


def test_empty_stream_has_no_events():
    transcriber = LiveTranscriber(RATE)
    assert transcriber.process([]).dtype.names == ("time_sec", "kind", "pitch", "velocity")
    assert len(transcriber.finish()) == len(transcriber.finish()) == 0
    with pytest.raises(PianotransError, match="finished"):
        transcriber.process(np.zeros(10))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"sample_rate": 0}, "sample_rate"),
        ({"sample_rate": RATE, "latency": 0.2}, "from 110 to 500"),
        ({"sample_rate": RATE, "end": 3}, "do not apply"),
        ({"sample_rate": RATE, "decoder": "other"}, "decoder"),
    ],
)
def test_invalid_option_is_refused(options, message):
    with pytest.raises(PianotransError, match=message):
        LiveTranscriber(**options)


@pytest.mark.parametrize(
    "block, message",
    [
        (np.full(10, np.nan), "NaN"),
        (np.zeros((10, 2)), "earlier blocks had 1"),
        (np.zeros((2, 1000)), "channels, last"),
        (b"bytes", "real numbers"),
    ],
)
def test_invalid_block_is_refused_and_not_consumed(block, message):
    transcriber = LiveTranscriber(RATE)
    transcriber.process(np.zeros(10))
    with pytest.raises(PianotransError, match=message):
        transcriber.process(block)
    assert transcriber.time_sec == 10 / RATE
