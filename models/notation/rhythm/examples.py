"""Batches of features and targets for the rhythm networks, from simulated performances."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter

from models.notation.corpus import Piece
from models.notation.rhythm import excerpts
from models.notation.rhythm.arrangement import arrange_piece
from models.notation.rhythm.composition import compose_piece
from models.notation.rhythm.players import Player, draw_player
from models.notation.rhythm.simulation import SimulatedPerformance, simulate_performance
from models.notation.rhythm.songs import arrange_song
from models.notation.rhythm.transcription_errors import add_transcription_errors
from models.notation.rhythm.wrong_readings import add_decoding_errors, draw_wrong_reading
from pianotrans.notation.rhythm import beat_classes as classes
from pianotrans.notation.rhythm.beat_classes import UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_features import (
    OnsetGroups,
    compute_conditions,
    compute_features,
    group_onsets,
)
from pianotrans.notation.rhythm.given_beats import snap_times
from pianotrans.notation.rhythm.reading_features import describe_reading

IGNORED = -100  # The target of a group that the loss skips.
READING_COUNT = 4  # The true one, and wrong ones.
# The share of the examples, by collection and by whether it is arranged anew as a song.
SOURCE_SHARES = {
    ("piano-midi-de", False): 0.075,
    ("mutopia", False): 0.115,
    ("chopin", False): 0.05,
    ("polish", False): 0.085,
    ("lieder", False): 0.09,
    ("pop909-cl", False): 0.04,
    ("hymns", False): 0.04,
    ("openewld", True): 0.165,
    ("lieder", True): 0.07,
    ("hymns", True): 0.04,
    ("pop909-cl", True): 0.05,
    ("composed", True): 0.18,
}
_EXCERPT_NOTE_COUNTS = 100, 200, 300, 400, 600, 700
_COMPOUND_WEIGHT = 1.5
_TRANSCRIBED_SHARE = 0.25
_CONDITIONED_SHARE = 0.48
_MIN_NOTE_COUNT = 12
Example = dict[str, NDArray]  # Each array has one row for each onset group.


def generate_batches(
    pieces: list[Piece], generator: Generator, batch_size: int, length: int
) -> Iterator[Example]:
    """Yield arrays of shape (length, batch_size, ...). A column holds several performances."""
    performances = generate_performances(pieces, generator)
    while True:
        columns = []
        for _ in range(batch_size):
            examples: list[Example] = []
            while (missing_count := length - sum(len(x["weight"]) for x in examples)) > 0:
                performance, is_printed_meter = next(performances)
                example = make_example(performance, is_printed_meter, generator, missing_count)
                examples.append(example)
            generator.shuffle(examples)  # type: ignore[arg-type]
            columns.append({k: np.concatenate([x[k] for x in examples]) for k in examples[0]})
        yield {name: np.stack([column[name] for column in columns], 1) for name in columns[0]}


def generate_performances(
    pieces: list[Piece], generator: Generator
) -> Iterator[tuple[SimulatedPerformance, bool]]:
    """Yield performances without end, and whether each is in the metre that would be printed."""
    edition_counts = Counter((piece.collection, piece.group) for piece in pieces)
    weights = np.array([_compute_weight(p) / edition_counts[p.collection, p.group] for p in pieces])
    collections = np.array([piece.collection for piece in pieces])
    cumulative = {name: np.cumsum(weights * (collections == name)) for name in set(collections)}
    sources = [x for x in SOURCE_SHARES if x[0] in cumulative or x[0] == "composed"]
    shares = np.array([SOURCE_SHARES[source] for source in sources])
    while True:
        collection, is_song = sources[generator.choice(len(sources), p=shares / shares.sum())]
        if collection == "composed":
            piece = compose_piece(generator)
        else:
            totals = cumulative[collection]
            piece = pieces[np.searchsorted(totals, generator.random() * totals[-1], "right")]
        printed, player = _arrange_for_player(piece, is_song, generator)
        if len(printed.notes) < _MIN_NOTE_COUNT:
            continue
        piece, choice = printed, generator.random()
        if choice < 0.08:
            piece = excerpts.rebar_piece(printed, generator)
        elif choice < 0.09:
            piece = excerpts.make_uneven_meter(printed)
        performance = simulate_performance(piece, player, generator)
        if generator.random() < _TRANSCRIBED_SHARE:
            performance = add_transcription_errors(performance, generator)
        yield performance, piece is printed


def _compute_weight(piece: Piece) -> float:
    """Favour long and compound-time pieces: the corpus has many short dances."""
    onset_count = len(np.unique(piece.notes["position"]))
    is_compound = piece.beats["is_compound"][0]
    return min(onset_count, 2000) ** 0.7 * (_COMPOUND_WEIGHT if is_compound else 1)


def _arrange_for_player(piece: Piece, is_song: bool, generator: Generator) -> tuple[Piece, Player]:
    if is_song:
        piece = arrange_song(piece, generator)
        return piece, draw_player(generator, *((0.75, 0.2) if piece.is_swung else (0.45, 0.4)))
    note_count = generator.choice(_EXCERPT_NOTE_COUNTS)
    piece = arrange_piece(excerpts.cut_notes(piece, generator, note_count), generator)
    onsets_per_sec = len(np.unique(piece.notes["position"])) / piece.beats["period_sec"].sum()
    steady_share = {"pop909-cl": 0.6, "hymns": 0.35}.get(piece.collection, 0.13)
    return piece, draw_player(generator, steady_share, 0.2 if onsets_per_sec < 4.5 else 0.03)


def compute_true_units(
    performance: SimulatedPerformance, groups: OnsetGroups
) -> tuple[NDArray, NDArray]:
    """Return each group's position, rounded to one of PHASES, and whether it is an ornament."""
    notes, beats = performance.notes, performance.piece.beats
    position = np.where(notes["is_ornament"], -1, notes["position"])
    position = np.maximum.reduceat(position, groups.starts)
    is_ornament = position < 0
    position = np.maximum.accumulate(np.maximum(position, notes["position"].min()))
    is_compound = beats["is_compound"][np.minimum(position.astype(int), len(beats) - 1)]
    exact, other = position * UNITS_PER_BEAT, np.where(is_compound, 8, 9)
    fine, coarse = np.round(exact / 6) * 6, np.round(exact / other) * other
    unit = np.where(abs(fine - exact) <= abs(coarse - exact), fine, coarse)
    return np.maximum.accumulate(unit.astype(int)), is_ornament


def make_example(
    performance: SimulatedPerformance, is_printed_meter: bool, generator: Generator, length: int
) -> Example:
    """Return the inputs and the targets of the first `length` onset groups.

    `targets` has a column for each of CLASS_COUNTS. The period's column is a fractional class
    index, and the level's holds the metre alone.
    """
    notes, piece = performance.notes, performance.piece
    notes = notes[: np.r_[group_onsets(notes).starts, len(notes)][: length + 1][-1]]
    groups = group_onsets(notes)
    unit, is_ornament = compute_true_units(replace(performance, notes=notes), groups)
    beat, phase = np.divmod(unit, UNITS_PER_BEAT)
    beat = np.minimum(beat, min(len(piece.beats), len(performance.period_sec)) - 1)
    beats, count = piece.beats[beat], len(unit)
    beat_count, is_compound = beats["beat_count"].astype(int), beats["is_compound"]
    position = beats["index"].astype(int) * UNITS_PER_BEAT + phase
    step = classes.classify_steps(np.diff(unit, prepend=unit[0]))
    step[is_ornament] = classes.ORNAMENT_STEP
    step[0] = IGNORED
    log_period = median_filter(np.log2(performance.period_sec), 5, mode="mirror")
    true_log_period = gaussian_filter1d(log_period, 1.5)[beat]
    beat_value = np.log2(np.where(is_compound, 16, 8) / beats["denominator"]).clip(0, 2)
    targets = [
        np.where(is_ornament, IGNORED, np.searchsorted(classes.PHASES, phase)),
        step,
        np.where(beat_count > 4, IGNORED, beats["index"]),
        np.where(is_ornament, IGNORED, classes.classify_accents(position, beat_count)),
        np.interp(true_log_period, classes.LOG_PERIODS, np.arange(len(classes.LOG_PERIODS))),
        np.where(is_printed_meter, beat_value, IGNORED),
        np.full(count, piece.is_swung),
        np.maximum.reduceat(notes["has_fermata"] & ~notes["is_ornament"], groups.starts),
        beat_count - 2 + 3 * is_compound,
    ]
    rough = gaussian_filter1d(log_period, np.exp(generator.uniform(0.5, 3.5)))[beat]
    conditions = compute_conditions(
        groups.interval_sec,
        2 ** (rough + generator.standard_t(5) * 0.07),
        beat_count,
        is_compound,
        _simulate_given_positions(performance, groups, position, generator),
        performance.player.is_steady and generator.random() < 0.15,
        piece.is_swung if generator.random() < (0.35 if piece.is_swung else 0.1) else None,
    )
    is_conditioned = not is_printed_meter or generator.random() < _CONDITIONED_SHARE
    targets[-1] = np.where(is_conditioned, IGNORED, targets[-1])
    meter = int(min(beat_count[0], 4)), bool(is_compound[0])
    is_regular = is_printed_meter and (position == unit % (meter[0] * UNITS_PER_BEAT)).all()
    is_regular = is_regular and (is_compound == meter[1]).all()
    readings = _make_readings(groups, unit, meter, 2 ** np.median(true_log_period), generator)
    readings["is_right"][:] = np.where(is_regular, readings["is_right"], IGNORED)
    return {
        "features": compute_features(notes, performance.pedal, groups).astype(np.float16),
        "conditions": (conditions * is_conditioned).astype(np.float16),
        "targets": np.column_stack(targets).astype(np.float32),
        "weight": np.full(count, (150 / max(count, 40)) ** 0.3, np.float32),
        **readings,
    }


def _simulate_given_positions(
    performance: SimulatedPerformance, groups: OnsetGroups, position: NDArray, generator: Generator
) -> NDArray:
    """Return what an upbeat hint, a few marked bar lines, or tapped beats say of each group."""
    choice, given = generator.random(), np.full(len(position), np.nan)
    is_new = np.diff(position, prepend=-1) != 0
    if choice < 0.06:
        given[0] = position[0] / UNITS_PER_BEAT
    elif choice < 0.11:
        given[
            (position == 0) & is_new & (generator.random(len(given)) < generator.uniform(0, 0.2))
        ] = 0
    elif choice < 0.25:
        index = performance.piece.beats["index"][: len(performance.beat_sec)]
        tapped = np.flatnonzero((index == 0) | (choice < 0.14))
        if generator.random() < 0.25:
            tapped = tapped[generator.integers(len(tapped)) :][: generator.integers(2, 12)]
        tap_sec = performance.beat_sec[tapped] + generator.normal(
            0, generator.uniform(0, 0.05), len(tapped)
        )
        tap_sec = np.maximum.accumulate(snap_times(tap_sec, groups.time_sec))
        beat = np.interp(groups.time_sec, tap_sec, tapped, np.nan, np.nan)
        whole = np.nan_to_num(beat).astype(int)
        given = beat - whole + index[whole]
    return given


def _make_readings(
    groups: OnsetGroups,
    true_unit: NDArray,
    true_meter: tuple[int, bool],
    period_sec: float,
    generator: Generator,
) -> Example:
    """Describe the true reading and wrong ones, and label the groups at true positions."""
    columns = []
    for index in range(READING_COUNT):
        unit, meter = true_unit, true_meter
        if index:
            unit, meter = draw_wrong_reading(true_unit, true_meter, period_sec, generator)
        bar_units = meter[0] * UNITS_PER_BEAT
        is_true_level = (
            meter == true_meter and abs(np.ptp(unit) - np.ptp(true_unit)) < 0.1 * np.ptp(unit) + 1
        )
        unit = add_decoding_errors(unit - unit[0] // bar_units * bar_units, meter[1], generator)
        is_right = is_true_level & ((unit - true_unit) % bar_units == 0)
        columns.append((*describe_reading(groups, unit, unit % bar_units, *meter), is_right))
    categories, values, labels = (np.stack(x, axis=1) for x in zip(*columns, strict=True))
    return {
        "categories": categories.astype(np.uint8),
        "values": values.astype(np.float16),
        "is_right": labels.astype(np.int8),
    }
