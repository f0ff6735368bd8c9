"""The mistakes of an aligned performance: wrong, missed and extra notes, stops and restarts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.locations import locate_positions
from pianotrans.alignment.mistake_confidence import find_confident_mistakes
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.timing import Timing
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, find_unison_notes
from pianotrans.alignment.unmatched_notes import find_nearest_score_notes
from pianotrans.music.notes import Notes
from pianotrans.music.spelling import Key, SpelledPitch, name_piano_key
from pianotrans.music.tables import make_table


class Mistakes(NamedTuple):
    """The table of mistakes in order of time, and two indices for each of its rows.

    Attributes:
        score_indices: The note of the unfolded score at which the mistake is marked.
        note_indices: The performed note of a wrong or an extra note, or else -1.
    """

    table: NDArray[np.void]
    score_indices: NDArray
    note_indices: NDArray


def find_mistakes(
    alignment: NoteAlignment, notes: Notes, timing: Timing, key: Key, is_transcribed: bool
) -> Mistakes:
    """If `is_transcribed`, a mistake that the transcription may have caused is not confident."""
    timeline, matches, substitutions, ornament_indices = alignment
    onsets, stops = timeline.notes["onset"], timing.stops
    expected_sec = timing.tempo_map.to_seconds(onsets)
    wrong = np.flatnonzero(substitutions >= 0)
    missed = np.flatnonzero(
        (matches < 0) & (substitutions < 0) & ~find_unison_notes(timeline.notes)
    )
    extra = np.setdiff1d(np.arange(len(notes)), np.r_[matches, substitutions, ornament_indices])
    stopped = np.searchsorted(onsets, stops["last_chord"] - POSITION_TOLERANCE)
    restarted = np.searchsorted(onsets, timeline.restarts - POSITION_TOLERANCE)
    restarted = restarted[restarted < len(onsets)]
    extra_locations = find_nearest_score_notes(timeline.notes, expected_sec, notes[extra])
    # Score indices, note indices and times. At equal times, this is the order.
    groups: dict[str, tuple[NDArray, NDArray | int, NDArray]] = {
        "restart": (restarted, -1, expected_sec[restarted]),
        "wrong": (wrong, substitutions[wrong], notes["onset_sec"][substitutions[wrong]]),
        "missed": (missed, -1, expected_sec[missed]),
        "extra": (extra_locations, extra, notes["onset_sec"][extra]),
        "stop": (stopped, -1, stops["start_sec"]),
    }
    columns = zip(*(np.broadcast_arrays(name, *x) for name, x in groups.items()), strict=True)
    types, score_indices, note_indices, times_sec = map(np.concatenate, columns)

    score_notes, has_score_pitch = (
        timeline.notes[score_indices],
        np.isin(types, ("wrong", "missed")),
    )
    score_pitch = np.where(has_score_pitch, score_notes["pitch"], np.nan)
    performed_pitch = np.where(note_indices >= 0, notes["pitch"][note_indices], np.nan)
    names = [
        _spell_mistake(note if has_pitch else None, pitch, key)
        for note, has_pitch, pitch in zip(
            score_notes, has_score_pitch, performed_pitch, strict=True
        )
    ]
    score_names, performed_names = np.array(names, "U6").reshape(-1, 2).T
    locations = locate_positions(timeline.bars, score_notes["onset"])
    table = make_table(
        {
            "mistake_type": types,
            **{name: locations[name] for name in ("bar", "pass", "beat")},
            "time_sec": np.maximum(times_sec, 0).round(4),
            "score_pitch": score_pitch,
            "performed_pitch": performed_pitch,
            "score_note_name": score_names,
            "performed_note_name": performed_names,
            "is_confident": np.ones(len(types), bool),
        }
    )
    if is_transcribed:
        table["is_confident"] = find_confident_mistakes(table, note_indices, notes)
    order = np.argsort(times_sec, kind="stable")
    return Mistakes(table[order], score_indices[order], note_indices[order])


def _spell_mistake(score_note: np.void | None, performed_pitch: float, key: Key) -> tuple[str, str]:
    """Return the names of the written and the performed pitch. An absent one has an empty name."""
    performed_name = "" if np.isnan(performed_pitch) else name_piano_key(int(performed_pitch), key)
    if score_note is None:
        return "", performed_name
    written = SpelledPitch.from_step(*score_note[["pitch", "step", "alter"]].item())
    return written.name, performed_name
