"""Melodies with chords: OpenEWLD's lead sheets, and the songs of POP909-CL."""

import csv
import io
import pickle
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import mido
import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.dataset import is_validation_piece, make_labels
from models.notation.score_events import ScoreEvents, read_midi, read_musicxml
from pianotrans.notation.engraving.chord_qualities import QUALITIES

# `start` is in quarter notes, `root` and `bass` are pitch classes, and `quality` is an index of
# QUALITIES, or -1 where there is no chord.
HARMONY_DTYPE = np.dtype([("start", "f8"), ("root", "i8"), ("quality", "i8"), ("bass", "i8")])
_QUALITY_INDICES = {quality.label: index for index, quality in enumerate(QUALITIES)}
_MUSICXML_QUALITIES = {quality.kind: quality.label for quality in QUALITIES} | {
    **dict.fromkeys(("dominant-ninth", "dominant-11th", "dominant-13th"), "7"),
    **dict.fromkeys(("minor-ninth", "minor-11th"), "min7"),
    **dict.fromkeys(("minor-sixth", "minor-major", "major-minor"), "min"),
    **dict.fromkeys(("augmented-seventh", "augmented-ninth"), "aug"),
    "major-sixth": "maj",
    "major-ninth": "maj7",
}
_POP_QUALITIES = {"M": "maj", "m": "min", "m7": "min7", "M7": "maj7", "D7": "7", "o": "dim"}
_POP_QUALITIES |= {"/o7": "hdim7", "+": "aug", "o7": "dim7", "mM7": "min", "+7": "aug"}


@dataclass(frozen=True, eq=False)
class Song:
    """`melody` has LABEL_DTYPE rows. `midi` is POP909-CL's arrangement, without its chord track."""

    name: str
    melody: NDArray[np.void]
    harmony: NDArray[np.void]
    is_validation: bool
    midi: bytes = b""


def load_songs(corpus_directory: Path, cache_directory: Path) -> list[Song]:
    """Of POP909-CL, the songs whose number ends in 3 are held out."""
    cache_path = cache_directory / "songs.pickle"
    if not cache_path.exists():
        songs = [*_read_lead_sheets(corpus_directory), *_read_pop_songs(corpus_directory)]
        cache_path.write_bytes(pickle.dumps(songs))
    return pickle.loads(cache_path.read_bytes())  # type: ignore[no-any-return]


def _read_members(path: Path) -> dict[str, bytes]:
    with tarfile.open(path, "r|xz") as archive:
        return {x.name: file.read() for x in archive if (file := archive.extractfile(x))}


def _read_lead_sheets(corpus_directory: Path) -> Iterator[Song]:
    for name, content in _read_members(corpus_directory / "leadsheets-openewld.tar.xz").items():
        if not name.endswith(".musicxml"):
            continue
        events = read_musicxml(content)
        labels = np.sort(make_labels(events), order=["onset", "pitch"])
        labels = labels[labels["duration"] > 0]
        melody = labels[np.diff(labels["onset"], append=np.inf) > 0]
        harmony = [
            (start, 7 * root % 12, _QUALITY_INDICES[_MUSICXML_QUALITIES[kind]], 7 * bass % 12)
            for start, root, kind, bass in sorted(events.harmonies)
            if kind in _MUSICXML_QUALITIES
        ]
        if len(melody) >= 32 and len(harmony) >= 4:
            yield Song(name, melody, np.array(harmony, HARMONY_DTYPE), is_validation_piece(name))


def _read_pop_songs(corpus_directory: Path) -> Iterator[Song]:
    members = _read_members(corpus_directory / "chords-pop909-cl.tar.xz")
    for name in sorted(x for x in members if x.endswith(".mid")):
        number = Path(name).stem
        table = members[f"pop909-cl/chords/{number}.csv"].decode().splitlines()
        harmony = np.array([_parse_pop_chord(row) for row in csv.DictReader(table)], HARMONY_DTYPE)
        midi = mido.MidiFile(file=io.BytesIO(members[name]))
        melody = _fill_pop_melody(read_midi(_select_tracks(midi, "MELODY")))
        content = _select_tracks(midi, "MELODY", "BRIDGE", "PIANO")
        yield Song(f"pop909-cl/{number}", melody, harmony, number.endswith("3"), content)


def _parse_pop_chord(row: dict[str, str]) -> tuple[float, int, int, int]:
    if row["root"] == "N":
        return float(row["offset_qb"]), 0, -1, 0
    root, bass = (
        ("C D EF G A B".index(name[0]) + name.count("#") - name.count("b")) % 12
        for name in (row["root"], row["bass"])
    )
    quality = _QUALITY_INDICES[_POP_QUALITIES.get(row["quality"], row["quality"])]
    return float(row["offset_qb"]), root, quality, bass


def _select_tracks(midi: mido.MidiFile, *names: str) -> bytes:
    """The first track, which has the signatures, and those of `names`."""
    tracks = [x for i, x in enumerate(midi.tracks) if not i or x.name in names]
    buffer = io.BytesIO()
    mido.MidiFile(ticks_per_beat=midi.ticks_per_beat, tracks=tracks).save(file=buffer)
    return buffer.getvalue()


def _fill_pop_melody(events: ScoreEvents) -> NDArray[np.void]:
    """Written values for sung lengths: a note lasts to the next, or to a beat before a rest."""
    labels = make_labels(events)
    labels["duration"] = [max(duration, 0.1) for _, duration, *_ in events.notes]
    labels.sort(order=["onset", "pitch"])
    labels["onset"], labels["bar_offset"] = (
        np.round(labels[name] * 12) / 12 for name in ("onset", "bar_offset")
    )
    labels = labels[np.diff(labels["onset"], append=np.inf) > 0]
    gap = np.diff(labels["onset"], append=np.inf)
    to_beat = np.ceil(labels["bar_offset"] + labels["duration"]) - labels["bar_offset"]
    labels["duration"] = np.where(gap <= np.maximum(to_beat + 0.25, 1), gap, to_beat)
    return labels
