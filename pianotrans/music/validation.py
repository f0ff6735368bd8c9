"""Range checks for note, pedal and controller tables that come from files or were edited."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.controls import CONTROL_DTYPE, MAX_CONTROL_VALUE, PEDAL_CONTROLLERS, Controls
from pianotrans.music.notes import (
    MAX_DURATION_SEC,
    NOTE_DTYPE,
    PEDAL_DTYPE,
    Notes,
    Pedal,
    sort_notes,
)
from pianotrans.runtime.errors import PianotransError

Columns = Mapping[str, ArrayLike] | NDArray[np.void]

MIDI_PITCH_RANGE = (0, 127)
_TIME_RANGE = (0, MAX_DURATION_SEC)
_RANGES = {  # Every other field is a time.
    "velocity": (0, 127),  # 0 means unknown.
    "confidence": (0, 1),
    "channel": (0, 15),
    "controller": (min(PEDAL_CONTROLLERS), max(PEDAL_CONTROLLERS)),
    "value": (0, MAX_CONTROL_VALUE),
}


def validate_notes(
    columns: Columns, name: str, pitch_range: tuple[int, int] = MIDI_PITCH_RANGE
) -> Notes:
    """Return `columns` as sorted notes, or raise an error that starts with `name`."""
    ranges = _RANGES | {"pitch": pitch_range}
    return sort_notes(_validate_table(columns, NOTE_DTYPE, f"{name}: note", ranges))


def validate_pedal(columns: Columns, name: str) -> Pedal:
    pedal = _validate_table(columns, PEDAL_DTYPE, f"{name}: pedal press", _RANGES)
    _check_order(pedal, ["down_sec", "up_sec"], f"{name}: pedal press")
    return pedal


def validate_controls(columns: Columns, name: str) -> Controls:
    controls = _validate_table(columns, CONTROL_DTYPE, f"{name}: control event", _RANGES)
    _check_order(controls, ["time_sec"], f"{name}: control event")
    return controls


def _validate_table(
    columns: Columns, dtype: np.dtype, row_label: str, ranges: Mapping[str, tuple[int, int]]
) -> NDArray[np.void]:
    fields = dtype.names or ()
    table = np.empty(np.size(columns[fields[0]]), dtype)
    for field in fields:
        values = np.asarray(columns[field], float)
        low, high = ranges.get(field, _TIME_RANGE)
        is_integer = dtype[field].kind == "i"
        is_invalid = ~((values >= low) & (values <= high)) | is_integer & (values != values.round())
        if is_invalid.any():
            raise PianotransError(
                f"{row_label} {is_invalid.argmax() + 1} has {field} {values[is_invalid][0]:g}; "
                f"expected {'an integer' if is_integer else 'a number'} from {low} to {high}"
            )
        table[field] = values
    return table


def _check_order(table: NDArray[np.void], fields: list[str], row_label: str) -> None:
    """Require times that never decrease, read row by row."""
    times = np.column_stack([table[field] for field in fields]).ravel()
    if len(decreases := np.flatnonzero(np.diff(times) < 0)):
        index = decreases[0] + 1
        row_index, field_index = divmod(index, len(fields))
        raise PianotransError(
            f"{row_label} {row_index + 1} has {fields[field_index]} {times[index]:g}; "
            f"expected at least the preceding time, {times[index - 1]:g}"
        )
