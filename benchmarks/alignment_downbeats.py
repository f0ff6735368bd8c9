"""Downbeats from aligning concert performances, against the annotations of the ASAP data set.

python -m benchmarks.alignment_downbeats DATA
"""

from pathlib import Path

import numpy as np
import typer
from mir_eval.beat import f_measure

import pianotrans
from benchmarks.tables import average_rows, print_table
from pianotrans import Alignment, PianotransError

TARGETS = {"downbeat F": 98.5}
MAX_JUMP_COUNT = 5


def compute_downbeat_f(alignment: Alignment, beats_path: Path) -> float:
    rows = [line.split("\t") for line in beats_path.read_text().splitlines()]
    reference_sec = np.array([float(row[0]) for row in rows if row[2].startswith("db")])
    return 100 * f_measure(reference_sec, alignment.beats["time_sec"][alignment.beats["beat"] == 1])


def main(data_directory: Path) -> None:
    table = {}
    for path in sorted((data_directory / "asap").glob("*.mid")):
        try:
            alignment = pianotrans.align(path, path.with_suffix(".mxl"))
        except PianotransError:
            table[path.stem] = {"downbeat F": 0.0}
            continue
        types = alignment.mistakes["mistake_type"]
        table[path.stem] = {
            "downbeat F": compute_downbeat_f(alignment, path.with_suffix(".beats.txt")),
            "unmarked jumps": len(alignment.pairing.timeline.jumps),
            "restarts": float(np.sum(types == "restart")),
            "stops": float(np.sum(types == "stop")),
        }
    print_table(table | {"mean": average_rows(list(table.values())), "target": TARGETS})
    jump_count = sum(row.get("unmarked jumps", 0) for row in table.values())
    print(f"\nUnmarked jumps: {jump_count:.0f}, target at most {MAX_JUMP_COUNT}")


if __name__ == "__main__":
    typer.run(main)
