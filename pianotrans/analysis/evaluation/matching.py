"""One-to-one matching of notes and of intervals, without mir_eval's dense distance matrices."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes
from pianotrans.runtime.errors import PianotransError

ONSET_TOLERANCE_SEC = 0.05
OFFSET_RATIO = 0.2
MAX_CANDIDATE_PAIRS = 5_000_000
_DECIMALS = 4  # mir_eval rounds time differences to this many decimals before it compares them.


def match_notes(
    truth: Notes, result: Notes, *, tolerance_sec: float = ONSET_TOLERANCE_SEC
) -> NDArray[np.int64]:
    """Return (2, matches) indices into `truth` and `result` of a maximum matching by onset.

    All tolerance windows have one width, so pairing in time order is optimal. It also gives the
    same pairs as mir_eval, on which the velocity score depends.
    """
    pairs = []
    for truth_indices, result_indices in iter_pitch_groups(truth, result):
        starts, stops = _find_candidate_ranges(
            truth["onset_sec"][truth_indices], result["onset_sec"][result_indices], tolerance_sec
        )
        next_free = 0
        for index, start, stop in zip(truth_indices, starts.tolist(), stops.tolist(), strict=True):
            if (candidate := max(start, next_free)) < stop:
                pairs.append((index, result_indices[candidate]))
                next_free = candidate + 1
    return np.array(pairs, np.int64).reshape(-1, 2).T


def count_interval_matches(truth: NDArray, result: NDArray, tolerance_sec: float) -> int:
    """Return the size of a maximum matching between rows of (start, end), sorted by start.

    Starts match within `tolerance_sec`, and ends within that or OFFSET_RATIO of the true duration.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    starts, stops = _find_candidate_ranges(truth[:, 0], result[:, 0], tolerance_sec)
    counts = stops - starts
    if counts.sum() > MAX_CANDIDATE_PAIRS:
        raise PianotransError(
            f"{counts.sum()} pairs of notes on one key start within {tolerance_sec:g} s of each "
            f"other (maximum {MAX_CANDIDATE_PAIRS})"
        )
    rows = np.repeat(np.arange(len(truth)), counts)
    columns = np.arange(len(rows)) + (stops - np.cumsum(counts))[rows]
    end_tolerances = np.maximum(OFFSET_RATIO * (truth[:, 1] - truth[:, 0]), tolerance_sec)
    is_edge = np.abs(truth[rows, 1] - result[columns, 1]).round(_DECIMALS) <= end_tolerances[rows]
    edges = rows[is_edge].astype(np.int32), columns[is_edge].astype(np.int32)
    graph = csr_array((is_edge[is_edge], edges), shape=(len(truth), len(result)))
    return int(np.count_nonzero(maximum_bipartite_matching(graph) >= 0))


def iter_pitch_groups(truth: Notes, result: Notes) -> Iterator[tuple[NDArray, NDArray]]:
    """For each pitch in either, yield the indices of its notes in both, sorted by onset."""
    truth_order, result_order = (np.argsort(x["onset_sec"], kind="stable") for x in (truth, result))
    truth_pitches, result_pitches = truth["pitch"][truth_order], result["pitch"][result_order]
    for pitch in np.union1d(truth_pitches, result_pitches):
        yield truth_order[truth_pitches == pitch], result_order[result_pitches == pitch]


def _find_candidate_ranges(
    truth_sec: NDArray, result_sec: NDArray, tolerance_sec: float
) -> tuple[NDArray, NDArray]:
    """For each true time, return the index range of the sorted `result_sec` within tolerance."""
    radius_sec = tolerance_sec + 0.5 * 10**-_DECIMALS
    starts = np.searchsorted(result_sec, truth_sec - radius_sec - 1e-9)
    stops = np.searchsorted(result_sec, truth_sec + radius_sec + 1e-9, "right")
    # A difference of exactly `radius_sec` may round either way, so apply mir_eval's test to it.
    padded = np.r_[result_sec, np.inf]
    for bounds, index_offset, step in ((starts, 0, 1), (stops, -1, -1)):
        while True:
            distances = np.abs(padded[bounds + index_offset] - truth_sec).round(_DECIMALS)
            is_outside = (starts < stops) & (distances > tolerance_sec)
            if not is_outside.any():
                break
            bounds += step * is_outside
    return starts, stops
