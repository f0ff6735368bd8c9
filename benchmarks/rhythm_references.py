"""Performances with their true beats and written onsets, for benchmarks/notation.py."""

import csv
import lzma
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.notation.corpus import Piece
from models.notation.rhythm.examples import generate_performances
from models.notation.rhythm.simulation import SimulatedPerformance
from models.notation.score_events import Mark, read_musicxml
from pianotrans.formats.midi import load_midi
from pianotrans.music.notes import Notes, Pedal, make_notes
from pianotrans.music.tempo_map import TempoMap
from pianotrans.notation.meter import TimeSignature

# A played note that is in the score and is not a grace note, and its bar's downbeat and signature.
LINK_DTYPE = np.dtype(
    [
        ("onset_sec", "f8"),
        ("pitch", "i2"),
        ("quarter", "f8"),
        ("bar_quarter", "f8"),
        ("numerator", "i2"),
        ("denominator", "i2"),
        ("is_bar_complete", "?"),
    ]
)


@dataclass(frozen=True, eq=False)
class Reference:
    """`links` has LINK_DTYPE rows in order of onset, or is None if the notes are not aligned."""

    name: str
    notes: Notes
    pedal: Pedal
    time_signature: TimeSignature
    beat_sec: NDArray
    is_downbeat: NDArray
    links: NDArray | None = None


def iter_references(directory: Path) -> Iterator[Reference]:
    """Yield the performances of a directory in ASAP's layout.

    Without `.beats.txt`, the links give the beats.
    """
    for path in sorted(directory.glob("*.mid")):
        sequence = load_midi(path)
        links = _read_links(path) if path.with_suffix(".align.tsv.xz").exists() else None
        if not path.with_suffix(".beats.txt").exists():
            assert links is not None
            yield make_reference(path.stem, sequence.notes, sequence.pedal, links)
            continue
        rows = [x.split("\t") for x in path.with_suffix(".beats.txt").read_text().splitlines()]
        signature, counts = "", Counter[str]()
        for row in rows:
            signature = [*row[2].split(","), ""][1] or signature
            counts[signature] += bool(signature)
        yield Reference(
            path.stem,
            sequence.notes,
            sequence.pedal,
            TimeSignature(*map(int, counts.most_common(1)[0][0].split("/"))),
            np.array([float(row[0]) for row in rows]),
            np.array([row[2].startswith("db") for row in rows]),
            links,
        )


def _read_links(path: Path) -> NDArray:
    with zipfile.ZipFile(path.with_suffix(".mxl")) as archive:
        name = next(x for x in archive.namelist() if x.endswith("xml") and "META-INF" not in x)
        score = read_musicxml(archive.read(name))
    by_id = dict(zip(score.note_ids, score.notes, strict=True))
    bar_starts = np.array([bar[0] for bar in score.bars])
    links = []
    with lzma.open(path.with_suffix(".align.tsv.xz"), "rt") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            note = by_id.get(row["xml_id"].rpartition("-")[0])
            if (
                not (note and row["onset"] and note[2] == int(row["pitch"]))
                or int(note[4]) & Mark.GRACE
            ):
                continue
            index = np.searchsorted(bar_starts, note[0] + 1e-4) - 1
            start, length, numerator, denominator = score.bars[index]
            missing = 4 * numerator / denominator - length
            bar = start - missing * (index == 0), numerator, denominator, abs(missing) < 0.01
            links.append((float(row["onset"]), note[2], round(note[0], 4), *bar))
    return np.array(sorted(links, key=lambda link: link[0]), LINK_DTYPE)


def make_reference(name: str, notes: Notes, pedal: Pedal, links: NDArray) -> Reference:
    """Interpolate the beats between the `links` of each pass through the score."""
    signature = TimeSignature(
        *Counter(links[["numerator", "denominator"]].tolist()).most_common(1)[0][0]
    )
    beat_quarters = 4 * signature.numerator / signature.denominator / signature.beat_count
    beats: list[tuple] = []
    for rows in np.split(links, np.flatnonzero(abs(np.diff(links["quarter"])) > 12) + 1):
        if np.ptp(rows["quarter"]) > 0:
            tempo_map = TempoMap.from_anchors(rows["quarter"], rows["onset_sec"])
            offsets = beat_quarters * np.arange(signature.beat_count)
            quarters = np.unique(rows["bar_quarter"])[:, None] + offsets
            is_played = (quarters >= rows["quarter"].min()) & (quarters <= rows["quarter"].max())
            beats += zip(
                tempo_map.to_seconds(quarters[is_played]),
                np.nonzero(is_played)[1] == 0,
                strict=True,
            )
    beat_sec, is_downbeat = np.array(sorted(beats)).T
    return Reference(name, notes, pedal, signature, beat_sec, is_downbeat > 0, links)


def iter_simulated(
    pieces: list[Piece], seed: int
) -> Iterator[tuple[SimulatedPerformance, Reference]]:
    """Yield performances of `pieces` and of generated tunes, as the recipe draws them."""
    for played, is_printed_meter in generate_performances(pieces, np.random.default_rng(seed)):
        notes, piece = played.notes, played.piece
        rows = notes[~notes["is_ornament"]]
        beats = piece.beats[np.minimum(rows["position"].astype(int), len(piece.beats) - 1)]
        if not is_printed_meter or len(np.unique(beats[["beat_count", "is_compound"]])) > 1:
            continue
        numerator = beats["beat_count"] * np.where(beats["is_compound"], 3, 1)
        quarters = 4 * numerator[0] / beats["denominator"][0] / beats["beat_count"][0]
        bar = (rows["position"] // 1 - beats["index"]) * quarters
        columns = rows["onset_sec"], rows["pitch"], rows["position"] * quarters, bar, numerator
        links = np.rec.fromarrays(
            [*columns, np.full(len(bar), beats["denominator"][0]), bar > -1], dtype=LINK_DTYPE
        )
        release_sec = notes["onset_sec"] + notes["duration_sec"]
        sounded = make_notes(
            notes["onset_sec"],
            release_sec,
            notes["pitch"].clip(21, 108),
            notes["velocity"],
            pedal=played.pedal,
        )
        yield played, make_reference(piece.name, sounded, played.pedal, np.asarray(links))
