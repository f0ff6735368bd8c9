"""Shifts in pitch between a take and its score: of the whole take, or of one hand.

A shift is ranked by how often the shifted score has each pair of successive performed pitches.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.chord_states import find_right_hand_notes
from pianotrans.alignment.unfolding import get_chord_positions
from pianotrans.music.score import Score

MAX_TRANSPOSITION = 36  # In semitones.
_HAND_SEMITONES = (-12, 12, -1, 1, -2, 2)
_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)
_PAIR_DISTANCES = range(1, 7)  # In notes. Further ones are rarely played in succession.
_ABSENT_PAIR_COUNT = 0.05  # For a pair that the score lacks. Less is harsher on wrong notes.


class PitchShift(NamedTuple):
    """A hypothesis about a take.

    Attributes:
        transposition: The semitones by which the whole take lies above the score.
        pitches: The pitch of each score note, in the score's key, with one hand displaced or none.
        likelihood: The mean log count, in the shifted score, of the take's pairs of pitches.
    """

    transposition: int
    pitches: NDArray
    likelihood: float


def rank_pitch_shifts(
    score: Score, performed_pitches: NDArray, transposition: int | None
) -> list[PitchShift]:
    """Return the written pitches at `transposition` or 0, then other shifts, likeliest first."""
    pairs, written = _find_neighbor_pairs(score.notes), score.notes["pitch"]

    def evaluate_shifts(pitches: NDArray, transpositions: list[int]) -> Iterator[PitchShift]:
        counts = np.bincount(128 * pitches[pairs[0]] + pitches[pairs[1]], minlength=128 * 128)
        log_counts = np.log(
            counts.reshape(128, 128) + counts.reshape(128, 128).T + _ABSENT_PAIR_COUNT
        )
        for semitones in transpositions:
            played = (performed_pitches - semitones).clip(0, 127)
            total = log_counts[played[:-1], played[1:]].sum()
            yield PitchShift(semitones, pitches, total / len(played))

    all_semitones = sorted(range(-MAX_TRANSPOSITION, MAX_TRANSPOSITION + 1), key=abs)
    first, *others = evaluate_shifts(
        written, all_semitones if transposition is None else [transposition]
    )
    likeliest = max([first, *others], key=lambda shift: shift.likelihood)
    # With one hand displaced, the likeliest transposition may be that hand's.
    transpositions = sorted({first.transposition, likeliest.transposition}, key=abs)
    for pitches in _iter_displaced_hands(score):
        others += evaluate_shifts(pitches, transpositions)
    return [first, *sorted(others, key=lambda shift: -shift.likelihood)]


def _find_neighbor_pairs(notes: NDArray[np.void]) -> NDArray:
    """Return index pairs (2, pair_count) in one chord or successive ones, of one hand or both."""
    is_right, pairs = find_right_hand_notes(notes), []
    for indices in map(np.flatnonzero, (np.ones_like(is_right), is_right, ~is_right)):
        chords = np.unique(get_chord_positions(notes[indices]), return_inverse=True)[1]
        for distance in _PAIR_DISTANCES:
            is_near = chords[distance:] - chords[:-distance] <= 1
            pairs.append([indices[:-distance][is_near], indices[distance:][is_near]])
    return np.concatenate(pairs, axis=1)


def _iter_displaced_hands(score: Score) -> Iterator[NDArray]:
    """Yield the pitches with one hand an octave, a semitone, a tone or a scale step away."""
    written, is_right = score.notes["pitch"], find_right_hand_notes(score.notes)
    if is_right.all():
        return
    scale = np.flatnonzero(np.isin((np.arange(128) - 7 * score.fifths) % 12, _MAJOR_SCALE))
    degrees = np.searchsorted(scale, written)
    displaced = [written + semitones for semitones in _HAND_SEMITONES]
    displaced += [scale.take(degrees + step, mode="clip") for step in (-1, 1)]
    for is_hand in (is_right, ~is_right):
        yield from (np.where(is_hand, pitches.clip(0, 127), written) for pitches in displaced)
