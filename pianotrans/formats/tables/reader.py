"""Loading of notes from delimited text."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.tables.header import BRACKETS_PATTERN, Column, parse_header
from pianotrans.music.notes import Notes
from pianotrans.music.validation import validate_notes
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

_SEPARATORS = "\t;,| "
_MAX_HEADER_LINE = 50
_DEFAULTS = {"velocity": 0.0, "confidence": 1.0}
_WORD_PATTERN = re.compile(rf"\S+(?:\s+{BRACKETS_PATTERN})?")  # Keeps "Onset (s)" together.
_GROUPED_PATTERN = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # 1.234 or 1,234 may be thousands.
_MAX_UNITLESS_MEDIAN_SEC = 30  # Longer integer durations are in another unit.


class NoHeaderError(PianotransError):
    """The text is not a table of notes."""


def load_table(path: PathLike) -> Notes:
    """Load a table whose header names at least the onset, the pitch, and the offset or duration."""
    name = str(path)
    with wrap_file_errors(path, "not a table of notes", csv.Error):
        lines = Path(path).read_text("utf-8-sig", errors="replace").split("\n")
        header_index, separator, columns = _find_header(lines, name)
        rows = _read_rows(lines, header_index, separator, columns, name)
    return build_table_notes(_parse_rows(rows, columns, name), columns, name)


def build_table_notes(values: dict[str, NDArray], columns: list[Column], name: str) -> Notes:
    """Derive the fields that `values` lacks, and validate the notes. Times are in seconds."""
    if "offset_sec" in values:
        values.setdefault("sounding_sec", values["offset_sec"] - values["onset_sec"])
    if "duration_sec" not in values:
        values["duration_sec"] = values["sounding_sec"]
    values.setdefault("sounding_sec", values["duration_sec"])
    if not any(column.unit for column in columns if column.is_time):
        _check_times_are_seconds(values["onset_sec"], values["duration_sec"], name)
    return validate_notes({**_DEFAULTS, **values}, name)


def _find_header(lines: list[str], name: str) -> tuple[int, str, list[Column]]:
    """Return the header's line index, its separator, and its known columns."""
    for index, line in enumerate(lines[:_MAX_HEADER_LINE]):
        if "\0" in line:
            raise PianotransError(f"{name}: this is UTF-16 or binary data; save it as UTF-8 text")
        for separator in _SEPARATORS:
            if separator == " " or separator in line:
                _, cells = next(_split_lines([line], separator))
                if columns := parse_header(cells, name):
                    return index, separator, columns
    raise NoHeaderError(
        f"{name}: no header row names the columns OnsetTime, OffsetTime and MidiPitch, "
        "or onset_sec, duration_sec and pitch"
    )


def _split_lines(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line number, counted from 1, and its stripped cells."""
    if separator == " ":
        header = lines[0].removeprefix("# ")  # `numpy.savetxt` writes this prefix.
        yield from enumerate(map(_WORD_PATTERN.findall, [header, *lines[1:]]), 1)
        return
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    first_line_number = 1
    for cells in reader:
        if separator == "\t" and len(cells) == 1:  # A row typed with spaces into a tabbed file.
            cells = cells[0].split()
        yield first_line_number, [cell.strip(" \t\xa0") for cell in cells]
        first_line_number = reader.line_num + 1


def _read_rows(
    lines: list[str], header_index: int, separator: str, columns: list[Column], name: str
) -> dict[int, list[str]]:
    """Return the cells of `columns` by line number, without empty rows and repeated headers."""
    records = _split_lines(lines[header_index:], separator)
    _, header = next(records)
    row_pattern = re.compile(rf"\n.*\d *{re.escape(separator)} *\d")  # A row inside a quoted cell.
    rows = {}
    for relative_number, cells in records:
        if not any(cells) or cells == header:
            continue
        line_number = header_index + relative_number
        if any(cells[len(header) :]):
            raise PianotransError(
                f"{name}, line {line_number}: {len(cells)} cells, but the header has {len(header)}"
            )
        if any(map(row_pattern.search, cells)):
            raise PianotransError(f"{name}, line {line_number}: a quotation mark is not closed")
        cells += [""] * (len(header) - len(cells))
        rows[line_number] = [cells[column.position] for column in columns]
    return rows


def _parse_rows(rows: dict[int, list[str]], columns: list[Column], name: str) -> dict[str, NDArray]:
    """Return each field's values, with times in seconds."""
    decimal_marks = {
        mark
        for cell in chain.from_iterable(rows.values())
        for mark in ".,"
        if mark in cell and not _GROUPED_PATTERN.fullmatch(cell)
    }
    table = np.empty((len(rows), len(columns)))
    for row, (line_number, cells) in zip(table, rows.items(), strict=True):
        for index, (column, cell) in enumerate(zip(columns, cells, strict=True)):
            try:
                row[index] = _parse_number(cell, column, decimal_marks) / column.divisor
            except ValueError as error:
                raise PianotransError(
                    f"{name}, line {line_number}: {column.field} is {cell[:20]!r}, {error}"
                ) from None
    return {column.field: values for column, values in zip(columns, table.T, strict=True)}


def _parse_number(cell: str, column: Column, decimal_marks: set[str]) -> float:
    """`decimal_marks` are those that the table's other cells use unambiguously."""
    if not cell and column.field in _DEFAULTS:
        return _DEFAULTS[column.field]
    match = _GROUPED_PATTERN.fullmatch(cell)
    if match and match[1] not in decimal_marks and (decimal_marks or column.divisor > 1):
        raise ValueError("which is ambiguous; use one decimal mark and no thousands separator")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError("not a number without thousands separators") from None


def _check_times_are_seconds(onsets: NDArray, durations: NDArray, name: str) -> None:
    times = np.r_[onsets, durations]
    is_integral = len(times) and (times == times.round()).all()
    if is_integral and (median := np.median(durations)) > _MAX_UNITLESS_MEDIAN_SEC:
        raise PianotransError(
            f"{name}: the median duration is {median:g}, so the times are not seconds; "
            "state the unit in the header, as in 'Onset (ms)'"
        )
