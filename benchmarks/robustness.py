"""Onset F1 of a degraded recording against the transcription of the clean recording.

python -m benchmarks.robustness RECORDING...
"""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
import typer
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

import pianotrans
from benchmarks.tables import print_table
from pianotrans import Performance

SAMPLE_RATE = 44_100


def transcribe_encoded(
    samples: NDArray, file_format: str = "WAV", subtype: str = "PCM_16", rate: int = SAMPLE_RATE
) -> Performance:
    file = io.BytesIO()
    soundfile.write(
        file, soxr.resample(samples, SAMPLE_RATE, rate), rate, subtype, format=file_format
    )
    return pianotrans.transcribe(io.BytesIO(file.getvalue()))


def encode_aac(samples: NDArray, bitrate: int) -> io.BytesIO:
    file, layout = io.BytesIO(), "mono" if samples.shape[1] == 1 else "stereo"
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("aac", rate=SAMPLE_RATE, layout=layout, bit_rate=bitrate)
        assert isinstance(stream, av.AudioStream)
        for start in range(0, len(samples), SAMPLE_RATE):
            planes = np.ascontiguousarray(samples[start : start + SAMPLE_RATE].T, np.float32)
            frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return io.BytesIO(file.getvalue())


def transcribe_with_hum(samples: NDArray) -> Performance:
    phase = 2 * np.pi * 50 * np.arange(len(samples)) / SAMPLE_RATE
    hum = np.sum([np.sin(harmonic * phase) / harmonic for harmonic in range(1, 6)], axis=0)
    return transcribe_encoded(
        samples + (hum * samples.std() / hum.std() * 10 ** (-14 / 20))[:, None]
    )


def transcribe_detuned(samples: NDArray, cents: float) -> Performance:
    """Transcribe at a sample rate that shifts pitch by `cents`, and rescale the onset times."""
    speed = 2 ** (cents / 1200)
    result = pianotrans.transcribe(samples, sample_rate=SAMPLE_RATE * speed)
    notes = result.notes.copy()
    notes["onset_sec"] *= speed
    return replace(result, notes=notes)


def simulate_phone(samples: NDArray) -> io.BytesIO:
    """Band-pass 200 Hz to 5 kHz, compress the dynamic range 3:1, and encode as 24 kbit/s AAC."""
    band = sosfilt(
        butter(4, [200, 5000], "bandpass", fs=SAMPLE_RATE, output="sos"), samples.mean(axis=1)
    )
    band *= (np.abs(uniform_filter1d(band**2, SAMPLE_RATE // 5)) + 0.01 * band.var()) ** (-1 / 3)
    return encode_aac(0.9 * band[:, None] / np.abs(band).max(), 24_000)


DEGRADATIONS: dict[str, tuple[Callable[[NDArray], Performance], float]] = {
    "24-bit FLAC at 96 kHz": (lambda x: transcribe_encoded(x, "FLAC", "PCM_24", 96_000), 99),
    "AIFF at 48 kHz": (lambda x: transcribe_encoded(x, "AIFF", rate=48_000), 99),
    "40 dB quieter, 24-bit": (lambda x: transcribe_encoded(x / 100, subtype="PCM_24"), 99),
    "40 dB quieter, 16-bit": (lambda x: transcribe_encoded(x / 100), 99),
    "A DC offset": (lambda x: transcribe_encoded(x + 0.2), 98),
    "AAC at 96 kbit/s": (lambda x: pianotrans.transcribe(encode_aac(x, 96_000)), 96),
    "MP3, variable rate": (lambda x: transcribe_encoded(x, "MP3", "MPEG_LAYER_III"), 96),
    "One dead channel": (lambda x: transcribe_encoded(x * [1, 0]), 96),
    "Opposite polarity": (lambda x: transcribe_encoded(x * [1, -1]), 96),
    "Mains hum 14 dB under the music": (transcribe_with_hum, 96),
    "40 cents flat": (lambda x: transcribe_detuned(x, -40), 94),
    "30 cents sharp": (lambda x: transcribe_detuned(x, 30), 94),
    "A phone": (lambda x: pianotrans.transcribe(simulate_phone(x)), 88),
}


def main(recordings: list[Path], seconds: float = 30) -> None:
    scores: dict[str, list[float]] = {name: [] for name in DEGRADATIONS}
    for path in recordings:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples = soxr.resample(samples[: int(seconds * rate), [0, -1]], rate, SAMPLE_RATE)
        samples *= 0.7 / np.abs(samples).max()
        clean = transcribe_encoded(samples)
        for name, (transcribe_degraded, _) in DEGRADATIONS.items():
            scores[name].append(
                100 * pianotrans.evaluate(clean, transcribe_degraded(samples)).raw["onset"].f1
            )
    print_table(
        {
            name: {"mean": float(np.mean(f1)), "lowest": min(f1), "target": DEGRADATIONS[name][1]}
            for name, f1 in scores.items()
        }
    )


if __name__ == "__main__":
    typer.run(main)
