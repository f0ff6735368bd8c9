"""Simulated timing: rubato, swing, fermatas, and a beginner's hesitations."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from models.notation.corpus import Piece
from models.notation.rhythm.players import Player
from models.notation.score_events import Mark

_MIN_RUN_INTERVAL_SEC = 0.055  # The tempo is lowered where sustained runs would be faster.
_MAX_PRACTICE_PERIOD_SEC = 1.3


def draw_drift(generator: Generator, length: int, correlation_length: float) -> NDArray:
    """Return a first-order autoregressive process of unit variance."""
    decay = np.exp(-1 / correlation_length)
    noise = generator.normal(size=length) * np.sqrt(1 - decay**2)
    noise[0] = generator.normal()
    return lfilter([1], [1, -decay], noise)


def simulate_intervals(
    piece: Piece, knots: NDArray, player: Player, generator: Generator
) -> tuple[NDArray, NDArray]:
    """Return the played and the nominal time between `knots`, which are all onsets and beats."""
    uniform, normal, rubato = generator.uniform, generator.normal, player.rubato
    score, width = piece.notes, np.diff(knots)
    beat = knots[:-1].astype(int) - int(knots[0])
    beats = piece.beats[np.minimum(np.arange(beat[-1] + 1) + int(knots[0]), len(piece.beats) - 1)]
    period_sec = _simulate_periods(piece, beats, np.bincount(beat), player, generator)
    interval = width * period_sec[beat]
    run_interval = np.convolve(np.pad(interval, 6, "edge"), np.ones(13) / 13, "valid")
    slowdown = np.maximum(uniform(1, 1.4) * _MIN_RUN_INTERVAL_SEC / run_interval, 1)
    interval *= slowdown.max() if player.is_steady else slowdown
    nominal = interval.copy()
    if piece.is_swung:
        midpoint = np.clip(
            uniform(0.57, 0.7) + normal(0, 0.015 * player.looseness, len(knots)), 0.5, 0.75
        )
        is_triplet = abs(4 * knots - np.round(4 * knots)) > 0.01
        delay = ~is_triplet * (midpoint - 0.5) * (1 - abs(2 * (knots % 1) - 1))
        interval *= np.maximum(np.diff(knots + delay) / width, 0.3)

    # Phrase ends: a ritardando into a downbeat or a long note, and often a pause there.
    onset_knot = np.searchsorted(knots, score["position"])
    longest = np.zeros(len(knots))
    np.maximum.at(longest, onset_knot, score["duration"])
    has_onset = np.bincount(onset_knot, minlength=len(knots))[:-1] > 0
    is_beat = knots[:-1] % 1 == 0
    is_downbeat = is_beat & (beats["index"][beat] == 0)
    is_long = np.log((longest[:-1] + 0.1) / (longest.mean() + 0.1)) > 0.8
    stretch = np.zeros(len(width))
    start_sec = np.cumsum(interval) - interval
    probability = uniform(0.05, 0.3) * (is_downbeat * (1 + is_long) + 0.1 * is_beat)
    for end in np.flatnonzero(generator.random(len(width)) < probability):
        distance = start_sec - start_sec[end] + 1e-6
        scale_sec = np.where(distance < 0, np.exp(uniform(-1.5, 0.7)), uniform(0.05, 0.5))
        stretch += rubato * generator.exponential(0.25) * np.exp(-abs(distance) / scale_sec)
    if generator.random() < 0.55:  # A closing ritardando.
        depth = uniform(0, 0.8) * min(2 * rubato + 0.6 * player.looseness, 1)
        stretch += depth * np.exp((start_sec - start_sec[-1]) / uniform(1, 4))
    if generator.random() < 0.6:  # A slow start.
        stretch += rubato * generator.exponential(0.25) * np.exp(-start_sec / uniform(0.3, 1.5))
    stretch = np.minimum(stretch, 1.1) - stretch.mean() / 2

    # Note-level timing: uneven fingers, agogic accents, and a bias for each written value.
    unevenness = player.looseness * uniform(0.02, 0.06) + rubato * uniform(0, 0.1)
    stretch += normal(0, unevenness, len(width))
    values, value_index = np.unique(width.round(3), return_inverse=True)
    stretch += normal(0, 0.02 * player.looseness + 0.05 * rubato, len(values))[value_index]
    is_after_dot = width < 0.4 * np.roll(np.where(has_onset, width, 1), 1)
    stretch += is_after_dot * np.roll(is_beat, -1) * normal(-0.04, 0.15) * min(2 * rubato, 1)
    stretch += ~has_onset * rubato * normal(-0.08, 0.2, len(width))  # Rests are counted loosely.
    # A beginner cuts long notes short, some of them by whole beats.
    run = np.cumsum(has_onset)
    shortfall = generator.exponential(uniform(0, 0.7) ** 2, run[-1] + 1)[run]
    stretch -= ~has_onset * player.hesitancy * np.minimum(2 * shortfall, 1.5)
    delay_sec = np.zeros(len(width))
    for mask in (is_beat, is_downbeat, np.roll(is_beat, -1), np.roll(is_downbeat, -1)):
        delay_sec += mask * rubato * uniform(-0.5, 0.9) * generator.exponential(0.15, len(width))
    interval *= np.exp(stretch)
    interval += np.maximum(delay_sec, -0.3) * np.minimum(interval, 0.2)
    # Time taken for leaps, grace notes and breaths.
    bass = np.full(len(knots), 127)
    np.minimum.at(bass, onset_knot, score["pitch"])
    is_before_bass = (np.diff(bass) < -11) & has_onset
    interval += is_before_bass * rubato * uniform(0, 1) * generator.exponential(0.03, len(width))
    grace_count = np.bincount(onset_knot, score["marks"] & Mark.GRACE, len(knots))[1:]
    interval += np.maximum(0.07 * grace_count - interval * uniform(0.3, 0.7), 0)
    probability = np.where(has_onset, 0.002 + 0.03 * (interval > 0.45), 0.05) * rubato
    is_pause = (generator.random(len(width)) < probability) & (not player.is_steady)
    pause_sec = generator.exponential(np.where(generator.random(len(width)) < 0.15, 1.8, 0.45))
    return interval + is_pause * min(rubato + 0.2, 1) * pause_sec, nominal


def _simulate_periods(
    piece: Piece, beats: NDArray, knot_counts: NDArray, player: Player, generator: Generator
) -> NDArray:
    """Return the length of each of `beats` in seconds."""
    uniform, normal, rubato = generator.uniform, generator.normal, player.rubato
    log_period = np.log(np.clip(beats["period_sec"], 0.12, 5)).astype(float)
    if player.is_steady or player.hesitancy:
        log_period[:] = np.median(log_period)
    log_period += normal(-0.03, 0.17 if piece.has_tempo else 0.25)
    if player.hesitancy or generator.random() < 0.06:  # A practice tempo.
        room = max(np.log(_MAX_PRACTICE_PERIOD_SEC) - log_period.mean(), 0)
        log_period += min(uniform(0, 0.5), room * uniform(0.3, 1))
    drift = rubato + 0.5 * player.hesitancy + 0.15 * player.looseness * player.is_steady
    log_period += drift * uniform(0.03, 0.15) * draw_drift(generator, len(beats), uniform(10, 60))
    log_period += drift * uniform(0.03, 0.15) * draw_drift(generator, len(beats), uniform(1.5, 6))
    log_period += rubato * normal(0, generator.exponential(0.05), 7)[beats["index"]]
    if generator.random() < 0.15 and not player.is_steady:  # A section in another tempo.
        start = generator.choice(np.r_[0, np.flatnonzero(beats["index"] == 0)])
        log_period[start:] += normal(0, 0.3 if len(beats) > 100 else 0.15)
    density = np.log(knot_counts)  # Busy beats take longer.
    slope = rubato * uniform(0, 0.16) + player.hesitancy * uniform(0, 0.6) ** 2
    return np.exp(log_period + slope * (density - density.mean()))


def simulate_hesitations(
    piece: Piece, knots: NDArray, player: Player, generator: Generator
) -> NDArray:
    """Return the delay in seconds before each of `knots[1:]`. Most precede a bar or a chord."""
    onset_knot = np.searchsorted(knots, piece.notes["position"])
    note_count = np.bincount(onset_knot, minlength=len(knots))
    is_left = np.bincount(onset_knot, piece.notes["marks"] & Mark.LEFT_HAND, len(knots)) > 0
    index = piece.beats["index"][np.minimum(knots.astype(int), len(piece.beats) - 1)]
    is_downbeat = (knots % 1 == 0) & (index == 0)
    odds = (note_count > 0) * (0.25 + 0.35 * is_left + 0.3 * (note_count > 2) + 1.2 * is_downbeat)
    rate = player.hesitancy * generator.uniform(0.02, 0.22)
    delay_sec = generator.lognormal(generator.uniform(-1.5, -0.3), 0.8, len(knots))
    delay_sec[generator.random(len(knots)) < 0.03] *= 6  # A stop.
    return (delay_sec * (generator.random(len(knots)) < rate * odds))[1:]


def simulate_fermatas(
    piece: Piece, knots: NDArray, interval: NDArray, player: Player, generator: Generator
) -> NDArray:
    """Return the time added after each of `knots[:-1]`, at the written fermatas and a few more."""
    onsets, first, counts = np.unique(
        piece.notes["position"], return_index=True, return_counts=True
    )
    knot = np.searchsorted(knots, onsets)
    length_sec = np.diff(np.r_[0, np.cumsum(interval)][knot], append=0)
    is_held = np.maximum.reduceat(piece.notes["marks"] & Mark.FERMATA, first) > 0
    is_held &= generator.random() < (0.4 if player.is_steady else 0.85)
    odds = (np.diff(onsets, append=0) >= 1) * np.maximum(length_sec, 0) * np.sqrt(counts)
    if odds.any() and player.looseness and generator.random() < 0.12:
        is_held[generator.choice(len(odds), generator.integers(1, 3), p=odds / odds.sum())] = True
    added_sec = np.zeros(len(interval))
    extension = np.clip(length_sec, 0.5, 1.6) * generator.uniform(0.5, 1.9, len(knot))
    added_sec[knot] = is_held * (length_sec > 0) * extension
    return added_sec
