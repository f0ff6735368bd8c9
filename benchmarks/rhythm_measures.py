"""Measures of beats, bars and written onsets, in per cent.

- beat, downbeat: the F-measure within 70 ms.
- rhythm: written distances between successive notes that are the printed ones, up to one factor
  for the whole piece. Pairs that are one chord on both sides are left out.
- barred: complete printed bars in which 7 of 8 played notes stand on their printed beat, in a bar
  of the printed length. In duple and quadruple time and in 3/8, two bars may be one, or one two.
- usable: 100 if at least 90% of the bars are barred, or else 0.
- as written: usable, with the printed note values and bar length.
"""

import mir_eval
import numpy as np
from numpy.typing import NDArray

from benchmarks.rhythm_references import Reference
from pianotrans.music.notes import Notes
from pianotrans.notation.meter import TICKS_PER_QUARTER
from pianotrans.notation.rhythm.estimation import NoteRole, Rhythm

SCALES = (1, 2, 1 / 2, 3 / 2, 2 / 3, 4, 1 / 4, 3, 1 / 3, 3 / 4, 4 / 3)
_MAX_GAP_QUARTERS = 8  # A longer distance is a jump at a repeat sign.
_ONSET_TOLERANCE_SEC = 0.1
Scores = dict[str, float]


def score_rhythm(reference: Reference, rhythm: Rhythm) -> Scores:
    beat_sec, downbeat_sec = rhythm.beats["time_sec"], reference.beat_sec[reference.is_downbeat]
    scores = {
        "beat": mir_eval.beat.f_measure(reference.beat_sec, beat_sec),
        "downbeat": mir_eval.beat.f_measure(downbeat_sec, beat_sec[rhythm.beats["beat"] == 1]),
    }
    if (links := reference.links) is not None:
        index = find_linked_notes(links, reference.notes)
        is_found = (index >= 0) & (rhythm.role[index] != NoteRole.TRILL)
        tick = rhythm.onset_tick[index]
        true_gap, gap = np.diff(links["quarter"]), np.diff(tick) / TICKS_PER_QUARTER
        has_both = is_found[1:] & is_found[:-1]
        is_counted = (abs(true_gap) < _MAX_GAP_QUARTERS) & (
            (true_gap != 0) | (gap != 0) | ~has_both
        )
        shares = [
            np.mean((has_both & (abs(gap - x * true_gap) < 0.01))[is_counted]) for x in SCALES
        ]
        scale = SCALES[int(np.argmax(shares))]
        barred = _score_bars(links, rhythm.bars, tick, is_found, scale)
        signature, expected = rhythm.time_signature, reference.time_signature
        is_as_written = scale == 1 and signature.bar_ticks == expected.bar_ticks
        scores |= {"rhythm": max(shares), "barred": barred, "usable": barred >= 0.9}
        scores["as written"] = barred >= 0.9 and is_as_written
    return {name: 100 * float(value) for name, value in scores.items()}


def _score_bars(
    links: NDArray, bars: NDArray, tick: NDArray, is_found: NDArray, scale: float
) -> float:
    bars = bars[np.searchsorted(bars["start_tick"], tick, "right") - 1]
    length = 4 * bars["numerator"] / bars["denominator"] / scale
    offset = length - (bars["start_tick"] + bars["tick_count"] - tick) / TICKS_PER_QUARTER / scale
    true_length = 4 * links["numerator"] / links["denominator"]
    is_duple = (links["numerator"] % 2 == 0) | (links["denominator"] == 8)
    octaves, period = abs(np.log2(length / true_length)), np.minimum(length, true_length)
    is_barred = is_found & ((octaves < 0.01) | (is_duple & (abs(octaves - 1) < 0.01)))
    error = offset - (links["quarter"] - links["bar_quarter"])
    is_barred &= abs((error + period / 2) % period - period / 2) < 0.01
    passes = np.cumsum(np.diff(links["bar_quarter"], prepend=0) < -1.5 * true_length)
    is_complete = links["is_bar_complete"]
    bar = np.unique(
        (1e6 * passes + links["bar_quarter"].round(2))[is_complete], return_inverse=True
    )[1]
    return float(np.mean(np.bincount(bar, ~is_barred[is_complete]) <= np.bincount(bar) / 8))


def find_linked_notes(links: NDArray, notes: Notes) -> NDArray:
    """Return the index of the nearest note with each link's pitch, or -1."""
    index = np.full(len(links), -1)
    for pitch in np.intersect1d(links["pitch"], notes["pitch"]):
        rows, candidates = links["pitch"] == pitch, np.flatnonzero(notes["pitch"] == pitch)
        distance = abs(links["onset_sec"][rows, None] - notes["onset_sec"][candidates])
        is_near = distance.min(axis=1) < _ONSET_TOLERANCE_SEC
        index[rows] = np.where(is_near, candidates[distance.argmin(axis=1)], -1)
    return index
