"""Accuracy, speed and memory of engraving, on ASAP's aligned performances.

    python -m benchmarks.engraving DATA

Each figure is the per cent of the played notes of the printed score that have the printed note
value, staff, letter name or key signature, averaged over performances. Values may be scaled by one
factor for the whole piece, as between 3/8 and 3/4. Grace notes are not judged.
"""

import csv
import lzma
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import partitura
import typer
from numpy.typing import NDArray

import pianotrans
from benchmarks.notation import (
    AUDIO_EXCERPT_SEC,
    SCALES,
    crop_reference,
    find_linked_notes,
    transcribe_reference,
)
from benchmarks.rhythm_references import Reference, iter_asap
from benchmarks.tables import average_rows, print_table
from pianotrans.music.notes import crop_notes
from pianotrans.notation.engraving.engraver import engrave
from pianotrans.notation.printing.musicxml import encode_musicxml
from pianotrans.notation.rhythm.estimation import NoteRole, estimate_rhythm

TARGETS = {"value": 65.0, "staff": 92.0, "spelling": 96.0, "key": 86.0}
TARGET_CPU_SEC, TARGET_HOUR_MEBIBYTES = 0.6, 800
_LINK_FIELDS = "onset_sec,pitch,quarters,staff,step,fifths"
_MEASURED_COMMAND = """import resource, runpy
try:
    runpy.run_module("pianotrans", run_name="__main__")
finally:
    peak = next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {int(peak) >> 10} MiB")
"""


def read_printed_notes(stem: Path) -> NDArray:
    """Return the played notes that are in the printed score, with how they are written."""
    printed: dict[str, tuple] = {}
    staves_above = 0
    with warnings.catch_warnings(action="ignore"):
        for part in partitura.load_musicxml(f"{stem}.mxl", force_note_ids="keep").parts:
            if not part.notes_tied:
                continue
            notes = part.note_array(
                include_pitch_spelling=True, include_key_signature=True, include_staff=True
            )
            staves = np.maximum(notes["staff"], 1) + staves_above
            staves_above = staves.max()
            notes["staff"] = np.minimum(staves, 2) - 1
            fields = ["pitch", "duration_quarter", "staff", "step", "ks_fifths"]
            printed |= {str(x["id"]): x[fields].item() for x in notes if x["duration_quarter"]}
    rows = []
    with lzma.open(f"{stem}.align.tsv.xz", "rt") as file:
        for link in csv.DictReader(file, delimiter="\t"):
            note = printed.get(link["xml_id"].rpartition("-")[0])
            if note and link["onset"] and note[0] == int(link["pitch"]):
                rows.append((float(link["onset"]), *note))
    return np.rec.fromrecords(rows, names=_LINK_FIELDS)  # type: ignore[call-overload]


def score_engraving(reference: Reference, printed: NDArray) -> dict[str, float]:
    """A printed note that is missing, or is covered by a trill sign, counts as wrong."""
    rhythm = estimate_rhythm(reference.notes, reference.pedal)
    engraving = engrave(reference.notes, reference.pedal, rhythm)
    index = find_linked_notes(printed, reference.notes)
    is_found, notes = (index >= 0) & (rhythm.role[index] != NoteRole.TRILL), engraving.notes[index]
    bar = np.searchsorted(rhythm.bars["start_tick"], notes["onset_tick"], "right") - 1
    fifths = np.array([measure.key.fifths for measure in engraving.measures])[bar]
    errors = (notes["duration_ticks"] / 48 - scale * printed["quarters"] for scale in SCALES)
    steps = np.array(list("FCGDAEB"))[(notes["tonal_pitch_class"] + 1) % 7]
    is_correct = {
        "value": max((abs(error) < 0.01 for error in errors), key=np.sum),
        "staff": notes["staff"] == printed["staff"],
        "spelling": steps == printed["step"],
        "key": fifths == printed["fifths"],
        "notes written": is_found,
    }
    return {name: 100 * float(np.mean(mask & is_found)) for name, mask in is_correct.items()}


def measure_speed(references: list[Reference]) -> None:
    cpu_sec = []
    for reference in references:
        if reference.beat_sec[-1] > 240:
            notes, pedal = crop_notes(reference.notes, reference.pedal, 0, 240)
            rhythm = estimate_rhythm(notes, pedal)
            start = time.process_time()
            encode_musicxml(engrave(notes, pedal, rhythm).measures, reference.name)
            cpu_sec.append(time.process_time() - start)
    print(
        f"\nCPU time for four minutes, from onsets to MusicXML: median {np.median(cpu_sec):.2f} s, "
        f"maximum {max(cpu_sec):.2f} s, target {TARGET_CPU_SEC} s"
    )


def measure_recital(references: list[Reference]) -> None:
    """Run the `notate` command on the start of the performances played in a row. Needs Linux."""
    parts, start_sec = [], 0.0
    for reference in references:
        parts.append(reference.notes.copy())
        parts[-1]["onset_sec"] += start_sec
        start_sec = parts[-1]["onset_sec"][-1] + 5
    recital = pianotrans.Performance(np.concatenate(parts))
    print(f"The notate command (target for an hour: {TARGET_HOUR_MEBIBYTES} MiB)")
    with tempfile.TemporaryDirectory() as directory:
        for minutes in (4, 15, 60):
            excerpt = recital.select(0, 60 * minutes)
            excerpt.save(Path(directory) / "in.mid")
            for name in ("out.musicxml", "out.pdf"):
                command = [sys.executable, "-c", _MEASURED_COMMAND, "notate", "in.mid", "-o", name]
                process = subprocess.run(command, cwd=directory, capture_output=True, check=True)
                usage = process.stdout.decode().strip()
                print(f"{minutes} minutes, {len(excerpt.notes)} notes, {name}: {usage}")


def main(data_directory: Path, audio: bool = True) -> None:
    asap = [x for x in iter_asap(data_directory / "asap") if x.links is not None]
    printed = [read_printed_notes(data_directory / "asap" / x.name) for x in asap]
    table = {"ASAP": average_rows(list(map(score_engraving, asap, printed))), "target": TARGETS}
    if audio:
        printed = [notes[notes["onset_sec"] < AUDIO_EXCERPT_SEC] for notes in printed]
        excerpts = [crop_reference(reference, AUDIO_EXCERPT_SEC) for reference in asap]
        transcribed = [
            transcribe_reference(data_directory, excerpt, ("upright_kw", "fluid_r3")[index % 2])
            for index, excerpt in enumerate(excerpts)
        ]
        for name, references in (("MIDI", excerpts), ("audio", transcribed)):
            rows = list(map(score_engraving, references, printed))
            table[f"First {AUDIO_EXCERPT_SEC} s, from {name}"] = average_rows(rows)
    print_table(table)
    measure_speed(asap)
    measure_recital(asap[len(asap) // 4 :])


if __name__ == "__main__":
    typer.run(main)
