"""The training corpus as arrays on a time axis of beats, and its split."""

import csv
import pickle
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.notation.score_events import Mark, ScoreEvents, read_kern, read_midi, read_musicxml

NOTE_DTYPE = np.dtype(
    [
        ("position", "f8"),  # In beats from the start of the first bar.
        ("deviation", "f4"),  # The performed onset minus `position`, in beats.
        ("duration", "f4"),
        ("pitch", "i2"),
        ("velocity", "i2"),  # 0 in a score.
        ("marks", "i2"),
    ]
)
BEAT_DTYPE = np.dtype(
    [
        ("index", "i1"),  # 0 on a downbeat.
        ("beat_count", "i1"),
        ("is_compound", "?"),
        ("denominator", "i1"),
        ("period_sec", "f4"),
    ]
)
HELD_OUT_MODULUS = 10  # One group of pieces in this many is held out.
_SUPPORTED_NUMERATORS = (2, 3, 4, 6, 9, 12)
_UNLISTED_ARCHIVES = "chords-pop909-cl.tar.xz", "leadsheets-openewld.tar.xz"
_UNCORRECTED_POP_ARCHIVE = "perf-pop909.tar.xz"  # Many of its downbeats are wrong.
# Pieces outside ASAP on which results are measured.
_MEASURED = re.compile(
    r"KV331|KV457|mz_33[0-3]|chopin/010[^/]*-003|chopin/038-|(?i:entertainer)|Anh114|WoO59|/elise"
    r"|gymnopedie|Op15No07|scn15_7|Eventide|Ode_To_Joy|New_Britain|Stille_Nacht"
)
_POP_PERIOD_SEC = 0.53  # At one onset in a beat. It gives about POP909's median tempo.
_CHORD_INTERVALS = {  # By a part of MusicXML's name for the kind. The first match counts.
    "half-dim": (0, 3, 6, 10),
    "dim": (0, 3, 6),
    "aug": (0, 4, 8),
    "sus": (0, 5, 7),
    "dominant": (0, 4, 7, 10),
    "minor-se": (0, 3, 7, 10),
    "minor": (0, 3, 7),
    "major-se": (0, 4, 7, 11),
    "major-si": (0, 4, 7, 9),
    "": (0, 4, 7),
}
_TEMPO_WORDS = (
    r"prest|vivac|vivo|allegro|schnell|lebhaft|rasch|geschwind|vif|anim|agitat|galop",
    r"allegrett|moderat|m[äa]ssig|mäßig|modér|andantino",
    r"andante",
    r"adagio|lent|larg|langsam|grave|sostenuto|slow",
)


@dataclass(frozen=True, eq=False)
class Piece:
    """A score or a performance. `pedal` has rows of (down, up) in beats."""

    name: str
    notes: NDArray
    beats: NDArray
    pedal: NDArray
    tempo_text: str
    has_tempo: bool
    group: str  # Shared by the editions of one piece.
    is_swung: bool = False

    @property
    def collection(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.group.encode()) % HELD_OUT_MODULUS == 0


def load_corpus(corpus_directory: Path, cache_directory: Path) -> list[Piece]:
    """Load all pieces but those that results are measured on. Each archive is parsed once."""
    with open(corpus_directory / "MANIFEST.tsv", encoding="utf-8", errors="replace") as file:
        rows = {row["file"]: row for row in csv.DictReader(file, delimiter="\t")}
    for row in rows.values():
        row["group"] = rows.get(row["same_piece_as"], row).get("group", row["file"])
    excluded = {r["group"] for name, r in rows.items() if r["in_asap"] or _MEASURED.search(name)}
    archives = {row["archive"] for row in rows.values()} - {_UNCORRECTED_POP_ARCHIVE}
    archives |= {name for name in _UNLISTED_ARCHIVES if (corpus_directory / name).exists()}
    cache_directory.mkdir(parents=True, exist_ok=True)
    pieces: list[Piece] = []
    for archive in sorted(archives):
        cache_path = cache_directory / f"{archive}.pickle"
        if not cache_path.exists():
            cache_path.write_bytes(pickle.dumps([*read_archive(corpus_directory / archive, rows)]))
        pieces += pickle.loads(cache_path.read_bytes())
    pieces = [piece for piece in pieces if piece.group not in excluded]
    _fill_missing_tempos(pieces)
    return pieces


def read_archive(path: Path, rows: dict[str, dict[str, str]]) -> Iterator[Piece]:
    """Yield the usable pieces of the archive at `path`. `rows` are the manifest's, by file."""
    contents: dict[str, bytes] = {}  # Mutopia's scores, and the sources that state their tempos.
    with tarfile.open(path, "r|xz") as archive:
        for member in archive:
            name = member.name
            is_unlisted = path.name in _UNLISTED_ARCHIVES and name.endswith((".mid", ".musicxml"))
            is_selected = is_unlisted or name in rows or name.endswith(".ly")
            if not is_selected or not (file := archive.extractfile(member)):
                continue
            if name.startswith("mutopia"):
                contents[name] = file.read()
                continue
            if name.endswith(".krn"):
                events = read_kern(file.read())
            elif name.endswith(".mid"):
                events = read_midi(file.read())
            elif is_unlisted:
                events = _read_lead_sheet(file.read())
            else:
                part = re.search(r"piano part is (\w+)", rows[name]["remark"])
                events = read_musicxml(file.read(), part[1] if part else None)
            if piece := _convert_score(events, name, name if is_unlisted else rows[name]["group"]):
                yield piece
    for name in sorted(contents.keys() & rows.keys()):
        events = read_musicxml(contents[name])
        source = contents.get(
            rows[name]["source_path"].replace("ftp/", "mutopia/original/", 1), b""
        )
        events.tempos = _read_lilypond_tempo(source.decode(errors="replace"))
        if piece := _convert_score(events, name, rows[name]["group"]):
            yield piece


def _read_lead_sheet(content: bytes) -> ScoreEvents:
    """Return the melody as VOCAL notes, and the chord symbols as HARMONY notes."""
    events = read_musicxml(content, piano_part="")
    for start, root, kind, _ in events.harmonies:
        intervals = next(x for name, x in _CHORD_INTERVALS.items() if name in kind)
        events.notes += [[start, 1, 36 + 7 * root % 12 + x, 0, Mark.HARMONY] for x in intervals]
    return events


def _read_lilypond_tempo(source: str) -> list[tuple[float, float]]:
    """Return the first metronome mark, which Mutopia's converted scores lack, as `tempos` rows."""
    mark = re.search(r'\\tempo\s*(?:"[^"]*"\s*)?([1-9]\d*)(\.?)\s*=\s*([1-9]\d*)', source)
    if not mark:
        return []
    return [(0.0, 60 / int(mark[3]) * int(mark[1]) / (6 if mark[2] else 4))]


def _make_seconds_converter(events: ScoreEvents) -> Callable[[NDArray], NDArray]:
    """Return a function from quarter notes to seconds."""
    starts, periods = np.array(sorted(events.tempos, key=lambda tempo: tempo[0]) or [(0, 0.5)]).T
    knots = np.r_[0, starts[1:], 1e6]
    knot_sec = np.r_[0, np.cumsum(np.diff(knots) * periods)]
    return lambda quarters: np.interp(quarters, knots, knot_sec)


def _convert_score(events: ScoreEvents, name: str, group: str) -> Piece | None:
    """Pad short bars and drop overfull ones. Return None if under 70% of the bars are usable."""
    convert_to_seconds = _make_seconds_converter(events)
    beats: list[tuple] = []
    knots = []  # For each bar: its start in quarters, its start in beats, and quarters per beat.
    remainder = 0.0  # The unfilled part of the previous bar, in quarters.
    for bar_index, (start, length, numerator, denominator) in enumerate(events.bars):
        full_length = 4 * numerator / denominator
        is_compound = numerator > 4
        beat_count = numerator // 3 if is_compound else numerator
        beat_length = full_length / beat_count
        if numerator not in _SUPPORTED_NUMERATORS or length > full_length + 1e-3:
            knots.append((start, np.nan, 1.0))
            continue
        if abs(length - remainder) > 1e-3:  # Otherwise this is the rest of a split bar.
            edges = convert_to_seconds(start + beat_length * np.arange(beat_count + 1))
            periods = np.diff(edges) if events.tempos else [np.nan] * beat_count
            beats += [(i, beat_count, is_compound, denominator, p) for i, p in enumerate(periods)]
            is_upbeat = bar_index == 0 or length < full_length / 2
            remainder = 0.0 if is_upbeat else full_length - length
        else:
            remainder = 0.0
        knots.append((start, len(beats) - (length + remainder) / beat_length, beat_length))
    starts, positions, beat_lengths = np.array(knots).reshape(-1, 3).T
    if len(events.notes) < 60 or not len(starts) or np.isnan(positions).mean() > 0.3:
        return None

    def convert_to_beats(quarters: NDArray) -> tuple[NDArray, NDArray]:
        bar = np.maximum(np.searchsorted(starts, quarters + 1e-6) - 1, 0)
        return positions[bar] + (quarters - starts[bar]) / beat_lengths[bar], beat_lengths[bar]

    onset, duration, pitch, velocity, marks = np.array(events.notes).T
    notes = np.zeros(len(onset), NOTE_DTYPE)
    performed, beat_length_of_note = convert_to_beats(onset)
    notes["position"], notes["duration"] = performed.round(5), duration / beat_length_of_note
    notes["pitch"], notes["velocity"], notes["marks"] = pitch, velocity, marks
    beat_table = np.array(beats, BEAT_DTYPE)
    if name.endswith(".mid"):  # Keep the tempo changes within each beat.
        beat_start = onset - notes["position"] % 1 * beat_length_of_note
        start_sec, onset_sec, end_sec = (
            convert_to_seconds(x) for x in (beat_start, onset, beat_start + beat_length_of_note)
        )
        notes["deviation"] = (onset_sec - start_sec) / (end_sec - start_sec) - notes["position"] % 1
    notes = notes[(performed >= 0) & (performed < len(beats) - 0.02) & (pitch > 20) & (pitch < 109)]
    if name.endswith(".mid"):
        _snap_sequenced_ornaments(notes, beat_table)
    pedal = convert_to_beats(np.array(events.pedal).reshape(-1, 2))[0]
    pedal = pedal[np.isfinite(pedal).all(axis=1)]
    notes = notes[np.argsort(notes["position"], kind="stable")]
    return Piece(name, notes, beat_table, pedal, events.tempo_text, bool(events.tempos), group)


def _snap_sequenced_ornaments(notes: NDArray, beats: NDArray) -> None:
    """Move off-grid notes within 90 ms of a coarse grid point to it: they are rolled chords."""
    position = notes["position"].copy()
    beat = beats[position.astype(int)]
    coarse = np.where(beat["is_compound"], 3, 2)
    nearest = np.round(position * coarse) / coarse
    deviation_sec = abs(position - nearest) * beat["period_sec"]
    is_on_grid = np.any(
        [abs(position * n - np.round(position * n)) < 0.01 for n in (8, 12)], axis=0
    )
    is_moved = (deviation_sec < np.where(is_on_grid, 0.045, 0.09)) & (nearest < len(beats))
    notes["position"] = np.where(is_moved, nearest, position).round(5)
    notes["deviation"] += position - notes["position"]


def _fill_missing_tempos(pieces: list[Piece]) -> None:
    """Set unknown beat periods by a regression on density, metre and tempo words."""
    sections, rows = [], []
    for piece in pieces:
        is_played = piece.notes["marks"] & (Mark.GRACE | Mark.VOCAL) == 0
        onsets = np.unique(piece.notes["position"][is_played].round(2))
        if piece.collection == "pop909-cl":  # Its files all state one tempo.
            period_sec = (len(onsets) / len(piece.beats)) ** 0.5 * _POP_PERIOD_SEC
            piece.beats["period_sec"] = np.clip(period_sec, 0.46, 1)
        if piece.collection in ("pop909-cl", "hymns", "openewld"):
            continue
        onset_count = np.bincount(onsets.astype(int), minlength=len(piece.beats) + 1)[:-1]
        signatures = piece.beats[["beat_count", "is_compound", "denominator"]]
        words = [bool(re.search(pattern, piece.tempo_text.lower())) for pattern in _TEMPO_WORDS]
        for signature in np.unique(signatures):
            mask = signatures == signature
            beat_count, is_compound, denominator = signature.item()
            counts = onset_count[mask] + 0.3
            density = np.log([counts.mean(), np.percentile(counts, 90)])
            meter = [is_compound, beat_count == 3, beat_count == 4, denominator == 2]
            meter.append(denominator == 8 and not is_compound)
            rows.append([1, *density, *meter, *words, piece.collection == "lieder"])
            sections.append((piece, mask))
    design = np.array(rows, float)
    target = np.log([np.median(piece.beats["period_sec"][mask]) for piece, mask in sections])
    weight = np.sqrt([min(mask.sum(), 200) for _, mask in sections])
    weight *= np.where(design[:, -1], 0.5, 1)  # Songs are numerous, and less like piano solos.
    is_known = np.isfinite(target)
    coefficients = np.linalg.lstsq(
        (design * weight[:, None])[is_known], (target * weight)[is_known]
    )[0]
    for (piece, mask), log_period in zip(sections, design @ coefficients, strict=True):
        if not piece.has_tempo:
            piece.beats["period_sec"][mask] = np.exp(log_period)
