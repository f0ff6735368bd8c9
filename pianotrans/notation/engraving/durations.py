"""Written durations: the candidates for each note of one staff, and their probabilities.

A note ends at one of the staff's next onsets, or at a simple value before a rest. A perceptron
scores each candidate from the key's release, the notes that it overlaps and its metrical position.
The pedal is not an input.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.networks import run_perceptron
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    get_neighbor_indices,
    group_chords,
)
from pianotrans.notation.meter import TICKS_PER_QUARTER

_NEXT_ONSET_COUNT = 6
_SIMPLE_DURATIONS = np.array([3, 4, 6, 8, 12, 16, 18, 24, 36, 48, 72, 96, 144, 192])
_CONTEXT_NOTE_COUNT = 24
_BLOCK_SIZE = 2048  # Notes whose features are in memory at once.
_FAR_INTERVAL = 24
INVALID_LOGIT = -1e4


@dataclass(frozen=True, eq=False)
class DurationCandidates:
    """The arrays are (chord_count, candidate_count), with ascending durations in each row."""

    ticks: NDArray[np.int64]
    is_valid: NDArray[np.bool_]
    overlap_count: NDArray[np.int64]  # Later chords of the staff that start before the end.
    ends_at_onset: NDArray[np.bool_]


def find_duration_candidates(notes: QuantizedNotes, min_ticks: int = 1) -> DurationCandidates:
    """The candidates of each chord of one staff. Those before a rest are at least `min_ticks`."""
    _, first, _ = group_chords(notes["onset_tick"])
    onset = notes["onset_tick"][first]
    offset, bar, beat = (notes[n][first, None] for n in ("bar_offset", "bar_ticks", "beat_ticks"))
    held = np.maximum.reduceat(notes["held_ticks"], first)[:, None]
    following = get_neighbor_indices(len(onset), range(1, _NEXT_ONSET_COUNT + 1))
    after_release = np.searchsorted(onset, onset[:, None] + np.maximum(held, 1)) + np.array([-1, 0])
    to_onsets = onset.take(np.c_[following, after_release], mode="clip") - onset[:, None]
    to_boundaries = [
        (np.ceil((offset + np.maximum(length, 1)) / unit) * unit).astype(int) - offset
        for length, unit in ((0, beat), (0, bar), (held - beat / 3, beat), (held - beat / 3, bar))
    ]
    simple = np.broadcast_to(_SIMPLE_DURATIONS, (len(onset), len(_SIMPLE_DURATIONS)))
    ticks = np.sort(np.hstack([to_onsets, *to_boundaries, simple]), axis=1)
    end = onset[:, None] + ticks
    next_index = np.searchsorted(onset, end)
    ends_at_onset = onset.take(next_index, mode="clip") == end

    # A rest starts on the subdivision that the staff's onsets use in that beat.
    phase = (offset + ticks) % beat
    ternary_beats = (onset - (offset % beat)[:, 0])[offset[:, 0] % 3 != 0]
    is_ternary = np.isin(end - phase, ternary_beats)
    binary_step = np.minimum(3 * 2 ** np.log2(np.maximum(ticks, 9) / 9).round(), 12)
    step = np.where(is_ternary, np.where(ticks == 4, 4, 8), binary_step)
    is_on_grid = (phase % step == 0) & ((phase % min_ticks == 0) | is_ternary)
    is_valid = (phase == 0) | ends_at_onset | (is_on_grid & (ticks >= min_ticks))
    is_valid &= np.diff(ticks, prepend=0) > 0
    overlap_count = next_index - np.arange(len(onset))[:, None] - 1
    return DurationCandidates(ticks, is_valid, overlap_count, ends_at_onset)


def score_duration_candidates(
    notes: QuantizedNotes, staff: int, other_onsets: NDArray, candidates: DurationCandidates
) -> NDArray[np.float32]:
    """(note_count, candidate_count) logits. `other_onsets` are the other staff's onset ticks."""
    note_features = compute_note_features(notes, staff)
    logits = np.full((len(notes), candidates.ticks.shape[1]), INVALID_LOGIT, np.float32)
    for start in range(0, len(notes), _BLOCK_SIZE):
        rows = np.arange(start, min(start + _BLOCK_SIZE, len(notes)))
        mask, features = compute_duration_features(
            notes, rows, note_features, other_onsets, candidates
        )
        logits[start : start + _BLOCK_SIZE][mask] = run_perceptron("duration", features)[:, 0]
    return logits


def compute_note_features(notes: QuantizedNotes, staff: int) -> NDArray[np.float32]:
    """(note_count, feature_count): the features that all of a note's candidates share."""
    chord, first, last = group_chords(notes["onset_tick"])
    index, pitch = np.arange(len(notes)), notes["pitch"]
    held = np.log(np.maximum(notes["held_ticks"], 0.5))
    onset = notes["onset_tick"][first]
    gaps = np.log(np.r_[TICKS_PER_QUARTER, np.diff(onset), 4 * TICKS_PER_QUARTER])
    articulation = np.clip(held - gaps[chord + 1], -2, 2)
    context = get_neighbor_indices(len(notes), range(-8, 9))
    chord_context = get_neighbor_indices(len(first), np.array([-2, -1, 1, 2]))
    chord_articulation = np.minimum.reduceat(articulation, first)[chord_context][chord]
    interval = pitch[context] - pitch[:, None]
    columns = [
        np.full(len(notes), staff),
        index == first[chord],
        index == last[chord],
        np.log(last - first + 1)[chord],
        *(np.log(last - first + 1)[chord_context[chord, column]] for column in (1, 2)),
        np.log(np.clip(notes["duration_sec"], 0.03, 4) / 0.25),
        articulation,
        np.tanh(gaps[chord] - gaps[chord + 1]),
        *chord_articulation.T,
        articulation[context].mean(axis=1),
        articulation[context].std(axis=1),
        (articulation[context] > 0.5).mean(axis=1),
        *(np.tanh(held - r.reduceat(held, first)[chord]) for r in (np.minimum, np.maximum)),
        *(np.tanh(r(interval, axis=1) / 8) for r in (np.min, np.max, np.mean)),
        *_describe_position(notes["bar_offset"], notes["bar_ticks"], notes["beat_ticks"]),
        notes["beat_ticks"] % 9 == 0,
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def compute_duration_features(
    notes: QuantizedNotes,
    rows: NDArray,
    note_features: NDArray,
    other_onsets: NDArray,
    candidates: DurationCandidates,
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """A (len(rows), candidate_count) mask, and a row of features for each of its true entries."""
    chord, first, last = group_chords(notes["onset_tick"])
    onset, pitch = notes["onset_tick"], notes["pitch"]
    gap = np.diff(onset[first], append=onset[-1] + notes["bar_ticks"][-1])[chord]
    context = last[chord[rows], None] + np.arange(1, _CONTEXT_NOTE_COUNT + 1)
    delay = np.where(context < len(notes), onset.take(context, mode="clip"), 2**40)
    delay -= onset[rows, None]
    interval = pitch.take(context, mode="clip") - pitch[rows, None]
    restrike = np.where(interval == 0, delay, 2**40).min(axis=1)
    mask = candidates.is_valid[chord[rows]] & (candidates.ticks[chord[rows]] <= restrike[:, None])

    row, column = np.nonzero(mask)
    index, cell = rows[row], (chord[rows[row]], column)
    ticks, overlap_count = candidates.ticks[cell], candidates.overlap_count[cell]
    held, bar, beat = (notes[name][index] for name in ("held_ticks", "bar_ticks", "beat_ticks"))
    held = np.maximum(held, 0.5)
    tick_sec = np.maximum(notes["duration_sec"][index], 0.005) / held
    end, end_offset = onset[index] + ticks, notes["bar_offset"][index] + ticks
    end_chord = np.minimum(chord[index] + overlap_count + 1, len(first) - 1)
    ends_at_onset = candidates.ends_at_onset[cell]

    # Statistics of the overlapped notes are prefix reductions over the context.
    overlapped = last[chord[index] + overlap_count] - last[chord[index]]
    prefix = row, np.minimum(overlapped, _CONTEXT_NOTE_COUNT)
    far = np.full((len(rows), 1), _FAR_INTERVAL)
    above, below = (
        np.minimum.accumulate(np.c_[far, np.where(side > 0, side, far)], axis=1)[prefix]
        for side in (interval, -interval)
    )
    to_lowest, to_highest = (pitch[edge[end_chord]] - pitch[index] for edge in (first, last))
    end_held = np.maximum.reduceat(notes["held_ticks"], first)[end_chord]
    ratio = np.log(held / ticks)
    columns = [
        np.clip(ratio, -3, 3),
        np.tanh(4 * ratio),
        np.tanh((held - ticks) * tick_sec / 0.15),
        np.log(ticks * tick_sec / 0.3),
        np.log(ticks / beat),
        np.clip(np.log(ticks / gap[index]), -3, 3),
        ticks == gap[index],
        ticks == restrike[row],
        np.log1p(overlap_count),
        ends_at_onset,
        np.searchsorted(other_onsets, end, "right") > np.searchsorted(other_onsets, end),
        np.tanh(np.log(np.maximum(onset[first][end_chord] - end, 1) / ticks)) * ~ends_at_onset,
        np.tanh(np.log(np.maximum(end_held, 0.5) / held)) * ends_at_onset,
        np.exp(-above / 5),
        np.exp(-below / 5),
        np.tanh(to_lowest / 6) * ends_at_onset,
        np.tanh(to_highest / 6) * ends_at_onset,
        np.exp(-np.minimum(abs(to_lowest), abs(to_highest)) / 3) * ends_at_onset,
        *_describe_position(end_offset, bar, beat),
        end_offset > bar,
        (end_offset - 1) // beat > notes["bar_offset"][index] // beat,
        4 * TICKS_PER_QUARTER % ticks == 0,
        np.isin(ticks, (9, 18, 36, 72, 144)),
        notes["bar_offset"][index] % ticks == 0,
        ticks == beat,
    ]
    return mask, np.hstack([np.stack(columns, axis=1, dtype=np.float32), note_features[index]])


def _describe_position(offset: NDArray, bar_ticks: NDArray, beat_ticks: NDArray) -> list[NDArray]:
    """Whether `offset` is a multiple of the bar, of half of it, of the beat and of its division."""
    division = beat_ticks // np.where(beat_ticks % 9, 2, 3)
    return [offset % unit == 0 for unit in (bar_ticks, bar_ticks // 2, beat_ticks, division)]
