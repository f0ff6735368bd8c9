"""The bar, pass and beat of positions in a score or an unfolded score."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.unfolding import POSITION_TOLERANCE, find_bar_indices
from pianotrans.music.score import Score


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


def find_covering_intervals(edges: NDArray, starts: NDArray, ends: NDArray) -> NDArray[np.bool_]:
    """Return whether each interval between `edges` holds one of `starts`, or overlaps its range."""
    firsts = np.searchsorted(edges, starts + POSITION_TOLERANCE) - 1
    stops = np.maximum(np.searchsorted(edges, ends - POSITION_TOLERANCE), firsts + 1)
    steps = np.bincount(firsts.clip(0), minlength=len(edges) + 1)
    return np.cumsum(steps - np.bincount(stops, minlength=len(edges) + 1))[: len(edges) - 1] > 0


def format_bar_range(score: Score, keys: Sequence[tuple[int, int]]) -> str:
    """Return the span of (movement, bar) pairs as text. A sole movement is not named."""
    movement, first = min(keys)
    last = max(bar for key_movement, bar in keys if key_movement == movement)
    text = f"bar {first}" if first == last else f"bars {first}-{last}"
    return f"movement {movement}, {text}" if score.bars["movement"][-1] > 1 else text
