"""Staff assignment: a bidirectional LSTM over the notes gives each one's hand."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.tracks import NO_TRACK
from pianotrans.notation.engraving.figures import average_neighbors, find_figures
from pianotrans.notation.engraving.networks import run_sequence_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    describe_position,
    get_neighbor_indices,
    group_chords,
    select_smallest_magnitude,
)
from pianotrans.notation.meter import TICKS_PER_QUARTER
from pianotrans.runtime.viterbi import decode_viterbi

UPPER_STAFF, LOWER_STAFF = 0, 1
# The costs in nats of a change of staff within a line of single notes, and within one of chords.
# They fall to zero at this interval.
_LINE_CHANGE_COSTS, _LINE_INTERVAL = (2.0, 3.0), 12
_SCALE_CHANGE_COST = 30.0  # Within a scale in octaves, which keeps its hands in any register.
# Chords before and after a note that make a figure, and the semitones between its repeats. The
# first and the last figure of a passage have repeats on one side only.
_FIGURE_CHORD_COUNTS, _FIGURE_RADIUS = ((0, 7), (7, 1)), 4
_FIGURE_WEIGHT, _MAX_SHARED_LOGIT = 0.8, 5.0
_MAX_TUNE_SEMITONES = 24  # A single line within this range is a tune for one hand.
_MAX_TUNE_OVERLAP_SHARE = 0.08
_MIN_TRACK_DISTANCE = 7  # Semitones between the means of two hands. Closer tracks are layers.
_MIN_TRACK_AGREEMENT = (
    0.75  # The share of a track's notes on one staff that moves the others to it.
)
_MAX_HAND_SEMITONES, _MAX_WIDE_CHORD_SHARE = 16, 0.06  # A few wider chords are rolled.
_WIDE_CHORD_COST = 3.0  # In nats.
_MIN_MELODY_SHARE = 0.2  # Of the right hand's notes.
_MIN_SEC, _MAX_SEC = 0.03, 4.0  # Durations are clipped to this range before their logarithm.


def run_staff_network(notes: QuantizedNotes) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """Each note's logit of the lower staff, and the network's state at it."""
    logits, embeddings = run_sequence_network("staff", compute_staff_features(notes))
    return logits[:, 0].astype(float), embeddings


def assign_staves(
    notes: QuantizedNotes, logit: NDArray, tracks: NDArray | None = None
) -> NDArray[np.int64]:
    """Each note's staff. `tracks` numbers the MIDI track and channel of each, or is NO_TRACK."""
    staves = _decode_staves(notes, logit)
    if tracks is not None and len(np.unique(tracks[(rows := tracks != NO_TRACK)])) > 1:
        staves[rows] = _follow_tracks(notes[rows], staves[rows], tracks[rows])
        return staves
    if _is_tune(notes):
        return np.full(len(notes), LOWER_STAFF if np.median(notes["pitch"]) < 58 else UPPER_STAFF)
    return staves


def _decode_staves(notes: QuantizedNotes, logit: NDArray) -> NDArray[np.int64]:
    """In a chord, no note of the lower staff is above one of the upper."""
    chord, first, last = group_chords(notes["onset_tick"])
    for chord_counts in _FIGURE_CHORD_COUNTS:
        keys = 256 * find_figures(notes, *chord_counts) + notes["pitch"]
        shared = np.clip(logit, -_MAX_SHARED_LOGIT, _MAX_SHARED_LOGIT)
        logit = logit + _FIGURE_WEIGHT * (average_neighbors(keys, shared, _FIGURE_RADIUS) - shared)
    # A chord's state is its number of notes on the lower staff. Its cost is minus their logits.
    rank, total = np.arange(len(notes)) - first[chord], logit.cumsum()
    costs = np.full((len(first), rank.max() + 2), np.inf)
    costs[:, 0], costs[chord, rank + 1] = 0, (total - logit)[first][chord] - total
    pitch = notes["pitch"]
    costs[chord, rank + 1] += _WIDE_CHORD_COST * (pitch - pitch[first][chord] > _MAX_HAND_SEMITONES)
    costs[chord, rank] += _WIDE_CHORD_COST * (pitch[last][chord] - pitch > _MAX_HAND_SEMITONES)
    # Successive chords of one size and shape are one line, or parallel lines.
    sizes = last - first + 1
    previous = notes["pitch"].take(np.arange(len(notes)) - sizes[chord], mode="clip")
    interval = np.maximum.reduceat(abs(notes["pitch"] - previous), first)
    closeness = np.maximum(1 - interval / _LINE_INTERVAL, 0) * (np.diff(sizes, prepend=0) == 0)
    change_costs = closeness * np.where(sizes == 1, *_LINE_CHANGE_COSTS)
    is_octave = (sizes == 2) & ((notes["pitch"][last] - notes["pitch"][first]) % 12 == 0)
    is_scale = is_octave & np.roll(is_octave, 1) & (interval > 0) & (interval <= 2)
    change_costs[is_scale & np.roll(is_scale, 1)] = _SCALE_CHANGE_COST
    return np.where(rank < decode_viterbi(costs, change_costs)[chord], LOWER_STAFF, UPPER_STAFF)


def _is_tune(notes: QuantizedNotes) -> bool:
    """Whether the notes are one line, in which hardly any is struck with or held over another."""
    onset, end = notes["onset_tick"], notes["onset_tick"] + notes["held_ticks"]
    overlap_count = np.sum(np.diff(onset) == 0) + np.sum(end[:-2] > onset[2:])
    is_narrow = np.ptp(notes["pitch"]) <= _MAX_TUNE_SEMITONES
    return bool(is_narrow and overlap_count <= _MAX_TUNE_OVERLAP_SHARE * len(notes))


def _follow_tracks(notes: QuantizedNotes, staves: NDArray, tracks: NDArray) -> NDArray[np.int64]:
    """A high and a low track are the hands. Of more, each that is mostly one hand's is wholly so.

    A track keeps `staves` where it holds both hands, as an accompaniment under a melody does.
    """
    _, track, counts = np.unique(tracks, return_inverse=True, return_counts=True)
    mean_pitch, lower_share = (np.bincount(track, x) / counts for x in (notes["pitch"], staves))
    if np.ptp(mean_pitch) < _MIN_TRACK_DISTANCE:
        return staves
    is_playable = np.array([_fits_one_hand(notes[track == x]) for x in range(len(counts))])
    is_low = mean_pitch < mean_pitch.min() + np.ptp(mean_pitch) / 2
    if len(counts) == 2 and is_playable.all():
        return is_low[track].astype(int)
    is_one_hand = is_playable & (np.maximum(lower_share, 1 - lower_share) >= _MIN_TRACK_AGREEMENT)
    return np.where(is_one_hand[track], lower_share[track] > 0.5, staves)


def find_inner_notes(pitch: NDArray, staves: NDArray, tracks: NDArray) -> NDArray[np.bool_]:
    """The right hand's notes of a track for both hands, if the melody has a track of its own."""
    is_upper = staves == UPPER_STAFF
    is_inner = is_upper & np.isin(tracks, tracks[~is_upper]) & (tracks != NO_TRACK)
    is_melody = is_upper & ~is_inner
    if not is_inner.any() or is_melody.sum() < _MIN_MELODY_SHARE * is_upper.sum():
        return np.zeros(len(pitch), bool)
    return is_inner & (pitch[is_melody].mean() > pitch[is_inner].mean())  # type: ignore[no-any-return]


def _fits_one_hand(notes: QuantizedNotes) -> bool:
    _, first, last = group_chords(notes["onset_tick"])
    spans = notes["pitch"][last] - notes["pitch"][first]
    return bool(np.mean(spans > _MAX_HAND_SEMITONES) <= _MAX_WIDE_CHORD_SHARE)


def compute_staff_features(notes: QuantizedNotes) -> NDArray[np.float32]:
    """(note_count, feature_count): register, chord shape, timing and intervals to the context."""
    pitch, onset_sec, count = notes["pitch"], notes["onset_sec"], len(notes)
    chord, first, last = group_chords(notes["onset_tick"])
    index = np.arange(count)
    gaps = _compute_log_sec(np.diff(onset_sec[first], prepend=-np.inf, append=np.inf))
    tick_gaps = np.diff(notes["onset_tick"][first], prepend=-np.inf, append=np.inf)
    tick_gaps = np.log(np.minimum(tick_gaps / TICKS_PER_QUARTER, 8) * 2)
    held = _compute_log_sec(notes["duration_sec"])
    below, above = np.maximum(index - 1, first[chord]), np.minimum(index + 1, last[chord])
    to_lowest, to_highest = pitch - pitch[first][chord], pitch[last][chord] - pitch
    columns = [
        (pitch - 62) / 14,
        *(np.clip((pitch - center) / 5, -1, 1) for center in (46, 54, 60, 66, 76)),
        index == first[chord],
        index == last[chord],
        np.log(last - first + 1)[chord],
        *(span > limit for span in (to_lowest, to_highest) for limit in (12, 15)),
        *(span == 12 for span in (to_lowest, to_highest)),
        gaps[chord],
        gaps[chord + 1],
        held,
        np.tanh(held - gaps[chord + 1]),
        np.tanh(held - held[below]),
        np.tanh(held - held[above]),
        *describe_position(notes["bar_offset"], notes["bar_ticks"], notes["beat_ticks"]),
        *(f(2 * np.pi * notes["bar_offset"] / notes["bar_ticks"]) for f in (np.sin, np.cos)),
        notes["beat_ticks"] % 9 == 0,
        notes["bar_ticks"] == 3 * notes["beat_ticks"],
        np.log(notes["beat_ticks"] / TICKS_PER_QUARTER),
        tick_gaps[chord],
        tick_gaps[chord + 1],
        np.tanh(4 * (tick_gaps[chord + 1] - tick_gaps[chord])),
        np.tanh(_compute_log_sec(notes["sounding_sec"]) - held),
        np.tanh(_compute_log_sec(notes["sounding_sec"]) - gaps[chord + 1]),
        *(np.isin(pitch - pitch[side], (-12, 12)) for side in (below, above)),
    ]
    intervals = [to_lowest, to_highest, pitch - pitch[below], pitch[above] - pitch]
    for direction, edge in ((-1, first), (1, last)):
        # The 24 notes before the chord, or after it.
        context = get_neighbor_indices(count, direction * np.arange(1, 25))[edge[chord]]
        interval = pitch[context] - pitch[:, None]
        is_adjacent = chord[context[:, :8]] == chord[context[:, :1]]
        nearest = select_smallest_magnitude(np.where(is_adjacent, interval[:, :8], 99))
        intervals += [nearest, interval[:, 0], select_smallest_magnitude(interval[:, :5])]
        intervals += [
            reduce(interval[:, :n], axis=1) for reduce in (np.min, np.max) for n in (6, 24)
        ]
        columns += [abs(nearest) <= 2, nearest == 0, interval.mean(axis=1) / 12]
        columns += [(interval[:, :n] == 0).any(axis=1) for n in (4, 12)]
        columns += [abs(interval[:, 0]) <= 2, is_adjacent.mean(axis=1) * 3]
        if direction < 0:
            release_sec = (onset_sec + notes["duration_sec"])[context]
            held_interval = interval * (release_sec > onset_sec[:, None] + 0.06)
            intervals += [held_interval.min(axis=1), held_interval.max(axis=1)]
    columns += [2 * np.tanh(interval / 16) for interval in intervals]
    return np.stack(columns, axis=1, dtype=np.float32)


def _compute_log_sec(duration_sec: NDArray) -> NDArray[np.float64]:
    return np.log(np.clip(duration_sec, _MIN_SEC, _MAX_SEC) / 0.25)
