"""Long notes that stop sounding early while the pulse goes on."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.locations import compute_beat_quarters
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.note_values import format_beats, name_note_value
from pianotrans.alignment.pulse import Pulse
from pianotrans.alignment.rhythm_mistakes import RhythmMistake
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, UnfoldedScore, find_bar_indices
from pianotrans.music.notes import Notes, find_next_onsets

_MIN_LONG_BEATS = 2
# Shares of the written length: of a note that is cut short, and of the player's median long note.
_MAX_CUT_SHARE, _MIN_HELD_SHARE = 0.55, 0.75
_MIN_SILENCE_SEC = 0.4


def find_early_releases(
    alignment: NoteAlignment, notes: Notes, pulse: Pulse
) -> list[RhythmMistake]:
    """A player who detaches most long notes means to, and gets no mark. The pedal holds a note."""
    timeline = alignment.timeline
    bar_indices = find_bar_indices(timeline.bars, timeline.notes["onset"])
    beats = timeline.notes["duration"] / compute_beat_quarters(timeline.bars)[bar_indices]
    is_long = (beats > _MIN_LONG_BEATS - POSITION_TOLERANCE) & (alignment.matches >= 0)
    indices = np.flatnonzero(is_long & _find_holdable_notes(timeline, pulse.positions[-1]))
    if not len(indices):
        return []
    written, played = timeline.notes[indices], notes[alignment.matches[indices]]
    edges = [written["onset"], written["onset"] + written["duration"]]
    # The shorter of the played and the due span, since a wrong interval is a mistake of its own.
    timelines_sec = pulse.times_sec, np.r_[0, np.cumsum(pulse.due_sec)]
    spans_sec = np.min(
        [np.ptp(np.interp(edges, pulse.positions, x), axis=0) for x in timelines_sec], 0
    )
    shares = played["sounding_sec"] / np.maximum(spans_sec, POSITION_TOLERANCE)
    if np.median(shares) < _MIN_HELD_SHARE:
        return []
    is_cut = (shares < _MAX_CUT_SHARE) & (spans_sec - played["sounding_sec"] > _MIN_SILENCE_SEC)
    chords = written[["onset", "staff"]].tolist()
    held_chords = {chord for chord, flag in zip(chords, is_cut, strict=True) if not flag}
    top_rows = {chord: row for row, chord in enumerate(chords) if chord not in held_chords}
    mistakes = []
    for row in top_rows.values():
        name = name_note_value(written["duration"][row]) or "long note"
        text = f"the {name} was held for {format_beats(shares[row] * beats[indices[row]])}"
        onset_sec = played["onset_sec"][row]
        mistakes.append(RhythmMistake(indices[row], onset_sec, spans_sec[row], text, "not held"))
    return mistakes


def _find_holdable_notes(timeline: UnfoldedScore, last_position: float) -> NDArray[np.bool_]:
    """Return whether each note ends before its hand, or its key, or the take goes on."""
    notes = timeline.notes
    onsets = notes["onset"]
    limits = np.minimum(find_next_onsets(onsets, notes["pitch"]), last_position)
    for staff in np.unique(notes["staff"]):
        is_staff = notes["staff"] == staff
        later = np.searchsorted(onsets[is_staff], onsets[is_staff] + POSITION_TOLERANCE)
        limits[is_staff] = np.minimum(limits[is_staff], np.r_[onsets[is_staff], np.inf][later])
    is_plain = ~np.isin(onsets, timeline.ornaments["onset"])
    return is_plain & (onsets + notes["duration"] < limits + POSITION_TOLERANCE)
