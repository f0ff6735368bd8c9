"""Score following: the path of a performance through its score, with repeats and restarts.

A hidden Markov model has one state per chord of the score, and observes the performed notes in
order (after Nakamura, Yoshii and Katayose 2017). An unmarked jump leaves from the best state so
far. Its cost rises with the logarithm of its length, and falls after a pause.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pianotrans.alignment.chord_states import (
    BOTH_HANDS,
    MAX_ADVANCE,
    OCTAVE_COST,
    ChordStates,
    build_chord_states,
)
from pianotrans.alignment.unfolding import (
    SEGMENT_DTYPE,
    UnfoldedScore,
    compute_segment_shifts,
    unfold_score,
)
from pianotrans.music.notes import Notes
from pianotrans.music.score import Score
from pianotrans.runtime.errors import PianotransError

MAX_CELLS = 2_000_000_000
_ADVANCE_COSTS = (0, 6, 12)  # Advancing by one, two or three chords. An extra note costs 10.
_MARKED_JUMP_COST = 3  # A repeat, ending, da capo, dal segno or coda.
# The terms of an unmarked jump's cost after a pause. Lower ones follow shorter loops, and also
# explain more wrong notes as jumps.
_JUMP_COST, _JUMP_COST_PER_DOUBLING, _FORWARD_JUMP_COST = 12, 3, 2
_MID_BAR_COST, _HAND_CHANGE_COST = 5, 5
_NO_PAUSE_FACTOR = 3.5  # Multiplies that cost where there is no pause.
_LOOP_FACTOR, _MAX_LOOP_BARS = 1.5, 4  # The same, for a loop of a few whole bars.
_MAX_JUMP_COST = 250  # Between the notes of one chord, where only this cost applies.
_PAUSE_RATIOS = (1.5, 3.5)  # From no pause to a full one, relative to the nearby intervals.
_PAUSE_RANGE_SEC = (0.4, 1.0)  # The same, as an absolute interval. Both must hold.
_CHORD_SPREAD_SEC = 0.05
_MIN_LOST_NOTE_COUNT = 12  # Fewer may be one chord, and the attempts to find the next.
_LATE_START_COST, _EARLY_END_COST = 20, 4
# Two passages are equal if their costs differ by less than this for each note. The passages of
# one edition differ by its misprints.
_EQUAL_PASSAGE_COST = 0.5

# Costs are int32 in units of 1/32. Their lowest byte holds the transition, so that one `minimum`
# selects both. Transitions 0 to MAX_ADVANCE advance by that many chords.
_TRANSITION_MASK = 0xFF
_COST_UNIT = 32 * (_TRANSITION_MASK + 1)
_UNMARKED_JUMP = MAX_ADVANCE + 1
_FIRST_MARKED_JUMP = _UNMARKED_JUMP + 1  # Plus the index among the sources of the target.


class ScorePath(NamedTuple):
    """The result of score following.

    Attributes:
        anchors: A (position, time_sec) row for each performed note that its chord contains.
        octave_anchors: The same for each note that is an octave from one of its chord.
        hand_changes: The positions at which the path moves to another chain of states.
    """

    timeline: UnfoldedScore
    anchors: NDArray
    octave_anchors: NDArray
    hand_changes: NDArray


class NoteStep(NamedTuple):
    """The transition costs that follow from the interval before one performed note."""

    stay_cost: int
    move_cost: int
    jump_factor: float
    is_new_chord: bool


class _StatePath(NamedTuple):
    """Each performed note's state and index in `segments`, and the total cost."""

    states: NDArray
    segment_indices: NDArray
    segments: NDArray[np.void]
    cost: float

    @property
    def jump_count(self) -> int:
        return int(np.count_nonzero(~self.segments["is_marked"]))


def find_score_path(score: Score, notes: Notes) -> ScorePath:
    states = build_chord_states(score)
    if len(states.onset) * len(notes) > MAX_CELLS:
        raise PianotransError(
            f"{score.title}: {len(states.onset)} chords times {len(notes)} performed notes exceed "
            f"the limit of {MAX_CELLS:,}; align one movement at a time"
        )
    pauses = estimate_pauses(notes["onset_sec"])
    path = _decode_path(states, notes, pauses, score.bars, _LATE_START_COST)
    if path.jump_count and path.segments["start"][0] > score.bars["end"][0]:
        # A take that seems to start in a reprise needs a jump that a start in bar 1 does not.
        from_start = _decode_path(states, notes, pauses, score.bars, _MAX_JUMP_COST)
        margin = _EQUAL_PASSAGE_COST * np.count_nonzero(path.segment_indices == 0)
        if from_start.jump_count < path.jump_count and from_start.cost < path.cost + margin:
            path = from_start
    shifts = compute_segment_shifts(path.segments)[path.segment_indices]
    positions = states.position[path.states] + shifts
    pitch_costs = states.pitch_costs[notes["pitch"], path.states]
    return ScorePath(
        unfold_score(score, path.segments),
        _make_anchors(positions, notes, pitch_costs == 0),
        _make_anchors(positions, notes, pitch_costs == OCTAVE_COST),
        positions[1:][np.diff(states.chain[path.states]) != 0],
    )


def _make_anchors(positions: NDArray, notes: Notes, mask: NDArray) -> NDArray:
    """Of the notes of one pitch on one chord, as in a trill, only the first is an anchor."""
    keys = np.column_stack([positions, notes["pitch"]])[mask]
    indices = np.flatnonzero(mask)[np.unique(keys, axis=0, return_index=True)[1]]
    return np.column_stack([positions[indices], notes["onset_sec"][indices]])


def estimate_pauses(onsets_sec: NDArray) -> NDArray[np.float64]:
    """Return, from 0 to 1, how much the interval before each note is like a pause."""
    intervals_sec, pauses = np.diff(onsets_sec, prepend=onsets_sec[0]), np.zeros(len(onsets_sec))
    is_new_chord = intervals_sec > _CHORD_SPREAD_SEC
    if is_new_chord.any():
        intervals_sec = intervals_sec[is_new_chord]
        windows = sliding_window_view(np.pad(intervals_sec, 8, "reflect"), 17)
        pauses[is_new_chord] = np.minimum(
            np.interp(intervals_sec / np.median(windows, axis=1), _PAUSE_RATIOS, [0, 1]),
            np.interp(intervals_sec, _PAUSE_RANGE_SEC, [0, 1]),
        )
    return pauses


def compute_note_steps(onsets_sec: NDArray, pauses: NDArray) -> list[NoteStep]:
    intervals_sec = np.diff(onsets_sec, prepend=-1)
    columns = (
        _quantize_costs(np.interp(intervals_sec, [0.035, 0.2], [0, 6])),
        _quantize_costs(np.interp(intervals_sec, [0.02, 0.06], [5, 0])),
        np.interp(pauses, [0, 1], [_NO_PAUSE_FACTOR, 1]),
        intervals_sec > _CHORD_SPREAD_SEC,
    )
    return list(map(NoteStep, *(column.tolist() for column in columns)))


def _quantize_costs(costs: NDArray) -> NDArray[np.int32]:
    return (costs * _COST_UNIT).astype(np.int32) & ~_TRANSITION_MASK


def _decode_path(
    states: ChordStates, notes: Notes, pauses: NDArray, bars: NDArray, late_start_cost: int
) -> _StatePath:
    """Return the minimum-cost path, by the Viterbi algorithm."""
    forward = ForwardPass(states, late_start_cost)
    table, best_states = np.empty((len(notes), len(states.chain)), np.uint8), []
    steps = compute_note_steps(notes["onset_sec"], pauses)
    for index, (pitch, step) in enumerate(zip(notes["pitch"].tolist(), steps, strict=True)):
        table[index] = forward.observe_note(pitch, step)
        best_states.append(forward.best_state)

    is_last_chord = states.next_onset == states.next_onset.max()
    costs = forward.get_costs() + _EARLY_END_COST * ~is_last_chord
    state = int(costs.argmin())
    path, transitions = np.empty(len(notes), int), np.empty(len(notes), int)
    for index in reversed(range(len(notes))):
        transition = int(table[index, state])
        path[index], transitions[index] = state, transition
        if transition <= MAX_ADVANCE:
            state -= transition
        elif transition == _UNMARKED_JUMP:
            state = best_states[index - 1]
        else:
            state = forward.sources_by_target[state][transition - _FIRST_MARKED_JUMP]
    segments, segment_indices = _split_path(states, path, transitions, pauses, bars)
    return _StatePath(path, segment_indices, segments, float(costs.min()))


class ForwardPass:
    """The cost of the best path to each state, updated with one performed note at a time.

    Attributes:
        best_state: The state with the lowest cost after the last note.
        sources_by_target: For each state, the states from which a marked jump leads to it.
    """

    def __init__(self, states: ChordStates, late_start_cost: int = _LATE_START_COST) -> None:
        self._states = states
        self.sources_by_target: dict[int, list[int]] = defaultdict(list)
        marked_jumps = []
        for source, target in states.marked_jumps:
            transition = _FIRST_MARKED_JUMP + len(self.sources_by_target[target])
            if transition <= _TRANSITION_MASK:
                self.sources_by_target[target].append(source)
                marked_jumps.append((source, target, _MARKED_JUMP_COST * _COST_UNIT + transition))
        self._marked_jumps = np.array(marked_jumps, np.int32).reshape(-1, 3).T
        # A trill's written note costs as much as its repeats, or the path would stay on its chord.
        pitch_costs = np.maximum(states.pitch_costs, states.is_ornament)
        self._pitch_costs = pitch_costs.astype(np.int32) * _COST_UNIT
        self._ornament_counts = np.count_nonzero(states.is_ornament, axis=1).tolist()

        chord_count = self._chord_count = states.chord_index.max() + 1
        distances = np.arange(-chord_count, chord_count)  # From the chord after the source.
        self._distance_costs = _JUMP_COST_PER_DOUBLING * np.log2(1 + np.abs(distances))
        self._distance_costs += _JUMP_COST + _FORWARD_JUMP_COST * (distances > 0)
        self._target_costs = [  # By the chain of the source.
            _MID_BAR_COST * ~states.is_bar_start + _HAND_CHANGE_COST * (states.chain != chain)
            for chain in range(states.chain.max() + 1)
        ]
        start_costs = np.minimum(_JUMP_COST_PER_DOUBLING * states.chord_index, late_start_cost)
        self._costs = _quantize_costs(start_costs + self._target_costs[BOTH_HANDS])
        self._total_cost, self.best_state = 0, -1

    def get_costs(self) -> NDArray[np.float64]:
        return (self._costs + float(self._total_cost)) / _COST_UNIT

    def observe_note(self, pitch: int, step: NoteStep) -> NDArray[np.int32]:
        """Update the costs, and return the best transition to each state."""
        costs = self._costs
        if self.best_state >= 0:
            self._apply_transitions(pitch, step)
        transitions = costs & _TRANSITION_MASK
        costs &= ~_TRANSITION_MASK
        costs += self._pitch_costs[pitch]
        self.best_state = int(costs.argmin())
        self._total_cost += int(costs[self.best_state])
        costs -= costs[self.best_state]
        return transitions

    def _apply_transitions(self, pitch: int, step: NoteStep) -> None:
        states, costs, jumps = self._states, self._costs, self._marked_jumps
        stay_cost, moved = np.int32(step.stay_cost), costs + step.move_cost
        costs += (
            stay_cost * ~states.is_ornament[pitch] if self._ornament_counts[pitch] else stay_cost
        )
        for count, advance_cost in enumerate(_ADVANCE_COSTS, 1):
            advanced = moved[:-count] + (advance_cost * _COST_UNIT + count)
            np.minimum(costs[count:], advanced, out=costs[count:])
        if jumps.size:
            np.minimum.at(costs, jumps[1], moved[jumps[0]] + jumps[2])
        np.minimum(costs, _MAX_JUMP_COST * _COST_UNIT + _UNMARKED_JUMP, out=costs)
        if step.is_new_chord:
            source = self.best_state
            first_distance = self._chord_count - states.chord_index[source] - 1
            jump_costs = self._distance_costs[first_distance:][states.chord_index]
            jump_costs += self._target_costs[states.chain[source]]
            scaled_costs = jump_costs * step.jump_factor
            if states.is_bar_end[source]:
                targets = _find_loop_targets(states, source)
                scaled_costs[targets] = jump_costs[targets] * min(step.jump_factor, _LOOP_FACTOR)
            np.minimum(costs, _quantize_costs(scaled_costs) + _UNMARKED_JUMP, out=costs)


def _find_loop_targets(states: ChordStates, source: int) -> NDArray:
    """Return the first states of the last bars up to `source`, in its chain."""
    targets = np.flatnonzero(states.is_bar_start[: source + 1])[-_MAX_LOOP_BARS:]
    return targets[states.chain[targets] == states.chain[source]]


def _split_path(
    states: ChordStates, path: NDArray, transitions: NDArray, pauses: NDArray, bars: NDArray
) -> tuple[NDArray[np.void], NDArray]:
    """Return the contiguous segments of `path`, and each note's segment index."""

    def get_start(state: int) -> float:
        bar_start = bars["start"][states.bar_index[state]]
        return bar_start if states.is_bar_start[state] else states.onset[state]

    def get_end(state: int) -> float:
        return min(states.next_onset[state], bars["end"][states.bar_index[state]])

    indices = np.arange(len(path))
    stay_counts = indices - np.maximum.accumulate(indices * (transitions > 0))
    segments, breaks, start, is_marked = [], [], get_start(path[0]), True
    for index in np.flatnonzero(transitions >= _UNMARKED_JUMP).tolist():
        source, target = path[index - 1 : index + 1].tolist()
        if transitions[index] > _UNMARKED_JUMP:
            end, next_start = states.marked_jumps[source, target]
        elif _is_continuation(states, source, target, pauses[index], stay_counts[index - 1]):
            continue
        else:
            end, next_start = get_end(source), get_start(target)
        segments.append((start, end, is_marked))
        breaks.append(index)
        start, is_marked = next_start, transitions[index] > _UNMARKED_JUMP
    segments.append((start, get_end(path[-1]), is_marked))
    return np.array(segments, SEGMENT_DTYPE), np.searchsorted(breaks, indices, "right")


def _is_continuation(
    states: ChordStates, source: int, target: int, pause: float, stay_count: int
) -> bool:
    """Whether an unmarked jump only changes hands, omits a few notes, or ends a lost passage.

    A passage is lost if the path stayed at `source` for a note of each of its chords.
    """
    max_bar_distance = 0 if pause == 1 else 1
    return states.position[target] >= states.position[source] and (
        states.bar_index[target] - states.bar_index[source] <= max_bar_distance
        or (
            stay_count >= max(target - source, _MIN_LOST_NOTE_COUNT)
            and states.chain[target] == states.chain[source]
        )
    )
