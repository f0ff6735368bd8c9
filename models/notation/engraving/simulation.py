"""Simulated playing of a score: its tempo, its key releases and its pedal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import compute_damping_times, find_next_onsets, make_pedal
from pianotrans.notation.engraving.quantized_notes import (
    QUANTIZED_NOTE_DTYPE,
    QuantizedNotes,
    group_chords,
)
from pianotrans.notation.meter import TICKS_PER_QUARTER

_LEGATO, _DETACHED, _STACCATO, _OVERHELD = range(4)
_PEDAL_PASSAGE_NOTE_COUNT = 64
_SEQUENCED_SHARE = 0.05
_TRANSCRIBED_SHARE = 0.3


@dataclass(frozen=True)
class Player:
    """The ranges from which one performance is drawn."""

    touch_shares: tuple[float, ...]  # Of legato, detached, staccato and overheld passages.
    short_note_sec: tuple[float, float]
    move_sec: tuple[float, float]  # How early a hand leaves a chord, or a note before a leap.
    pedal_share: float  # Of the performances that have any pedal.
    passage_note_count: int


PIANIST = Player((0.5, 0.24, 0.17, 0.09), (0.08, 0.45), (0.03, 0.16), 0.8, 32)
BEGINNER = Player((0.7, 0.2, 0.04, 0.06), (0.2, 0.95), (0.08, 0.4), 0.3, 150)


def simulate_playing(
    labels: NDArray[np.void], rng: np.random.Generator, player: Player = PIANIST
) -> tuple[QuantizedNotes, NDArray[np.void], NDArray[np.int64]]:
    """The notes as the engraver gets them, with the row of `labels` for each, and its index.

    Unisons become one note, the right hand's. Some pieces are read at double or half the note
    values, as the beat tracker may do; the returned durations are scaled to match.
    """
    keys = -labels["duration"], labels["staff"], labels["pitch"], labels["onset"].round(3)
    order = np.lexsort(keys)
    scale = TICKS_PER_QUARTER * rng.choice([1, 0.5, 2], p=[0.84, 0.1, 0.06])
    onset = np.round(labels["onset"][order] * scale).astype(int)
    _, unique = np.unique(onset * 256 + labels["pitch"][order], return_index=True)
    longest = np.maximum.reduceat(labels["duration"][order], np.sort(unique))
    held_ratios = np.ones(len(labels))
    held_ratios[np.sort(unique)] = longest / labels["duration"][order[np.sort(unique)]]
    is_transcribed = rng.random() < _TRANSCRIBED_SHARE
    unique = unique[np.r_[True, rng.random(len(unique) - 1) > 0.025 * is_transcribed]]
    labels, onset = labels[order[unique]], onset[unique] - onset.min()
    labels["duration"] *= scale / TICKS_PER_QUARTER

    notes = np.zeros(len(labels), QUANTIZED_NOTE_DTYPE)
    notes["onset_tick"], notes["pitch"] = onset, labels["pitch"]
    numerator = np.maximum(labels["numerator"].astype(int), 1)
    unit = np.maximum(4 * scale // labels["denominator"], 6)
    notes["bar_ticks"] = numerator * unit
    notes["beat_ticks"] = unit * np.where((numerator % 3 == 0) & (numerator > 3), 3, 1)
    notes["bar_offset"] = np.round(labels["bar_offset"] * scale) % notes["bar_ticks"]

    chord, first, _ = group_chords(onset)
    ticks = np.r_[onset[first], onset[-1] + 16 * TICKS_PER_QUARTER]
    gaps = np.diff(ticks)
    shortest_sec = np.exp(rng.uniform(*np.log(player.short_note_sec)))
    rubato = np.repeat(rng.normal(0, 0.12, len(first) // 8 + 1), 8)[: len(first)]
    tick_sec = (
        shortest_sec / np.quantile(gaps, 0.3) * np.exp(rubato + rng.normal(0, 0.08, len(gaps)))
    )
    times_sec = np.r_[0, (gaps * tick_sec).cumsum()]
    notes["onset_sec"] = onset_sec = times_sec[chord]
    end_tick = onset + np.round(labels["duration"] * TICKS_PER_QUARTER)
    written_sec = np.maximum(np.interp(end_tick, ticks, times_sec) - onset_sec, 0.02)

    has_pedal = rng.random() < player.pedal_share
    down, up = _simulate_pedal(notes, end_tick, rng) if has_pedal else np.zeros((2, 0))
    lift_sec = np.interp(up, ticks, times_sec) + rng.normal(0.03, 0.05, len(up))
    press_sec = np.interp(down, ticks, times_sec) + rng.uniform(0.1, 0.22, len(down))
    is_long = lift_sec > press_sec
    pedal = make_pedal(press_sec[is_long], lift_sec[is_long])
    middle_sec = onset_sec + np.maximum(written_sec / 2, 0.2)
    is_pedaled = compute_damping_times(middle_sec, pedal) > middle_sec
    held_sec = _simulate_releases(notes, labels, end_tick, written_sec, is_pedaled, player, rng)
    held_sec *= held_ratios[unique] ** rng.uniform(0, 1.1, len(notes))  # The unison's longer note.
    restrike_sec = find_next_onsets(onset_sec, notes["pitch"]) - onset_sec
    margin_sec = rng.uniform(0.02, 0.14, len(notes))
    held_sec = np.minimum(held_sec, np.maximum(restrike_sec - margin_sec, 0.45 * restrike_sec))
    if rng.random() < _SEQUENCED_SHARE:
        held_sec = written_sec * rng.choice([1, 0.95, 0.9, 0.8])
    sounding_sec = compute_damping_times(onset_sec + held_sec, pedal) - onset_sec
    sounding_sec = np.maximum(np.minimum(sounding_sec, restrike_sec), held_sec)
    if is_transcribed:  # The pedal hides a key's release.
        error = np.exp(rng.normal(0.1, 0.55, len(notes)))
        held_sec = np.where(sounding_sec > held_sec, held_sec * error, held_sec + 0.02)
        sounding_sec += rng.exponential(0.03, len(notes))
        held_sec = np.minimum(held_sec, sounding_sec)
    for name, seconds in (("held", held_sec), ("sounding", sounding_sec)):
        notes[f"{name}_ticks"] = np.interp(onset_sec + seconds, times_sec, ticks) - onset
    notes["duration_sec"], notes["sounding_sec"] = held_sec, sounding_sec
    return notes, labels, order[unique]


def _simulate_pedal(
    notes: QuantizedNotes, end_tick: NDArray, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """The ticks of each press and lift. The pedal changes on strong beats, and lifts for rests."""
    onset, count = notes["onset_tick"], len(notes)
    passage = (rng.random(count) < 1 / _PEDAL_PASSAGE_NOTE_COUNT).cumsum()
    bar, beat = notes["bar_ticks"], notes["beat_ticks"]
    units = [bar, np.where(bar % (2 * beat), bar, bar // 2), beat, np.ones(count, int)]
    level = rng.choice(4, passage[-1] + 1, p=rng.dirichlet([1, 1, 1.5, 1]))[passage]
    is_change = notes["bar_offset"] % np.choose(level, units) == 0
    covered = np.maximum.accumulate(end_tick)[:-1]
    rests = covered[(covered < onset[1:]) & (rng.random(count - 1) < rng.uniform(0.4, 1))]
    edges = np.unique(np.r_[onset[is_change], rests, end_tick.max()])
    row = np.maximum(np.searchsorted(onset, edges[:-1], "right") - 1, 0)
    alpha, beta = rng.choice([(0.5, 0.9), (2, 0.4)])
    share = rng.beta(alpha, beta, passage[-1] + 1)[passage[row]]
    is_long = np.maximum.accumulate(end_tick)[row] - onset[row] >= beat[row]
    is_down = (rng.random(len(row)) < share ** np.where(is_long, 0.5, 1.2)) & ~np.isin(
        edges[:-1], rests
    )
    return edges[:-1][is_down], edges[1:][is_down]


def _simulate_releases(
    notes: QuantizedNotes,
    labels: NDArray[np.void],
    end_tick: NDArray,
    written_sec: NDArray,
    is_pedaled: NDArray,
    player: Player,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Seconds for which each key is held. Each hand changes its touch between passages."""
    count, staff = len(notes), labels["staff"].astype(int)
    chord = group_chords(notes["onset_tick"])[0]
    passage = 2 * (rng.random(count) < 1 / player.passage_note_count).cumsum() + staff
    hand_chord = 2 * chord + staff

    def draw_per_group(group: NDArray, low: float = 0, high: float = 1) -> NDArray:
        return rng.uniform(low, high, group.max() + 1)[group]

    def draw_noise(deviation: float) -> NDArray:
        """The notes of one hand's chord share most of it."""
        shared = rng.normal(0, deviation, hand_chord.max() + 1)[hand_chord]
        return shared + rng.normal(0, deviation / 2, count)

    shares = rng.dirichlet(4 * np.array(player.touch_shares))
    touch = rng.choice(len(shares), passage.max() + 1, p=shares)[passage]
    exception = rng.choice(len(shares), hand_chord.max() + 1, p=player.touch_shares)[hand_chord]
    touch = np.where(draw_per_group(hand_chord) < rng.uniform(0, 0.25), exception, touch)
    touch[labels["is_staccato"] & (draw_per_group(passage) < 0.8)] = _STACCATO
    leap = _find_leaps(notes, staff, end_tick)
    is_before_rest = np.isinf(leap)
    is_chord = np.bincount(hand_chord)[hand_chord] > 1
    is_top = np.diff(chord, append=-1) != 0
    ticks = np.maximum(end_tick - notes["onset_tick"], 1)

    legato = written_sec * np.exp(draw_noise(0.06)) + draw_per_group(passage, -0.04, 0.06)
    legato += draw_noise(0.025)
    move_share = np.where(is_chord, 0.85, np.where(leap > 7, 0.7, 0.1 + 0.3 * (written_sec > 0.8)))
    is_moved = (draw_per_group(hand_chord) < move_share) | (leap == 0)
    is_moved &= ~(is_top & (leap > 0) & (leap < 5) & (draw_per_group(passage) < 0.6))
    move_sec = rng.uniform(*player.move_sec) + rng.uniform(0.02, 0.25) * written_sec
    legato -= is_moved * np.minimum(move_sec * np.exp(draw_noise(0.3)), 0.68 * written_sec)
    legato = np.maximum(legato, 0.2 * written_sec)
    short_sec = draw_per_group(passage, 0.04, 0.14) * np.exp(draw_noise(0.3))
    detached = written_sec * draw_per_group(passage, 0.35, 0.85) * np.exp(draw_noise(0.22))
    # Finger pedalling: the notes of a broken chord are held to the end of their group.
    group_ticks = np.where(
        draw_per_group(passage) < 0.6, notes["beat_ticks"], notes["bar_ticks"] // 2
    )
    to_group_end = (group_ticks - notes["bar_offset"] % group_ticks) / ticks
    overheld = written_sec * np.clip(to_group_end * np.exp(draw_noise(0.3) - 0.25), 1, 6)
    overheld = np.where((leap > 2) & ~is_chord, overheld, legato + rng.exponential(0.06, count))
    staccato = np.where(ticks <= TICKS_PER_QUARTER, np.minimum(short_sec, legato), 0.8 * legato)
    held_sec = np.choose(touch, [legato, np.minimum(detached, legato), staccato, overheld])

    # Only the bass of a broken chord is held, up to the next one.
    bar_ticks = notes["bar_ticks"]
    bass_ticks = np.where(
        (draw_per_group(passage) < 0.5) | (bar_ticks % 9 == 0), bar_ticks, group_ticks
    )
    is_bass = (staff == 1) & ~is_chord & (leap > 2) & (notes["bar_offset"] % bass_ticks == 0)
    is_bass &= (draw_per_group(passage) < 0.25) & ~is_before_rest & (ticks < TICKS_PER_QUARTER)
    bass_sec = written_sec * np.minimum(bass_ticks / ticks, 8) * rng.uniform(0.55, 0.95, count)
    held_sec = np.where(is_bass & (rng.random(count) < 0.85), bass_sec, held_sec)

    is_free = is_before_rest & (touch != _STACCATO) & (draw_per_group(hand_chord) < 0.6)
    free = np.exp(rng.normal(0, 0.2) + draw_noise(0.3) + 0.25 * (ticks <= TICKS_PER_QUARTER))
    held_sec = np.where(is_free, np.maximum(held_sec, 0.6 * written_sec) * free, held_sec)
    # A hand leaves the keys early where the pedal holds the notes.
    early_share = draw_per_group(passage, 0.2, 1) * np.where(is_top, 0.6, 1)
    early_sec = draw_per_group(passage, 0.25, 0.7) * np.minimum(written_sec, 1.5 * written_sec**0.5)
    is_early = is_pedaled & (draw_per_group(hand_chord) < early_share)
    held_sec = np.where(
        is_early, np.minimum(early_sec * np.exp(draw_noise(0.35)), held_sec), held_sec
    )
    is_outlier = rng.random(count) < rng.uniform(0.01, 0.1)
    return np.maximum(held_sec * np.exp(is_outlier * rng.normal(0, 0.6, count)), 0.025)


def _find_leaps(notes: QuantizedNotes, staff: NDArray, end_tick: NDArray) -> NDArray[np.float64]:
    """Semitones to the nearest note of the staff that starts at each note's end, or infinity."""
    keys = np.sort((2 * notes["onset_tick"] + staff) * 1024 + notes["pitch"])
    targets = (2 * end_tick + staff) * 1024 + notes["pitch"]
    index = np.searchsorted(keys, targets)[:, None] + [-1, 0]
    distance = abs(keys.take(index, mode="clip") - targets[:, None]).min(axis=1)
    return np.where(distance < 128, distance, np.inf)
