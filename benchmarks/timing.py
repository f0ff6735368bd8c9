"""Process timing, and generation of input files of any duration. POSIX only."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

PIANOTRANS = str(Path(sys.executable).with_name("pianotrans"))
SAMPLE = Path(__file__).parents[1] / "samples" / "schubert.wav"


class ResourceUsage(NamedTuple):
    duration_sec: float
    peak_mib: float


def measure_command(command: Sequence[object], *outputs: Path) -> ResourceUsage:
    """Return wall time and peak memory. Raise if `command` fails or does not write `outputs`.

    A child process inherits its parent's peak RSS, so the caller must not hold large arrays.
    """
    with TemporaryFile() as log_file:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log_file, stderr=log_file)
        _, status, usage = os.wait4(process.pid, 0)
        duration_sec, process.returncode = time.perf_counter() - started, status
        if status or not all(path.exists() for path in outputs):
            log_file.seek(0)
            raise RuntimeError(f"{command} failed: {log_file.read().decode()[-2000:]}")
    return ResourceUsage(
        duration_sec, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def make_stereo_wav(source: Path, duration_sec: float, target: Path) -> Path:
    """Write `source`, looped or truncated to `duration_sec`, as 44.1 kHz stereo WAV."""
    subprocess.run([sys.executable, __file__, source, str(duration_sec), target], check=True)
    return target


def _write_looped_wav(source: str, duration_sec: float, target: str) -> None:
    import soundfile
    import soxr

    samples, rate = soundfile.read(source, dtype="float32", always_2d=True)
    samples = soxr.resample(samples[:, [0, -1]], rate, 44_100).clip(-1, 1)
    with soundfile.SoundFile(target, "w", 44_100, 2) as file:
        for start in range(0, round(duration_sec * 44_100), len(samples)):
            file.write(samples[: round(duration_sec * 44_100) - start])


if __name__ == "__main__":
    _write_looped_wav(sys.argv[1], float(sys.argv[2]), sys.argv[3])
