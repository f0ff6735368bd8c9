"""Performances with their true beats and written onsets, for benchmarks/notation.py."""

import csv
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.notation.corpus import Piece
from models.notation.score_events import Mark, read_musicxml
from models.notation.simulation import simulate_performance
from pianotrans.formats.midi import load_midi
from pianotrans.music.notes import Notes, Pedal, make_notes, make_pedal
from pianotrans.music.tempo_map import TempoMap
from pianotrans.notation.meter import TimeSignature, parse_time_signature

# A played note that is in the score and is not a grace note.
LINK_DTYPE = np.dtype(
    [("onset_sec", "f8"), ("pitch", "i2"), ("quarter", "f8"), ("starts_bar", "?")]
)
HYMN_RUBATO = 0.5
_MATCH_LINE = re.compile(
    r"^snote\(.*?\],\d+,\d+:(\d+),([\d/]+),([\d/]+),([-\d.]+),.*\)-note\(\w+,(\d+),(\d+),",
    re.MULTILINE,
)
_MATCH_TICK_SEC = 0.5 / 480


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


def iter_asap(directory: Path) -> Iterator[Reference]:
    for path in sorted(directory.glob("*.mid")):
        rows = [
            line.split("\t") for line in path.with_suffix(".beats.txt").read_text().splitlines()
        ]
        signature, counts = "", Counter[str]()
        for row in rows:
            signature = [*row[2].split(","), ""][1] or signature
            counts[signature] += bool(signature)
        sequence = load_midi(path)
        yield Reference(
            path.stem,
            sequence.notes,
            sequence.pedal,
            parse_time_signature(counts.most_common(1)[0][0]),
            np.array([float(row[0]) for row in rows]),
            np.array([row[2].startswith("db") for row in rows]),
            _read_asap_links(path) if path.with_suffix(".align.tsv.xz").exists() else None,
        )


def _read_asap_links(path: Path) -> NDArray:
    with zipfile.ZipFile(path.with_suffix(".mxl")) as archive:
        name = next(x for x in archive.namelist() if x.endswith("xml") and "META-INF" not in x)
        score = read_musicxml(archive.read(name))
    by_id = dict(zip(score.note_ids, score.notes, strict=True))
    bar_starts = {round(bar[0], 4) for bar in score.bars}
    links = []
    with lzma.open(path.with_suffix(".align.tsv.xz"), "rt") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            note = by_id.get(row["xml_id"].rpartition("-")[0])
            if (
                note
                and row["onset"]
                and note[2] == int(row["pitch"])
                and not int(note[4]) & Mark.GRACE
            ):
                quarter = round(note[0], 4)
                links.append((float(row["onset"]), note[2], quarter, quarter in bar_starts))
    return np.array(sorted(links, key=lambda link: link[0]), LINK_DTYPE)


def iter_vienna(data_directory: Path) -> Iterator[Reference]:
    for path in sorted((data_directory / "scores" / "vienna4x22").glob("*.match")):
        text = path.read_text()
        signature = parse_time_signature(re.findall(r"timeSignature,(\d+/\d+)", text)[0])
        rows = [
            (
                int(onset) * _MATCH_TICK_SEC,
                int(pitch),
                float(position) * 4 / signature.denominator,
                (beat, offset) == ("1", "0"),
            )
            for beat, offset, duration, position, pitch, onset in _MATCH_LINE.findall(text)
            if duration != "0"
        ]
        links = np.array(sorted(rows), LINK_DTYPE)
        beat_quarters = 4 * signature.numerator / signature.denominator / signature.beat_count
        beats = np.arange(
            np.ceil(links["quarter"].min() / beat_quarters),
            links["quarter"].max() // beat_quarters + 1,
        )
        beat_sec = TempoMap.from_anchors(links["quarter"], links["onset_sec"]).to_seconds(
            beats * beat_quarters
        )
        sequence = load_midi(data_directory / "performances" / "vienna4x22" / f"{path.stem}.mid")
        is_downbeat = beats % signature.beat_count == 0
        yield Reference(
            path.stem, sequence.notes, sequence.pedal, signature, beat_sec, is_downbeat, links
        )


def play_hymn(piece: Piece) -> Reference:
    """Simulate a performance at the written tempo, with moderate rubato."""
    generator = np.random.default_rng(len(piece.notes))
    played = simulate_performance(piece, generator, tempo_spread=0, rubato=HYMN_RUBATO)
    rows = played.notes[~played.notes["is_ornament"]]
    beat = piece.beats[rows["position"].astype(int)]
    starts_bar = (rows["position"] % 1 == 0) & (beat["index"] == 0)
    quarter = rows["position"] * np.where(beat["is_compound"], 12, 4) / beat["denominator"]
    links = np.rec.fromarrays(
        [rows["onset_sec"], rows["pitch"], quarter, starts_bar], dtype=LINK_DTYPE
    )
    return _make_reference(
        piece, played.notes, played.pedal, played.first_beat, played.beat_sec, links
    )


def play_pop_song(piece: Piece) -> Reference:
    """Restore the song's own timing, velocities and pedal."""
    beat_sec = np.r_[0, np.cumsum(piece.beats["period_sec"], dtype=float)]
    tempo_map = TempoMap(np.arange(len(beat_sec), dtype=float), beat_sec + 1)
    position = piece.notes["position"] + piece.notes["deviation"]
    onset_sec = tempo_map.to_seconds(position)
    duration_sec = tempo_map.to_seconds(position + piece.notes["duration"]) - onset_sec
    rows = np.rec.fromarrays(
        [onset_sec, duration_sec, piece.notes["pitch"], piece.notes["velocity"]],
        dtype=[(name, "f8") for name in ("onset_sec", "duration_sec", "pitch", "velocity")],
    )
    pedal = make_pedal(*tempo_map.to_seconds(piece.pedal).T)
    return _make_reference(piece, rows, pedal, 0, tempo_map.times_sec, None)


def _make_reference(
    piece: Piece,
    rows: NDArray,
    pedal: Pedal,
    first_beat: int,
    beat_sec: NDArray,
    links: NDArray | None,
) -> Reference:
    release_sec = rows["onset_sec"] + rows["duration_sec"]
    notes = make_notes(rows["onset_sec"], release_sec, rows["pitch"], rows["velocity"], pedal=pedal)
    position = piece.notes["position"]
    beats = np.arange(int(np.ceil(position[0])), min(int(position[-1]) + 1, len(piece.beats)))
    _, beat_count, is_compound, denominator, _ = piece.beats[len(piece.beats) // 2].item()
    signature = TimeSignature(beat_count * (3 if is_compound else 1), denominator)
    is_downbeat = piece.beats["index"][beats] == 0
    return Reference(
        piece.name, notes, pedal, signature, beat_sec[beats - first_beat], is_downbeat, links
    )
