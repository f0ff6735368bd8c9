"""The bar, pass and beat of positions in a score or an unfolded score."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.unfolding import find_bar_indices


def count_passes(values: NDArray) -> NDArray:
    """Return the 1-based occurrence number of each element among equal elements."""
    occurrences: Counter = Counter()
    counts = []
    for value in values.tolist():
        occurrences[value] += 1
        counts.append(occurrences[value])
    return np.array(counts, int)


def compute_beat_quarters(bars: NDArray) -> NDArray:
    """Return each bar's beat length. In compound time, a beat is three denominator units."""
    return 4 / bars["unit"] * np.where((bars["count"] > 3) & (bars["count"] % 3 == 0), 3, 1)


def locate_positions(bars: NDArray, positions: NDArray) -> dict[str, NDArray]:
    """Return the columns `pass`, `bar` and `beat`, with one element for each of `positions`."""
    indices = find_bar_indices(bars, positions)
    passes, bars = count_passes(bars["index"])[indices], bars[indices]
    quarters_in_bar = (positions - bars["start"] + bars["offset"]).round(6)
    beats = 1 + quarters_in_bar / compute_beat_quarters(bars)
    return {"pass": passes, "bar": bars["bar"], "beat": beats}
