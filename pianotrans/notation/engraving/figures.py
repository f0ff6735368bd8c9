"""The repeats of each figure. They share their evidence, so that they are written alike."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    get_neighbor_indices,
    group_chords,
)
from pianotrans.notation.meter import TICKS_PER_WHOLE

_RANGE_TICKS = 256 * TICKS_PER_WHOLE  # Repeats are sought within spans of this length.


def find_figures(notes: QuantizedNotes, before_count: int, after_count: int) -> NDArray[np.int64]:
    """An index for each note, which it shares with its counterparts in repeats of its figure.

    Counterparts agree in metrical position, and in the rhythm, the chord sizes and the contour
    from `before_count` chords before them to `after_count` chords after them.
    """
    chord, first, last = group_chords(notes["onset_tick"])
    context = get_neighbor_indices(len(first), range(-before_count, after_count + 1))
    offset, bar, beat = (notes[name][first] for name in ("bar_offset", "bar_ticks", "beat_ticks"))
    columns = np.column_stack(
        [
            np.diff(notes["onset_tick"][first][context]),
            np.sign(np.diff(notes["pitch"][first][context])),
            (last - first)[context[:, :-1]],
            offset % np.where(bar % (4 * beat), bar, bar // 2),
            notes["onset_tick"][first] // _RANGE_TICKS,
        ]
    )
    factors = np.random.default_rng(0).integers(1, 2**62, columns.shape[1] + 1)
    hashes = (columns @ factors[1:])[chord] + factors[0] * (np.arange(len(notes)) - first[chord])
    return np.unique(hashes, return_inverse=True)[1]


def average_neighbors(keys: NDArray, values: NDArray, radius: int = 0) -> NDArray[np.float64]:
    """For each of `keys`, the mean of the `values` whose keys are within `radius` of it."""
    unique, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    start, stop = (np.searchsorted(unique, unique + shift) for shift in (-radius, radius + 1))
    sums, totals = (np.r_[0, x.cumsum()] for x in (np.bincount(inverse, values), counts))
    return ((sums[stop] - sums[start]) / (totals[stop] - totals[start]))[inverse]
