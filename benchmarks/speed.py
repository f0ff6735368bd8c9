"""Time and memory of the transcribe command, compared with Basic Pitch.

    python -m benchmarks.speed PATH/TO/basic-pitch [--recording FILE]

Runs of the programs are interleaved. Each figure is the median, after one warm-up run.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

import typer

from benchmarks.tables import print_header, print_row
from benchmarks.timing import PIANOTRANS, SAMPLE, ResourceUsage, make_stereo_wav, measure_command

DURATIONS_SEC = (30, 210)
SPEED_TARGETS = {"learned": 4, "threshold": 4}  # Speedup over Basic Pitch.
MEMORY_TARGET_MIB = 400  # For one hour of audio.


def measure_pianotrans(wav: Path, decoder: str) -> ResourceUsage:
    midi = Path(mkdtemp(dir=wav.parent), "out.mid")
    return measure_command([PIANOTRANS, "transcribe", wav, "-o", midi, "--decoder", decoder], midi)


def measure_basic_pitch(wav: Path, command: Path) -> ResourceUsage:
    directory = Path(mkdtemp(dir=wav.parent))
    midi = directory / f"{wav.stem}_basic_pitch.mid"
    return measure_command([command, "--model-serialization", "onnx", directory, wav], midi)


def main(basic_pitch: Path, recording: Path = SAMPLE, runs: int = 5, hour: bool = True) -> None:
    print_header("Audio", "Program", "Seconds", "MiB", "Times faster", "Target")
    with TemporaryDirectory() as directory:
        for duration_sec in DURATIONS_SEC:
            wav = make_stereo_wav(recording, duration_sec, Path(directory, "piece.wav"))
            rounds = [
                [
                    measure_basic_pitch(wav, basic_pitch),
                    *(measure_pianotrans(wav, decoder) for decoder in SPEED_TARGETS),
                ]
                for _ in range(1 + runs)
            ]
            peer, *usages = (
                ResourceUsage(*map(median, zip(*samples, strict=True)))
                for samples in zip(*rounds[1:], strict=True)
            )
            print_row(f"{duration_sec} s", "Basic Pitch", *format_usage(peer), "", "")
            for (decoder, target), usage in zip(SPEED_TARGETS.items(), usages, strict=True):
                speedup = f"{peer.duration_sec / usage.duration_sec:.1f}"
                print_row(f"{duration_sec} s", decoder, *format_usage(usage), speedup, target)
        if hour:
            usage = measure_pianotrans(
                make_stereo_wav(recording, 3600, Path(directory, "hour.wav")), "learned"
            )
            print_row("1 hour", "learned", *format_usage(usage), "", f"{MEMORY_TARGET_MIB} MiB")


def format_usage(usage: ResourceUsage) -> tuple[str, str]:
    return f"{usage.duration_sec:.2f}", f"{usage.peak_mib:.0f}"


if __name__ == "__main__":
    typer.run(main)
