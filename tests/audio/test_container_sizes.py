import io
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from pianotrans import PianotransWarning
from pianotrans.audio.file_decoding import decode_file

pytestmark = pytest.mark.filterwarnings("error::pianotrans.PianotransWarning")

RATE = 48_000
NOISE = np.random.default_rng(0).integers(-9000, 9000, 4 * RATE, dtype=np.int16)


def encode_pcm(samples, container_format):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, "PCM_16", format=container_format)
    return file.getvalue()


def decode_bytes(content, as_path=True):
    Path("audio").write_bytes(content)
    chunks = decode_file("audio" if as_path else io.BytesIO(content), "audio")
    return np.concatenate([chunk.samples[0] for chunk in chunks])


@pytest.mark.parametrize("as_path", [True, False])
@pytest.mark.parametrize("stated_samples", [0, RATE])
@pytest.mark.parametrize("container_format", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "AU"])
def test_audio_beyond_stated_size_is_decoded(container_format, stated_samples, as_path):
    stale_file = encode_pcm(NOISE[:stated_samples], container_format)
    header = stale_file[: len(stale_file) - 2 * stated_samples]
    content = header + encode_pcm(NOISE, container_format)[len(header) :]
    np.testing.assert_array_equal(decode_bytes(content, as_path), NOISE)


@pytest.mark.parametrize(
    "trailer",
    [
        b"iXML" + (5001).to_bytes(4, "little") + b"x" * 5002 + b"cue \4\0\0\0\0\0\0\0",
        b"ID3\3\0\0\0\0\x20\0" + b"x" * 4096,
        b"LIST" + (9000).to_bytes(4, "little") + b"x" * 3000,
        b"\r\n",
    ],
    ids=["chunks", "tag", "truncated chunk", "line end"],
)
def test_metadata_after_audio_is_not_decoded(trailer):
    np.testing.assert_array_equal(decode_bytes(encode_pcm(NOISE, "WAV") + trailer), NOISE)


def test_audio_beyond_stated_size_is_decoded_from_pipe():
    Path("a.wav").write_bytes(encode_pcm(NOISE[:RATE], "WAV") + NOISE[RATE:].tobytes())
    script = "import sys; sys.stdout.buffer.write(open('a.wav', 'rb').read())"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        samples = np.concatenate([chunk.samples[0] for chunk in decode_file(process.stdout, "")])
    np.testing.assert_array_equal(samples, NOISE)


def test_samples_that_resemble_chunk_header_are_decoded():
    samples = NOISE.copy()
    samples[RATE : RATE + 4] = np.frombuffer(b"abcd\x10\0\0\0", np.int16)
    content = encode_pcm(samples[:RATE], "WAV") + samples[RATE:].tobytes()
    np.testing.assert_array_equal(decode_bytes(content), samples)


@pytest.mark.parametrize("as_path", [True, False])
@pytest.mark.parametrize(
    ("container_format", "codec", "options"),
    [
        ("wav", "pcm_s16le", {}),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("w64", "pcm_s16le", {}),
        ("aiff", "pcm_s16be", {}),
        ("au", "pcm_s16be", {}),
        ("caf", "pcm_s16le", {}),
        ("webm", "libopus", {}),
        ("mp4", "aac", {"movflags": "faststart"}),
        ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    ],
)
def test_only_truncated_file_warns(container_format, codec, options, as_path):
    with av.open("intact", "w", format=container_format, options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(NOISE[None], layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    content = Path("intact").read_bytes()
    assert len(decode_bytes(content, as_path)) >= len(NOISE)
    with pytest.warns(PianotransWarning, match=r"cut short at [12]\.\d s"):
        decode_bytes(content[: int(0.61 * len(content))], as_path)
