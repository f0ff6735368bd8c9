"""The corpus as labelled notes, split into training and validation pieces."""

import csv
import re
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.notation.score_events import Mark, ScoreEvents, read_kern, read_midi, read_musicxml

# Times are in quarter notes.
LABEL_DTYPE = np.dtype(
    [
        ("onset", "f8"),
        ("duration", "f4"),
        ("pitch", "i2"),
        ("staff", "i1"),  # 0 is the upper staff.
        ("tonal_pitch_class", "i1"),  # Index on the line of fifths: F is -1, C is 0, F# is 6.
        ("fifths", "i1"),  # The key signature.
        ("bar_offset", "f4"),
        ("numerator", "i1"),
        ("denominator", "i1"),
        ("is_staccato", "?"),
    ]
)
SOURCES = ("mutopia", "chopin", "polish", "piano-midi-de", "hymns", "lieder")
_VALIDATION_MODULUS = 16  # One piece in this many is held out, with its other editions.
_MIN_NOTE_COUNT = 48
# The pieces on which results are measured, besides those marked `in_asap`.
_MEASURED_PIECES = re.compile(
    r"(KV|mz_)(33[0-3]|457|533)|[Ee]ntertainer|chopin/010[^/]*-003|chopin/038-"
)


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    labels: NDArray[np.void]
    edition_count: int
    is_validation: bool

    @property
    def source(self) -> str:
        return self.name.partition("/")[0]


def is_validation_piece(name: str) -> bool:
    return zlib.crc32(name.encode()) % _VALIDATION_MODULUS == 0


def load_pieces(corpus_directory: Path, cache_directory: Path) -> list[Piece]:
    """Every piece on two staves, except the measured ones and their other editions."""
    with open(corpus_directory / "MANIFEST.tsv", encoding="utf-8") as file:
        reader = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = {row["file"]: row for row in reader}
    roots: dict[str, str] = {}
    for name, row in rows.items():
        roots[name] = roots.get(row["same_piece_as"], name)
    excluded = {roots[n] for n, row in rows.items() if row["in_asap"] or _MEASURED_PIECES.search(n)}
    root_list, pieces = list(roots.values()), []
    for source in SOURCES:
        cache_path = cache_directory / f"{source}.npz"
        if not cache_path.exists():
            archive = next(row["archive"] for name, row in rows.items() if name.startswith(source))
            np.savez(cache_path, **_read_archive(corpus_directory / archive, rows))  # type: ignore[arg-type]
        for name, labels in np.load(cache_path).items():
            root = roots[name]
            is_usable = len(labels) >= _MIN_NOTE_COUNT and 0.1 < labels["staff"].mean() < 0.9
            if is_usable and root not in excluded:
                pieces.append(Piece(name, labels, root_list.count(root), is_validation_piece(root)))
    return pieces


def make_labels(events: ScoreEvents) -> NDArray[np.void]:
    """A row for each of `events.notes`. Grace notes and a singer's notes have the duration 0."""
    onset, duration, pitch, _, marks = np.array(events.notes).reshape(-1, 5).T
    flags = marks.astype(int)
    start, length, numerator, denominator = np.array(events.bars).T
    missing = np.maximum(4 * numerator / denominator - length, 0)
    # A short bar is an upbeat if it is the first, or completes the bar before it.
    is_upbeat = abs(np.r_[missing[0], length[:-1]] - missing) < 1e-3
    bar = np.maximum(np.searchsorted(start, onset + 1e-4) - 1, 0)
    key_start, fifths = np.array(sorted([(-1, 0), *events.key_signatures])).T
    labels = np.zeros(len(onset), LABEL_DTYPE)
    labels["onset"], labels["duration"], labels["pitch"] = onset, duration, pitch
    labels["staff"], labels["is_staccato"] = flags & Mark.LEFT_HAND > 0, flags & Mark.STACCATO > 0
    labels["tonal_pitch_class"] = events.spellings or 0
    labels["fifths"] = fifths[np.searchsorted(key_start, onset + 1e-4) - 1]
    labels["bar_offset"] = onset - (start - missing * is_upbeat)[bar]
    labels["numerator"] = np.minimum(numerator, 64)[bar]
    labels["denominator"] = np.minimum(denominator, 64)[bar]
    labels["duration"][flags & (Mark.GRACE | Mark.VOCAL) > 0] = 0
    return labels


def _read_archive(path: Path, rows: dict[str, dict[str, str]]) -> dict[str, NDArray[np.void]]:
    labels = {}
    with tarfile.open(path, "r|xz") as archive:
        for member in archive:
            if member.name not in rows or not (file := archive.extractfile(member)):
                continue
            if member.name.endswith(".musicxml"):
                part_id = rows[member.name]["remark"].partition("piano part is ")[2]
                events = read_musicxml(file.read(), part_id or None)
            else:
                events = (read_kern if member.name.endswith(".krn") else read_midi)(file.read())
            notes = make_labels(events)
            labels[member.name] = np.sort(notes[notes["duration"] > 0], order="onset")
    return labels
