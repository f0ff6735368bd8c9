"""The share of performed notes after which the online score follower is in the right bar.

    python -m benchmarks.live_cursor DATA

The notes come from MIDI files, one at a time. Only notes that the reference aligns are counted.
"""

import csv
import lzma
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

import pianotrans
from benchmarks.alignment import read_reference_matches
from benchmarks.tables import print_table
from pianotrans.alignment.unfolding import find_bar_indices
from pianotrans.live.events import make_events
from pianotrans.live.following import ScoreFollower

TARGET_PERCENT = 95.0
_ONSET_TOLERANCE_SEC = 0.01
ReferenceRow = tuple[str, int, float]  # A score note's id, and its performed pitch and onset_sec.


def iter_takes(data_directory: Path) -> Iterator[tuple[str, Path, Path, list[ReferenceRow]]]:
    """Yield the dataset's name, the performance, the score and the reference alignment."""
    for midi in sorted(data_directory.glob("everyday/pupils/*.mid")):
        with lzma.open(midi.with_suffix(".align.tsv.xz"), "rt") as file:
            table = list(csv.reader(file, delimiter="\t"))[1:]
        rows = [(name.rpartition("-")[0], int(pitch), float(time)) for name, pitch, time in table]
        yield "Pupils", midi, midi.with_suffix(".mxl"), rows
    for path in sorted(data_directory.glob("scores/vienna4x22/*.match")):
        midi = data_directory / "performances" / "vienna4x22" / f"{path.stem}.mid"
        score_path = path.with_name(f"{path.stem.rpartition('_')[0]}.musicxml")
        rows = [(name, *match) for name, match in read_reference_matches(path).items()]
        yield "Vienna 4x22", midi, score_path, rows


def check_cursor(midi: Path, score_path: Path, reference: list[ReferenceRow]) -> list[bool]:
    """Return, for each aligned note, whether the cursor was in its bar right after it."""
    score, notes = pianotrans.load_score(score_path), pianotrans.load(midi).notes
    follower, cursor_bars = ScoreFollower(score), []
    for onset_sec, pitch, velocity in notes[["onset_sec", "pitch", "velocity"]].tolist():
        position = follower.process(make_events([(onset_sec, "note_on", pitch, velocity)]))
        cursor_bars.append(position.bar if position else None)
    note_bars = score.bars["bar"][find_bar_indices(score.bars, score.notes["onset"])]
    bars_by_id = dict(zip(score.notes["id"], note_bars.tolist(), strict=True))
    results = []
    for name, pitch, onset_sec in reference:
        errors = np.where(notes["pitch"] == pitch, np.abs(notes["onset_sec"] - onset_sec), np.inf)
        if name in bars_by_id and errors.min() < _ONSET_TOLERANCE_SEC:
            results.append(cursor_bars[errors.argmin()] == bars_by_id[name])
    return results


def main(data_directory: Path) -> None:
    datasets = defaultdict(list)
    for name, *take in iter_takes(data_directory):
        datasets[name].append(check_cursor(*take))  # type: ignore[arg-type]
    table = {
        name: {
            "right bar, %": 100 * float(np.concatenate(takes).mean()),
            "worst take, %": 100 * float(min(map(np.mean, takes))),
            "takes": len(takes),
            "notes": sum(map(len, takes)),
        }
        for name, takes in datasets.items()
    }
    print_table(table | {"target": {"right bar, %": TARGET_PERCENT}})


if __name__ == "__main__":
    typer.run(main)
