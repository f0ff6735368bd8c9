"""Staff assignment: a bidirectional LSTM over the notes gives each one's hand."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.networks import run_sequence_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    get_neighbor_indices,
    group_chords,
    select_smallest_magnitude,
)
from pianotrans.runtime.viterbi import decode_viterbi

UPPER_STAFF, LOWER_STAFF = 0, 1
# The cost in nats of a change of staff within a line. It falls to zero at this interval.
_LINE_CHANGE_COST, _LINE_INTERVAL = 4.0, 12
_MIN_SEC, _MAX_SEC = 0.03, 4.0  # Durations are clipped to this range before their logarithm.


def assign_staves(notes: QuantizedNotes) -> NDArray[np.int64]:
    """Each note's staff. In a chord, no note of the lower staff is above one of the upper."""
    logit = run_sequence_network("staff", compute_staff_features(notes))[:, 0].astype(float)
    chord, first, last = group_chords(notes["onset_tick"])
    logit = _smooth_lines(notes, logit, (first == last)[chord])
    # gain[i] is the log-likelihood ratio of putting note i and those below it on the lower staff.
    total = logit.cumsum()
    gain = total - (total - logit)[first][chord]
    index = np.arange(len(notes))
    is_best = (gain > 0) & (gain == np.maximum.reduceat(gain, first)[chord])
    split_index = np.maximum.reduceat(np.where(is_best, index, -1), first)
    return np.where(index <= split_index[chord], LOWER_STAFF, UPPER_STAFF)


def _smooth_lines(notes: QuantizedNotes, logit: NDArray, is_single: NDArray) -> NDArray:
    """Logits with their signs changed so that a line of close single notes keeps its staff."""
    interval = abs(np.diff(notes["pitch"], prepend=0))
    is_linked = is_single & np.r_[False, is_single[:-1]]
    change_costs = _LINE_CHANGE_COST * is_linked * np.maximum(1 - interval / _LINE_INTERVAL, 0)
    path = decode_viterbi(np.c_[logit, np.zeros(len(logit))], change_costs)
    return np.where(path == LOWER_STAFF, 1, -1) * abs(logit)


def compute_staff_features(notes: QuantizedNotes) -> NDArray[np.float32]:
    """(note_count, feature_count): register, chord shape, timing and intervals to the context."""
    pitch, onset_sec, count = notes["pitch"], notes["onset_sec"], len(notes)
    chord, first, last = group_chords(notes["onset_tick"])
    index = np.arange(count)
    gaps = _compute_log_sec(np.diff(onset_sec[first], prepend=-np.inf, append=np.inf))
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
        notes["bar_offset"] % notes["beat_ticks"] == 0,
        notes["bar_offset"] == 0,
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
        if direction < 0:
            release_sec = (onset_sec + notes["duration_sec"])[context]
            held_interval = interval * (release_sec > onset_sec[:, None] + 0.06)
            intervals += [held_interval.min(axis=1), held_interval.max(axis=1)]
    columns += [2 * np.tanh(interval / 16) for interval in intervals]
    return np.stack(columns, axis=1, dtype=np.float32)


def _compute_log_sec(duration_sec: NDArray) -> NDArray[np.float64]:
    return np.log(np.clip(duration_sec, _MIN_SEC, _MAX_SEC) / 0.25)
