"""Key release times, for any subset of the candidates.

A note's release r maximizes a score that depends on the frame e at which its sound ends:

    Σ SOUNDING up to e  +  _HELD_WEIGHT · Σ (HELD − _HELD_BIAS) up to r  +  SOUND_END at e

e is r, or the next pedal release if the pedal is down at r, and at most the next accepted onset on
the key. So the written notes and the written pedal always agree.

The candidates on a key divide its frames into intervals. Each interval is reduced to a few numbers
while the evidence streams past. The sums are additive, so a note that spans rejected candidates
gets the same release as if they had never been found.
"""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding.evidence import HELD, SOUND_END, SOUNDING
from pianotrans.runtime.arrays import Matrix

MAX_NOTE_FRAMES = 24 * FRAME_RATE
_HELD_WEIGHT = 0.3
_HELD_BIAS = 0.2  # Under the pedal a release is barely audible, and pianists release early.

# Frames and sums count from the interval's start. "Damped" releases are those whose sound ends
# within the interval; the sound of "sustained" ones continues past it, to `sustained_end`.
INTERVAL_DTYPE = np.dtype(
    [
        *((name, "i4") for name in ("length", "damped_release", "sustained_release")),
        ("sustained_end", "i4"),
        *((name, "f8") for name in ("sounding_sum", "held_sum", "final_end_logit")),
        *((name, "f8") for name in ("damped_score", "sustained_held_sum", "sustained_end_score")),
    ]
)


def summarize_intervals(
    planes: Matrix, is_pedal_down: NDArray, key: NDArray, start: NDArray, stop: NDArray
) -> NDArray[np.void]:
    """Return one INTERVAL_DTYPE row for the frames from `start` to `stop` on each `key`.

    `planes` must extend more than MAX_NOTE_FRAMES past every `start`.
    """
    intervals = np.zeros(len(key), INTERVAL_DTYPE)
    if not len(key):
        return intervals
    frame_count, length = len(is_pedal_down), stop - start
    damping_frames = np.where(is_pedal_down, frame_count - 1, np.arange(frame_count))
    damping_frames = np.minimum.accumulate(damping_frames[::-1])[::-1]
    sounding, held = (planes[plane].cumsum(axis=1, dtype=float) for plane in (SOUNDING, HELD))
    held = _HELD_WEIGHT * (held - _HELD_BIAS * np.arange(frame_count))
    sounding_base, held_base = sounding[key, start - 1], held[key, start - 1]

    offsets = np.cumsum(length) - length
    interval = np.repeat(np.arange(len(key)), length)
    release = np.arange(length.sum()) + (start + 1 - offsets)[interval]
    row, end = key[interval], damping_frames[release]
    is_damped = end <= stop[interval]
    held_sum = held[row, release - 1] - held_base[interval]
    end_score = sounding[row, end - 1] - sounding_base[interval] + planes[SOUND_END, row, end]

    scores = np.where(is_damped, held_sum + end_score, -np.inf)
    best = _argmax_by_group(scores, offsets, interval)
    intervals["damped_release"], intervals["damped_score"] = release[best] - start, scores[best]
    scores = np.where(is_damped, -np.inf, held_sum)
    best = _argmax_by_group(scores, offsets, interval)
    intervals["sustained_release"] = release[best] - start
    intervals["sustained_held_sum"] = scores[best]
    end = np.minimum(end[best], start + MAX_NOTE_FRAMES)
    intervals["sustained_end"] = end - start
    intervals["sustained_end_score"] = (
        sounding[key, end - 1] - sounding_base + planes[SOUND_END, key, end]
    )
    intervals["length"] = length
    intervals["sounding_sum"] = sounding[key, stop - 1] - sounding_base
    intervals["held_sum"] = held[key, stop - 1] - held_base
    intervals["final_end_logit"] = planes[SOUND_END, key, stop]
    return intervals


def select_releases(
    intervals: NDArray[np.void], key: NDArray, start: NDArray, is_accepted: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Return the first frame with the key up for each accepted candidate, in the given order."""
    # Each accepted candidate owns its interval and those of the rejected ones that follow it.
    order = np.lexsort((start, key))
    owner = order[np.maximum.accumulate(np.where(is_accepted[order], np.arange(len(key)), 0))]
    is_owned = is_accepted[owner] & (key[owner] == key[order])
    is_owned &= start[order] - start[owner] < MAX_NOTE_FRAMES
    order = order[is_owned]
    intervals, first_frame = intervals[order], start[order]
    offsets, note = np.flatnonzero(is_accepted[order]), np.cumsum(is_accepted[order]) - 1
    last = np.r_[offsets[1:], len(order)] - 1

    sounding_base, held_base = (
        np.cumsum(intervals[name]) - intervals[name] for name in ("sounding_sum", "held_sum")
    )
    limit = (first_frame + intervals["length"])[last][note]
    limit_score = (sounding_base + intervals["sounding_sum"] + intervals["final_end_logit"])[last]
    sustained_score = intervals["sustained_held_sum"] + np.where(
        first_frame + intervals["sustained_end"] < limit,
        sounding_base + intervals["sustained_end_score"],
        limit_score[note],
    )
    damped_score = sounding_base + intervals["damped_score"]
    release = first_frame + np.where(
        damped_score >= sustained_score, intervals["damped_release"], intervals["sustained_release"]
    )
    best = _argmax_by_group(held_base + np.maximum(damped_score, sustained_score), offsets, note)
    releases = np.zeros(len(key), int)
    releases[order[offsets]] = np.minimum(release[best], first_frame[offsets] + MAX_NOTE_FRAMES)
    return releases[is_accepted]


def _argmax_by_group(values: NDArray, offsets: NDArray, group: NDArray) -> NDArray[np.int64]:
    """Return the index of the first maximum in each run of `values` that starts at `offsets`."""
    maxima = np.flatnonzero(values == np.maximum.reduceat(values, offsets)[group])
    return maxima[np.searchsorted(maxima, offsets)]
