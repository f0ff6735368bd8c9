"""Decoding of audio and video files, including damaged ones."""

import io
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

import pianotrans
from pianotrans import PianotransError, PianotransWarning
from pianotrans.audio.file_decoding import decode_file
from tests.synthesis import DATA, RATE, TUNE, compute_onset_f1, encode_audio


def assert_transcribes_to_tune(source, tolerance=0.015, **options):
    notes = pianotrans.transcribe(source, **options).notes
    notes = notes[np.lexsort((notes["pitch"], notes["onset_sec"].round(1)))]
    assert notes["pitch"].tolist() == TUNE["pitch"].tolist()
    np.testing.assert_allclose(notes["onset_sec"], TUNE["onset_sec"], atol=tolerance)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("phone.m4a", "aac", {}),
        ("video.mp4", "aac", {"video": True}),
        ("voice.opus", "libopus", {}),
        ("song.mp3", "mp3", {}),
        ("really-m4a.wav", "aac", {"form": "mp4"}),
        ("Dvořák 月光: #1.flac", "flac", {}),
    ],
)
def test_containers_and_codecs(tmp_path, tune, name, codec, options):
    assert_transcribes_to_tune(encode_audio(tmp_path / name, tune, RATE, codec, **options))


def test_mp3_without_header_is_decoded_completely(tune):
    path = encode_audio(Path("bare.mp3"), tune, RATE, "mp3")
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4)))
    assert pianotrans.transcribe(path).end_sec >= len(tune) / RATE


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_wav_with_placeholder_sizes(wav, size):
    content = wav.read_bytes()
    wav.write_bytes(content[:4] + size + content[8:40] + size + content[44:])
    assert_transcribes_to_tune(wav)


def test_latin_1_tag(wav):
    content, tag = wav.read_bytes(), b"LIST\x14\0\0\0INFOINAM\x08\0\0\0Dvo\xf8\xe1k\0\0"
    size = (len(content) - 8 + len(tag)).to_bytes(4, "little")
    wav.write_bytes(content[:4] + size + content[8:36] + tag + content[36:])
    assert_transcribes_to_tune(wav)


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000, 192_000])
def test_sample_rates(tune, rate):
    assert_transcribes_to_tune(soxr.resample(tune, RATE, rate), sample_rate=rate)


@pytest.mark.parametrize(
    "channels",
    [[1, 0], [1, -1], [1, 1, 0.7, 0, 0.3, 0.3], [1e-4]],
    ids=["dead", "opposed", "5.1", "faint"],
)
def test_channels(tune, channels):
    soundfile.write("mix.wav", tune[:, None] * channels, RATE, "FLOAT")
    assert_transcribes_to_tune("mix.wav")


def test_dc_offset(tune):
    assert_transcribes_to_tune(tune + 0.4, sample_rate=RATE)


def test_all_source_types_give_equal_notes(wav):
    expected, (integers, _) = pianotrans.transcribe(wav).notes, soundfile.read(wav, dtype="int16")
    with open(wav, "rb") as file:
        for source in (str(wav), file, io.BytesIO(wav.read_bytes())):
            np.testing.assert_array_equal(
                pianotrans.transcribe(source).notes["pitch"], expected["pitch"]
            )
    for array in (
        integers,
        integers.astype(int),
        integers / 32768,
        np.array([integers] * 2),
        np.array([integers] * 2).T,
    ):
        notes = pianotrans.transcribe(array, sample_rate=RATE).notes
        np.testing.assert_allclose(notes.tolist(), expected.tolist(), atol=1e-3)


@pytest.mark.parametrize("codec", ["pcm_s16le", "flac", "mp3"])
def test_truncated_file_is_transcribed_with_warning(tune, codec):
    path = encode_audio(
        Path("cut"), tune, RATE, codec, form={"pcm_s16le": "wav", "flac": "flac"}.get(codec, "mp3")
    )
    path.write_bytes(path.read_bytes()[: int(0.6 * path.stat().st_size)])
    with pytest.warns(PianotransWarning, match=r"cut short at 1\.\d s"):
        notes = pianotrans.transcribe(path).notes
    assert compute_onset_f1(TUNE[:2], notes[notes["onset_sec"] < 1.2]) == 1


@pytest.mark.parametrize("codec", ["flac", "aac"])
def test_onsets_after_damaged_packets_are_unshifted(tune, codec):
    path = encode_audio(Path(f"damaged.{'m4a' if codec == 'aac' else codec}"), tune, RATE, codec)
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 1500] = bytes(range(250)) * 6
    path.write_bytes(content)
    with pytest.warns(PianotransWarning, match="damaged"):
        notes = pianotrans.transcribe(path).notes
    assert np.abs(notes["onset_sec"][notes["pitch"] == 73] - 1.9).min() < 0.02


@pytest.mark.parametrize(
    ("create_file", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "empty"),
        (Path.mkdir, "directory"),
        (lambda path: path.write_text("<html>Not found</html>"), "not an audio"),
        (lambda path: encode_audio(path, None, 0, "", form="mp4", video=True), "no audio track"),
        (lambda path: soundfile.write(path, np.full(999, np.nan), RATE, "FLOAT"), "NaN"),
        (lambda path: soundfile.write(path, np.zeros(999), RATE, endian="BIG"), "big-endian"),
        (lambda path: soundfile.write(path, np.zeros(999), 1), "sample rate is 1 Hz"),
        (lambda path: soundfile.write(path, np.zeros((99, 65)), RATE), "65 channels"),
    ],
)
def test_invalid_file_error_names_file_and_cause(create_file, cause):
    create_file(Path("bad.wav"))
    with pytest.raises(PianotransError, match=rf"^bad\.wav: .*{cause}"):
        pianotrans.transcribe("bad.wav")


def test_array_requires_sample_rate(tune):
    with pytest.raises(PianotransError, match="sample_rate"):
        pianotrans.transcribe(tune)


def test_duration_limit_is_checked_before_decoding():
    soundfile.write("long.wav", np.zeros(9), 4000, "PCM_U8")
    header = Path("long.wav").read_bytes()[:40]
    with open("long.wav", "wb") as file:
        file.write(header + b"\xff" * 4)
        file.truncate(25 * 3600 * 4000)
    progress_calls = []
    with pytest.raises(PianotransError, match="longer than the limit of 24 hours"):
        pianotrans.transcribe("long.wav", progress=lambda *step: progress_calls.append(step))
    assert progress_calls == []


@pytest.mark.skipif(not DATA.exists(), reason="needs the collection of file forms")
@pytest.mark.filterwarnings("ignore::pianotrans.PianotransWarning")
def test_files_from_other_programs():
    rejected = set()
    for path in (DATA / "audio-forms" / "made").iterdir():
        try:
            notes = pianotrans.transcribe(path).notes
        except PianotransError:
            rejected.add(path.name)
        else:
            assert path.name == "header-only.wav" or notes["pitch"][:3].tolist() == [60, 64, 67], (
                path
            )
    assert rejected == {"empty.wav", "video-no-audio.mp4"}


@pytest.mark.filterwarnings("error::pianotrans.PianotransWarning")
@pytest.mark.parametrize("drift", [200e-6, -200e-6, 2e-3])
def test_timestamp_drift_inserts_no_silence(drift):
    rate, frame_samples, frame_count = 8000, 800, 1200
    with av.open("drift.mka", "w") as container:
        stream = container.add_stream("pcm_s16le", rate=rate, layout="mono")
        for index in range(frame_count):
            frame = av.AudioFrame.from_ndarray(np.ones((1, frame_samples), "i2"), layout="mono")
            frame.sample_rate, frame.pts = rate, round(index * frame_samples * (1 + drift))
            container.mux(stream.encode(frame))
    assert sum(x.samples.size for x in decode_file("drift.mka", "")) == frame_samples * frame_count
