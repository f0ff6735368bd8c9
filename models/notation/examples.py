"""Batches of features and targets for the beat network, from simulated performances."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter

from models.notation.arrangement import arrange_piece, rebar_piece
from models.notation.corpus import Piece
from models.notation.simulation import SimulatedPerformance, simulate_performance
from models.notation.transcription_errors import add_transcription_errors
from pianotrans.notation.rhythm import beat_classes as classes
from pianotrans.notation.rhythm.beat_features import (
    OnsetGroups,
    compute_conditions,
    compute_features,
    group_onsets,
)

IGNORED = -100  # The target of a group that the loss skips.
COLLECTION_SHARES = {
    "piano-midi-de": 0.21,
    "mutopia": 0.19,
    "chopin": 0.12,
    "polish": 0.17,
    "lieder": 0.18,
    "pop909": 0.06,
    "hymns": 0.07,
    "musetrainer": 0.001,
}
EXCERPT_NOTE_COUNT = 1400
_CUT_GROUP_COUNT = 2
_COMPOUND_WEIGHT = 1.5
_SHUFFLE_BATCH_COUNT = 24
_CROP_OVERLAP = 1.6  # Crops for each onset group. Overlap saves time in the simulation.
_REBARRED_SHARE = 0.15
_TRANSCRIBED_SHARE = 0.3
_STEP_CLASS = np.full(classes.STEPS[-1] + 2, classes.OTHER_STEP)
_STEP_CLASS[classes.STEPS] = np.arange(len(classes.STEPS))


def generate_batches(
    pieces: list[Piece], generator: Generator, batch_size: int, length: int
) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield (batch_size, length, feature_count) inputs and (batch_size, length, 6) targets."""
    drawn = draw_pieces(pieces, generator, COLLECTION_SHARES)
    crops: list[tuple[NDArray, NDArray]] = []
    while True:
        while len(crops) < _SHUFFLE_BATCH_COUNT * batch_size:
            crops += _make_crops(next(drawn), generator, length)
        batch = [crops.pop(generator.integers(len(crops))) for _ in range(batch_size)]
        inputs, targets = zip(*batch, strict=True)
        yield np.stack(inputs), np.stack(targets)


def draw_pieces(
    pieces: list[Piece], generator: Generator, shares: dict[str, float]
) -> Iterator[Piece]:
    """Yield random pieces without end, with relative `shares` for the collections."""
    edition_counts = Counter((piece.collection, piece.group) for piece in pieces)
    weights = np.array([_compute_weight(p) / edition_counts[p.collection, p.group] for p in pieces])
    for collection, share in shares.items():
        mask = np.array([piece.collection == collection for piece in pieces])
        weights[mask] *= share / max(weights[mask].sum(), 1)
    cumulative = np.cumsum(weights / weights.sum())
    while True:
        yield pieces[np.searchsorted(cumulative, generator.random())]


def _compute_weight(piece: Piece) -> float:
    """Favour long, dense and compound-time pieces: the corpus has many short dances."""
    onset_count = len(np.unique(piece.notes["position"]))
    weight = min(onset_count, 2500) ** 0.8 * min(onset_count / len(piece.beats), 6) ** 0.8
    return weight * (_COMPOUND_WEIGHT if piece.beats["is_compound"][0] else 1)


def _make_crops(piece: Piece, generator: Generator, length: int) -> list[tuple[NDArray, NDArray]]:
    arranged = arrange_piece(piece, generator)
    piece = rebar_piece(arranged, generator) if generator.random() < _REBARRED_SHARE else arranged
    performance = simulate_performance(piece, generator, EXCERPT_NOTE_COUNT)
    if generator.random() < _TRANSCRIBED_SHARE:
        performance = add_transcription_errors(performance, generator)
    groups = group_onsets(performance.notes["onset_sec"])
    features = compute_features(performance.notes, performance.pedal, groups)
    targets, beat = compute_targets(piece, performance, groups)
    log_period = median_filter(np.log2(np.diff(performance.beat_sec)), 5, mode="mirror")
    beat_count, subdivision = classes.METERS[targets[:, 5].astype(int)].T
    crops = []
    # The groups at a cut look like the start or the end of a piece, so they are left out.
    position = performance.notes["position"]
    first = _CUT_GROUP_COUNT * (position.min() > piece.notes["position"][0] + 4)
    count = (
        len(features)
        - first
        - _CUT_GROUP_COUNT * (position.max() < piece.notes["position"][-1] - 4)
    )
    crop_count = max(round(_CROP_OVERLAP * count / length), 1)
    for start in np.linspace(0, max(count - length, 0), crop_count).astype(int):
        rows = first + (start + np.arange(length)) % count  # A short piece is repeated.
        has_period, has_meter = [(1, 1), (0, 0), (0, 1), (1, 0)][
            generator.choice(4, p=[0.47, 0.3, 0.11, 0.12]) if piece is arranged else 0
        ]
        rough = gaussian_filter1d(log_period, np.exp(generator.uniform(0.5, 3.5)))[beat]
        rough += generator.standard_t(5) * 0.1
        has_count = has_meter and generator.random() < 0.93
        conditions = compute_conditions(
            groups, 2**rough * has_period, beat_count * has_count, subdivision * has_meter
        )
        crops.append((np.hstack([features[rows], conditions[rows]]), targets[rows]))
    return crops


def get_meter_classes(beats: NDArray) -> NDArray:
    """Return the index into METERS of each of a piece's `beats`."""
    return beats["beat_count"] - 2 + 3 * beats["is_compound"]


def compute_true_units(
    piece: Piece, performance: SimulatedPerformance, groups: OnsetGroups
) -> tuple[NDArray, NDArray]:
    """Return each group's position, rounded to one of PHASES, and whether it is an ornament."""
    notes, units = performance.notes, classes.UNITS_PER_BEAT
    position = np.where(notes["is_ornament"], -1, notes["position"])
    position = np.maximum.reduceat(position, groups.starts)
    is_ornament = position < 0
    position = np.maximum.accumulate(np.maximum(position, notes["position"].min()))
    is_compound = piece.beats["is_compound"][np.minimum(position.astype(int), len(piece.beats) - 1)]
    fine, other = np.round(position * 24) * 6, np.where(is_compound, 8, 9)
    coarse = np.round(position * units / other) * other
    unit = np.where(abs(fine - position * units) <= abs(coarse - position * units), fine, coarse)
    unit = np.maximum.accumulate(unit.astype(int))
    return unit, is_ornament


def compute_targets(
    piece: Piece, performance: SimulatedPerformance, groups: OnsetGroups
) -> tuple[NDArray, NDArray]:
    """Return a column for each of `CLASS_COUNTS`, and each group's index into `beat_sec`.

    The period's column is a fractional class index. The others are whole.
    """
    unit, is_ornament = compute_true_units(piece, performance, groups)
    beat, phase = np.divmod(unit, classes.UNITS_PER_BEAT)
    beats = piece.beats[np.minimum(beat, len(piece.beats) - 1)]
    step = _STEP_CLASS[np.minimum(np.diff(unit, prepend=unit[0]), len(_STEP_CLASS) - 1)]
    step[is_ornament] = classes.ORNAMENT_STEP
    step[0] = IGNORED
    is_half_bar = (beats["beat_count"] == 4) & (beats["index"] == 2)
    accent = np.select(
        [phase > 0, beats["index"] == 0, is_half_bar],
        [classes.OFF_BEAT, classes.DOWNBEAT, classes.HALF_BAR],
        classes.WEAK_BEAT,
    )
    log_period = median_filter(np.log2(np.diff(performance.beat_sec)), 5, mode="mirror")
    beat = np.clip(beat - performance.first_beat, 0, len(log_period) - 1)
    log_period = gaussian_filter1d(log_period, 1.5)[beat]
    columns = [
        np.where(is_ornament, IGNORED, np.searchsorted(classes.PHASES, phase)),
        step,
        beats["index"],
        np.where(is_ornament, IGNORED, accent),
        np.interp(log_period, classes.LOG_PERIODS, np.arange(len(classes.LOG_PERIODS))),
        get_meter_classes(beats),
    ]
    return np.column_stack(columns).astype(np.float32), beat
