"""The score in performed order, as a concatenation of segments."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.score import Score

POSITION_TOLERANCE = 1e-4  # In quarter notes. Larger than the rounding of positions.
GRACE_QUARTERS = 1e-3  # Each grace note is a separate chord, at this spacing.
SEGMENT_DTYPE = np.dtype(
    [
        ("start", "f8"),  # With `end`, a range of positions in the score.
        ("end", "f8"),
        ("is_marked", "?"),  # Whether the score marks the jump to `start`, as by a repeat sign.
    ]
)


class UnfoldedScore(NamedTuple):
    """The score in performed order, with positions in quarter notes along the path.

    Attributes:
        notes, bars, ornaments, fermatas: As in a Score. A partly played bar is clipped, and the
            end of a movement is a fermata.
        tempo_marks: As in a Score.
        rows: For each note, its index in `Score.notes`.
        jumps: The position of each unmarked jump.
        restarts: Those of `jumps` that go backwards in the score.
    """

    notes: NDArray[np.void]
    bars: NDArray[np.void]
    rows: NDArray
    ornaments: NDArray[np.void]
    fermatas: NDArray[np.float64]
    jumps: NDArray[np.float64]
    restarts: NDArray[np.float64]
    tempo_marks: NDArray[np.void]


def get_chord_positions(notes: NDArray[np.void]) -> NDArray[np.float64]:
    return (notes["onset"] - GRACE_QUARTERS * notes["grace"]).round(5)


def find_bar_indices(bars: NDArray, positions: NDArray) -> NDArray[np.intp]:
    return np.searchsorted(bars["start"][1:], positions + POSITION_TOLERANCE)


def find_unison_notes(notes: NDArray[np.void]) -> NDArray[np.bool_]:
    """Return whether each score note has the position and the pitch of the note before it."""
    is_simultaneous = np.diff(get_chord_positions(notes)) == 0
    return np.r_[False, is_simultaneous & (np.diff(notes["pitch"]) == 0)]


def compute_segment_shifts(segments: NDArray[np.void]) -> NDArray[np.float64]:
    """Return, for each segment, its unfolded positions minus its positions in the score."""
    return np.r_[0, np.cumsum(segments["end"] - segments["start"])[:-1]] - segments["start"]


def unfold_score(score: Score, segments: NDArray[np.void]) -> UnfoldedScore:
    shifts = compute_segment_shifts(segments)
    all_fermatas = np.array(score.fermatas)
    rows, notes, bars, ornaments, fermatas, tempo_marks = [], [], [], [], [], []
    for (start, end, _), shift in zip(segments.tolist(), shifts, strict=True):
        low, high = start + POSITION_TOLERANCE, end - POSITION_TOLERANCE
        limits = np.searchsorted(score.notes["onset"], [start - POSITION_TOLERANCE, high])
        rows.append(np.arange(*limits))
        notes.append(score.notes[rows[-1]])
        notes[-1]["onset"] += shift

        bars.append(score.bars[(score.bars["end"] > low) & (score.bars["start"] < high)])
        bars[-1]["offset"] += np.maximum(start - bars[-1]["start"], 0)
        for field in ("start", "end"):
            bars[-1][field] = np.clip(bars[-1][field], start, end) + shift

        onsets = score.ornaments["onset"]
        ends = onsets + score.ornaments["duration"]
        is_inside = (ends > start - POSITION_TOLERANCE) & (onsets < high)
        ornaments.append(score.ornaments[is_inside])
        onsets, ends = (np.clip(edge[is_inside], start, end) for edge in (onsets, ends))
        ornaments[-1]["onset"], ornaments[-1]["duration"] = onsets + shift, ends - onsets
        is_inside = (all_fermatas > start - POSITION_TOLERANCE) & (all_fermatas < high)
        fermatas.append(all_fermatas[is_inside] + shift)
        onsets = score.tempo_marks["onset"]
        tempo_marks.append(
            score.tempo_marks[(onsets > start - POSITION_TOLERANCE) & (onsets < high)]
        )
        tempo_marks[-1]["onset"] += shift

    all_bars = np.concatenate(bars)
    movement_starts = all_bars["start"][1:][np.diff(all_bars["movement"]) != 0]
    fermatas.append(movement_starts - 2 * POSITION_TOLERANCE)
    positions, is_unmarked = (segments["start"] + shifts)[1:], ~segments["is_marked"][1:]
    is_backward = segments["start"][1:] < segments["end"][:-1] - POSITION_TOLERANCE
    return UnfoldedScore(
        np.concatenate(notes),
        all_bars,
        np.concatenate(rows),
        np.concatenate(ornaments),
        np.sort(np.concatenate(fermatas)),
        positions[is_unmarked],
        positions[is_unmarked & is_backward],
        np.concatenate(tempo_marks),
    )
