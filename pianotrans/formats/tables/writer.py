"""Encoding of tables as CSV, and of notes as MAPS text and labels."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes
from pianotrans.music.spelling import format_pitch

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def encode_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """None and NaN give empty cells. Text with a formula prefix is escaped with an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    writer.writerows(map(_format_cell, row) for row in (header, *rows))
    return text.getvalue().encode(errors="backslashreplace")


def encode_table_csv(table: NDArray[np.void]) -> bytes:
    return encode_csv(table.dtype.names or (), table.tolist())


def _format_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, str):
        value = value.replace("\r", "\\r")
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_PREFIXES) else value
    return value


def encode_maps_text(notes: Notes) -> bytes:
    lines = [f"{start:.6f}\t{end:.6f}\t{pitch}\n" for start, end, pitch in _iter_intervals(notes)]
    return "".join(["OnsetTime\tOffsetTime\tMidiPitch\n", *lines]).encode()


def encode_labels(notes: Notes) -> bytes:
    lines = [
        f"{start:.6f}\t{end:.6f}\t{format_pitch(pitch)}\n"
        for start, end, pitch in _iter_intervals(notes)
    ]
    return "".join(lines).encode()


def _iter_intervals(notes: Notes) -> Iterator[tuple[float, float, int]]:
    onset = notes["onset_sec"]
    ends = onset + notes["sounding_sec"]
    return zip(onset.tolist(), ends.tolist(), notes["pitch"].tolist(), strict=True)
