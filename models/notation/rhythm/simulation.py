"""Simulated playing: asynchrony, ornaments, articulation, dynamics, pedalling and mistakes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.notation.corpus import Piece
from models.notation.rhythm.excerpts import add_restart
from models.notation.rhythm.players import Player
from models.notation.rhythm.timing import (
    draw_drift,
    simulate_fermatas,
    simulate_hesitations,
    simulate_intervals,
)
from models.notation.score_events import Mark

_NOTE_FIELDS = [("onset_sec", "f8"), ("duration_sec", "f8"), ("pitch", "i2"), ("velocity", "i2")]
_PLAYED_DTYPE = np.dtype(
    [*_NOTE_FIELDS, ("position", "f8"), ("is_ornament", "?"), ("has_fermata", "?")]
)
_DIVISION_COUNT = 1440  # Of a beat. Rounding to it makes equal positions identical.
_PEDAL_DTYPE = np.dtype([("down_sec", "f8"), ("up_sec", "f8")])


@dataclass(frozen=True, eq=False)
class SimulatedPerformance:
    """Notes with their true `position` in the beats of `piece`, which includes any restart.

    `beat_sec` is the time of each of those beats, and `period_sec` its length without pauses.
    """

    piece: Piece
    player: Player
    notes: NDArray
    pedal: NDArray
    beat_sec: NDArray
    period_sec: NDArray


def simulate_performance(
    piece: Piece, player: Player, generator: Generator
) -> SimulatedPerformance:
    """Play all notes of `piece`, in a random key."""
    restart = -1.0
    if generator.random() < 0.2 * player.hesitancy:
        piece, restart = add_restart(piece, generator)
    score = piece.notes.copy()
    score["position"] = np.round(score["position"] * _DIVISION_COUNT) / _DIVISION_COUNT
    key = score["position"] * 1e6 + score["pitch"] / 128 + (score["marks"] & Mark.GRACE) / 256
    piece = replace(
        piece, notes=score[np.sort(np.unique(key, return_index=True)[1])]
    )  # No unisons.
    score = piece.notes
    positions, chord = np.unique(score["position"], return_inverse=True)
    all_beats = np.arange(int(positions[-1]) + 2)
    knots = np.union1d(positions, all_beats[int(positions[0]) :])
    interval, nominal = simulate_intervals(piece, knots, player, generator)
    fermata_sec = simulate_fermatas(piece, knots, interval, player, generator)
    delay_sec = simulate_hesitations(piece, knots, player, generator)
    delay_sec += (abs(knots[1:] - restart) < 1e-3) * generator.uniform(0, 2)

    def convert_to_seconds(beats: NDArray, intervals: NDArray) -> NDArray:
        margin_sec = 20 * (intervals / np.diff(knots))[[0, -1]]
        knot_sec = np.cumsum(np.r_[1 - margin_sec[0], margin_sec[0], intervals, margin_sec[1]])
        return np.interp(beats, np.r_[knots[0] - 20, knots, knots[-1] + 20], knot_sec)

    played = interval + fermata_sec + delay_sec
    held = played if generator.random() < 0.5 else interval + fermata_sec
    notes, start = (
        np.zeros(len(score), _PLAYED_DTYPE),
        score["position"] + score["deviation"] * (player.looseness >= 1),
    )
    notes["position"], notes["pitch"] = (
        score["position"],
        score["pitch"] + generator.integers(-4, 5),
    )
    knot = np.searchsorted(knots, score["position"])
    notes["has_fermata"] = fermata_sec[knot] > 0
    notes["onset_sec"] = convert_to_seconds(start, played)
    written_sec = convert_to_seconds(score["position"] + score["duration"], held)
    written_sec = np.maximum(written_sec - convert_to_seconds(start, held), 0.05)
    beat = piece.beats[np.minimum(score["position"].astype(int), len(piece.beats) - 1)]
    strength = (score["position"] % 1 == 0) * (1 + (beat["index"] == 0))
    is_top = score["pitch"] == _reduce_by_chord(np.maximum, score["pitch"], chord)
    notes["velocity"] = _simulate_velocities(score, written_sec, strength, is_top, generator)
    chord_sec = convert_to_seconds(positions, played)
    notes["onset_sec"] += _simulate_asynchrony(score, chord, chord_sec, is_top, generator, player)
    if len(piece.pedal):
        presses = convert_to_seconds(piece.pedal, played)
        presses += generator.normal(0, 0.02, presses.shape)
    else:
        presses = _simulate_pedal(score, chord, chord_sec, strength, generator)
    has_pedal = generator.random() < (0.2 if player.hesitancy else 0.4 if player.is_steady else 0.8)
    pedal = np.sort(presses[: len(presses) * has_pedal], axis=None).view(_PEDAL_DTYPE)
    notes["duration_sec"] = _simulate_durations(
        score, notes["onset_sec"], written_sec, pedal, generator, player
    )
    false_starts = _make_false_starts(notes, np.r_[0, delay_sec][knot], generator)
    notes = _add_ornaments(notes, score["marks"], written_sec, generator, player)
    notes = np.concatenate([_add_mistakes(notes, generator, player), false_starts])
    period_sec = np.diff(convert_to_seconds(all_beats, np.minimum(interval, 1.6 * nominal)))
    period_sec[: int(positions[0])] = period_sec[int(positions[0])]
    beat_sec = convert_to_seconds(all_beats, played)
    notes = notes[np.argsort(notes["onset_sec"])]
    return SimulatedPerformance(piece, player, notes, pedal, beat_sec, period_sec)


def _reduce_by_chord(function: np.ufunc, values: NDArray, chord: NDArray) -> NDArray:
    """Reduce `values` over each run of equal `chord` indices, and broadcast back to the notes."""
    return function.reduceat(values, np.flatnonzero(np.diff(chord, prepend=-1)))[chord]


def _simulate_velocities(
    score: NDArray, written_sec: NDArray, strength: NDArray, is_top: NDArray, generator: Generator
) -> NDArray:
    uniform, count = generator.uniform, len(score)
    if generator.random() < 0.04:
        return np.full(count, 64)
    velocity = uniform(3, 10) * generator.normal(size=count) + 4 * draw_drift(generator, count, 5)
    if score["velocity"].any():
        return np.clip(64 + (score["velocity"] - 64) * uniform(0.6, 1.2) + velocity, 5, 125)
    is_right_hand = score["marks"] & Mark.LEFT_HAND == 0
    velocity += uniform(45, 70) + uniform(5, 17) * draw_drift(generator, count, uniform(20, 150))
    velocity += uniform(2, 16) * (is_top & is_right_hand) + uniform(0, 0.35) * (score["pitch"] - 64)
    velocity += uniform(0, 4) * np.log(np.clip(written_sec, 0.08, 1) / 0.25)
    velocity += uniform(-2, 2) * strength
    return np.clip(velocity, 5, 125)


def _simulate_asynchrony(
    score: NDArray,
    chord: NDArray,
    chord_sec: NDArray,
    is_top: NDArray,
    generator: Generator,
    player: Player,
) -> NDArray:
    """Return each note's offset from its chord, in seconds."""
    uniform, chord_count, rubato = generator.uniform, len(chord_sec), player.rubato
    gaps = np.diff(chord_sec, prepend=chord_sec[0] - 1, append=chord_sec[-1] + 1)
    room_sec = np.minimum(gaps[:-1], gaps[1:])[chord]
    is_left = score["marks"] & Mark.LEFT_HAND > 0
    offset = generator.normal(0, uniform(0.003, 0.012) * min(3 * player.looseness, 1), len(score))
    lag_sec = 0.004 * player.looseness + (rubato + player.hesitancy) * uniform(0, 0.018)
    hand_lag = generator.standard_t(3, chord_count) * lag_sec
    shift = is_left * hand_lag[chord] * np.minimum(np.sqrt(room_sec / 0.25), 1.4)
    shift -= (
        (is_top & ~is_left)
        * uniform(0, 0.022)
        * min(player.looseness, 1)
        * np.minimum(room_sec / 0.2, 1)
    )
    is_anticipated = generator.random(chord_count) < rubato * generator.exponential(0.04)
    shift -= is_left * (is_anticipated * uniform(0.03, 0.15, chord_count))[chord]
    offset += np.clip(shift, -0.5 * room_sec, 0.5 * room_sec)

    size = np.bincount(chord)
    rank = np.empty(len(score))
    rank[np.lexsort((score["pitch"], chord))] = np.arange(len(score))
    rank -= _reduce_by_chord(np.minimum, rank, chord)
    left_span = _reduce_by_chord(np.maximum, score["pitch"] * is_left, chord)
    left_span = left_span - _reduce_by_chord(np.minimum, score["pitch"], chord)
    is_rolled = (
        (generator.random(chord_count) < rubato * generator.exponential(0.02)) & (size > 2)
    )[chord]
    is_rolled |= _reduce_by_chord(np.maximum, score["marks"] & Mark.ARPEGGIO, chord) > 0
    is_rolled |= (left_span > 14) & (generator.random(chord_count) < min(2 * rubato, 0.6))[chord]
    roll_step = np.minimum(uniform(0.02, 0.085, chord_count)[chord], 0.8 * room_sec / size[chord])
    return offset + is_rolled * roll_step * (rank - uniform(0.3, 1) * (size[chord] - 1))


def _simulate_pedal(
    score: NDArray, chord: NDArray, chord_sec: NDArray, strength: NDArray, generator: Generator
) -> NDArray:
    """Return rows of (down, up). Changes are likely at new bass notes and on strong beats."""
    uniform, count = generator.uniform, len(chord_sec)
    starts = np.flatnonzero(np.diff(chord, prepend=-1))
    bass = np.minimum.reduceat(score["pitch"], starts)
    is_new_bass = (bass < np.minimum(np.roll(bass, 1), np.roll(bass, -1))) & (bass < 57)
    interval = np.diff(chord_sec, append=chord_sec[-1] + 2)
    logit = uniform(-4, -2) + uniform(0.4, 1.7) * strength[starts] + uniform(0.5, 2.5) * is_new_bass
    logit += uniform(0.5, 1.5) * np.log(interval / 0.2)
    change_sec = chord_sec[generator.logistic(size=count) < logit]
    length = np.diff(change_sec, append=chord_sec[-1] + 2)
    down = change_sec + np.minimum(
        uniform(0, 0.2) * generator.lognormal(0, 0.5, len(length)), 0.6 * length
    )
    up = change_sec + length + generator.normal(0, 0.035, len(length))
    is_short = generator.random(len(length)) < uniform(0, 0.7)
    up = np.where(is_short, down + uniform(0.2, 0.9, len(length)) * (up - down), up)
    if generator.random() < 0.2:  # A change at every bar.
        change_sec = chord_sec[strength[starts] == 2]
        up = np.r_[change_sec[1:], chord_sec[-1] + 2][: len(change_sec)] + uniform(-0.05, 0.03)
        return np.column_stack([change_sec + uniform(0.04, 0.2), up])
    is_used = draw_drift(generator, len(length) + 1, 15)[1:] > uniform(-2, 0.5)
    return np.column_stack([down, up])[is_used]


def _simulate_durations(
    score: NDArray,
    onset_sec: NDArray,
    written_sec: NDArray,
    pedal: NDArray,
    generator: Generator,
    player: Player,
) -> NDArray:
    uniform, count = generator.uniform, len(score)
    if generator.random() < (0.65 if player.is_steady else 0.45 if player.hesitancy else 0.08):
        gate = min(1.05 - generator.exponential(0.15), 1) if generator.random() < 0.9 else 0.5
        noise = generator.normal(0, uniform(0.02, 0.12) * player.looseness, count)
        return np.maximum(written_sec * max(gate, 0.4) * np.exp(noise), 0.03)  # One touch for all.
    is_left = score["marks"] & Mark.LEFT_HAND > 0
    values, value_index = np.unique(score["duration"] + 100 * is_left, return_inverse=True)
    log_ratio = generator.normal(uniform(-0.55, 0), 0.25, len(values))[value_index]
    log_ratio += uniform(0, 0.2) * (score["position"] % 1 == 0)
    log_ratio += uniform(0.05, 0.3) * draw_drift(generator, count, 25)
    log_ratio += uniform(0.05, 0.35) * generator.normal(size=count)
    duration = written_sec * np.exp(np.minimum(log_ratio, 0)) + np.maximum(log_ratio, 0) * 0.12
    is_detached = draw_drift(generator, count, 30) > uniform(-0.5, 2.3)
    is_detached = (is_detached & (written_sec < 0.55)) | (score["marks"] & Mark.STACCATO > 0)
    duration = np.where(
        is_detached,
        np.minimum(duration, generator.lognormal(uniform(-3, -2.3), 0.35, count)),
        duration,
    )
    lift_sec = np.r_[-np.inf, pedal["up_sec"]][
        np.searchsorted(pedal["down_sec"], onset_sec + duration / 2)
    ]
    is_pedalled = lift_sec > onset_sec + duration / 2
    if generator.random() < 0.08:  # A file whose notes last as long as they sound.
        return np.maximum(duration, np.minimum(lift_sec - onset_sec, 4))
    release_sec = generator.lognormal(uniform(-2, 0.2), 0.7, count)
    return np.maximum(np.where(is_pedalled, np.minimum(duration, release_sec), duration), 0.025)


def _add_ornaments(
    notes: NDArray, marks: NDArray, written_sec: NDArray, generator: Generator, player: Player
) -> NDArray:
    """Move grace notes before their main notes, and play out trills, mordents and turns."""
    uniform = generator.uniform
    notes["is_ornament"] = marks & Mark.GRACE > 0
    graces = np.flatnonzero(notes["is_ornament"])
    position = notes["position"][graces]
    remaining_count = np.searchsorted(position, position, "right") - np.arange(len(graces))
    notes["onset_sec"][graces] -= remaining_count * uniform(0.05, 0.1) + uniform(
        -0.015, 0.02, len(graces)
    )
    notes["duration_sec"][graces] = uniform(0.04, 0.14, len(graces))

    is_candidate = (marks & (Mark.LEFT_HAND | Mark.GRACE) == 0) & (written_sec > 0.25)
    share = generator.exponential(0.012 * player.rubato) * (not player.hesitancy)
    is_added = is_candidate & (generator.random(len(notes)) < share)
    parts = [notes]
    for index in np.flatnonzero(is_added | (marks & (Mark.TRILL | Mark.MORDENT) > 0)):
        interval_sec = uniform(0.055, 0.1)
        is_trill = marks[index] & Mark.TRILL or (is_added[index] and generator.random() < 0.3)
        count = min(
            int(written_sec[index] / interval_sec) - 1,
            30 if is_trill else generator.choice([2, 2, 4]),
        )
        if count < 2:
            continue
        notes["duration_sec"][index] = interval_sec
        added = np.repeat(notes[index : index + 1], count)
        added["onset_sec"] += np.cumsum(generator.normal(interval_sec, 0.01, count))
        added["pitch"][::2] += generator.choice([1, 2, 2, -1])
        if count == 4 and not is_trill:
            added["pitch"][2] = 2 * notes["pitch"][index] - added["pitch"][0]
        added["duration_sec"][-1] = max(written_sec[index] - count * interval_sec, 0.05)
        added["velocity"] = np.maximum(added["velocity"] - generator.integers(0, 12, count), 5)
        added["is_ornament"] = True
        parts.append(added)
    return np.concatenate(parts)


def _add_mistakes(notes: NDArray, generator: Generator, player: Player) -> NDArray:
    """Drop and add a few notes, as a player does."""
    rate = player.looseness * (1 + player.hesitancy) * (0.2 if player.is_steady else 1)
    extra = notes[generator.random(len(notes)) < rate * generator.exponential(0.006)]
    extra["pitch"] += generator.choice([-12, -2, -1, 1, 2, 12, 19], len(extra)).astype(np.int16)
    extra["onset_sec"] += generator.normal(0, 0.02, len(extra))
    extra["duration_sec"], extra["velocity"] = 0.06, extra["velocity"] // 2 + 5
    is_kept = generator.random(len(notes)) > min(rate * generator.exponential(0.012), 0.1)
    return np.concatenate([notes[is_kept], extra])


def _make_false_starts(notes: NDArray, delay_sec: NDArray, generator: Generator) -> NDArray:
    """Return wrong or repeated notes that fill some of the hesitations before `notes`."""
    is_tried = (delay_sec > 0.25) & (generator.random(len(notes)) < generator.uniform(0, 0.35))
    tried = notes[is_tried]
    tried["onset_sec"] -= delay_sec[is_tried] * generator.uniform(0.8, 1)
    tried["duration_sec"] = np.minimum(delay_sec[is_tried] * generator.uniform(0.3, 0.8), 0.6)
    tried["pitch"] += generator.choice([-2, -1, 0, 0, 1, 2], len(tried)).astype(np.int16)
    tried["is_ornament"] = True
    return tried
