"""Everyday piano arrangements of songs: a melody, a pattern for the other hand, or both."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.notation.corpus import Piece
from models.notation.rhythm.accompaniment import (
    PLAIN_PATTERNS,
    SWING_PATTERNS,
    SYNCOPATED_PATTERNS,
    anticipate_beats,
    estimate_harmony,
    make_accompaniment,
)
from models.notation.rhythm.excerpts import cut_bars, rescale_beats
from models.notation.score_events import Mark

# The shares of swung and of syncopated arrangements, by collection.
_STYLE_SHARES = {
    "openewld": (0.2, 0.12),
    "pop909-cl": (0, 0.5),
    "blues": (0.8, 0.05),
    "tune": (0.03, 0.15),
}
_BAR_COUNTS = 8, 8, 12, 16, 16, 16, 24, 32, 32
_MIN_COMMON_INTERVAL_SEC = 0.15


def arrange_song(piece: Piece, generator: Generator) -> Piece:
    """Return a few phrases of `piece` in a new texture, at a tempo that is usual for such music."""
    if piece.collection not in ("tune", "blues", "exercise"):
        piece = cut_bars(piece, generator, int(generator.choice(_BAR_COUNTS)))
    melody = _extract_melody(piece)
    steps = np.diff(melody["position"], append=piece.notes["position"][-1] + 1)
    is_simple = not piece.beats["is_compound"].any()
    is_duple = is_simple and (piece.beats["beat_count"] == 2).all()
    # Easy editions have a quarter-note beat, and write sixteenths in 2/4 as eighths in 4/4.
    if len(melody) and is_duple and (piece.beats["denominator"][0] == 2 or steps.mean() < 0.55):
        piece = rescale_beats(piece, 2, 4, False)
        melody, steps = _extract_melody(piece), 2 * steps
    swing_share, syncopated_share = _STYLE_SHARES.get(piece.collection, (0, 0))
    choice = generator.random() + (not is_simple) + 0.15 * (piece.beats["beat_count"][0] != 4)
    is_swung, is_syncopated = choice < swing_share, 0 <= choice - swing_share < syncopated_share
    beats = piece.beats.copy()
    beats["denominator"] = np.where(beats["is_compound"], 8, 4)
    if piece.collection != "pop909-cl":
        bpm = 72.0 if not is_simple else 125 if is_swung else 92 if is_syncopated else 102
        bpm *= 1.08 if beats["beat_count"][0] == 3 else 1
        min_period_sec = _MIN_COMMON_INTERVAL_SEC / max(np.percentile(np.r_[steps, 1], 20), 0.25)
        beats["period_sec"] = max(60 / bpm * generator.lognormal(0, 0.2), min_period_sec)
    if is_swung:  # Lead sheets write swung eighths as dotted rhythms or triplets too.
        phase = (melody["position"] % 1).round(2)
        is_late = np.isin(phase, (0.67, 0.75)) & (np.diff(melody["position"], prepend=-9) > 0.6)
        melody["position"] -= is_late * (melody["position"] % 1 - 0.5)
    piece = replace(piece, beats=beats, is_swung=is_swung, has_tempo=True, pedal=piece.pedal[:0])
    if piece.collection == "exercise":
        return piece
    notes = _make_texture(piece, melody, is_syncopated, generator)
    return replace(piece, notes=notes[np.argsort(notes["position"], kind="stable")])


def _extract_melody(piece: Piece) -> NDArray:
    """Return the highest note at each onset of the voice or, in a hymn, of the upper staff."""
    notes, marks = piece.notes, piece.notes["marks"]
    is_melody = marks & Mark.VOCAL > 0
    if not is_melody.any() and piece.collection != "pop909-cl":
        is_melody = marks & (Mark.LEFT_HAND | Mark.HARMONY) == 0
    notes = notes[is_melody & (marks & Mark.GRACE == 0)]
    notes = notes[np.lexsort((-notes["pitch"], notes["position"]))]
    melody = notes[np.diff(notes["position"], prepend=-1) > 0]
    melody["marks"] &= Mark.FERMATA | Mark.STACCATO
    melody["velocity"] = melody["deviation"] = 0
    if piece.collection == "pop909-cl":  # Its melodies were played detached.
        melody["duration"] = np.minimum(np.diff(melody["position"], append=np.inf), 3)
    return melody


def _make_texture(
    piece: Piece, melody: NDArray, is_syncopated: bool, generator: Generator
) -> NDArray:
    beats, choice = piece.beats, generator.random()
    if (is_syncopated or piece.is_swung) and len(melody) and generator.random() < 0.4:
        melody = anticipate_beats(melody, beats, generator, generator.uniform(0.1, 0.6), 0.5)
    has_melody = len(melody) > 12
    if has_melody and choice < (0.07 if is_syncopated else 0.27):
        bass = melody.copy()
        bass["pitch"], bass["marks"] = melody["pitch"] - 12, Mark.LEFT_HAND
        return np.concatenate([melody, bass]) if generator.random() < 0.15 else melody

    harmony = estimate_harmony(piece)
    patterns = SWING_PATTERNS if piece.is_swung else PLAIN_PATTERNS
    patterns = SYNCOPATED_PATTERNS if is_syncopated and generator.random() < 0.8 else patterns
    if not has_melody or choice > (0.5 if is_syncopated else 0.94):  # Chords over a bass.
        melody = make_accompaniment(
            beats, harmony, patterns, generator, int(generator.integers(55, 66))
        )
        basses = dict.fromkeys(PLAIN_PATTERNS, "b b b b p bb bf b--b")
        basses |= dict.fromkeys([(3, False), (3, True)], "b p") | {(2, True): "b bb"}
        notes = make_accompaniment(beats, harmony, basses, generator, 40)
        notes["pitch"] -= 12 * (generator.random() < 0.3)
        if generator.random() < 0.5:
            octaves = notes.copy()
            octaves["pitch"] += 12
            notes = np.concatenate([notes, octaves])
    else:
        melody["pitch"] += 12 * round((generator.uniform(65, 76) - melody["pitch"].mean()) / 12)
        notes = make_accompaniment(
            beats, harmony, patterns, generator, int(generator.integers(46, 54))
        )
        if generator.random() < 0.85:  # No introduction: an upbeat is unaccompanied.
            notes = notes[notes["position"] >= _find_first_downbeat(melody, beats)]
        if generator.random() < 0.2:  # Thirds, sixths or octaves under the longer notes.
            lower = melody[melody["duration"] >= generator.choice([0, 1, 2])]
            lower["pitch"] -= generator.choice([[3, 4], [8, 9], [12, 12]])[lower["pitch"] % 2]
            melody = np.concatenate([melody, lower])
    end = melody["position"].max(initial=0)
    if generator.random() < 0.75:  # The last bar is one chord.
        last_downbeat = int(end) - int(beats["index"][min(int(end), len(beats) - 1)])
        notes = notes[notes["position"] <= last_downbeat]
        notes["duration"][notes["position"] == last_downbeat] = beats["beat_count"][-1]
    notes = np.concatenate([melody, notes])
    if is_syncopated and generator.random() < 0.35:
        shift = 0.25 if beats["period_sec"][0] > 0.7 and generator.random() < 0.3 else 0.5
        notes = anticipate_beats(notes, beats, generator, generator.uniform(0.3, 1.2), shift)
    return notes


def _find_first_downbeat(melody: NDArray, beats: NDArray) -> int:
    """Return the start of the melody's first bar, or of the next if it starts with an upbeat."""
    first = melody["position"].min()
    index, beat_count, *_ = beats[int(first)].item()
    return int(first) - index + beat_count * (index + first % 1 >= min(beat_count / 2, 2))
