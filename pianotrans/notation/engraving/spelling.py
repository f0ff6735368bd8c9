"""Pitch spelling: a perceptron picks each note's index on the line of fifths."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.networks import run_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    accumulate_pitch_classes,
    compute_histograms,
    get_neighbor_indices,
    group_chords,
)

_ENHARMONIC_SHIFTS = np.array([-12, 0, 12])
_LOWEST, _HIGHEST = -13, 17  # From G double flat to A double sharp.
_OUTLIER_COST, _DIATONIC_RADIUS = 0.5, 3  # Nats for each fifth beyond this radius.
_AUXILIARY_BONUS = 3.0  # Nats for a lower auxiliary on the letter below its main note.
_NEIGHBOR_COUNT, _CONSISTENCY_PASS_COUNT = 8, 4


def spell_pitches(notes: QuantizedNotes, fifths: NDArray) -> NDArray[np.int64]:
    """Each note's tonal pitch class (F is -1, C is 0, F sharp is 6), given its key signature."""
    candidates = list_spellings(notes["pitch"], fifths)
    logits = run_network("spelling", compute_spelling_features(notes, fifths))[0]
    logits[(candidates < _LOWEST) | (candidates > _HIGHEST)] = -np.inf
    logits[notes["pitch"][:, None] - (candidates + 1) // 7 < 12] = -np.inf  # Below octave 0.
    scores, (index, main) = logits, _find_auxiliaries(notes)
    for _ in range(_CONSISTENCY_PASS_COUNT):
        main_names = candidates[main, scores[main].argmax(axis=1)]
        scores = logits - _compute_outlier_costs(candidates, scores)
        scores[index] += _AUXILIARY_BONUS * (abs(candidates[index] - main_names[:, None]) == 5)
    return candidates[np.arange(len(notes)), scores.argmax(axis=1)]


def _find_auxiliaries(notes: QuantizedNotes) -> tuple[NDArray, NDArray]:
    """The indices of each note a semitone below two equal top notes, and of the first of those."""
    top = group_chords(notes["onset_tick"])[2]
    steps = np.diff(notes["pitch"][top])
    rows = np.flatnonzero((steps[:-1] == -1) & (steps[1:] == 1))
    return top[rows + 1], top[rows]


def _compute_outlier_costs(candidates: NDArray, scores: NDArray) -> NDArray:
    """The cost of each candidate's distance from its neighbors' mean on the line of fifths.

    It keeps a chord or a figure from mixing sharps and flats where both spellings are likely.
    """
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    expected = np.average(candidates, axis=1, weights=weights)
    context = get_neighbor_indices(len(expected), range(-_NEIGHBOR_COUNT, _NEIGHBOR_COUNT + 1))
    center = np.average(expected[context], axis=1, weights=np.hanning(context.shape[1]))
    return _OUTLIER_COST * np.maximum(abs(candidates - center[:, None]) - _DIATONIC_RADIUS, 0)


def list_spellings(pitch: NDArray, fifths: NDArray) -> NDArray[np.int64]:
    """(note_count, 3): enharmonic tonal pitch classes. The middle one is nearest to the key."""
    nearest = (7 * pitch - fifths + 3) % 12 - 3 + fifths
    return nearest[:, None] + _ENHARMONIC_SHIFTS


def compute_spelling_features(notes: QuantizedNotes, fifths: NDArray) -> NDArray[np.float32]:
    """(note_count, feature_count): scale degree, harmony, and stepwise motion to and from it."""
    pitch, count = notes["pitch"], len(notes)
    chord, first, last = group_chords(notes["onset_tick"])
    start, stop = first[chord], last[chord] + 1
    totals = accumulate_pitch_classes(pitch, np.sqrt(np.clip(notes["duration_sec"], 0.1, 1.5)))
    tonic = 7 * fifths
    windows = [
        (start, stop, pitch),
        (start - 6, stop + 6, pitch),
        (start - 20, start, pitch),
        (stop, stop + 20, pitch),
        (start - 12, stop + 12, tonic),
        (start - 64, stop + 64, tonic),
    ]
    blocks = []
    for window_start, window_stop, origin in windows:
        histograms = compute_histograms(totals, window_start, window_stop)
        blocks.append(2 * np.take_along_axis(histograms, (origin[:, None] + np.arange(12)) % 12, 1))
    nearest = list_spellings(pitch, fifths)[:, 1]
    columns = [nearest - fifths == degree for degree in range(-3, 9)]
    columns += [
        fifths / 4,
        nearest / 6,
        np.clip(nearest, -99, -4) / 2 + 2,
        np.clip(nearest, 9, 99) / 2 - 4.5,
    ]
    for direction, edge in ((-1, first), (1, last)):
        context = get_neighbor_indices(count, direction * np.arange(1, 13))[edge[chord]]
        interval = pitch[context] - pitch[:, None]
        is_step = (abs(interval) <= 2) & (interval != 0)
        position = is_step.argmax(axis=1)
        step = interval[np.arange(count), position] * is_step.any(axis=1)
        columns += [(step == size) * (1 - position / 16) for size in (-2, -1, 1, 2)]
    return np.hstack([*blocks, np.stack(columns, axis=1, dtype=np.float32)])
