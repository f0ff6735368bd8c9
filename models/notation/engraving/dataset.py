"""The corpus as labelled notes, split into training and validation pieces."""

import csv
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.readers import read_kern, read_midi, read_musicxml

SOURCES = ("mutopia", "chopin", "polish", "piano-midi-de", "hymns", "lieder")
_VALIDATION_MODULUS = 16  # One piece in this many is held out, with its other editions.
_MIN_NOTE_COUNT = 48


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    labels: NDArray[np.void]
    edition_count: int
    is_validation: bool

    @property
    def source(self) -> str:
        return self.name.partition("/")[0]


def load_pieces(corpus_directory: Path, cache_directory: Path) -> list[Piece]:
    """Every piece on two staves, except those marked `in_asap` and their other editions."""
    with open(corpus_directory / "MANIFEST.tsv", encoding="utf-8") as file:
        reader = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = {row["file"]: row for row in reader}
    roots: dict[str, str] = {}
    for name, row in rows.items():
        roots[name] = roots.get(row["same_piece_as"], name)
    excluded = {roots[name] for name, row in rows.items() if row["in_asap"]}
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
                is_validation = zlib.crc32(root.encode()) % _VALIDATION_MODULUS == 0
                pieces.append(Piece(name, labels, root_list.count(root), is_validation))
    return pieces


def _read_archive(path: Path, rows: dict[str, dict[str, str]]) -> dict[str, NDArray[np.void]]:
    labels = {}
    with tarfile.open(path, "r|xz") as archive:
        for member in archive:
            if member.name not in rows or not (file := archive.extractfile(member)):
                continue
            part_id = rows[member.name]["remark"].partition("piano part is ")[2]
            try:
                if member.name.endswith(".musicxml"):
                    labels[member.name] = read_musicxml(file.read(), part_id)
                else:
                    read = read_kern if member.name.endswith(".krn") else read_midi
                    labels[member.name] = read(file.read())
            except ValueError as error:
                print(f"skipped {member.name}: {error}")
    return labels
