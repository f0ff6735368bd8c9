"""Struck notes of the ASAP scores, against the note ids in their published alignments.

    python -m benchmarks.score_reading DATA

DATA/asap holds NAME.mxl and, for the aligned pieces, NAME.align.tsv.xz.
"""

import csv
import lzma
import re
import sys
import time
from collections import Counter
from pathlib import Path

import pianotrans
from pianotrans.formats.musicxml.document import parse_document
from pianotrans.formats.musicxml.measures import read_measures
from pianotrans.music.score import Score


def read_aligned_ids(path: Path) -> dict[str, bool]:
    """Return whether each score note was played. An id's suffix is the number of its pass."""
    is_played: dict[str, bool] = {}
    with lzma.open(path, "rt") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["xml_id"] != "insertion":
                note_id = re.sub(r"-\d+$", "", row["xml_id"])
                is_played[note_id] = is_played.get(note_id, False) or row["midi_id"] != "deletion"
    return is_played


def classify_notes(path: Path, score: Score, is_played: dict[str, bool]) -> Counter[str]:
    """Count the notes by whether both sides have them, and else by what the file states."""
    parts = read_measures(parse_document(path), path)
    written = {x.id: x for measures in parts for measure in measures for x in measure.notes}
    is_optional = dict(score.notes[["id", "is_optional"]].tolist())
    counts = Counter({"struck in both": len(is_optional.keys() & is_played.keys())})
    for note_id in is_played.keys() - is_optional.keys():
        cause = "end of a tie" if written[note_id].is_visible else "invisible"
        counts[f"only in the alignment: {cause}, {'un' * (not is_played[note_id])}played"] += 1
    for note_id in is_optional.keys() - is_played.keys():
        cause = "end of a tie" if ("tie", "stop") in written[note_id].marks else "no tie"
        counts[f"only in the score: {cause}, {'optional' if is_optional[note_id] else 'due'}"] += 1
    return counts


def main() -> None:
    counts: Counter[str] = Counter()
    cpu_sec = 0.0
    for path in sorted(Path(sys.argv[1], "asap").glob("*.mxl")):
        start_sec = time.process_time()
        score = pianotrans.load_score(path)
        cpu_sec += time.process_time() - start_sec
        counts["scores read"] += 1
        if (alignment_path := path.with_suffix(".align.tsv.xz")).exists():
            counts["scores with an alignment"] += 1
            counts += classify_notes(path, score, read_aligned_ids(alignment_path))
    for name, count in sorted(counts.items()):
        print(f"{count:7}  {name}")
    print(f"{cpu_sec / counts['scores read']:.2f} s of CPU time per score")


if __name__ == "__main__":
    main()
