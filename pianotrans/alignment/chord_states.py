"""The states of the score follower: the chords of both hands, and those of each hand alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.unfolding import (
    POSITION_TOLERANCE,
    find_bar_indices,
    get_chord_positions,
)
from pianotrans.music.score import Score

BOTH_HANDS = 0
MAX_ADVANCE = 3  # In chords. As many padding states separate the chains of the hands.
_PADDING_COST = 250
# Costs of a pitch outside the chord: in an adjacent chord, within two semitones, or neither.
_ADJACENT_CHORD_COST, _NEAR_PITCH_COST, _EXTRA_NOTE_COST = 6, 8, 10
# A pitch an octave from the chord's. A higher cost explains a missed 8va as a jump to a passage
# that has those pitches, and a lower one confuses a passage with its repetition in another octave.
OCTAVE_COST = 4
_ORNAMENT_COST = 1  # Above 0, so that an ornament's note is no anchor.


@dataclass(frozen=True, eq=False)
class ChordStates:
    """Concatenated chains of states. Each array has one element, or one column, per state.

    Attributes:
        chain: BOTH_HANDS, 1 for the right hand, or 2 for the left hand.
        position: The position of the chord, in which grace notes precede their main note.
        onset: The written position of the chord.
        next_onset: The next written position in the same chain, or the end of the score.
        chord_index: The index among the chords of both hands.
        bar_index: The index in `Score.bars`.
        is_bar_start, is_bar_end: Whether the chord is the first, or the last, of its bar.
        pitch_costs: The cost of observing each of the 128 pitches.
        is_ornament: For each of the 128 pitches, whether an ornament repeats it.
        marked_jumps: The (source, target) positions of each (source, target) pair of states.
    """

    chain: NDArray
    position: NDArray
    onset: NDArray
    next_onset: NDArray
    chord_index: NDArray
    bar_index: NDArray
    is_bar_start: NDArray
    is_bar_end: NDArray
    pitch_costs: NDArray
    is_ornament: NDArray
    marked_jumps: dict[tuple[int, int], tuple[float, float]]


def find_right_hand_notes(notes: NDArray[np.void]) -> NDArray[np.bool_]:
    """The right hand plays the top staff, and the left hand plays the others."""
    return notes["staff"] == notes["staff"].min()


def build_chord_states(score: Score) -> ChordStates:
    is_right = find_right_hand_notes(score.notes)
    masks = [np.ones_like(is_right), *([] if is_right.all() else [is_right, ~is_right])]
    all_positions = np.unique(get_chord_positions(score.notes))
    chains, marked_jumps, first_state = [], {}, 0
    for chain_index, mask in enumerate(masks):
        chain = _build_chain(score, score.notes[mask])
        chain["chain"] = np.full(len(chain["onset"]), chain_index)
        chain["chord_index"] = np.searchsorted(all_positions, chain["position"])
        for jump in score.jumps:
            after, target = np.searchsorted(chain["onset"], np.array(jump) - POSITION_TOLERANCE)
            if after > 0 and target < len(chain["onset"]) and target != after:
                marked_jumps[int(first_state + after - 1), int(first_state + target)] = jump
        for name, values in chain.items():
            chain[name] = np.concatenate([values, *[values[..., -1:]] * MAX_ADVANCE], axis=-1)
        chain["pitch_costs"][:, -MAX_ADVANCE:] = _PADDING_COST
        chains.append(chain)
        first_state += len(chain["onset"])
    arrays = {name: np.concatenate([c[name] for c in chains], axis=-1) for name in chains[0]}
    return ChordStates(**arrays, marked_jumps=marked_jumps)


def _build_chain(score: Score, notes: NDArray[np.void]) -> dict[str, NDArray]:
    positions, first_indices, chord_indices = np.unique(
        get_chord_positions(notes), return_index=True, return_inverse=True
    )
    onsets = np.maximum.accumulate(notes["onset"][first_indices])
    bar_indices = find_bar_indices(score.bars, onsets)
    is_ornament = np.zeros((128, len(positions)), bool)
    ornaments = score.ornaments[np.isin(score.ornaments["staff"], notes["staff"])]
    starts = np.searchsorted(onsets, ornaments["onset"] + POSITION_TOLERANCE) - 1
    stops = np.searchsorted(onsets, ornaments["onset"] + ornaments["duration"] - POSITION_TOLERANCE)
    for pitch, start, stop in zip(ornaments["pitch"], starts.clip(0), stops, strict=True):
        is_ornament[pitch : pitch + 1, start : max(stop, start + 1)] = True
    pitch_costs = _compute_pitch_costs(chord_indices, notes["pitch"])
    pitch_costs[is_ornament & (pitch_costs > 0)] = _ORNAMENT_COST
    boundaries = np.r_[onsets, score.bars["end"][-1]]
    return {
        "position": positions,
        "onset": onsets,
        "next_onset": boundaries[np.searchsorted(onsets, onsets, "right")],
        "bar_index": bar_indices,
        "is_bar_start": np.diff(bar_indices, prepend=-1) > 0,
        "is_bar_end": np.diff(bar_indices, append=len(score.bars)) > 0,
        "pitch_costs": pitch_costs,
        "is_ornament": is_ornament,
    }


def _compute_pitch_costs(chord_indices: NDArray, pitch: NDArray) -> NDArray[np.uint8]:
    """Return the cost of observing each pitch at each chord, with shape (128, chord_count)."""
    costs = np.full((12 + 128 + 12, chord_indices.max() + 3), _EXTRA_NOTE_COST, np.uint8)
    rows, columns = pitch + 12, chord_indices + 1
    for step in (-2, -1, 1, 2):
        costs[rows + step, columns] = _NEAR_PITCH_COST
    costs[rows, columns - 1] = costs[rows, columns + 1] = _ADJACENT_CHORD_COST
    costs[rows - 12, columns] = costs[rows + 12, columns] = OCTAVE_COST
    costs[rows, columns] = 0
    return costs[12:-12, 1:-1]
