"""Accuracy, speed and memory of engraving.

    python -m benchmarks.engraving printed DATA [--true-onsets] [--audio] [--sets everyday/pupils]
    python -m benchmarks.engraving chords DATA WORK
    python -m benchmarks.engraving speed DATA

`benchmarks.engraving_references.score_engraving` is the scorer against printed scores.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mir_eval
import numpy as np
import typer

import pianotrans
from benchmarks.engraving_references import (
    PrintedPerformance,
    iter_printed_performances,
    make_printed_rhythm,
    score_engraving,
)
from benchmarks.tables import average_rows, print_table
from models.notation.engraving.lead_sheets import Song, load_songs
from models.rendering.examples import render_midi
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.notes import crop_notes
from pianotrans.music.spelling import C_MAJOR
from pianotrans.notation.engraving.chord_qualities import ChordSymbol
from pianotrans.notation.engraving.chord_symbols import spell_chord
from pianotrans.notation.engraving.engraver import engrave
from pianotrans.notation.printing.musicxml import encode_musicxml
from pianotrans.notation.rhythm.estimation import estimate_rhythm

TARGETS = {
    "everyday/pupils": {"exact": 60.0, "value": 88.0},
    "everyday/mozart": {"exact": 40.0},
    "everyday/vienna": {"exact": 30.0},
    "asap": {"value": 77.0, "staff": 94.0, "spelling": 96.0},
}
CHORD_TARGETS = {"root": 94.0, "majmin": 94.0, "sevenths": 88.0}
TARGET_CPU_SEC, TARGET_HOUR_MEBIBYTES, TARGET_PDF_RATIO = 0.4, 800, 2.0
_PIANOS, _ROOM = ("upright_kw", "fluid_r3"), "ranch_house_open_living_room"
_MEASURED_COMMAND = """import resource, runpy, time
start = time.perf_counter()
try:
    runpy.run_module("pianotrans", run_name="__main__")
finally:
    peak = next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    cpu_sec, wall_sec = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    print(f"{wall_sec:.2f} s, {cpu_sec:.2f} s of CPU, {int(peak) >> 10} MiB")
"""
app = typer.Typer()


@app.command("printed")
def score_printed_sets(
    data_directory: Path,
    sets: list[str] | None = None,
    true_onsets: bool = False,
    audio: bool = False,
) -> None:
    """Score against printed scores, with no hints, with the printed onsets, or from audio."""
    table: dict[str, dict[str, float]] = {}
    for name in sets or TARGETS:
        rows = []
        for index, reference in enumerate(iter_printed_performances(data_directory / name)):
            notes, pedal = reference.notes, reference.pedal
            if audio:
                path = data_directory / name / f"{reference.name}.mid"
                end_sec = notes["onset_sec"][-1] + 3
                samples, _ = render_midi(data_directory, path, _PIANOS[index % 2], _ROOM, end_sec)
                heard = pianotrans.transcribe(samples, sample_rate=SAMPLE_RATE)
                notes, pedal = heard.notes, heard.pedal
            if true_onsets:
                reference = reference.select_first_pass()
                notes, rhythm = make_printed_rhythm(reference)
            else:
                rhythm = estimate_rhythm(notes, pedal)
            rows.append(score_engraving(reference, notes, rhythm, engrave(notes, pedal, rhythm)))
        table |= {name: average_rows(rows), f"{name}, target": TARGETS[name]}
    print_table(table)


@app.command("chords")
def score_chords(data_directory: Path, work_directory: Path) -> None:
    """Score the chord table and the lead sheet's melody on POP909-CL's held-out songs."""
    work_directory.mkdir(parents=True, exist_ok=True)
    songs = load_songs(data_directory / "corpus", work_directory)
    rows = [score_song(x, work_directory / "song.mid") for x in songs if x.midi and x.is_validation]
    print_table({f"{len(rows)} songs": average_rows(rows), "target": CHORD_TARGETS})


def score_song(song: Song, path: Path) -> dict[str, float]:
    path.write_bytes(song.midi)
    notation = pianotrans.notate(path, lead_sheet=True)
    grid, chords = notation.performance.grid, notation.chords
    assert grid
    edges = np.r_[grid.tempo_map.to_seconds(song.harmony["start"]), 0]
    edges[-1] = max(edges[-2] + 0.1, notation.performance.notes["onset_sec"][-1])
    labels = [
        (spell_chord(root, quality, bass, C_MAJOR) if quality >= 0 else ChordSymbol()).label
        for _, root, quality, bass in song.harmony.tolist()
    ]
    intervals = np.c_[chords["start_sec"], chords["end_sec"]]
    scores = mir_eval.chord.evaluate(
        np.c_[edges[:-1], edges[1:]], labels, intervals, chords["label"].tolist()
    )
    melody = notation.notes[notation.notes["staff"] > 0]
    quarters = np.round(12 * grid.tempo_map.to_quarters(melody["onset_sec"]))
    written = set(zip(quarters, melody["pitch"], strict=True))
    sung = set(zip(np.round(12 * song.melody["onset"]), song.melody["pitch"], strict=True))
    scores["melody recall"] = len(written & sung) / len(sung)
    scores["melody precision"] = len(written & sung) / len(written)
    names = [*CHORD_TARGETS, "majmin_inv", "melody recall", "melody precision"]
    return {name: 100 * scores[name] for name in names} | {
        "symbols": 100 * len(chords) / len(labels)
    }


@app.command("speed")
def measure_speed(data_directory: Path) -> None:
    """Time four minutes of ASAP in this process, and whole commands. The latter needs Linux."""
    asap = list(iter_printed_performances(data_directory / "asap"))
    long_references = [x for x in asap if x.notes["onset_sec"][-1] > 240]
    cpu_sec = []
    for reference in long_references:
        notes, pedal = crop_notes(reference.notes, reference.pedal, 0, 240)
        rhythm = estimate_rhythm(notes, pedal)
        start = time.process_time()
        encode_musicxml(engrave(notes, pedal, rhythm).measures)
        cpu_sec.append(time.process_time() - start)
    print(
        f"CPU time for four minutes, from onsets to MusicXML: median {np.median(cpu_sec):.2f} s, "
        f"maximum {max(cpu_sec):.2f} s, target {TARGET_CPU_SEC} s"
    )
    with tempfile.TemporaryDirectory() as directory:
        measure_recital(asap[len(asap) // 4 :], Path(directory))
        recording = data_directory.resolve() / "unlabelled" / "chopin_nocturne_op9_2_goldstein.opus"
        print(f"transcribe, four minutes (target: the PDF within {TARGET_PDF_RATIO} times)")
        for name in ("out.mid", "out.pdf") * 2:
            arguments = "transcribe", str(recording), "--end", "240", "-o", name
            print(f"{name}: {run_command(Path(directory), *arguments)}")


def measure_recital(references: list[PrintedPerformance], directory: Path) -> None:
    """Run the `notate` command on the start of the performances played in a row."""
    parts, start_sec = [], 0.0
    for reference in references:
        parts.append(reference.notes.copy())
        parts[-1]["onset_sec"] += start_sec
        start_sec = parts[-1]["onset_sec"][-1] + 5
    recital = pianotrans.Performance(np.concatenate(parts))
    print(f"notate (target for an hour: {TARGET_HOUR_MEBIBYTES} MiB)")
    for minutes in (4, 60):
        excerpt = recital.select(0, 60 * minutes)
        excerpt.save(directory / "in.mid")
        for name in ("out.musicxml", "out.pdf"):
            usage = run_command(directory, "notate", "in.mid", "-o", name)
            print(f"{minutes} minutes, {len(excerpt.notes)} notes, {name}: {usage}")


def run_command(directory: Path, *arguments: str) -> str:
    command = [sys.executable, "-c", _MEASURED_COMMAND, *arguments]
    process = subprocess.run(command, cwd=directory, capture_output=True, check=True)
    return process.stdout.decode().strip()


if __name__ == "__main__":
    app()
