"""Every command and API call, on a small and a large input: python -m benchmarks.commands run

The inputs are generated: 30 seconds and 30 minutes of chords at over 8 notes a second, with
their MusicXML score, whose first quarter is repeated.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.tables import print_header, print_row
from benchmarks.timing import PIANOTRANS, measure_command

BAR_COUNTS = {"30 s": 31, "30 min": 1875}
HELP_TARGET_SEC = 0.3
_COMMANDS = {
    "--help": "--help",
    "transcribe": "transcribe a.wav -o out.mid",
    "transcribe --decoder threshold": "transcribe a.wav -o other.mid --decoder threshold",
    "transcribe --solver hals": "transcribe a.wav -o other.mid --solver hals",
    "transcribe --plot": "transcribe a.wav -o other.mid --plot a.png",
    "transcribe --report": "transcribe a.wav -o other.mid --report a.html",
    "evaluate": "evaluate a.mid out.mid",
    "evaluate --plot": "evaluate a.mid out.mid --plot a.png",
    "decompose --rank 30 --plot": "decompose a.wav --rank 30 --plot a.png",
    "learn": "learn a.wav -o a.piano",
    "align, from the transcription": "align out.mid a.xml -o a.csv",
    "align, from audio": "align a.wav a.xml -o a.csv -o a.match -o other.mid",
}
app = typer.Typer()


@app.command("generate", hidden=True)
def generate_inputs(bar_count: int) -> None:
    import numpy as np
    import soundfile

    from benchmarks.synthesis import (
        RATE,
        make_musicxml,
        make_random_bars,
        simulate_performance,
        synthesize_notes,
    )
    from pianotrans.music.notes import make_notes

    written_bar_count = bar_count * 4 // 5
    repeated_bars, remaining_bars = (
        make_random_bars(written_bar_count // 4, seed=1),
        make_random_bars(written_bar_count - written_bar_count // 4, seed=2),
    )
    repeat = '<barline location="right"><repeat direction="backward"/></barline>'
    Path("a.xml").write_text(
        make_musicxml([*repeated_bars[:-1], [*repeated_bars[-1], repeat], *remaining_bars])
    )
    performance, _ = simulate_performance(
        [*repeated_bars, *repeated_bars, *remaining_bars], beat_sec=0.24
    )
    performance.save("a.mid")
    tones = {
        pitch: synthesize_notes(make_notes([0], [0.16], [pitch]))
        for pitch in np.unique(performance.notes["pitch"])
    }
    samples = np.zeros(int((performance.end_sec + 2) * RATE), np.float32)
    for onset, pitch in performance.notes[["onset_sec", "pitch"]].tolist():
        samples[round(onset * RATE) :][: len(tones[pitch])] += tones[pitch]
    soundfile.write("a.wav", samples, RATE)


@app.command("calls", hidden=True)
def time_api_calls() -> None:
    import pianotrans

    result, score = pianotrans.transcribe("a.wav"), pianotrans.load_score("a.xml")
    api_calls: dict[str, Callable[[], object]] = {
        "load, MIDI": lambda: pianotrans.load("a.mid"),
        "save, all formats": lambda: result.save("b.mid", "b.csv", "b.json", "b.txt"),
        "factors, the last 10 s": lambda: result.factors(result.end_sec - 10),
        "audio, the last 10 s": lambda: result.audio(result.end_sec - 10),
        "strings": result.strings,
        "over_time": result.over_time,
        "load_score": lambda: pianotrans.load_score("a.xml"),
        "align": lambda: pianotrans.align(result, score).bars,
    }
    for name, call in api_calls.items():
        start_time = time.perf_counter()
        call()
        print(f"{name}\t{time.perf_counter() - start_time:.2f} s")
    print(f"Aligned\t{pianotrans.align(result, score).summary()}")


@app.command("run")
def run_benchmarks(only: str = "") -> None:
    rows: dict[str, list[str]] = {}
    benchmark_command = [sys.executable, "-m", "benchmarks.commands"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    for bar_count in BAR_COUNTS.values():
        with TemporaryDirectory() as directory, chdir(directory):
            subprocess.run(
                [*benchmark_command, "generate", str(bar_count)], env=environment, check=True
            )
            for name, line in _COMMANDS.items():
                if only in name or name == "transcribe":
                    duration_sec, peak_mib = measure_command([PIANOTRANS, *line.split()])
                    rows.setdefault(f"`{name}`", []).append(
                        f"{duration_sec:.2f} s, {peak_mib:.0f} MiB"
                    )
            for line in subprocess.check_output(
                [*benchmark_command, "calls"], env=environment, text=True
            ).splitlines():
                name, cell = line.split("\t")
                rows.setdefault(name, []).append(cell)
    print_header("", *BAR_COUNTS)
    for name, cells in rows.items():
        print_row(name, *cells)
    print(f"\nThe target for --help is {HELP_TARGET_SEC} s.")


if __name__ == "__main__":
    app()
