"""Voices and written durations of one staff: at most two voices, the second only where needed."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.durations import (
    INVALID_LOGIT,
    DurationCandidates,
    find_duration_candidates,
    score_duration_candidates,
)
from pianotrans.notation.engraving.figures import average_neighbors, find_figures
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    get_neighbor_indices,
    group_chords,
)
from pianotrans.notation.engraving.tuplets import Tuplet, fit_durations
from pianotrans.notation.meter import TICKS_PER_QUARTER, TICKS_PER_WHOLE

UPPER_VOICE, LOWER_VOICE = 0, 1
# Costs in nats. Higher values give simpler pages and fewer of the printed durations.
_OVERLAP_COST = 0.5  # A note that is held over later onsets, which takes a second voice.
_BROKEN_CHORD_COST = 3.5  # The same within a broken chord, where pianists hold notes by habit.
_SPLIT_COST = 0.5  # A chord whose notes have two durations.
_SHORT_COST = 1.2  # A rest under an eighth, or a note under an eighth that ends a slower line.
_RESTRIKE_COST = 5.0  # Each tick for which a note would last after its key is struck again.
_EIGHTH_TICKS = TICKS_PER_WHOLE // 8
# The weight of a figure's repeats in each one's scores, and its chords before and after a note.
_FIGURE_WEIGHT, _FIGURE_CHORD_COUNTS = 1.0, (1, 3)
_MIN_SHARED_SCORE = -8.0  # It limits the influence of one unusual release.
# In a file on a grid, a release this near to a candidate's end selects it.
_EXACT_HELD_RATIOS = 0.87, 1.02
_EXACT_BONUS = 12.0


@dataclass(frozen=True)
class _Choice:
    """The durations of one chord: the notes below `split_index` and those from it up."""

    score: float
    lower_ticks: int
    upper_ticks: int
    split_index: int = 0
    overlap_count: int = 0


def assign_voices(
    notes: QuantizedNotes,
    embeddings: NDArray,
    staff: int,
    other_onsets: NDArray,
    restrike_ticks: NDArray,
    tuplets: list[Tuplet],
    *,
    min_ticks: int = 1,
    has_exact_releases: bool = False,
    has_one_voice: bool = False,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The written duration in ticks, and the voice, of each note of one staff.

    Args:
        embeddings: The staff network's state at each of `notes`.
        other_onsets: The onset ticks of the other staff.
        restrike_ticks: For each note, the ticks until either hand strikes its key again.
    """
    candidates = find_duration_candidates(notes, min_ticks)
    scores = score_duration_candidates(notes, embeddings, staff, other_onsets, candidates)
    chord = group_chords(notes["onset_tick"])[0]
    scores = _share_scores_between_figures(notes, scores.astype(float), candidates.ticks[chord])
    if has_exact_releases:
        ratio = notes["held_ticks"][:, None] / np.maximum(candidates.ticks[chord], 1)
        is_exact = (ratio >= _EXACT_HELD_RATIOS[0]) & (ratio <= _EXACT_HELD_RATIOS[1])
        scores += _EXACT_BONUS * is_exact
    scores -= _compute_rest_costs(notes, candidates)[chord]
    is_in_figure = _find_broken_chords(notes)[:, None] & (candidates.overlap_count > 0)
    scores -= _BROKEN_CHORD_COST * is_in_figure[chord]
    scores -= _RESTRIKE_COST * np.maximum(candidates.ticks[chord] - restrike_ticks[:, None], 0)
    scores += INVALID_LOGIT * has_one_voice * (candidates.overlap_count[chord] > 0)
    ticks = fit_durations(
        notes["onset_tick"], _decode_durations(notes, scores, candidates), tuplets
    )
    return ticks, _color_voices(notes, ticks)


def _share_scores_between_figures(
    notes: QuantizedNotes, scores: NDArray, ticks: NDArray
) -> NDArray:
    """Blend each note's log probabilities with those of its counterparts in repeats of its figure.

    A pianist releases the keys differently each time, but the figure should look the same.
    """
    figure = find_figures(notes, *_FIGURE_CHORD_COUNTS)
    is_valid = scores > INVALID_LOGIT
    scores = scores - scores.max(axis=1, keepdims=True)
    values = np.maximum(scores[is_valid], _MIN_SHARED_SCORE)
    means = average_neighbors(((figure[:, None] << 32) + ticks)[is_valid], values)
    scores[is_valid] += _FIGURE_WEIGHT * (means - values)
    return scores


def _find_broken_chords(notes: QuantizedNotes) -> NDArray[np.bool_]:
    """For each chord, whether it is a short single note that leaps into an even figure."""
    _, first, last = group_chords(notes["onset_tick"])
    context = get_neighbor_indices(len(first), range(3))
    gaps, steps = (np.diff(notes[name][first][context]) for name in ("onset_tick", "pitch"))
    is_even = (gaps[:, 0] == gaps[:, 1]) & (gaps[:, 0] < TICKS_PER_QUARTER)
    return is_even & (first == last)[context].all(axis=1) & (abs(steps[:, 0]) > 2)


def _compute_rest_costs(notes: QuantizedNotes, candidates: DurationCandidates) -> NDArray:
    """(chord_count, candidate_count): the cost of each candidate that a rest follows."""
    onset = np.unique(notes["onset_tick"])[:, None]
    gap = np.diff(onset, axis=0, append=onset[-1:] + TICKS_PER_WHOLE)
    previous_gap = np.diff(onset, axis=0, prepend=onset[:1] - TICKS_PER_WHOLE)
    is_clipped = candidates.ticks < np.minimum(np.minimum(previous_gap, gap), _EIGHTH_TICKS)
    is_short_rest = (candidates.ticks < gap) & (gap - candidates.ticks < _EIGHTH_TICKS)
    return ~candidates.ends_at_onset * _SHORT_COST * (is_clipped | is_short_rest)


def _list_choices(
    notes: QuantizedNotes, scores: NDArray, candidates: DurationCandidates
) -> tuple[list[_Choice], list[list[_Choice]]]:
    """For each chord: its best choice that ends by the next onset, and those that overlap it."""
    chord, first, last = group_chords(notes["onset_tick"])
    ticks, overlap_count = candidates.ticks, candidates.overlap_count
    total = np.add.reduceat(scores, first)
    prefix = scores.cumsum(axis=0)
    below = prefix - (prefix - scores)[first][chord]  # Note i and the notes under it.
    above = total[chord] - below
    penalty = INVALID_LOGIT * 1e3 * (overlap_count > 0)
    short = (total + penalty).argmax(axis=1)
    short_score = total[np.arange(len(first)), short]
    short_ticks = ticks[np.arange(len(first)), short].tolist()
    plain = [_Choice(s, t, t) for s, t in zip(short_score.tolist(), short_ticks, strict=True)]

    overlapping: list[list[_Choice]] = [[] for _ in first]
    score = total - _OVERLAP_COST
    for i, j in np.argwhere((overlap_count > 0) & (score > short_score[:, None])).tolist():
        overlapping[i].append(
            _Choice(score[i, j], ticks[i, j], ticks[i, j], 0, overlap_count[i, j])
        )
    can_split = (np.arange(len(notes)) < last[chord])[:, None] & (overlap_count[chord] > 0)
    for held, moving, order in ((below, above, 1), (above, below, -1)):
        moving = moving + penalty[chord]
        score = held + moving.max(axis=1, keepdims=True) - _OVERLAP_COST - _SPLIT_COST
        moving_ticks = ticks[chord, moving.argmax(axis=1)]
        for row, j in np.argwhere(can_split & (score > short_score[chord, None])).tolist():
            i = chord[row]
            lower, upper = (ticks[i, j], moving_ticks[row])[::order]
            choice = _Choice(score[row, j], lower, upper, row + 1 - first[i], overlap_count[i, j])
            overlapping[i].append(choice)
    return plain, overlapping


def _decode_durations(
    notes: QuantizedNotes, scores: NDArray, candidates: DurationCandidates
) -> NDArray[np.int64]:
    """The best durations under which at most one chord of the staff is held over any onset.

    Dynamic programming from the last chord back. `best[is_busy][i]` is the best gain from chord i
    on over the plain choices; `is_busy` means that a held chord takes one voice at that onset.
    """
    plain, overlapping = _list_choices(notes, scores, candidates)
    count = len(plain)
    best = [[0.0] * (count + 1) for _ in range(2)]
    chosen = [plain.copy() for _ in range(2)]
    for i in reversed(range(count)):
        best[0][i] = best[1][i] = best[0][i + 1]
        for choice in overlapping[i]:
            gain = choice.score - plain[i].score + best[1][i + choice.overlap_count]
            for is_busy in (0,) if choice.split_index else (0, 1):
                if gain > best[is_busy][i]:
                    best[is_busy][i], chosen[is_busy][i] = gain, choice
    path, i, is_busy = plain.copy(), 0, 0
    while i < count:
        path[i] = chosen[is_busy][i]
        i, is_busy = i + max(path[i].overlap_count, 1), int(path[i].overlap_count > 0)
    chord, first, _ = group_chords(notes["onset_tick"])
    lower, upper, split = np.array([(c.lower_ticks, c.upper_ticks, c.split_index) for c in path]).T
    return np.where(np.arange(len(notes)) < (first + split)[chord], lower[chord], upper[chord])


def _color_voices(notes: QuantizedNotes, ticks: NDArray) -> NDArray[np.int64]:
    """Overlapping chords get opposite voices, with the higher line in the upper voice."""
    onset = notes["onset_tick"]
    is_first = (np.diff(onset, prepend=-1) != 0) | (np.diff(ticks, prepend=-1) != 0)
    first, chord = np.flatnonzero(is_first), is_first.cumsum() - 1
    start, end = onset[first], (onset + ticks)[first]
    pitch = np.bincount(chord, notes["pitch"]) / np.bincount(chord)
    # A passage is a connected component of the overlap graph, which is a tree.
    passage = (start >= np.r_[0, np.maximum.accumulate(end)[:-1]]).cumsum() - 1
    color, longest = np.zeros(len(first), int), 0
    for i in range(1, len(first)):
        color[i] = 1 - color[longest]
        longest = i if end[i] > end[longest] else longest
    cells, size = 2 * passage + color, 2 * passage[-1] + 2
    counts = np.bincount(cells, minlength=size).reshape(-1, 2)
    means = np.bincount(cells, pitch, size).reshape(-1, 2) / np.maximum(counts, 1)
    voice = np.where(color == means.argmax(axis=1)[passage], UPPER_VOICE, LOWER_VOICE)

    # A chord that overlaps nothing continues the nearest line of its bar.
    is_alone = (counts.sum(axis=1) == 1)[passage]
    bar_start = start - notes["bar_offset"][first]
    for _, group in groupby(range(len(first)), bar_start.__getitem__):
        rows = np.array(list(group))
        alone, paired = rows[is_alone[rows]], rows[~is_alone[rows]]
        if len(alone) and len(paired):
            for run in np.split(alone, np.flatnonzero(np.diff(alone) > 1) + 1):
                gap = np.maximum(start[paired] - end[run[-1]], start[run[0]] - end[paired])
                distance = abs(pitch[paired] - pitch[run].mean()) + gap / 12
                distance += 3 * abs(np.log((end - start)[paired] / (end - start)[run].mean()))
                voice[run] = voice[paired[distance.argmin()]]
    return voice[chord]
