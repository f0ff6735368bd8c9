"""Whole readings of a passage: each is decoded to the end, and then they are compared."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.beat_classes import LOG_PERIODS, ORNAMENT_STEP, UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_features import compute_conditions
from pianotrans.notation.rhythm.beat_level import Proposal
from pianotrans.notation.rhythm.beat_network import Predictions, predict_classes
from pianotrans.notation.rhythm.given_beats import GivenBeats, bound_positions
from pianotrans.notation.rhythm.hints import RhythmHints
from pianotrans.notation.rhythm.passage import Passage
from pianotrans.notation.rhythm.position_decoding import BarModel, Observations, decode_positions
from pianotrans.notation.rhythm.reading_features import measure_periods
from pianotrans.notation.rhythm.repetition import pool_repeated_figures

# The weights of a reading's `evidence`, from a logistic regression on decoded readings.
EVIDENCE_WEIGHTS = np.array([0.5, 0.25, 3.8, 1.1, 1.1])
# The relative timing error, exceeded by a fifth of the intervals, of a steady and a free player.
_STEADY_ERROR, _FREE_ERROR = 0.05, 0.11
# In free playing, a long interval is often a pause. This cost would bias the ranking to slow beats.
_LENGTH_COST = 0.6
_MAX_SHIFT_BEATS = 7
_MIN_ERROR = 0.02
_MIN_STEADY_INTERVAL_COUNT = 12


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to write a passage. Its arrays have a row for each onset group.

    Attributes:
        unit: The distance from the first bar's downbeat, in units.
        position: The distance from the group's own downbeat. An ornament has the next group's.
        is_written: The group is no ornament.
        steadiness: From 0 for a free player to 1 for a metronome, by this reading's timing error.
        evidence: The log probability of the metre and the beat level; the ranking network's mean
            logit; the path's mean score; the log probability of its bar lines, relative to the
            path's own; and how exactly it explains the timing, as a negative log error.
    """

    proposal: Proposal
    unit: NDArray[np.int64]
    position: NDArray[np.int64]
    is_written: NDArray[np.bool_]
    predictions: Predictions
    is_swung: bool
    steadiness: float
    evidence: NDArray

    @property
    def score(self) -> float:
        return float(self.evidence @ EVIDENCE_WEIGHTS)

    @property
    def signature(self) -> TimeSignature:
        return self.proposal.signature


def decode_readings(
    passage: Passage, proposal: Proposal, hints: RhythmHints, given: GivenBeats, is_final: bool
) -> list[Reading]:
    """Return the best path for `proposal` and, unless hints fix them, its other bar lines.

    `is_final` adds the steps that refine single notes, and hardly change a reading's rank.
    """
    signature, groups = proposal.signature, passage.groups
    bounds, period_sec = bound_positions(given, groups.time_sec, signature, proposal.period_sec)
    if hints.upbeat_beats is not None:
        bounds.fix_position(0, -hints.upbeat_beats % signature.beat_count)
    conditions = compute_conditions(
        groups.interval_sec,
        period_sec,
        signature.beat_count,
        signature.is_compound,
        bounds.expected % signature.beat_count,
        hints.steady,
        hints.swing,
    )
    predictions = predict_classes(passage.features, conditions)
    is_swung = predictions["swing"][:, 1].mean() > 0.5 and not signature.is_compound
    is_swung = bool(is_swung if hints.swing is None else hints.swing)
    is_written = (predictions["step"][:, ORNAMENT_STEP] <= 0.5) | (bounds.low == bounds.high)
    is_written[[0, -1]] = (
        True  # The first group's step is not trained; grace notes need a main note.
    )
    time_sec, roll = groups.time_sec[is_written], passage.roll[is_written]
    observations = Observations(
        {name: values[is_written] for name, values in predictions.items()},
        np.diff(time_sec, prepend=time_sec[0]),
        2 ** (predictions["period"][is_written] @ LOG_PERIODS),
        np.r_[False, (roll[1:] & roll[:-1]).any(axis=1)],
        float(hints.steady),
        not hints.steady,
        is_swung,
    )
    if is_final:
        outer_pitches = groups.top_pitch[is_written], groups.bottom_pitch[is_written]
        observations = pool_repeated_figures(observations, *outer_pitches)
        observations = replace(observations, length_cost=_LENGTH_COST * (not hints.steady))
    model = BarModel(signature, hints)
    written_bounds = bounds.select(is_written)
    path = decode_positions(observations, model, written_bounds)
    mean_score = path.score / len(time_sec)
    measured_sec, timing_error = _measure_pulse(
        path.position[0] + np.cumsum(path.step), time_sec, is_swung
    )
    steadiness = max(
        float(np.interp(timing_error, (_STEADY_ERROR, _FREE_ERROR), (1, 0))), hints.steady
    )
    if is_final and steadiness:
        observations = replace(
            observations,
            period_sec=measured_sec,
            steadiness=steadiness,
            length_cost=_LENGTH_COST * (1 - steadiness),
        )
        path = decode_positions(observations, model, written_bounds)

    row = np.cumsum(is_written) - is_written
    unit, position = (path.position[0] + np.cumsum(path.step))[row], path.position[row]
    shifts = [0]
    if not np.isfinite(bounds.expected).any():
        shifts = list(
            range(0, min(model.bar_units, _MAX_SHIFT_BEATS * UNITS_PER_BEAT), UNITS_PER_BEAT)
        )
        if (
            position[0] % UNITS_PER_BEAT
            and np.isin((position - position[0]) % model.bar_units, model.positions).all()
        ):
            shifts.append(-position[0])  # The first note may be the downbeat after all.
    positions = [(position + shift) % model.bar_units for shift in shifts]
    units = [unit - position[0] + shifted[0] for shifted in positions]
    logits = passage.rate_readings([(signature, *x) for x in zip(units, positions, strict=True)])
    accent = np.log(predictions["accent"][:, 0] + 0.01)
    downbeat_scores = [
        accent[x == 0].sum() / max((x == 0).sum(), 1) if (x == 0).any() else -4.6 for x in positions
    ]
    readings = []
    for index, logit in enumerate(logits):
        shift_score = downbeat_scores[index] - downbeat_scores[0]
        evidence = np.array(
            [
                proposal.log_probability,
                logit,
                mean_score,
                shift_score,
                -np.log(timing_error + _MIN_ERROR),
            ]
        )
        arrays = units[index], positions[index], is_written
        readings.append(Reading(proposal, *arrays, predictions, is_swung, steadiness, evidence))
    return readings


def _measure_pulse(unit: NDArray, time_sec: NDArray, is_swung: bool) -> tuple[NDArray, float]:
    """Return the local length of a beat, and the relative error of a fifth of the intervals."""
    is_used = np.diff(unit, prepend=-1) > 0
    is_used &= unit % (UNITS_PER_BEAT if is_swung else UNITS_PER_BEAT // 6) == 0
    if is_used.sum() <= _MIN_STEADY_INTERVAL_COUNT:
        return measure_periods(unit, time_sec), _FREE_ERROR
    period_sec = measure_periods(unit[is_used], time_sec[is_used])
    expected_sec = period_sec[1:] * np.diff(unit[is_used]) / UNITS_PER_BEAT
    error = abs(np.diff(time_sec[is_used]) - expected_sec) / (expected_sec + 0.1)
    return np.interp(time_sec, time_sec[is_used], period_sec), float(np.quantile(error, 0.8))
