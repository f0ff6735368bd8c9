"""Note and pedal events as a structured array."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes, Pedal, make_notes, make_pedal

Events = NDArray[np.void]
EventRow = tuple[float, str, int, int]

EVENT_DTYPE = np.dtype(
    [
        ("time_sec", "f8"),  # From the first sample.
        ("kind", "U10"),  # note_on, note_off, pedal_down or pedal_up.
        ("pitch", "i2"),  # 0 for the pedal.
        ("velocity", "i2"),  # 0 unless the kind is note_on.
    ]
)


def make_events(rows: Iterable[EventRow] = ()) -> Events:
    return np.array(list(rows), EVENT_DTYPE)


def convert_events_to_notes(events: Events) -> tuple[Notes, Pedal]:
    """Pair the events of a finished stream."""
    ons, offs, downs, ups = (
        events[events["kind"] == kind] for kind in ("note_on", "note_off", "pedal_down", "pedal_up")
    )
    ons, offs = (rows[np.argsort(rows["pitch"], kind="stable")] for rows in (ons, offs))
    pedal = make_pedal(downs["time_sec"], ups["time_sec"])
    notes = make_notes(ons["time_sec"], offs["time_sec"], ons["pitch"], ons["velocity"], 1, pedal)
    return notes, pedal
