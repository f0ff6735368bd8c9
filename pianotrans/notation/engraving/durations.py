"""Written durations: the candidates for each note of one staff, and their probabilities.

A note ends at one of the staff's next onsets, or at a simple value before a rest. A bidirectional
LSTM reads the staff's figures and the player's articulation, and a perceptron on its state scores
each candidate against the key's release, the end of the sound, the overlapped notes and the meter.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.networks import iter_windows, run_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    describe_position,
    get_neighbor_indices,
    group_chords,
)
from pianotrans.notation.meter import TICKS_PER_QUARTER

_NEXT_ONSET_COUNT = 6
_SIMPLE_DURATIONS = np.array([3, 4, 6, 8, 12, 16, 18, 24, 36, 48, 72, 96, 144, 192])
_CONTEXT_NOTE_COUNT = 24
_LENGTH_FIELDS = "held_ticks", "sounding_ticks"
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
    # The start of the beat, and of the bar, in which the staff's next chord enters.
    to_boundaries += [(offset + to_onsets[:, :1]) // unit * unit - offset for unit in (beat, bar)]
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
    is_valid &= (np.diff(ticks, prepend=0) > 0) & (ticks > 0)
    overlap_count = np.maximum(next_index - np.arange(len(onset))[:, None] - 1, 0)
    # Pruning: a long overlap needs a sound for some of it, and a long rest no very short note.
    sounding = np.maximum.reduceat(notes["sounding_ticks"], first)[:, None]
    is_valid &= (overlap_count == 0) | (ticks <= np.maximum(4 * sounding, beat))
    is_valid &= (ticks >= 12) | (to_onsets[:, :1] < 48) | (to_onsets[:, :1] % 12 > 0) | (phase == 0)
    return DurationCandidates(ticks, is_valid, overlap_count, ends_at_onset)


def score_duration_candidates(
    notes: QuantizedNotes,
    embeddings: NDArray,
    staff: int,
    other_onsets: NDArray,
    candidates: DurationCandidates,
) -> NDArray[np.float32]:
    """(note_count, candidate_count) logits.

    Args:
        embeddings: The staff network's state at each of `notes`.
        other_onsets: The onset ticks of the other staff.
    """
    note_features = compute_note_features(notes, staff, other_onsets)
    logits = np.full((len(notes), candidates.ticks.shape[1]), INVALID_LOGIT, np.float32)
    for context, window in iter_windows(len(notes)):
        rows = np.arange(context.start, context.stop)[window]
        mask, features, links = compute_candidate_features(notes, rows, other_onsets, candidates)
        links = np.minimum(links, context.stop - 1) - context.start
        inputs = embeddings[context], note_features[context], features, links
        logits[rows[0] : rows[-1] + 1][mask] = run_network("duration", *inputs)[0]
    return logits


def compute_note_features(
    notes: QuantizedNotes, staff: int, other_onsets: NDArray
) -> NDArray[np.float32]:
    """(note_count, feature_count): each note's chord, rhythm and articulation within its staff."""
    chord, first, last = group_chords(notes["onset_tick"])
    index, pitch, onset = np.arange(len(notes)), notes["pitch"], notes["onset_tick"][first]
    gap_ticks = np.r_[TICKS_PER_QUARTER, np.diff(onset), 4 * TICKS_PER_QUARTER]
    gaps = np.log(np.minimum(gap_ticks, 8 * TICKS_PER_QUARTER) / 24)
    held, sounding = (np.log(np.maximum(notes[n], 0.5) / 24) for n in _LENGTH_FIELDS)
    articulation = np.clip(held - gaps[chord + 1], -2, 2)
    near, far = (get_neighbor_indices(len(notes), range(-8 * n, 8 * n + 1, n)) for n in (1, 7))
    adjacent = get_neighbor_indices(len(first), np.array([-1, 1]))[chord].T
    other_counts = np.diff(np.searchsorted(other_onsets, np.r_[onset, onset[-1] + gap_ticks[-1]]))
    columns = [
        np.full(len(notes), 2 * staff - 1),
        index == first[chord],
        index == last[chord],
        *(np.log(last - first + 1)[x] for x in (chord, *adjacent)),
        *(np.tanh((pitch[edge[x]] - pitch) / 6) for edge in (first, last) for x in adjacent),
        *(np.tanh((pitch[edge[chord]] - pitch) / 8) for edge in (first, last)),
        *(abs(pitch[edge[adjacent[1]]] - pitch) <= 2 for edge in (first, last)),
        gaps[chord],
        gaps[chord + 1],
        np.tanh(4 * (gaps[chord] - gaps[chord + 1])),
        *(gap_ticks[chord + 1] == ticks for ticks in (12, 24, 48, 96)),
        np.isin(gap_ticks[chord + 1], (18, 36, 72, 144)),
        *describe_position(
            notes["bar_offset"] + gap_ticks[chord + 1], notes["bar_ticks"], notes["beat_ticks"]
        ),
        np.isin(notes["onset_tick"], other_onsets),
        np.log1p(other_counts)[chord],
        articulation,
        np.clip(sounding - gaps[chord + 1], -2, 2),
        *(r(articulation[x], axis=1) for r in (np.mean, np.std) for x in (near, far)),
        (articulation[far] > 0.5).mean(axis=1),
        np.tanh(sounding - held)[far].mean(axis=1),
        *(np.tanh(held - r.reduceat(held, first)[chord]) for r in (np.minimum, np.maximum)),
        *(np.tanh(r(pitch[near] - pitch[:, None], axis=1) / 8) for r in (np.min, np.max)),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def compute_candidate_features(
    notes: QuantizedNotes, rows: NDArray, other_onsets: NDArray, candidates: DurationCandidates
) -> tuple[NDArray[np.bool_], NDArray[np.float32], NDArray[np.int64]]:
    """A (len(rows), candidate_count) mask, and the features and links of its true entries.

    A link is the index of the note, and of the note that would follow it in its voice.
    """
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
    offset, bar, beat = (notes[name][index] for name in ("bar_offset", "bar_ticks", "beat_ticks"))
    held, sounding = (np.maximum(notes[name][index], 0.5, dtype="f4") for name in _LENGTH_FIELDS)
    tick_sec = np.maximum(notes["duration_sec"][index], 0.005, dtype="f4") / held
    end, end_offset, length = onset[index] + ticks, offset + ticks, ticks.astype("f4")
    end_chord = np.minimum(chord[index] + overlap_count + 1, len(first) - 1)
    ends_at_onset = candidates.ends_at_onset[cell]

    # Statistics of the overlapped notes are prefix reductions over the context.
    overlapped = last[chord[index] + overlap_count] - last[chord[index]]
    prefix = row, np.minimum(overlapped, _CONTEXT_NOTE_COUNT)
    far = np.full((len(rows), 1), _FAR_INTERVAL)
    above, below = (
        np.minimum.accumulate(np.c_[far, np.where(side > 0, side, far)], axis=1, dtype="f4")[prefix]
        for side in (interval, -interval)
    )
    to_lowest, to_highest = (
        (pitch[edge][end_chord] - pitch[index]).astype("f4") for edge in (first, last)
    )
    successor = np.where(abs(to_lowest) < abs(to_highest), first[end_chord], last[end_chord])
    ratio, rest_ticks = np.log(held / length), (onset[first][end_chord] - end).astype("f4")
    columns = [
        np.clip(ratio, -3, 3),
        np.tanh(4 * ratio),
        np.tanh((held - length) * tick_sec / 0.15),
        np.tanh(np.log(sounding / length)),
        np.tanh((sounding - length) * tick_sec / 0.15),
        np.log(length * tick_sec / 0.3),
        np.log(length / beat, dtype="f4"),
        np.clip(np.log(length / gap[index], dtype="f4"), -3, 3),
        ticks == gap[index],
        2 * ticks == gap[index],
        ticks == restrike[row],
        np.log1p(overlap_count, dtype="f4"),
        ends_at_onset,
        np.isin(end, other_onsets),
        np.tanh(np.log(np.maximum(rest_ticks, 1) / length)) * ~ends_at_onset,
        np.exp(-above / 5),
        np.exp(-below / 5),
        np.tanh(to_lowest / 6) * ends_at_onset,
        np.tanh(to_highest / 6) * ends_at_onset,
        np.exp(-np.minimum(abs(to_lowest), abs(to_highest)) / 3) * ends_at_onset,
        *describe_position(end_offset, bar, beat),
        end_offset > bar,
        (end_offset - 1) // beat > offset // beat,
        4 * TICKS_PER_QUARTER % ticks == 0,
        np.isin(ticks, (9, 18, 36, 72, 144)),
        offset % ticks == 0,
        *(ticks == value for value in (beat, bar, 12, 24, 48)),
        ticks == np.diff(onset[first], prepend=0)[chord[index]],
    ]
    return mask, np.array(columns, np.float32).T, np.c_[index, successor]
