"""Batch throughput compared with Basic Pitch, and scaling with the number of files.

python -m benchmarks.batch throughput DIRECTORY PATH/TO/basic-pitch
python -m benchmarks.batch scale
"""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.timing import PIANOTRANS, SAMPLE, ResourceUsage, make_stereo_wav, measure_command

PARALLEL_SPEEDUP_TARGET, PEER_SPEEDUP_TARGET = 1.8, 2.0
app = typer.Typer()


def measure_batch(directory: Path, *options: object) -> ResourceUsage:
    with TemporaryDirectory() as output_directory:
        return measure_command(
            [PIANOTRANS, "batch", directory, "-o", output_directory, *options],
            Path(output_directory, "scores.csv"),
        )


@app.command("throughput")
def measure_throughput(directory: Path, basic_pitch: Path) -> None:
    files = [path for path in directory.rglob("*") if path.suffix in (".wav", ".flac", ".mp3")]
    serial_sec, parallel_sec = (
        measure_batch(directory, "--no-score", "--jobs", jobs).duration_sec for jobs in (1, 2)
    )
    print(f"{len(files)} files: {serial_sec:.1f} s on one core, {parallel_sec:.1f} s on two")
    print(
        f"Speedup on two cores: {serial_sec / parallel_sec:.2f}; target {PARALLEL_SPEEDUP_TARGET}"
    )
    with TemporaryDirectory() as output_directory:
        output_paths = [Path(output_directory, f"{path.stem}_basic_pitch.mid") for path in files]
        peer = measure_command(
            [basic_pitch, "--model-serialization", "onnx", output_directory, *files], *output_paths
        )
    ratio = peer.duration_sec / parallel_sec
    print(
        f"Basic Pitch: {peer.duration_sec:.1f} s, {ratio:.1f} times as long; "
        f"target {PEER_SPEEDUP_TARGET}"
    )


@app.command("scale")
def measure_scaling(max_file_count: int = 10_000, seconds: float = 1.0) -> None:
    """Report the time per file, and the peak memory of the largest process."""
    with TemporaryDirectory() as directory:
        clip = make_stereo_wav(SAMPLE, seconds, Path(directory, "clip.wav"))
        for file_count in (max_file_count // 10, max_file_count):
            input_directory = Path(directory, str(file_count))
            input_directory.mkdir()
            for index in range(file_count):
                os.link(clip, input_directory / f"{index}.wav")
            usage = measure_batch(input_directory)
            ms_per_file = 1000 * usage.duration_sec / file_count
            print(
                f"{file_count} files: {usage.duration_sec:.1f} s, {ms_per_file:.1f} ms each, "
                f"{usage.peak_mib:.0f} MiB"
            )
            shutil.rmtree(input_directory)


if __name__ == "__main__":
    app()
