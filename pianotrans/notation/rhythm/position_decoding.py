"""Viterbi decoding of each onset group's position in the bar.

Beats, bar lines and rhythm are one path. A state is a position in the bar. It is scored by the
network's phase, accent and beat index, and a transition by the network's step and by how well the
step's length fits the played interval. Positions are in units of 1 / UNITS_PER_BEAT beat.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm import beat_classes as classes
from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_network import Predictions
from pianotrans.notation.rhythm.given_beats import PositionBounds
from pianotrans.notation.rhythm.hints import RhythmHints

# Scores are in nats. The network's step counts once. Its other outputs count less, because their
# errors at neighbouring onsets are correlated.
_PHASE_WEIGHT = 0.55
_ACCENT_WEIGHT = 0.25
_BEAT_INDEX_WEIGHT = 0.25
_PROBABILITY_FLOOR = 1e-4
# Timing errors are log ratios of the played to the expected interval. Their cost has a heavy tail
# for pauses, but is quadratic for an interval that is played much too short. The weight and the
# width go from a free player's to a steady one's.
_TIMING_WEIGHTS = 0.3, 6.0
_TIMING_WIDTHS = 0.25, 0.08
_TIMING_OFFSET_SEC = 0.05  # Added to both intervals, since short ones are relatively less exact.
_MAX_PAUSE_COST, _PAUSE_WEIGHT = 1.0, 0.3  # Even a steady player may pause or slow down at the end.
_GIVEN_STEADINESS_WEIGHT = 1.4  # Scales the cost where the user rules pauses out.
_RUSH_WEIGHT = 30.0
_RUSH_MARGIN = 0.2
_SWING_DELAY_BEATS = 0.14
_OTHER_STEP_COST = 2.0  # The class OTHER_STEP is shared by many steps.
# Of adding or dropping beats in a bar: usually, and if the user says that the pulse is steady.
# Lower values follow real odd bars, but invent more of them.
_IRREGULAR_BAR_COSTS = 22.0, 10.0
_OPENING_LENGTH_WEIGHT = 3.0  # Scales the first step's length cost: players linger on an upbeat.
_REPEATED_PITCH_COST = 10.0  # Of joining two strikes of one key in a chord.
_FIRST_DOWNBEAT_SCORE = 1.0
_LAST_DOWNBEAT_SCORE = 3.0
_BOUND_COST = 1000.0  # For each beat by which a position is outside its given bounds.
_MAX_RETURN_COST = 8.0  # See decode_positions.
_MAX_STEP_BEATS = 12  # A longer silence is written as this many beats or fewer.
_BLOCK_LENGTH = 256  # In onset groups. It bounds the memory for step scores.


@dataclass(frozen=True, eq=False)
class Observations:
    """What is known about each onset group.

    Attributes:
        predictions: The network's probabilities.
        interval_sec: The time since the previous group.
        period_sec: The local length of a beat.
        repeats_pitch: The group shares a pitch with the previous one, so they are not one chord.
        steadiness: From 0 for a free player to 1 for a metronome.
        length_cost: For each of a step's beats after the first.
    """

    predictions: Predictions
    interval_sec: NDArray
    period_sec: NDArray
    repeats_pitch: NDArray
    steadiness: float = 0.0
    may_pause: bool = True
    is_swung: bool = False
    length_cost: float = 0.0


class PositionPath(NamedTuple):
    """Each group's position in its bar and its step from the previous group, and their score."""

    position: NDArray[np.int64]
    step: NDArray[np.int64]
    score: float


class BarModel:
    """The states and transitions of one time signature."""

    def __init__(self, signature: TimeSignature, hints: RhythmHints) -> None:
        self.beat_count = signature.beat_count
        self.bar_units = self.beat_count * UNITS_PER_BEAT
        self._irregular_cost = (
            np.inf if hints.time_signature else _IRREGULAR_BAR_COSTS[hints.steady]
        )
        offsets = np.array(signature.list_beat_offsets(hints.min_note_value))
        phases = classes.list_phases(signature.is_compound)
        phases = phases[np.isin(phases, offsets * UNITS_PER_BEAT / signature.beat_ticks)]
        self.positions = (UNITS_PER_BEAT * np.arange(self.beat_count)[:, None] + phases).ravel()
        # All distances between states, for whole bars up to _MAX_STEP_BEATS.
        differences = self.positions[:, None] - self.positions
        fractions = np.unique(differences % UNITS_PER_BEAT)
        bar_count = max(_MAX_STEP_BEATS // self.beat_count, 2)
        beats = np.arange(bar_count * self.beat_count)
        self.steps = (UNITS_PER_BEAT * beats[:, None] + fractions).ravel()
        self._step_shape = bar_count, self.beat_count, len(fractions)
        self._step_of_transition = np.searchsorted(self.steps, differences % self.bar_units)
        self._step_of_distance = np.searchsorted(self.steps, np.arange(self.steps[-1] + 1))
        self._step_class = classes.classify_steps(self.steps)
        self._step_cost = np.float32(_OTHER_STEP_COST) * (self._step_class == classes.OTHER_STEP)

    def score_states(self, predictions: Predictions, shift: NDArray) -> NDArray:
        """Return (group_count, state_count) scores, with each group's evidence `shift` later."""
        scores = np.empty((len(shift), len(self.positions)), np.float32)
        for value in np.unique(shift):
            position, rows = (self.positions - value) % self.bar_units, shift == value
            beat_index, phase = np.divmod(position, UNITS_PER_BEAT)
            terms: list[tuple[float, str, Any]] = [
                (_PHASE_WEIGHT, "phase", np.searchsorted(classes.PHASES, phase, "right") - 1),
                (_ACCENT_WEIGHT, "accent", classes.classify_accents(position, self.beat_count)),
                (_BEAT_INDEX_WEIGHT * (self.beat_count <= 4), "beat_index", beat_index % 4),
            ]
            scores[rows] = sum(w * _take_log(predictions[name][rows])[:, x] for w, name, x in terms)
        return scores

    def score_steps(self, observations: Observations, rows: slice) -> NDArray:
        """Return (group_count, len(self.steps)) scores."""
        scores = _take_log(observations.predictions["step"][rows])[:, self._step_class]
        played = observations.interval_sec[rows, None] / observations.period_sec[rows, None]
        offset = (_TIMING_OFFSET_SEC / observations.period_sec[rows, None]).astype(np.float32)
        expected = (self.steps / UNITS_PER_BEAT).astype(np.float32)
        played = played.astype(np.float32)
        if observations.is_swung:  # A step to or from an off-beat is longer or shorter.
            is_uneven = self.steps % UNITS_PER_BEAT == UNITS_PER_BEAT // 2
            expected = expected + np.float32(_SWING_DELAY_BEATS) * is_uneven * np.sign(
                played - expected
            )
        error = np.log((played + offset) / (expected + offset))
        weight, width = (
            float(np.interp(observations.steadiness, (0, 1), x))
            for x in (_TIMING_WEIGHTS, _TIMING_WIDTHS)
        )
        costs = weight * np.log1p((error / width) ** 2)
        if observations.may_pause:
            costs = np.where(
                error > 0, np.minimum(costs, _MAX_PAUSE_COST + _PAUSE_WEIGHT * error), costs
            )
        else:
            costs *= _GIVEN_STEADINESS_WEIGHT
        length_costs = np.full(played.shape, observations.length_cost, np.float32)
        length_costs[: rows.start == 1] *= _OPENING_LENGTH_WEIGHT
        scores -= self._step_cost + costs + length_costs * (expected - 1).clip(0, 5)
        scores -= _RUSH_WEIGHT * np.minimum(error + _RUSH_MARGIN, 0) ** 2
        scores[observations.repeats_pitch[rows], 0] -= _REPEATED_PITCH_COST
        return scores

    def reduce_steps(self, step_scores: NDArray) -> tuple[NDArray, NDArray]:
        """Return the best score and step index for each distance modulo a bar.

        In an irregular bar, a step needs to match the distance only modulo a beat.
        """
        step_scores = step_scores.reshape(-1, *self._step_shape)
        count, _, beat_count, fraction_count = step_scores.shape
        regular = step_scores.max(axis=1)
        regular_step = step_scores.argmax(axis=1) * beat_count + np.arange(beat_count)[:, None]
        by_beat = step_scores.reshape(count, -1, fraction_count)
        irregular = by_beat.max(axis=1, keepdims=True) - np.float32(self._irregular_cost)
        whole_beats = np.where(regular >= irregular, regular_step, by_beat.argmax(axis=1)[:, None])
        best_step = whole_beats * fraction_count + np.arange(fraction_count)
        return np.maximum(regular, irregular).reshape(count, -1), best_step.reshape(count, -1)

    def apply_bounds(self, bounds: PositionBounds) -> tuple[NDArray, NDArray]:
        """Return each group's costs of the states, and the states' units on the given axis."""
        expected, low, high, origin = (
            UNITS_PER_BEAT * np.nan_to_num(x)[:, None]
            for x in (bounds.expected, bounds.low, bounds.high, bounds.origin)
        )
        # Each state is the position in the nearest bar, within the bounds if possible.
        bar = np.round((expected - self.positions) / self.bar_units)
        first, last = (
            f((x - self.positions) / self.bar_units) for f, x in ((np.ceil, low), (np.floor, high))
        )
        unit = self.positions + self.bar_units * np.where(first <= last, bar.clip(first, last), bar)
        excess = abs(unit - unit.clip(low, high)) * np.isfinite(bounds.expected)[:, None]
        return _BOUND_COST / UNITS_PER_BEAT * excess, np.round(unit + origin).astype(np.int64)

    def find_path(
        self, observations: Observations, bounds: PositionBounds | None, shift: NDArray
    ) -> PositionPath:
        state_scores = self.score_states(observations.predictions, shift)
        if not shift.any():
            state_scores[0] += _FIRST_DOWNBEAT_SCORE * (self.positions == 0)
            state_scores[-1] += _LAST_DOWNBEAT_SCORE * (self.positions == 0)
        is_linked = [False] * len(state_scores)
        if bounds:
            costs, given_unit = self.apply_bounds(bounds)
            state_scores -= costs - costs.min(axis=1, keepdims=True)
            is_linked = bounds.is_linked.tolist()
        states, totals, score = np.arange(len(self.positions)), state_scores[0], 0.0
        sources, steps = np.zeros((2, *state_scores.shape), np.int16)
        for start in range(1, len(state_scores), _BLOCK_LENGTH):
            score += float(totals.max())  # Subtracted from `totals` to keep float32 precise.
            totals, rows = totals - totals.max(), slice(start, start + _BLOCK_LENGTH)
            step_scores = self.score_steps(observations, rows)
            best_score, best_step = self.reduce_steps(step_scores)
            for index in range(start, start + len(step_scores)):
                if is_linked[index]:
                    distance = given_unit[index][:, None] - given_unit[index - 1]
                    step_index = self._step_of_distance.take(distance, mode="clip")
                    candidates = step_scores[index - start].take(step_index)
                    candidates[distance < 0] = -np.inf
                else:
                    candidates = best_score[index - start].take(self._step_of_transition)
                candidates += totals
                sources[index] = source = candidates.argmax(axis=1)
                totals = candidates[states, source] + state_scores[index]
            transitions = self._step_of_transition[states, sources[rows]]
            steps[rows] = self.steps[np.take_along_axis(best_step, transitions, axis=1)]
        path = np.full(len(sources), totals.argmax())
        for index in range(len(sources) - 1, 0, -1):
            path[index - 1] = sources[index, path[index]]
        step = steps[np.arange(len(path)), path].astype(np.int64)
        if bounds:
            given_step = np.diff(given_unit[np.arange(len(path)), path], prepend=0)
            step = np.where(is_linked, np.maximum(given_step, 0), step)
        return PositionPath(self.positions[path], step, score + float(totals.max()))


def decode_positions(
    observations: Observations, model: BarModel, bounds: PositionBounds
) -> PositionPath:
    """Return the best path within `bounds`.

    A path that is only forced through a given beat soon returns to the bar lines that the network
    prefers. Where that return is costly, the network's evidence is shifted to agree with the
    nearest given beat before each group, so that the rest follows from it.
    """
    no_shift = np.zeros(len(observations.interval_sec), int)
    is_given = np.isfinite(bounds.expected)
    forced = model.find_path(observations, bounds if is_given.any() else None, no_shift)
    if not is_given.any() or is_given.mean() > 0.9:
        return forced
    free = model.find_path(observations, None, no_shift)
    if free.score - forced.score < _MAX_RETURN_COST:
        return forced
    anchors = np.flatnonzero(is_given)
    anchor = anchors[np.maximum(np.cumsum(is_given) - 1, 0)]
    shift = (forced.position - free.position)[anchor] % model.bar_units * ~bounds.is_linked
    return model.find_path(observations, bounds, shift)


def _take_log(probabilities: NDArray) -> NDArray:
    return np.log(probabilities + np.float32(_PROBABILITY_FLOOR))
