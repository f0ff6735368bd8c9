"""A piece's stored edits and settings, applied to its notes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pianotrans.api.performance import Performance
from pianotrans.music.notes import NOTE_DTYPE, PEDAL_DTYPE
from pianotrans.music.validation import validate_notes, validate_pedal
from pianotrans.runtime.errors import wrap_file_errors

# The settings that are keywords of `notate`. No other reaches it, since some keywords name files.
RHYTHM_OPTIONS = ("time_signature", "tempo", "upbeat_beats", "steady", "swing", "min_note_value")
PRINT_OPTIONS = (
    *("key", "chords", "lead_sheet", "transpose", "max_voices", "split", "note_names"),
    *("staff_size", "page_size", "composer", "pedal", "dynamics"),
)
_INVALID_DATA_ERRORS = (ValueError, KeyError, TypeError, AttributeError)


class EditedPiece(NamedTuple):
    """The input of a score.

    Attributes:
        note_ids: For each note of `performance`, its id in the page.
        hands: 1 or 2, for each index of a note that the user has given to a hand.
        downbeats_sec: The sorted times of the taps, and of the notes that start a bar.
    """

    performance: Performance
    note_ids: list[int]
    rhythm_options: dict
    print_options: dict
    hands: dict[int, int]
    downbeats_sec: list[float]


def apply_edits(original: Performance, state: dict) -> EditedPiece:
    """`original`'s notes, and then its presses, have the ids 0, 1, 2 and so on."""
    name, settings = state["title"], state["settings"]
    with wrap_file_errors(name, "the edits are invalid", *_INVALID_DATA_ERRORS):
        notes = dict(enumerate(original.notes.tolist()))
        presses = dict(enumerate(original.pedal.tolist(), len(notes)))
        for item_id, item in state["edits"]:
            notes.pop(item_id, None)
            presses.pop(item_id, None)
            if item:
                rows, dtype = (notes, NOTE_DTYPE) if "pitch" in item else (presses, PEDAL_DTYPE)
                rows[int(item_id)] = tuple(float(item[field]) for field in dtype.names or ())
        note_ids = sorted(notes, key=lambda note_id: (notes[note_id][0], notes[note_id][3]))
        performance = replace(
            original,
            notes=validate_notes(_make_columns([notes[x] for x in note_ids], NOTE_DTYPE), name),
            pedal=validate_pedal(_make_columns(sorted(presses.values()), PEDAL_DTYPE), name),
            title=name,
        )
        performance.validate()
        indices = {note_id: index for index, note_id in enumerate(note_ids)}
        hands = _select_note_settings(settings, "hand")
        downbeats_sec = [
            notes[x][0] for x in _select_note_settings(settings, "downbeat") if x in notes
        ]
        return EditedPiece(
            performance,
            note_ids,
            {key: settings[key] for key in RHYTHM_OPTIONS if key in settings},
            {key: settings[key] for key in PRINT_OPTIONS if key in settings},
            {indices[note_id]: hand for note_id, hand in hands.items() if note_id in indices},
            sorted({*downbeats_sec, *map(float, settings.get("taps_sec", []))}),
        )


def _select_note_settings(settings: dict, name: str) -> dict[int, int]:
    """Return the values of the settings `name:ID`, by note id."""
    parts = ((key.partition(":"), value) for key, value in settings.items())
    return {int(note_id): int(value) for (prefix, _, note_id), value in parts if prefix == name}


def _make_columns(rows: list[tuple], dtype: np.dtype) -> dict:
    names = dtype.names or ()
    return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))
