"""Expressive timing, tempo, dynamics and articulation of an alignment, by note, beat and bar."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.alignment.locations import compute_beat_quarters, count_passes, locate_positions
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.timing import Timing
from pianotrans.alignment.unfolding import (
    POSITION_TOLERANCE,
    find_bar_indices,
    find_unison_notes,
    get_chord_positions,
)
from pianotrans.analysis.descriptors import compute_pedal_shares
from pianotrans.music.notes import Notes, Pedal
from pianotrans.music.score import Score
from pianotrans.music.spelling import MAX_FIFTHS, Key
from pianotrans.music.tables import compute_group_means, make_table
from pianotrans.music.tempo_map import MetricGrid, TempoMap

_MIN_TEMPO_QUARTERS, _MIN_TEMPO_SEC = 0.1, 0.04  # The shortest interval with its own MIDI tempo.


def make_note_table(
    score: Score, alignment: NoteAlignment, notes: Notes, timing: Timing
) -> NDArray[np.void]:
    """Return one row per note of the unfolded score, and one per skipped score note."""
    rows = alignment.timeline.rows
    skipped = np.setdiff1d(np.arange(len(score.notes)), rows)
    table_notes = score.notes[np.r_[rows, skipped]]
    played_locations = locate_positions(alignment.timeline.bars, alignment.timeline.notes["onset"])
    skipped_locations = locate_positions(score.bars, score.notes["onset"][skipped])
    is_unison = find_unison_notes(alignment.timeline.notes)
    statuses = np.where(alignment.matches >= 0, "played", np.where(is_unison, "unison", "missed"))
    columns: dict[str, ArrayLike] = {
        "score_id": table_notes["id"],
        **{name: np.r_[x, skipped_locations[name]] for name, x in played_locations.items()},
        "pitch": table_notes["pitch"],
        "staff": table_notes["staff"],
        "voice": table_notes["voice"],
        "status": np.r_[statuses, ["skipped"] * len(skipped)],
    }
    for name, values in _measure_performed_notes(alignment, notes, timing.playing_map).items():
        columns[name] = np.r_[values, [np.nan] * len(skipped)]
    max_row_reached = np.maximum.accumulate(rows)
    order = np.r_[np.arange(len(rows)), np.searchsorted(max_row_reached, skipped) - 0.5]
    return make_table(columns)[np.argsort(order, kind="stable")]


def _measure_performed_notes(
    alignment: NoteAlignment, notes: Notes, tempo_map: TempoMap
) -> dict[str, NDArray]:
    """Return columns with one value per note of the unfolded score, or NaN if it is unmatched."""
    score_notes, is_matched = alignment.timeline.notes, alignment.matches >= 0
    onset, duration, velocity, confidence = (
        np.where(is_matched, notes[field][alignment.matches], np.nan)
        for field in ("onset_sec", "duration_sec", "velocity", "confidence")
    )
    notated_ends_sec = tempo_map.to_seconds(score_notes["onset"] + score_notes["duration"])
    notated_sec = notated_ends_sec - tempo_map.to_seconds(score_notes["onset"])
    chord_indices = np.unique(get_chord_positions(score_notes), return_inverse=True)[1]
    is_in_chord = np.bincount(chord_indices, is_matched)[chord_indices] > 1
    chord_onsets = compute_group_means(chord_indices, onset)[chord_indices]
    return {
        "onset_sec": onset,
        "duration_sec": duration,
        "velocity": np.where(velocity > 0, velocity, np.nan),
        "confidence": confidence,
        "articulation": duration / np.where(notated_sec > 1e-3, notated_sec, np.nan),
        "asynchrony_sec": np.where(is_in_chord, onset - chord_onsets, np.nan),
    }


def _enumerate_beats(bars: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return each beat's bar index, 1-based number within the bar, and position."""
    beat_quarters, downbeats = compute_beat_quarters(bars), bars["start"] - bars["offset"]
    counts = np.ceil((bars["end"] - downbeats) / beat_quarters - POSITION_TOLERANCE).astype(int)
    bar_index = np.repeat(np.arange(len(bars)), counts)
    beat_index = np.arange(len(bar_index)) - (np.cumsum(counts) - counts)[bar_index]
    position = downbeats[bar_index] + beat_index * beat_quarters[bar_index]
    is_in_score = position > bars["start"][bar_index] - POSITION_TOLERANCE
    return bar_index[is_in_score], beat_index[is_in_score] + 1, position[is_in_score]


def _find_complementary_bars(bars: NDArray) -> NDArray[np.bool_]:
    """Return whether each row starts on the beat at which the row before it ends."""
    end_offsets = bars["offset"] + bars["end"] - bars["start"]
    return np.r_[False, np.abs(bars["offset"][1:] - end_offsets[:-1]) < POSITION_TOLERANCE]


def _merge_bars(bars: NDArray, is_continuation: NDArray) -> NDArray:
    """Return the first row of each run of rows, with the end of the run's last row."""
    merged = bars[~is_continuation]
    merged["end"] = bars["end"][np.r_[~is_continuation[1:], True]]
    return merged


def make_beat_table(alignment: NoteAlignment, tempo_map: TempoMap) -> NDArray[np.void]:
    """Return one row per beat from the first matched note to the last."""
    bars = alignment.timeline.bars
    bar_index, beat_number, position = _enumerate_beats(bars)
    columns = {
        "bar": bars["bar"][bar_index],
        "pass": count_passes(bars["index"])[bar_index],
        "beat": beat_number,
    }
    is_performed = (position > tempo_map.quarters[0] - POSITION_TOLERANCE) & (
        position < tempo_map.quarters[-1] + POSITION_TOLERANCE
    )
    return make_table(columns | {"time_sec": tempo_map.to_seconds(position)})[is_performed]


def make_bar_table(
    alignment: NoteAlignment, rows: NDArray[np.void], timing: Timing, pedal: Pedal
) -> NDArray[np.void]:
    """Aggregate the note table `rows` by bar. The tempo is in quarter notes per minute."""
    bars, rows = alignment.timeline.bars, rows[rows["status"] != "skipped"]
    is_split = _find_complementary_bars(bars) & (np.diff(bars["bar"], prepend=0) == 0)
    passes, bars = count_passes(bars["index"])[~is_split], _merge_bars(bars, is_split)
    tempo_map = timing.playing_map
    start, end = (np.clip(bars[edge], *tempo_map.quarters[[0, -1]]) for edge in ("start", "end"))
    duration_sec = np.where(
        end > start + POSITION_TOLERANCE,
        tempo_map.to_seconds(end) - tempo_map.to_seconds(start),
        np.nan,
    )
    bar_index = find_bar_indices(bars, alignment.timeline.notes["onset"])
    edges_sec = np.maximum(timing.tempo_map.to_seconds(np.r_[bars["start"], bars["end"][-1]]), 0)
    return make_table(
        {
            "bar": bars["bar"],
            "pass": passes,
            "start_sec": edges_sec[:-1],
            "tempo_bpm": 60 * (end - start) / duration_sec,
            "velocity": compute_group_means(bar_index, rows["velocity"], len(bars)),
            "articulation": compute_group_means(bar_index, rows["articulation"], len(bars)),
            "asynchrony_sec": compute_group_means(
                bar_index, np.abs(rows["asynchrony_sec"]), len(bars)
            ),
            "pedal_share": compute_pedal_shares(pedal, edges_sec),
            "pedal_changes": np.diff(np.searchsorted(pedal["down_sec"], edges_sec)),
        }
    )


def make_metric_grid(bars: NDArray, tempo_map: TempoMap, key: Key) -> MetricGrid:
    """Return the signatures, and a tempo for each beat and chord from the first played note."""
    bars = _merge_bars(bars, _find_complementary_bars(bars))
    edges = np.r_[bars["start"], bars["end"][-1], tempo_map.quarters[0]]
    positions = np.unique(np.r_[_enumerate_beats(bars)[2], edges].round(5))
    # A chord that is close to another, as in an arpeggio, would give an extreme tempo.
    chords = tempo_map.quarters
    is_separate = (np.diff(chords) > _MIN_TEMPO_QUARTERS) & (
        np.diff(tempo_map.times_sec) > _MIN_TEMPO_SEC
    )
    positions = np.union1d(positions, chords[1:-1][is_separate[:-1] & is_separate[1:]])
    positions = positions[positions > chords[0] - POSITION_TOLERANCE]
    origin = bars["start"][0] - bars["offset"][0]
    bars["start"][0] = origin
    time_signatures: list[tuple[float, int, int]] = []
    rows = bars[["start", "end", "count", "unit"]].tolist()
    for index, (start, end, numerator, denominator) in enumerate(rows):
        if index < len(bars) - 1:  # An irregular bar gets a time signature of its actual length.
            denominators = (
                candidate
                for candidate in (denominator, 8, 16, 32)
                if candidate >= denominator and round((end - start) * candidate / 4, 3) % 1 == 0
            )
            denominator = next(denominators, 32)
            numerator = int(np.clip(round((end - start) * denominator / 4), 1, 255))
        if not index or (numerator, denominator) != time_signatures[-1][1:]:
            time_signatures.append((start - origin, numerator, denominator))
    keys = [(0.0, key)] if abs(key.fifths) <= MAX_FIFTHS else []
    grid_map = TempoMap(positions - origin, tempo_map.to_seconds(positions))
    return MetricGrid(grid_map, time_signatures, keys)
