"""Marks on beginners' takes, against the passages in which listeners heard a mistake.

    python -m benchmarks.pupils DATA

Rhythm marks on professional performances count as false positives.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import typer

import pianotrans
from benchmarks.practice_takes import load_annotated_performances
from benchmarks.tables import print_table
from pianotrans import Alignment

_TOLERANCE_SEC = 0.5
_TIMING_TYPES = ("rhythm", "stop")


def measure_pupils(directory: Path) -> dict[str, float]:
    hits, timing_hits, false_counts = [], [], []
    for path in sorted(directory.glob("*.mid")):
        mistakes = pianotrans.align(path, path.with_suffix(".mxl")).mistakes
        is_timing = np.isin(mistakes["mistake_type"], _TIMING_TYPES)
        if not (passages_path := path.with_suffix(".mistakes.tsv")).exists():
            false_counts.append(is_timing.sum())
            continue
        times_sec = mistakes["time_sec"]
        for start_sec, end_sec in np.loadtxt(passages_path, skiprows=1, ndmin=2):
            is_near = np.abs(times_sec - times_sec.clip(start_sec, end_sec)) <= _TOLERANCE_SEC
            hits.append(is_near.any())
            timing_hits.append((is_near & is_timing).any())
    return {
        "passages": len(hits),
        "with a mark %": 100 * float(np.mean(hits)),
        "with a rhythm mark or stop %": 100 * float(np.mean(timing_hits)),
        "takes with no passage": len(false_counts),
        "rhythm marks and stops on each": float(np.mean(false_counts)),
    }


def measure_rhythm_marks(alignments: Iterable[Alignment]) -> dict[str, float]:
    counts = [
        (len(x.performance.notes), np.sum(x.mistakes["mistake_type"] == "rhythm"))
        for x in alignments
    ]
    note_count, mark_count = np.sum(counts, axis=0).tolist()
    return {"notes": note_count, "rhythm marks per 1,000": 1000 * mark_count / note_count}


def main(data_directory: Path) -> None:
    targets = {"with a mark %": 80, "rhythm marks and stops on each": 1.5}
    pupils = measure_pupils(data_directory / "everyday" / "pupils")
    print_table({"pupils": pupils, "target": targets})
    vienna = load_annotated_performances(data_directory)
    asap = sorted((data_directory / "asap").glob("*.mid"))
    table = {
        "Vienna": measure_rhythm_marks(pianotrans.align(x.performance, x.score) for x in vienna),
        "ASAP": measure_rhythm_marks(pianotrans.align(x, x.with_suffix(".mxl")) for x in asap),
    }
    print()
    print_table(table | {"target": {"rhythm marks per 1,000": 2}})


if __name__ == "__main__":
    typer.run(main)
