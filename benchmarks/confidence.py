"""The share of notes that are correct at each confidence: python -m benchmarks.confidence DIR...

Each piece's lag is removed first, since the truth of some data sets runs early.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import typer

import pianotrans
from benchmarks.accuracy import EXCERPT_SEC, find_acoustic_datasets
from benchmarks.tables import print_table
from pianotrans.analysis.evaluation import estimate_lag, match_notes

_BIN_EDGES = (0, 0.5, 0.7, 0.9, 0.97, 1.01)


def label_notes(audio_path: Path, truth_path: Path) -> np.ndarray:
    """Return rows of confidence, and 1 where the note is correct."""
    notes = pianotrans.transcribe(audio_path, end=EXCERPT_SEC).notes
    truth = pianotrans.load(truth_path).notes
    notes["onset_sec"] -= estimate_lag(truth, notes)[0]
    is_correct = np.isin(np.arange(len(notes)), match_notes(truth, notes)[1])
    return np.column_stack([notes["confidence"], is_correct])


def main(directories: list[Path]) -> None:
    datasets = [items for path in directories for items in find_acoustic_datasets(path).values()]
    labels = [label_notes(item.audio, item.truths[0]) for items in datasets for item in items]
    confidence, is_correct = np.vstack(labels).T
    table = {}
    for low, high in pairwise(_BIN_EDGES):
        if (mask := (low <= confidence) & (confidence < high)).any():
            table[f"{low} to {min(high, 1)}"] = {
                "notes": mask.sum(),
                "mean confidence": 100 * confidence[mask].mean(),
                "correct": 100 * is_correct[mask].mean(),
            }
    print_table(table)


if __name__ == "__main__":
    typer.run(main)
