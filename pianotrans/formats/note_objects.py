"""Conversion of notes that other libraries hold in memory. None of them is imported here."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from pianotrans.formats.midi.reader import build_sequence
from pianotrans.formats.tables.header import parse_header
from pianotrans.formats.tables.reader import build_table_notes
from pianotrans.music.controls import PEDAL_CONTROLLERS
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.validation import validate_controls, validate_notes
from pianotrans.runtime.errors import PianotransError

_CHANNEL_COUNT = 16


def is_note_object(value: object) -> bool:
    return _is_table(value) or _is_pretty_midi(value) or _is_partitura_performance(value)


def convert_note_object(value: Any, name: str | None = None) -> NoteSequence:
    """`name` starts each error message, and defaults to the name of the type."""
    name = name or type(value).__name__
    if _is_table(value):
        return _convert_table(value, name)
    if _is_pretty_midi(value):
        return _convert_pretty_midi(value, name)
    if _is_partitura_performance(value):
        return _convert_partitura_performance(value, name)
    raise PianotransError(
        "expected a path, a Performance, a PrettyMIDI, a DataFrame, a structured note array "
        f"or a partitura performance, got {name}"
    )


def _is_instance(value: object, module_name: str, *class_names: str) -> bool:
    module = sys.modules.get(module_name)
    return any(isinstance(value, getattr(module, name, ())) for name in class_names)


def _is_table(value: object) -> bool:
    is_structured = isinstance(value, np.ndarray) and value.dtype.names is not None
    return is_structured or _is_instance(value, "pandas", "DataFrame")


def _is_pretty_midi(value: object) -> bool:
    return _is_instance(value, "pretty_midi", "PrettyMIDI")


def _is_partitura_performance(value: object) -> bool:
    return _is_instance(value, "partitura.performance", "Performance", "PerformedPart")


def _convert_table(table: Any, name: str) -> NoteSequence:
    """Interpret the column labels like the header of a CSV file."""
    labels = list(table.dtype.names or () if isinstance(table, np.ndarray) else table.columns)
    if not (columns := parse_header(list(map(str, labels)), name)):
        raise PianotransError(
            f"{name}: expected columns such as onset_sec, duration_sec and pitch, got {labels}"
        )
    values = {}
    for column in columns:
        cells = np.ravel(table[labels[column.position]])
        if cells.dtype.kind == "m":
            cells = cells / np.timedelta64(1, "s") * column.divisor
        try:
            values[column.field] = cells.astype(float) / column.divisor
        except (TypeError, ValueError):
            raise PianotransError(f"{name}: column {column.label!r} is not numeric") from None
    return NoteSequence(build_table_notes(values, columns, name))


def _convert_pretty_midi(midi: Any, name: str) -> NoteSequence:
    instruments = [instrument for instrument in midi.instruments if not instrument.is_drum]
    tracks = [
        (
            [(x.start, x.end, x.pitch, x.velocity) for x in instrument.notes],
            [(x.time, x.number, x.value) for x in instrument.control_changes],
        )
        for instrument in instruments
    ]
    return merge_tracks(tracks, name)


def _convert_partitura_performance(performance: Any, name: str) -> NoteSequence:
    tracks = [
        (
            [(x["note_on"], x["note_off"], x["midi_pitch"], x["velocity"]) for x in part.notes],
            [(x["time"], x["number"], x["value"]) for x in part.controls],
        )
        for part in getattr(performance, "performedparts", [performance])
    ]
    return merge_tracks(tracks, name)


def merge_tracks(tracks: list[tuple[list[tuple], list[tuple]]], name: str) -> NoteSequence:
    """Each track has (onset, release, pitch, velocity) rows and (time, controller, value) rows.

    A track without pedal events shares the first pedal, as the second hand of one piano does.
    """
    note_rows, control_rows, pedal_count = [], [], 0
    for notes, track_controls in tracks:
        pedal_events = [row for row in track_controls if row[1] in PEDAL_CONTROLLERS]
        channel = pedal_count % _CHANNEL_COUNT if pedal_events else 0
        pedal_count += bool(pedal_events)
        note_rows += [(*row, channel) for row in notes]
        control_rows += [(*row, channel) for row in pedal_events]
    rows = np.reshape(note_rows, (-1, 5)).astype(float)
    events = np.reshape(sorted(control_rows, key=lambda row: row[0]), (-1, 4))
    fields = "time_sec", "controller", "value", "channel"
    controls = validate_controls(dict(zip(fields, events.T, strict=True)), name)
    end_sec = float(np.r_[rows[:, 1], controls["time_sec"]].max(initial=0))
    sequence = build_sequence(rows[:, :4], rows[:, 4], controls, end_sec)
    return replace(sequence, notes=validate_notes(sequence.notes, name))
