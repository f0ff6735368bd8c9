import shutil
import signal
import warnings
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

from pianotrans import PianotransError, PianotransWarning
from pianotrans.audio.file_decoding import decode_file
from pianotrans.live.recorder import AudioRecorder

RATE = 8000
NOISE = np.random.default_rng(0).integers(-(2**15), 2**15, (5 * RATE, 2)).astype(np.int16)
SUFFIXES = [".wav", ".flac"]


def write_blocks(recorder, samples):
    for block in np.array_split(samples, 50):
        recorder.write(block)


def decode_samples(path):
    with warnings.catch_warnings(action="ignore", category=PianotransWarning):
        return np.hstack([chunk.samples for chunk in decode_file(path, "")]).T


@contextmanager
def limit_file_size(byte_count):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("samples", [NOISE, NOISE[:, 0] / np.float32(2**23)])
def test_every_sample_is_stored_exactly(suffix, samples):
    with AudioRecorder(f"take{suffix}", RATE) as recorder:
        write_blocks(recorder, samples)
    stored, rate = soundfile.read(f"take{suffix}", dtype=samples.dtype.name)
    assert rate == RATE
    assert np.array_equal(stored, samples)


@pytest.mark.parametrize("suffix, buffered_count", [(".wav", 0), (".flac", 4096)])
def test_file_is_readable_before_it_is_closed(suffix, buffered_count):
    with AudioRecorder(f"take{suffix}", RATE) as recorder:
        write_blocks(recorder, NOISE)
        stored = decode_samples(shutil.copy(recorder.path, f"copy{suffix}"))
    assert len(stored) >= len(NOISE) - buffered_count
    assert np.array_equal(stored, NOISE[: len(stored)])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_full_disk_leaves_the_audio_so_far(suffix):
    with (
        limit_file_size(100_001),
        pytest.raises(PianotransError, match=f"take{suffix}: File too large"),
        AudioRecorder(f"take{suffix}", RATE) as recorder,
    ):
        write_blocks(recorder, NOISE)
    stored = decode_samples(recorder.path)
    assert len(stored) > 20_000
    assert np.array_equal(stored, NOISE[: len(stored)])


def test_earlier_recording_is_kept(tmp_path):
    soundfile.write("take.wav", NOISE, RATE)
    earlier = (tmp_path / "take.wav").read_bytes()
    with AudioRecorder("take.wav", RATE) as recorder:
        assert (tmp_path / "take.wav").read_bytes() == earlier
        with pytest.warns(PianotransWarning, match="kept-1"):
            recorder.write(NOISE[:10])
    assert (tmp_path / "take.wav.kept-1").read_bytes() == earlier
