import io

import numpy as np
import pytest
import soundfile

from pianotrans import PianotransError
from pianotrans.live.pipe_decoding import decode_pipe
from pianotrans.live.sample_buffer import convert_block

RATE = 8000
SAMPLES = np.random.default_rng(0).integers(-100, 100, (RATE, 2)) / 128


class SlowPipe(io.RawIOBase):
    """Returns at most 37 bytes for each read, which splits the header and the samples."""

    def __init__(self, content):
        self.source = io.BytesIO(content)

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[:37])


def encode_samples(file_format="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, SAMPLES, RATE, subtype, format=file_format)
    return file.getvalue()


def decode_content(content):
    chunks = list(decode_pipe(SlowPipe(content), "pipe"))
    assert {chunk.rate for chunk in chunks} == {RATE}
    return convert_block(np.hstack([chunk.samples for chunk in chunks]).T, None).T


@pytest.mark.parametrize(
    "file_format, subtype",
    [
        *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "DOUBLE")),
        *(("WAVEX", "PCM_32"), ("FLAC", "PCM_16"), ("AU", "PCM_16")),
    ],
)
def test_formats_are_decoded_exactly(file_format, subtype):
    assert np.array_equal(decode_content(encode_samples(file_format, subtype)), SAMPLES)


def test_compressed_wav_is_decoded():
    assert decode_content(encode_samples(subtype="ULAW")) == pytest.approx(SAMPLES, abs=0.03)


@pytest.mark.parametrize("size", [0, 0x8000_0000, 0xFFFF_FFFF])
def test_placeholder_length_is_ignored(size):
    content = encode_samples()
    content = content[:40] + size.to_bytes(4, "little") + content[44:]
    assert np.array_equal(decode_content(content), SAMPLES)


def test_metadata_after_a_stated_length_is_not_audio():
    assert np.array_equal(decode_content(encode_samples() + b"LIST\4\0\0\0INFO"), SAMPLES)


def test_first_sample_is_yielded_without_waiting_for_more():
    pipe = SlowPipe(encode_samples())
    next(decode_pipe(pipe, "pipe"))
    assert pipe.source.tell() == 44 + 37


@pytest.mark.parametrize("content", [b"<html>" * 500, encode_samples()[:30]], ids=["html", "cut"])
def test_other_content_is_refused(content):
    with pytest.raises(PianotransError, match="pipe: not an audio"):
        decode_content(content)
