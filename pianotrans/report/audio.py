"""The page's two sound sources: the recording as MP3, and the timbre of its synthesizer."""

import io

import av
import numpy as np
import soxr

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import LONG, SAMPLE_RATE
from pianotrans.music.keyboard import KEY_COUNT, PITCHES, compute_partial_hz
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import split_range
from pianotrans.templates.piano import COMPRESSION, DECAYS

_MP3_RATE, _MP3_BIT_RATE = 16_000, 48_000
# Level 7 has no noise shaping, and is ten times as fast. With a bit reservoir, the first frames
# after a seek cannot be decoded.
_MP3_OPTIONS = {"compression_level": "7", "reservoir": "0"}
# The delay of LAME and a decoder. FFmpeg's Xing header can understate it, so the file has none.
MP3_DELAY_SEC = 1105 / _MP3_RATE
_BLOCK_SAMPLES = 1 << 18
_LOUDEST_RMS = 0.25
_PARTIAL_COUNT = 10


def encode_mp3(recording: Recording, start_sec: float, end_sec: float) -> bytes:
    """Encode mono MP3 at a constant bit rate, in which browsers seek accurately."""
    gain = np.float32(_LOUDEST_RMS / max(float(recording.energy.max(initial=0)) ** 0.5, 1e-6))
    resampler = soxr.ResampleStream(SAMPLE_RATE, _MP3_RATE, 1)
    sample_range = range(round(start_sec * SAMPLE_RATE), round(end_sec * SAMPLE_RATE))
    blocks, file = split_range(sample_range, _BLOCK_SAMPLES), io.BytesIO()
    with av.open(file, "w", format="mp3", options={"write_xing": "0"}) as container:
        stream = container.add_stream("mp3", _MP3_RATE, _MP3_OPTIONS)
        stream.codec_context.layout, stream.codec_context.bit_rate = "mono", _MP3_BIT_RATE
        for block in blocks:
            samples = gain * recording.read_mono(block.start, block.stop)
            samples = resampler.resample_chunk(samples, block == blocks[-1]).clip(-1, 1)
            if len(samples):
                frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
                frame.sample_rate = _MP3_RATE
                container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def compute_partial_amplitudes(W: Matrix) -> list[list[float]]:
    """Return the relative amplitudes of each key's first partials in the templates `W`."""
    hz = compute_partial_hz(PITCHES[:, None], np.arange(1, _PARTIAL_COUNT + 1))
    bands = np.interp(hz, LONG.band_hz, np.arange(len(LONG.band_hz))).round().astype(int)
    levels = W[:, DECAYS][bands, np.arange(KEY_COUNT)[:, None]] ** (1 / COMPRESSION)
    levels *= hz < LONG.band_hz[-1]
    return (levels / (levels.max(axis=1, keepdims=True) + 1e-30)).astype(float).round(3).tolist()
