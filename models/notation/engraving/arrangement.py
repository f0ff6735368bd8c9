"""Easy piano arrangements of songs, and finger exercises. The corpus has few scores like them."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.dataset import LABEL_DTYPE
from models.notation.engraving.lead_sheets import Song
from pianotrans.notation.engraving.chord_qualities import QUALITIES

# A left-hand pattern is its weight, its step in beats (None for one step a chord), and a token for
# each step: a rest (.), the bass (b), with its fifth (5) or octave (8), the fifth below it (f), the
# chord (c), its two upper notes (u), its lowest, middle or highest note (l, m, h), the fifth (F),
# octave (O) or tenth (T) above the bass, or a continuation (-).
_PATTERNS = (
    (7, None, "c"),
    (2, None, "b"),
    (1.5, None, "5"),
    (1, None, "8"),
    (2.5, 2, "c"),
    (1, 2, "b"),
    (1, 2, "bu"),
    (0.7, 2, "bF"),
    (1.2, 1, "c"),
    (1.2, 1, "bu*"),
    (1.2, 1, "bcfc"),
    (0.6, 1, "8c*"),
    (0.8, 1, "c."),
    (0.8, 1, "b."),
    (0.5, 1, "c..."),
    (0.5, 1, "b..."),
    (0.5, 1, "b.c."),
    (0.4, 1, ".c*"),
    (1, 1, "lmhm"),
    (0.6, 1, "lmh-"),
    (0.8, 1, "bFO-"),
    (0.6, 1, "b--F"),
    (1.2, 0.5, "lhmh"),
    (0.5, 0.5, "lmhm"),
    (1, 0.5, "bFOFTFOF"),
    (1, 0.5, "bFOT----"),
    (0.6, 0.5, "bFO-"),
    (0.5, 0.5, "b--F--O-"),
    (0.5, 0.5, "b--bb---"),
    (0.4, 0.5, "bc"),
    (0.3, 0.5, "bO"),
    (0.3, 0.25, "bFOT------------"),
)
_SECTION_BAR_COUNT = 8
_UNACCOMPANIED_SHARE = 0.12
_MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
Row = tuple[float, float, int, int, bool]  # Onset, duration, pitch, staff and staccato.


def arrange_song(song: Song, rng: np.random.Generator) -> tuple[NDArray, NDArray, NDArray]:
    """The labels of an arrangement in order of onset, which of them are melody, and its harmony."""
    melody, harmony = song.melody.copy(), song.harmony.copy()
    shift = round(
        rng.choice([65, 66, 67, 69, 72, 76]) + rng.normal(0, 1.5) - melody["pitch"].mean()
    )
    melody["pitch"] += shift
    melody["staff"], melody["fifths"] = 0, (melody["fifths"].astype(int) + 7 * shift + 5) % 12 - 5
    for name in ("root", "bass"):
        harmony[name] = (harmony[name] + shift) % 12
    rows: list[Row] = []
    if rng.random() > _UNACCOMPANIED_SHARE:
        rows += _add_inner_notes(melody, harmony, rng)
        rows += _make_left_hand(melody, harmony, rng)
    rows = [row for row in rows if row[1] > 0.01]  # Rounding can put a step on its bar's end.
    added = np.zeros(len(rows), LABEL_DTYPE)
    if rows:
        for name, column in zip(
            ("onset", "duration", "pitch", "staff", "is_staccato"), np.array(rows).T, strict=True
        ):
            added[name] = column
        nearest = melody[np.maximum(np.searchsorted(melody["onset"], added["onset"]) - 1, 0)]
        for name in ("numerator", "denominator", "fifths"):
            added[name] = nearest[name]
        offset = nearest["bar_offset"] + added["onset"] - nearest["onset"] + 1e-4
        added["bar_offset"] = offset % (4 * nearest["numerator"] / nearest["denominator"]) - 1e-4
    labels = np.r_[melody, added]
    order = np.argsort(labels["onset"], kind="stable")
    return labels[order], order < len(melody), harmony


def _list_pitch_classes(chord: np.void) -> list[int]:
    return [(chord["root"] + x) % 12 for x in QUALITIES[chord["quality"]].semitones]


def _add_inner_notes(melody: NDArray, harmony: NDArray, rng: np.random.Generator) -> list[Row]:
    """Chord notes or an octave under the melody, with its values."""
    style = rng.choice(["none", "strong", "all", "octave"], p=[0.62, 0.26, 0.07, 0.05])
    if style == "none" or melody["pitch"].mean() < 68:
        return []
    rows, count = [], rng.integers(1, 3)
    chords = harmony[np.maximum(np.searchsorted(harmony["start"], melody["onset"] + 0.51) - 1, 0)]
    fields = melody[["onset", "duration", "pitch", "bar_offset"]].tolist()
    for (onset, duration, pitch, offset), chord in zip(fields, chords, strict=True):
        if style == "octave":
            rows.append((onset, duration, pitch - 12, 0, False))
        elif style == "all" or offset % 2 == 0 or duration >= 1.5:
            classes = _list_pitch_classes(chord)
            below = [x for x in range(pitch - 3, max(pitch - 10, 54), -1) if x % 12 in classes]
            rows += [(onset, duration, x, 0, False) for x in below[:count]]
    return rows


def _make_left_hand(melody: NDArray, harmony: NDArray, rng: np.random.Generator) -> list[Row]:
    numerator, denominator = melody[["numerator", "denominator"]][len(melody) // 2].item()
    bar_length = 4 * numerator / denominator
    beat_length = 0.5 if denominator == 8 else 1
    first_bar = melody["onset"][0] - melody["bar_offset"][0]
    first_bar += bar_length * (melody["bar_offset"][0] > bar_length / 2 - 0.01)
    bar_edges = np.arange(first_bar, melody["onset"][-1] + bar_length + 1e-3, bar_length)
    weights = np.array([weight for weight, *_ in _PATTERNS])
    patterns = rng.choice(len(_PATTERNS), rng.integers(1, 4), p=weights / weights.sum())
    top = min(int(np.quantile(melody["pitch"], 0.05)) + rng.choice([-3, -2, -1, 0, 0, 0, 2]), 67)
    lowest_bass = rng.choice([36, 40, 43, 46])
    is_inverted, is_staccato = rng.random(2) < (0.6, 0.6)
    rows: list[Row] = []
    for bar, (start, end) in enumerate(pairwise(bar_edges.tolist())):
        if bar % _SECTION_BAR_COUNT == 0:
            section_pattern = _PATTERNS[rng.choice(patterns)]
        _, step, tokens = section_pattern
        if rng.random() < 0.07 or end == bar_edges[-1]:  # Arrangers vary a bar at a cadence.
            _, step, tokens = _PATTERNS[rng.choice([0, 1, 5, 14, 18])]
        if step == 2 and numerator % 3 == 0:
            step = None if numerator == 3 else 3
        changes = harmony["start"][(harmony["start"] > start) & (harmony["start"] < end)]
        starts = np.arange(start, end, step * beat_length) if step else np.union1d(start, changes)
        edges = [*starts.tolist(), end]
        chord_indices = np.searchsorted(harmony["start"], np.add(edges[:-1], 0.01)) - 1
        if tokens.endswith("*"):  # The second token fills a bar of three beats.
            tokens = tokens[0] + tokens[1] * (2 if numerator % 3 == 0 else 1)
        sequence = [tokens[index % len(tokens)] for index in range(len(edges) - 1)]
        for index, (token, chord_index) in enumerate(zip(sequence, chord_indices, strict=True)):
            if token in ".-" or chord_index < 0 or harmony["quality"][chord_index] < 0:
                continue
            stop = next(i for i in range(index + 1, 99) if sequence[i : i + 1] != ["-"])
            is_short = bool(is_staccato and sequence[stop : stop + 1] == ["."])
            rows += [
                (edges[index], edges[stop] - edges[index], pitch, 1, is_short)
                for pitch in _voice_chord(
                    harmony[chord_index], token, top, lowest_bass, is_inverted
                )
            ]
    return rows


def _voice_chord(chord: np.void, token: str, top: int, lowest: int, is_inverted: bool) -> list[int]:
    """The pitches of a pattern's `token`. Chords lie under `top`, and the bass from `lowest` up."""
    classes = _list_pitch_classes(chord)
    third, fifth = classes[1:3]
    if len(classes) == 4 and (is_inverted or top % 2):
        del classes[2]
    floor = top - 11 if is_inverted else top - 16 + (chord["bass"] - top + 16) % 12
    close = sorted(floor + (x - floor) % 12 for x in classes)
    bass = lowest + (chord["bass"] - lowest) % 12
    low_bass = bass - 12 * (bass + 16 > top + 2)
    above = low_bass + 3 + (fifth - low_bass - 3) % 12
    pitches = {
        "b": [bass],
        "5": [bass, bass + 3 + (fifth - bass - 3) % 12],
        "8": [low_bass, low_bass + 12],
        "f": [bass - (bass - fifth) % 12],
        "c": close,
        "u": close[-2:],
        "l": close[:1],
        "m": close[1:2],
        "h": close[-1:],
        "F": [above + bass - low_bass],
        "O": [bass + 12],
        "T": [bass + 13 + (third - bass - 13) % 12 if low_bass == bass else bass + 12],
    }
    return pitches[token]


def make_exercise(rng: np.random.Generator) -> NDArray[np.void]:
    """Scales or arpeggios for both hands, in parallel or contrary motion."""
    steps = _MAJOR_SCALE if rng.random() < 0.7 else _MAJOR_SCALE[[0, 2, 4]]
    value, parts, start = rng.choice([1, 0.5, 0.5, 0.25, 0.25]), [], 0.0
    while start < 100 * value:
        octave_count, tonic = rng.integers(1, 5), rng.integers(31, 58)
        tonic = min(tonic, 90 - 12 * octave_count)
        rising = np.arange(octave_count * len(steps) + 1)
        degrees = np.r_[rising, rising[-2::-1]]
        is_contrary = octave_count < 3 and tonic > 47 and rng.random() < 0.4
        distance = rng.choice([1, 1, 1, 2]) * len(steps)
        for staff, line in enumerate((degrees + distance, -degrees if is_contrary else degrees)):
            part = np.zeros(len(line), LABEL_DTYPE)
            part["pitch"] = tonic + 12 * (line // len(steps)) + steps[line % len(steps)]
            part["onset"], part["duration"] = start + value * np.arange(len(line)), value
            part["duration"][-1], part["staff"] = 4 - part["onset"][-1] % 4, staff
            parts.append(part)
        start = float(part["onset"][-1] + part["duration"][-1])
    labels = np.sort(np.concatenate(parts), order="onset")
    labels["bar_offset"], labels["numerator"], labels["denominator"] = labels["onset"] % 4, 4, 4
    return labels
