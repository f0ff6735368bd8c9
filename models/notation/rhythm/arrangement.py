"""Random arrangements of a piece, so that the network cannot memorize the corpus."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.notation.corpus import NOTE_DTYPE, Piece
from models.notation.score_events import Mark

_MIN_NOTE_COUNT = 50
_FIGURE_INTERVAL_SEC = (0.065, 0.24)  # The range of the time between a figuration's notes.
_FIGURE_SECTION_BEAT_COUNT = 48  # The mean length of a section with one pattern.


def arrange_piece(piece: Piece, generator: Generator) -> Piece:
    """Change the texture of `piece` at random. Its bars and harmony stay."""
    notes = piece.notes[piece.notes["marks"] & Mark.HARMONY == 0]
    is_accompaniment = notes["marks"] & Mark.VOCAL == 0
    if generator.random() < 0.5 and is_accompaniment.sum() > _MIN_NOTE_COUNT:
        notes = notes[is_accompaniment]
    piece, notes = replace(piece, notes=notes), notes.copy()
    choice = generator.random()
    if choice < 0.15 and piece.collection != "pop909-cl":
        notes = _add_figuration(notes, piece.beats, generator)
    elif choice < 0.24:
        notes = _remove_short_notes(notes, piece.beats, generator)
    elif choice < 0.28:  # One hand alone.
        notes = notes[(notes["marks"] & Mark.LEFT_HAND > 0) == (generator.random() < 0.3)]
    elif choice < 0.38:
        notes = notes[generator.random(len(notes)) > generator.uniform(0.05, 0.2)]
    for is_left, octave in ((True, -12), (False, 12)):
        is_in_hand = (notes["marks"] & Mark.LEFT_HAND > 0) == is_left
        choice = generator.random()
        if choice < 0.2:
            notes["pitch"][is_in_hand] += octave if choice < 0.14 else -octave
        elif choice < 0.27:
            doubled = notes[is_in_hand & (notes["duration"] > 0.3)]
            doubled["pitch"] += octave
            notes = np.concatenate([notes, doubled])
    notes = notes[(notes["pitch"] > 20) & (notes["pitch"] < 109)]
    if len(notes) < _MIN_NOTE_COUNT:
        return piece
    return replace(piece, notes=notes[np.argsort(notes["position"], kind="stable")])


def _remove_short_notes(notes: NDArray, beats: NDArray, generator: Generator) -> NDArray:
    """Keep the notes on beats, or also those on their first subdivision, as in easy music."""
    is_compound = beats["is_compound"][np.minimum(notes["position"].astype(int), len(beats) - 1)]
    division = np.where(is_compound, 3, generator.integers(1, 3))
    notes["duration"] = np.maximum(notes["duration"], 1 / division)
    scaled = notes["position"] * division
    return notes[abs(scaled - scaled.round()) < 0.01]


def _add_figuration(notes: NDArray, beats: NDArray, generator: Generator) -> NDArray:
    """Replace one hand, section by section, by arpeggios or tremolos on each beat's harmony."""
    beat = np.minimum(notes["position"].astype(int), len(beats) - 1)
    is_early = notes["position"] % 1 < 0.45
    chroma = np.zeros((len(beats), 12), bool)
    for offset in range(4):
        is_sounding = is_early & (notes["duration"] > offset) & (beat + offset < len(beats))
        chroma[beat[is_sounding] + offset, notes["pitch"][is_sounding] % 12] = True
    bass = np.full(len(beats), 55)
    np.minimum.at(bass, beat[is_early], notes["pitch"][is_early])
    is_edge = generator.random(len(beats)) < beats["beat_count"] / _FIGURE_SECTION_BEAT_COUNT
    section = np.cumsum(is_edge & (beats["index"] == 0))
    is_kept, figures = np.ones(len(notes), bool), []
    for index in np.unique(section):
        selected = np.flatnonzero((section == index) & chroma.any(axis=1))
        if len(selected) < 2 or generator.random() < 0.15:
            continue
        divisions = np.array(
            [3, 6, 6, 6, 9, 12, 12] if beats["is_compound"][selected[0]] else [2, 3, 4, 4, 6, 8, 8]
        )
        interval_sec = np.median(beats["period_sec"][selected]) / divisions
        low, high = _FIGURE_INTERVAL_SEC
        divisions = divisions[(interval_sec > low) & (interval_sec < high)]
        if not len(divisions):
            continue
        is_left = generator.random() < 0.55
        lowest = bass if is_left else np.full(len(beats), generator.integers(52, 80))
        figure = _make_figure(
            selected, beats, chroma, lowest, int(generator.choice(divisions)), generator
        )
        figure["marks"] = Mark.LEFT_HAND * is_left
        figure["velocity"] = 0.85 * notes["velocity"].mean()
        figures.append(figure)
        is_replaced = (section[beat] == index) & ((notes["marks"] & Mark.LEFT_HAND > 0) == is_left)
        is_kept &= ~is_replaced | (notes["duration"] >= generator.choice([1, 1, 100]))
    return np.concatenate([notes[is_kept], *figures])


def _make_figure(
    selected: NDArray,
    beats: NDArray,
    chroma: NDArray,
    lowest: NDArray,
    division: int,
    generator: Generator,
) -> NDArray:
    """Return `division` notes for each `selected` beat: a pattern of chord tones from `lowest`."""
    bar_length = division * int(beats["beat_count"][selected[0]])
    lengths = [division, division, bar_length, bar_length]
    lengths += [x // 2 for x in (division, bar_length) if x % 2 == 0 and x > 2]
    length = int(generator.choice(lengths))
    ramp = np.arange(length)
    patterns = [
        np.minimum(ramp, length - ramp),
        np.minimum(ramp, length - ramp) + 2 * (ramp % 2),
        ramp,
        length - ramp,
        abs(ramp - length // 2),
        np.cumsum(generator.choice([-2, -1, 1, 1, 2], length)),
        ramp % 2 * generator.integers(1, 4),
    ]
    pattern = patterns[generator.integers(len(patterns))]
    pattern = (pattern - pattern.min()) % 10
    beat, part = np.repeat(selected, division), np.tile(np.arange(division), len(selected))
    degree = pattern[(beats["index"][beat].astype(int) * division + part) % length]
    pitches = lowest[selected, None] + np.arange(48)
    rank = np.cumsum(chroma[selected[:, None], pitches % 12], axis=1).repeat(division, axis=0)
    figure = np.zeros(len(beat), NOTE_DTYPE)
    figure["position"], figure["duration"] = (beat + part / division).round(5), 1 / division
    figure["pitch"] = lowest[beat] + (rank > degree[:, None] % rank[:, -1:]).argmax(axis=1)
    return figure[(part > 0) | (generator.random() < 0.8)]  # Some figures start after a rest.
