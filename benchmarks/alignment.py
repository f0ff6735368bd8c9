"""Score alignment against published alignments.

    python -m benchmarks.alignment DATA

If parangonar is installed, it is evaluated on the same files.
"""

import re
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import typer

import pianotrans
from benchmarks.tables import average_rows, print_table
from models.rendering.examples import render_midi
from pianotrans import Alignment, PianotransError
from pianotrans.analysis.evaluation import compute_metric_scores
from pianotrans.audio.spectrogram import SAMPLE_RATE

TARGETS = {"F1 from MIDI": 98.0, "placed from audio": 95.0}
TEMPO_ERROR_TARGET_PERCENT = 2.0
_MATCH_PATTERN = re.compile(r"^snote\(([^,]+),.*\)-note\(\w+,(\d+),(\d+),", re.MULTILINE)
_TICK_SEC = 0.5 / 480
NoteMatches = dict[str, tuple[int, float]]  # Performed pitch and onset_sec, by score note id.


def read_reference_matches(path: Path) -> NoteMatches:
    return {
        name: (int(pitch), int(onset) * _TICK_SEC)
        for name, pitch, onset in _MATCH_PATTERN.findall(path.read_text())
    }


def get_alignment_matches(alignment: Alignment) -> NoteMatches:
    rows = alignment.notes[alignment.notes["status"] == "played"]
    return {
        name: (pitch, onset)
        for name, pitch, onset in rows[["score_id", "pitch", "onset_sec"]].tolist()
    }


def compute_parangonar_matches(score_path: Path, midi: Path) -> NoteMatches:
    import parangonar
    import partitura

    with warnings.catch_warnings(action="ignore"):
        part = partitura.load_musicxml(score_path)[0]
        performed_notes = partitura.load_performance_midi(midi).note_array()
        score_notes = part.note_array(include_grace_notes=True)
        estimate = parangonar.DualDTWNoteMatcher()(
            score_notes, performed_notes, process_ornaments=True, score_part=part
        )
    by_id = {note["id"]: (int(note["pitch"]), float(note["onset_sec"])) for note in performed_notes}
    return {
        entry["score_id"]: by_id[entry["performance_id"]]
        for entry in estimate
        if entry["label"] == "match"
    }


def count_correct_matches(
    reference: NoteMatches, estimate: NoteMatches, tolerance_sec: float
) -> int:
    return sum(
        name in estimate and abs(estimate[name][1] - onset) <= tolerance_sec
        for name, (_, onset) in reference.items()
    )


def compute_f1(reference: NoteMatches, estimate: NoteMatches) -> float:
    return (
        100
        * compute_metric_scores(
            count_correct_matches(reference, estimate, 0.003), len(reference), len(estimate)
        ).f1
    )


def main(data_directory: Path, audio: bool = True) -> None:
    directory = data_directory / "scores" / "vienna4x22"
    scores = {
        path.stem: pianotrans.load_score(path) for path in sorted(directory.glob("*.musicxml"))
    }
    table, rejected_count, mismatch_count = {}, 0, 0
    for piece, score in scores.items():
        rows = []
        for index, path in enumerate(sorted(directory.glob(f"{piece}_p*.match"))):
            midi, reference = (
                data_directory / "performances" / "vienna4x22" / f"{path.stem}.mid",
                read_reference_matches(path),
            )
            row = {
                "F1 from MIDI": compute_f1(
                    reference, get_alignment_matches(pianotrans.align(midi, score))
                )
            }
            if find_spec("parangonar"):
                row["parangonar"] = compute_f1(
                    reference, compute_parangonar_matches(directory / f"{piece}.musicxml", midi)
                )
            if audio:
                piano = ("upright_kw", "fluid_r3")[index % 2]
                samples, _ = render_midi(
                    data_directory, midi, piano, "ranch_house_open_living_room"
                )
                audio_matches = get_alignment_matches(
                    pianotrans.align(samples, score, sample_rate=SAMPLE_RATE)
                )
                row["placed from audio"] = (
                    100 * count_correct_matches(reference, audio_matches, 0.05) / len(reference)
                )
            rows.append(row)
            for other_piece in scores.keys() - {piece}:
                mismatch_count += 1
                try:
                    pianotrans.align(midi, scores[other_piece])
                except PianotransError:
                    rejected_count += 1
        table[piece] = average_rows(rows)
    means = average_rows(list(table.values()))
    print_table(table | {"mean": means, "target": TARGETS})
    print(f"\nWrong scores refused: {rejected_count} of {mismatch_count}")

    bach_score, stem = (
        next((data_directory / "scores" / "bach").iterdir()),
        data_directory / "recordings" / "maestro" / "2015_21",
    )
    estimated_bpm, reference_bpm = (
        pianotrans.align(stem.with_suffix(suffix), bach_score).bars["tempo_bpm"]
        for suffix in (".mp3", ".mid")
    )
    error = 100 * np.nanmedian(np.abs(estimated_bpm / reference_bpm - 1))
    print(
        f"Tempo by bar from the real recording: median error {error:.2f}%, "
        f"target {TEMPO_ERROR_TARGET_PERCENT}%"
    )


if __name__ == "__main__":
    typer.run(main)
