"""Viterbi decoding of each onset group's position in the bar.

Beats, bar lines and rhythm are one path. A state is a position in the bar. It is scored by the
network's phase, accent and beat index, and a transition by the network's step and by how well the
step's length fits the played interval. Positions are in units of 1 / UNITS_PER_BEAT beat.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm import beat_classes as classes
from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_network import Predictions

# Scores are in nats. The network's step counts once. Its other outputs count less, because their
# errors at neighbouring onsets are correlated.
_PHASE_WEIGHT = 0.55
_ACCENT_WEIGHT = 0.35
_BEAT_INDEX_WEIGHT = 0.1
_PROBABILITY_FLOOR = 1e-4
# Timing errors are log ratios of the played to the expected interval. Their cost has a heavy tail
# for pauses, but is quadratic for an interval that is played much too short.
_TIMING_WEIGHT = 0.3
_TIMING_WIDTH = 0.25
_TIMING_OFFSET_SEC = 0.05  # Added to both intervals, since short ones are relatively less exact.
_RUSH_WEIGHT = 30.0
_RUSH_MARGIN = 0.2
_OTHER_STEP_COST = 2.0  # The class OTHER_STEP is shared by many steps.
_IRREGULAR_BAR_COST = 22.0  # Lower values follow real odd bars, but invent more of them.
_REPEATED_PITCH_COST = 10.0  # Of joining two strikes of one key in a chord.
_EDGE_BEAT_SCORE = 1.5  # For a first or last onset on a beat.
_FIRST_DOWNBEAT_SCORE = 2.0
_LAST_DOWNBEAT_SCORE = 5.0
_MAX_RETURN_COST = 8.0  # See decode_with_upbeat.
_MAX_STEP_BEATS = 12  # A longer silence is written as this many beats or fewer.
_BLOCK_LENGTH = 256  # In onset groups. It bounds the memory for step scores.


@dataclass(frozen=True, eq=False)
class Observations:
    """What is known about each onset group.

    Attributes:
        predictions: The network's log probabilities.
        interval_sec: The time since the previous group.
        period_sec: The local length of a beat.
        repeats_pitch: The group shares a pitch with the previous one, so they are not one chord.
        ends_piece: The last group is the last of the piece.
    """

    predictions: Predictions
    interval_sec: NDArray
    period_sec: NDArray
    repeats_pitch: NDArray
    ends_piece: bool = True

    def select(self, rows: slice) -> "Observations":
        predictions = {name: values[rows] for name, values in self.predictions.items()}
        return Observations(
            predictions,
            self.interval_sec[rows],
            self.period_sec[rows],
            self.repeats_pitch[rows],
            self.ends_piece and rows.stop >= len(self.interval_sec),
        )


class PositionPath(NamedTuple):
    """Each group's position in its bar and its step from the previous group, and their score."""

    position: NDArray[np.int64]
    step: NDArray[np.int64]
    score: float


class BarModel:
    """The states and transitions of one time signature."""

    def __init__(self, signature: TimeSignature, min_note_value: int | None) -> None:
        self.beat_count = signature.beat_count
        self.bar_units = self.beat_count * UNITS_PER_BEAT
        offsets = np.array(signature.list_beat_offsets(min_note_value))
        phases = np.intersect1d(classes.PHASES, offsets * UNITS_PER_BEAT / signature.beat_ticks)
        if signature.is_compound:
            phases = phases[(phases % 6 == 0) | (phases % 8 == 0)]
        else:
            phases = phases[phases % 3 == 0]
        beat_starts = UNITS_PER_BEAT * np.arange(self.beat_count)
        self.positions = (beat_starts[:, None] + phases.astype(int)).ravel()
        # All distances between states, for whole bars up to _MAX_STEP_BEATS.
        differences = self.positions[:, None] - self.positions
        fractions = np.unique(differences % UNITS_PER_BEAT)
        bar_count = max(_MAX_STEP_BEATS // self.beat_count, 1)
        self.steps = (
            UNITS_PER_BEAT * np.arange(bar_count * self.beat_count)[:, None] + fractions
        ).ravel()
        self._step_shape = bar_count, self.beat_count, len(fractions)
        self._step_of_transition = np.searchsorted(self.steps, differences % self.bar_units)
        is_listed = np.isin(self.steps, classes.STEPS)
        self._step_class = np.where(
            is_listed, np.searchsorted(classes.STEPS, self.steps), classes.OTHER_STEP
        )
        self._step_cost = (_OTHER_STEP_COST * ~is_listed).astype(np.float32)

    def find_nearest_state(self, position: float) -> int:
        return int(abs(self.positions - position).argmin())

    def score_states(self, predictions: Predictions) -> NDArray:
        """Return (group_count, state_count) scores."""
        beat_index, phase = np.divmod(self.positions, UNITS_PER_BEAT)
        is_half_bar = (beat_index == 2) & (self.beat_count == 4)
        accent = np.select(
            [phase > 0, beat_index == 0, is_half_bar],
            [classes.OFF_BEAT, classes.DOWNBEAT, classes.HALF_BAR],
            classes.WEAK_BEAT,
        )
        phase_class = np.searchsorted(classes.PHASES, phase)
        scores = _PHASE_WEIGHT * _apply_floor(predictions["phase"])[:, phase_class]
        scores += _ACCENT_WEIGHT * _apply_floor(predictions["accent"])[:, accent]
        if 2 <= self.beat_count <= 4:
            scores += _BEAT_INDEX_WEIGHT * _apply_floor(predictions["beat_index"])[:, beat_index]
        return scores

    def score_steps(self, observations: Observations) -> NDArray:
        """Return (group_count, len(self.steps)) scores."""
        scores = (
            _apply_floor(observations.predictions["step"])[:, self._step_class] - self._step_cost
        )
        expected_sec = np.outer(observations.period_sec / UNITS_PER_BEAT, self.steps).astype(
            np.float32
        )
        played_sec = observations.interval_sec[:, None].astype(np.float32)
        error = np.log((played_sec + _TIMING_OFFSET_SEC) / (expected_sec + _TIMING_OFFSET_SEC))
        scores -= _TIMING_WEIGHT * np.log1p((error / _TIMING_WIDTH) ** 2)
        scores -= _RUSH_WEIGHT * np.minimum(error + _RUSH_MARGIN, 0) ** 2
        scores[observations.repeats_pitch, 0] -= _REPEATED_PITCH_COST
        return scores

    def advance(
        self, totals: NDArray, observations: Observations
    ) -> tuple[NDArray, NDArray, NDArray]:
        """Extend the best paths to `totals` by `observations`.

        Return the new totals and, for each group and state, the previous state and the step.
        """
        step_scores = self.score_steps(observations).reshape(-1, *self._step_shape)
        count, _, beat_count, fraction_count = step_scores.shape
        # The best step for each distance modulo a bar or, in an irregular bar, modulo a beat.
        regular = step_scores.max(axis=1)
        regular_step = step_scores.argmax(axis=1) * beat_count + np.arange(beat_count)[:, None]
        by_beat = step_scores.reshape(count, -1, fraction_count)
        irregular = by_beat.max(axis=1, keepdims=True) - _IRREGULAR_BAR_COST
        whole_beats = np.where(regular >= irregular, regular_step, by_beat.argmax(axis=1)[:, None])
        best_step = (whole_beats * fraction_count + np.arange(fraction_count)).reshape(count, -1)
        best_score = np.maximum(regular, irregular).reshape(count, -1)

        state_scores = self.score_states(observations.predictions)
        states = np.arange(len(self.positions))
        sources = np.empty(state_scores.shape, np.int16)
        for index in range(count):
            candidates = best_score[index].take(self._step_of_transition)
            candidates += totals
            sources[index] = source = candidates.argmax(axis=1)
            totals = candidates[states, source] + state_scores[index]
        chosen = np.take_along_axis(best_step, self._step_of_transition[states, sources], axis=1)
        return totals, sources, self.steps[chosen].astype(np.int16)


def decode_positions(
    observations: Observations, model: BarModel, first_position: float | None = None
) -> PositionPath:
    """Return the best path. It starts in the state nearest to `first_position`, if given."""
    is_downbeat, is_beat = model.positions == 0, model.positions % UNITS_PER_BEAT == 0
    totals = model.score_states(observations.select(slice(1)).predictions)[0]
    totals += _EDGE_BEAT_SCORE * is_beat + _FIRST_DOWNBEAT_SCORE * is_downbeat
    if first_position is not None:
        totals[np.arange(len(totals)) != model.find_nearest_state(first_position)] = -np.inf
    blocks, score = [], 0.0
    for start in range(1, len(observations.interval_sec), _BLOCK_LENGTH):
        score += float(totals.max())  # Subtracted from `totals` to keep float32 precise.
        block = observations.select(slice(start, start + _BLOCK_LENGTH))
        totals, sources, steps = model.advance(totals - totals.max(), block)
        blocks.append((sources, steps))
    if observations.ends_piece:
        totals += _EDGE_BEAT_SCORE * is_beat + _LAST_DOWNBEAT_SCORE * is_downbeat
    states, path_steps = [int(totals.argmax())], []
    for sources, steps in reversed(blocks):
        for index in range(len(sources) - 1, -1, -1):
            path_steps.append(steps[index, states[-1]])
            states.append(sources[index, states[-1]])
    step = np.array([0, *path_steps[::-1]], int)
    return PositionPath(model.positions[states[::-1]], step, score + float(totals.max()))


def decode_with_upbeat(
    observations: Observations, model: BarModel, upbeat_beats: float
) -> PositionPath:
    """Return a path that starts `upbeat_beats` before a downbeat.

    A path that is only forced to start there soon returns to the bar lines that the network
    prefers. Where that return is costly, all of those bar lines are shifted instead.
    """
    first_position = -upbeat_beats * UNITS_PER_BEAT % model.bar_units
    forced = decode_positions(observations, model, first_position)
    free = decode_positions(observations, model)
    shifted = (free.position - free.position[0] + forced.position[0]) % model.bar_units
    if free.score - forced.score > _MAX_RETURN_COST and np.isin(shifted, model.positions).all():
        return free._replace(position=shifted)
    return forced


def _apply_floor(log_probabilities: NDArray) -> NDArray:
    return np.log(np.exp(log_probabilities) + _PROBABILITY_FLOOR)
