import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from pianotrans import PianotransWarning
from pianotrans.audio.file_decoding import decode_file, has_audio_stream

pytestmark = pytest.mark.filterwarnings("error::pianotrans.PianotransWarning")

RATE = 48_000


def encode_samples(stream, samples, start_sec=0):
    frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), format="flt", layout="mono")
    frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), start_sec * RATE
    return stream.encode(frame) + stream.encode(None)


def decode_samples(source):
    return np.concatenate([chunk.samples[0] for chunk in decode_file(source, "video")])


@pytest.mark.parametrize(("name", "codec"), [("a.m2ts", "ac3"), ("a.mts", "ac3"), ("a.mpg", "mp2")])
def test_audio_after_high_bit_rate_video_is_found(name, codec):
    rng = np.random.default_rng(0)
    with av.open(name, "w") as container:
        video = container.add_stream("mpeg2video", rate=25, options={"qmax": "2"})
        video.codec_context.width, video.codec_context.height = 320, 240
        audio = container.add_stream(codec, rate=RATE, layout="mono")
        packets = encode_samples(audio, np.sin(np.arange(RATE) / 10) / 2, start_sec=1)
        for pixels in rng.integers(0, 256, (30, 360, 320), np.uint8):
            packets += video.encode(av.VideoFrame.from_ndarray(pixels, format="yuv420p"))
        packets += video.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    assert has_audio_stream(name)
    for source in (name, io.BytesIO(Path(name).read_bytes())):
        samples = decode_samples(source)
        assert np.argmax(np.abs(samples) > 0.2) / RATE == pytest.approx(1, abs=0.015)
        assert len(samples) / RATE == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("default_index", "message"),
    [(1, r"track 2 \(the default\)"), (None, r"track 1 \(none is marked")],
)
def test_default_audio_track_is_selected_and_reported(default_index, message):
    with av.open("a.mkv", "w") as container:
        streams = [container.add_stream("pcm_f32le", rate=RATE, layout="mono") for _ in range(3)]
        if default_index is not None:
            streams[default_index].disposition = av.stream.Disposition.default.value
        for index, stream in enumerate(streams):
            container.mux(encode_samples(stream, np.full(RATE // 10, index / 4)))
    with pytest.warns(PianotransWarning, match=f"3 audio tracks; using {message}"):
        assert decode_samples("a.mkv")[0] == (default_index or 0) / 4


@pytest.mark.parametrize("content", [None, b"", b"onset,offset,pitch\n0,1,60\n", b"RIFF" * 99])
def test_has_audio_stream_is_false_for_other_files(content):
    if content is not None:
        Path("a.txt").write_bytes(content)
    assert not has_audio_stream("a.txt")
