"""Practice takes and wrong notes, made from real performances with published alignments."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import pianotrans
from benchmarks.alignment import read_reference_matches
from pianotrans import Performance
from pianotrans.music.notes import make_notes
from pianotrans.music.score import Score

PAUSE_SEC = 2.5
_WRONG_NOTE_SHARE = 0.03
_WRONG_INTERVALS = (-2, -1, -1, 1, 1, 2)


class AnnotatedPerformance(NamedTuple):
    """`rows` has the index in `score.notes` of each performed note, or -1."""

    performance: Performance
    score: Score
    rows: NDArray


def load_annotated_performances(data_directory: Path) -> list[AnnotatedPerformance]:
    items = []
    for score_path in sorted((data_directory / "scores" / "vienna4x22").glob("*.musicxml")):
        score = pianotrans.load_score(score_path)
        row_by_id = {name: row for row, name in enumerate(score.notes["id"])}
        for path in sorted(score_path.parent.glob(f"{score_path.stem}_p*.match")):
            midi_path = data_directory / "performances" / "vienna4x22" / f"{path.stem}.mid"
            performance = pianotrans.load(midi_path)
            notes, rows = performance.notes, np.full(len(performance.notes), -1)
            for name, (pitch, onset_sec) in read_reference_matches(path).items():
                distances = np.abs(notes["onset_sec"] - onset_sec) + (notes["pitch"] != pitch)
                rows[distances.argmin()] = row_by_id.get(name, -1)
            items.append(AnnotatedPerformance(performance, score, rows))
    return items


def splice_take(
    item: AnnotatedPerformance,
    ranges: list[tuple[float, float]],
    pause_sec: float = PAUSE_SEC,
    staff: int | None = None,
) -> tuple[Performance, list[int]]:
    """Concatenate the playing of `ranges`, in fractional bar indices. Also return its bars."""
    notes, bars, is_matched = item.performance.notes, item.score.bars, item.rows >= 0
    score_notes = item.score.notes[item.rows]
    positions = np.interp(
        score_notes["onset"], np.r_[bars["start"], bars["end"][-1]], np.arange(len(bars) + 1)
    )
    # An unmatched note has the position and the staff of the matched note before it.
    previous = np.maximum.accumulate(
        np.where(is_matched, np.arange(len(notes)), is_matched.argmax())
    )
    positions, staves = positions[previous] + 1e-6, score_notes["staff"][previous]
    parts, bar_numbers, time_sec = [], [], 1.0
    for start, end in ranges:
        is_selected = (start <= positions) & (positions < end) & ((staves == staff) | (not staff))
        if is_selected.any():
            part, indices = notes[is_selected], positions[is_selected].astype(int)
            part["onset_sec"] += time_sec - part["onset_sec"][0]
            intervals_sec = np.diff(part["onset_sec"], prepend=time_sec - 0.3)
            time_sec = part["onset_sec"][-1] + np.median(intervals_sec[intervals_sec > 0.1])
            part["duration_sec"] = np.minimum(part["duration_sec"], time_sec - part["onset_sec"])
            time_sec += pause_sec
            parts.append(part)
            bar_numbers += bars["bar"][indices.min() : indices.max() + 1].tolist()
    take = np.concatenate(parts)
    release_sec = take["onset_sec"] + take["duration_sec"]
    take = make_notes(take["onset_sec"], release_sec, take["pitch"], take["velocity"])
    return Performance(take, title="take"), bar_numbers


def inject_pitch_errors(
    item: AnnotatedPerformance, rng: np.random.Generator, end_sec: float
) -> tuple[Performance, list[tuple[float, int, int]]]:
    """Transpose random notes. Also return each one's onset, score pitch and performed pitch."""
    notes, injected = item.performance.notes.copy(), []
    is_selected = (rng.random(len(notes)) < _WRONG_NOTE_SHARE) & (item.rows >= 0)
    for index in np.flatnonzero(is_selected & (notes["onset_sec"] < end_sec - 1)):
        onset_sec, pitch = notes[["onset_sec", "pitch"]][index].item()
        wrong_pitch = pitch + int(rng.choice(_WRONG_INTERVALS))
        is_down = (notes["onset_sec"] < onset_sec + 0.1) & (
            notes["onset_sec"] + notes["duration_sec"] > onset_sec
        )
        if wrong_pitch not in notes["pitch"][is_down]:
            notes["pitch"][index] = wrong_pitch
            injected.append((onset_sec, pitch, wrong_pitch))
    return replace(item.performance, notes=notes).select(0, end_sec), injected
