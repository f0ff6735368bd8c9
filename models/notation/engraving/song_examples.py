"""Training examples for the chords and the melody of a lead sheet."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.arrangement import arrange_song
from models.notation.engraving.dataset import make_labels
from models.notation.engraving.examples import SEQUENCE_LENGTH, Corpus, Example, crop_labels
from models.notation.engraving.lead_sheets import Song
from models.notation.engraving.simulation import BEGINNER, PIANIST, simulate_playing
from models.notation.score_events import Mark, read_midi
from pianotrans.music.notes import compute_damping_times, find_next_onsets, make_pedal
from pianotrans.notation.engraving.chord_qualities import QUALITIES
from pianotrans.notation.engraving.chord_recognition import compute_chord_features, list_steps
from pianotrans.notation.engraving.melody import compute_melody_features
from pianotrans.notation.engraving.quantized_notes import (
    QUANTIZED_NOTE_DTYPE,
    QuantizedNotes,
    group_chords,
)
from pianotrans.notation.meter import TICKS_PER_QUARTER

_CHORD_STEP_COUNT = 32
_MIN_INTERLUDE_TICKS = 8 * TICKS_PER_QUARTER  # In a longer rest of the singer, the top line leads.


@cache
def _load_pop_notes(song: Song) -> tuple[QuantizedNotes, NDArray, NDArray]:
    """The notes of POP909-CL's arrangement, their velocities, and which of them are melody."""
    events = read_midi(song.midi)
    labels, (onset, duration, pitch, velocity, marks) = (
        make_labels(events),
        np.array(events.notes).T,
    )
    damping = compute_damping_times(
        onset + duration, make_pedal(*np.reshape(events.pedal, (-1, 2)).T)
    )
    sounding = np.maximum(np.minimum(damping, find_next_onsets(onset, pitch)) - onset, duration)
    notes = np.zeros(len(labels), QUANTIZED_NOTE_DTYPE)
    notes["onset_tick"], notes["pitch"] = np.round(onset * TICKS_PER_QUARTER), pitch
    notes["held_ticks"], notes["sounding_ticks"] = (
        x * TICKS_PER_QUARTER for x in (duration, sounding)
    )
    for name, quarters in (
        ("onset_sec", onset),
        ("duration_sec", duration),
        ("sounding_sec", sounding),
    ):
        notes[name] = quarters * events.tempos[0][1]
    notes["beat_ticks"] = 4 * TICKS_PER_QUARTER // labels["denominator"].astype(int)
    notes["bar_ticks"] = labels["numerator"] * notes["beat_ticks"]
    notes["beat_ticks"] *= np.where(np.isin(labels["numerator"], (6, 9, 12)), 3, 1)
    notes["bar_offset"] = np.round(labels["bar_offset"] * TICKS_PER_QUARTER) % notes["bar_ticks"]
    is_sung = marks.astype(int) & Mark.VOCAL > 0
    order = np.lexsort((~is_sung, pitch, notes["onset_tick"]))
    order = order[np.unique((128 * notes["onset_tick"] + pitch)[order], return_index=True)[1]]
    notes, is_sung = notes[order], is_sung[order]
    sung = np.r_[-np.inf, notes["onset_tick"][is_sung], np.inf]
    index = np.searchsorted(sung, notes["onset_tick"], "right")
    is_interlude = (np.diff(sung)[index - 1] > _MIN_INTERLUDE_TICKS) & (
        notes["onset_tick"] - sung[index - 1] > 4 * TICKS_PER_QUARTER
    )
    is_top = _find_top_line(notes["onset_tick"], notes["pitch"], notes["held_ticks"])
    return notes, velocity[order], is_sung | (is_interlude & is_top & (notes["pitch"] >= 67))


def _find_top_line(onset_tick: NDArray, pitch: NDArray, ticks: NDArray) -> NDArray[np.bool_]:
    """The highest note of each chord, unless a higher one is still held."""
    is_top, end, height = np.zeros(len(pitch), bool), 0, 0
    for index in group_chords(onset_tick)[2].tolist():
        if onset_tick[index] >= end - 1 or pitch[index] >= height:
            is_top[index], end, height = True, onset_tick[index] + ticks[index], pitch[index]
    return is_top


def iter_chord_examples(corpus: Corpus, rng: np.random.Generator) -> Iterator[Example]:
    """Features (step_count, 12, feature_count), and each step's chord, bass and change flag."""
    song = corpus.draw_song(rng, pop_share=0.7)
    if song.midi and rng.random() < 0.93:
        notes, harmony, origin = _load_pop_notes(song)[0].copy(), song.harmony, 0.0
        if rng.random() < 0.2:  # No pedal.
            notes["sounding_ticks"] = notes["held_ticks"]
        quarter_ticks = float(TICKS_PER_QUARTER)
    else:
        labels, _, harmony = arrange_song(song, rng)
        notes, labels, _ = simulate_playing(labels, rng, BEGINNER)
        origin = labels["onset"][0]
        quarter_ticks = notes["onset_tick"][-1] / (labels["onset"][-1] - origin)
    downbeats, rows = np.unique(notes["onset_tick"] - notes["bar_offset"], return_index=True)
    bars = np.c_[downbeats, 0 * rows, notes["bar_ticks"][rows], notes["beat_ticks"][rows]]
    steps = np.sort(list_steps(bars.tolist()))
    steps = steps[np.diff(steps["tick"], prepend=-np.inf) > 0]
    features = compute_chord_features(notes, steps)
    row = np.searchsorted(harmony["start"], origin + steps["tick"] / quarter_ticks + 0.3) - 1
    _, root, quality, bass = (
        harmony[name][np.maximum(row, 0)] for name in harmony.dtype.names or ()
    )
    is_chord = (row >= 0) & (quality >= 0)
    chord = np.where(is_chord, root * len(QUALITIES) + quality, 12 * len(QUALITIES))
    arrays = features, chord, np.where(is_chord, bass, -1), np.diff(chord, prepend=-1) != 0
    if (last := len(steps) - _CHORD_STEP_COUNT) >= 0:
        for start in np.clip(rng.integers(-12, last + 12, 3), 0, last):
            yield tuple(array[start : start + _CHORD_STEP_COUNT].copy() for array in arrays)


def iter_melody_examples(corpus: Corpus, rng: np.random.Generator) -> Iterator[Example]:
    """Features (SEQUENCE_LENGTH, feature_count), and whether each note is melody.

    A score's melody is taken to be the top line of its upper staff.
    """
    kind, count = rng.random(), 3 * SEQUENCE_LENGTH
    if kind < 0.45 and (song := corpus.draw_song(rng, pop_share=1)).midi:
        notes, velocity, is_melody = _load_pop_notes(song)
        rows = crop_labels(np.arange(len(notes)), count, rng)
        notes, is_melody = notes[rows], is_melody[rows]
        velocity = rng.uniform(0.3, 1) * velocity[rows] + rng.normal(
            0, rng.uniform(0, 8), len(rows)
        )
        notes["pitch"] += rng.integers(-4, 4)
    else:
        if kind < 0.65:
            labels, is_melody, _ = arrange_song(corpus.draw_song(rng), rng)
            notes, labels, rows = simulate_playing(labels[:count], rng, BEGINNER)
            is_melody = is_melody[rows]
        else:
            labels = crop_labels(corpus.draw_piece(rng).labels, count, rng)
            notes, labels, _ = simulate_playing(labels, rng, PIANIST)
            is_melody, ticks = labels["staff"] == 0, labels["duration"] * TICKS_PER_QUARTER
            if is_melody.any():
                upper = notes[is_melody]
                is_melody[is_melody] = _find_top_line(
                    upper["onset_tick"], upper["pitch"], ticks[is_melody]
                )
        velocity = rng.uniform(0, 22) * is_melody + rng.normal(0, rng.uniform(3, 10), len(notes))
    features = compute_melody_features(notes, velocity * (rng.random() > 0.15))
    for start in range(0, max(len(notes) - SEQUENCE_LENGTH, 0) + 1, SEQUENCE_LENGTH):
        rows = (start + np.arange(SEQUENCE_LENGTH)) % len(notes)
        yield features[rows], is_melody[rows]
