"""JSON, the one format that stores every field of a NoteSequence."""

import json
from pathlib import Path

import numpy as np

from pianotrans.music.controls import CONTROL_DTYPE
from pianotrans.music.notes import MAX_DURATION_SEC, NOTE_DTYPE, PEDAL_DTYPE
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.validation import validate_controls, validate_notes, validate_pedal
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

FORMAT_VERSION = 1
_REQUIRED_KEYS = ("title", "tuning_hz", "start_sec", "end_sec", "notes", "pedal")
_PARSE_ERRORS = (ValueError, KeyError, TypeError, RecursionError, OverflowError)


def encode_json(sequence: NoteSequence, *, comment: str = "") -> bytes:
    """Encode `sequence`. The keys `comment` and `controls` are omitted when empty."""
    sequence.validate()
    stored = make_json_header(sequence, comment) | {
        "notes": _table_to_records(sequence.notes),
        "pedal": _table_to_records(sequence.pedal),
        **({"controls": _table_to_records(sequence.controls)} if len(sequence.controls) else {}),
    }
    return json.dumps(stored).encode() + b"\n"


def make_json_header(sequence: NoteSequence, comment: str = "") -> dict:
    """Return the keys that precede the tables."""
    return {
        "pianotrans_notes": FORMAT_VERSION,
        **({"comment": comment} if comment else {}),
        "title": sequence.title,
        "tuning_hz": None if sequence.tuning_hz is None else float(sequence.tuning_hz),
        "start_sec": float(sequence.start_sec),
        "end_sec": float(sequence.end_sec),
    }


def load_json(path: PathLike) -> NoteSequence:
    name = str(path)
    with wrap_file_errors(path, "not a JSON file of notes that pianotrans wrote", *_PARSE_ERRORS):
        try:
            stored = json.loads(Path(path).read_bytes())
        except json.JSONDecodeError as error:
            raise PianotransError(f"{name}: invalid JSON: {error}") from None
        if (version := float(stored["pianotrans_notes"])) > FORMAT_VERSION:
            raise PianotransError(
                f"{name}: unsupported format version {version:g} (maximum {FORMAT_VERSION}); "
                "upgrade pianotrans"
            )
        if missing := [key for key in _REQUIRED_KEYS if key not in stored]:
            raise PianotransError(f"{name}: the key {missing[0]!r} is missing")
        start_sec, end_sec = (_get_number(stored, x, name) for x in ("start_sec", "end_sec"))
        if not 0 <= start_sec <= end_sec <= MAX_DURATION_SEC:
            raise PianotransError(f"{name}: invalid start_sec {start_sec:g} or end_sec {end_sec:g}")
        controls = _records_to_columns(stored.get("controls", []), CONTROL_DTYPE, name)
        return NoteSequence(
            validate_notes(_records_to_columns(stored["notes"], NOTE_DTYPE, name), name),
            validate_pedal(_records_to_columns(stored["pedal"], PEDAL_DTYPE, name), name),
            str(stored["title"]),
            stored["tuning_hz"] and _get_number(stored, "tuning_hz", name),
            start_sec,
            end_sec,
            controls=validate_controls(controls, name),
        )


def _table_to_records(table: np.ndarray) -> list[dict]:
    return [dict(zip(table.dtype.names or (), row, strict=True)) for row in table.tolist()]


def _records_to_columns(records: list[dict], dtype: np.dtype, name: str) -> dict[str, list]:
    return {field: [_get_number(x, field, name) for x in records] for field in dtype.names or ()}


def _get_number(record: dict, key: str, name: str) -> float:
    try:
        return float(record[key])
    except KeyError:
        raise PianotransError(f"{name}: the key {key!r} is missing") from None
    except (TypeError, ValueError):
        raise PianotransError(f"{name}: {key} is {record[key]!r:.20}, not a number") from None
