"""Test data with known notes, and the command line in a subprocess."""

import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

import pianotrans
from benchmarks.synthesis import (
    RATE as RATE,
    make_musicxml as make_musicxml,
    make_random_bars as make_random_bars,
    simulate_performance as simulate_performance,
    synthesize_notes as synthesize_notes,
)
from pianotrans.music.notes import make_notes

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples"
DATA = ROOT.parent / "shared" / "data"
TUNE = make_notes([0.3, 0.8, 1.3, 1.3, 1.9], [0.7, 1.2, 1.8, 1.8, 2.5], [60, 64, 50, 67, 73], 70)


def encode_audio(path, samples, rate, codec, *, form=None, bits=96_000, video=False):
    if codec == "mp3":
        soundfile.write(path, soxr.resample(samples, rate, 44_100), 44_100, format="MP3")
        return path
    with av.open(str(path), "w", format=form) as container:
        if video:
            video_stream = container.add_stream("mpeg4", rate=5)
            video_stream.codec_context.width = video_stream.codec_context.height = 32
        if samples is not None:
            audio_stream = container.add_stream(codec, rate=48_000 if codec == "libopus" else rate)
            audio_stream.codec_context.layout, audio_stream.codec_context.bit_rate = "mono", bits
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux(audio_stream.encode(frame) + audio_stream.encode(None))
        if video:
            blank_frame = av.VideoFrame.from_ndarray(
                np.zeros((32, 32, 3), np.uint8), format="rgb24"
            )
            container.mux(video_stream.encode(blank_frame) + video_stream.encode(None))
    return path


def compute_onset_f1(truth, result):
    performances = (
        x if isinstance(x, pianotrans.Performance) else pianotrans.Performance(x)
        for x in (truth, result)
    )
    return pianotrans.evaluate(*performances).raw["onset"].f1


def make_command(*arguments):
    return [sys.executable, "-m", "pianotrans", *map(str, arguments)]


def run_command(*arguments, status=0, **options):
    """Run the command in a subprocess, and assert its exit `status`."""
    process = subprocess.run(
        make_command(*arguments), capture_output=True, encoding="utf-8", timeout=300, **options
    )
    assert process.returncode == status, process.stderr
    assert "Traceback" not in process.stderr
    return process
