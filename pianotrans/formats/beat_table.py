"""Reading of the beats that a user gives: a table, an Audacity label file, or an array."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import MAX_DURATION_SEC
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

# Beat 1 is the downbeat. `bar` is NaN where it is not given.
GIVEN_BEAT_DTYPE = np.dtype([("time_sec", "f8"), ("beat", "f8"), ("bar", "f8")])
BeatSource = PathLike | Sequence[float] | NDArray
_DEFAULTS = {"beat": 1.0, "bar": np.nan}
_MIN_INTERVAL_SEC = 0.05
_MAX_BAR_STEP = 200


def load_beats(source: BeatSource) -> NDArray[np.void]:
    """Return GIVEN_BEAT_DTYPE rows from a file, a table with `time_sec`, or downbeat times."""
    if isinstance(source, str | os.PathLike):
        return _validate_rows(_read_rows(source), str(source))
    try:
        array = source.to_records() if hasattr(source, "to_records") else np.asarray(source)
        names = array.dtype.names
        times = np.array(array["time_sec"] if names else array, float).reshape(len(array))
        rows = np.array([(x, *_DEFAULTS.values()) for x in times], GIVEN_BEAT_DTYPE)
        for name in _DEFAULTS.keys() & (names or ()):
            rows[name] = array[name]
    except (TypeError, ValueError):
        raise PianotransError(
            "beats must be a path, downbeat times in seconds, or a table with the field time_sec"
        ) from None
    return _validate_rows(rows, "beats")


def _read_rows(path: PathLike) -> NDArray[np.void]:
    with wrap_file_errors(path, "not a table of beats", csv.Error):
        text = Path(path).read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise PianotransError(f"{path}: this is UTF-16 or binary data; save it as UTF-8 text")
        first_line = text.lstrip().partition("\n")[0]
        separator = next(
            (x for x in "\t;," if x in first_line and (x != "," or "_" in first_line)), ";"
        )
        records = [
            (number, [cell.strip() for cell in cells])
            for number, cells in enumerate(csv.reader(text.split("\n"), delimiter=separator), 1)
            if "".join(cells).strip() and cells[0] != "\\"  # Audacity's row for a frequency range.
        ]
    header = [cell.lower() for cell in records[0][1]] if records else []
    has_header = "time_sec" in header
    rows = []
    for number, cells in records[has_header:]:
        values = dict(
            zip(header if has_header else ("time_sec", "end", "beat"), cells, strict=False)
        )
        if not has_header and not values.get("beat", "").isdigit():  # A label may be any text.
            values["beat"] = ""
        try:
            row = [float(values.get("time_sec", "").replace(",", "."))]
            row += [
                float(values.get(name, "").replace(",", ".") or x) for name, x in _DEFAULTS.items()
            ]
        except ValueError:
            expected = "numbers" if has_header else "a header with time_sec, or a label's times"
            raise PianotransError(
                f"{path}, line {number}: expected {expected}, not {separator.join(cells)[:40]!r}"
            ) from None
        rows.append(tuple(row))
    table = np.array(rows, GIVEN_BEAT_DTYPE)
    if not has_header and len(table) > 4 and (np.diff(table["beat"]) == 1).all():
        table["bar"], table["beat"] = table["beat"], 1  # The labels count bars, not beats.
    return table


def _validate_rows(rows: NDArray[np.void], name: str) -> NDArray[np.void]:
    if not len(rows):
        raise PianotransError(f"{name}: there are no beats")
    rows = np.sort(rows, order="time_sec")
    time_sec, beat, bar_step = rows["time_sec"], rows["beat"], np.diff(rows["bar"], prepend=np.nan)
    faults = {
        "time_sec is not a time in seconds": ~(abs(time_sec) < MAX_DURATION_SEC),
        "beat must be a whole number from 1": ~(
            (beat >= 1) & (beat < 1000) & (beat.round() == beat)
        ),
        f"bar must not fall, or rise by over {_MAX_BAR_STEP}": (bar_step < 0)
        | (bar_step > _MAX_BAR_STEP),
        f"two rows are under {_MIN_INTERVAL_SEC} s apart": np.diff(time_sec, prepend=-np.inf)
        < _MIN_INTERVAL_SEC,
    }
    for message, is_faulty in faults.items():
        if is_faulty.any():
            raise PianotransError(f"{name}, at {time_sec[is_faulty][0]:g} s: {message}")
    return rows
