"""Accompaniment patterns over the harmony of a song."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.notation.corpus import NOTE_DTYPE, Piece
from models.notation.score_events import Mark

# A pattern has one character for each equal part of a bar: a rest (.), a continuation (-), the
# bass (b), the fifth under it (f), the chord (c), bass and chord (a), bass and fifth (p), bass and
# sixth (s), the sixth or seventh alone (x, y), or a tone of the rising arpeggio (0 to 5).
# The keys are the beats in a bar, and whether they are compound.
PLAIN_PATTERNS = {
    (4, False): "c c c c b b p a cc cc bb bf bc b2 p- c. c... b... c.c. b.c. bcfc bcfc bcbc bccc "
    "cccc bbbb aaaa .c.c .ccc bc-- bc-c 0212 0121 012- 023- 0232 0--2 c--c b--f 02120212 02120212 "
    "01210121 02324232 0234---- 023-023- 0232---- 01234321 bcfcbcfc cccccccc 03030303 b-ccf-c- "
    "0212021202120212 023432023432 0234------------",
    (3, False): "c c c c b b p a bcc bcc bcc bcc bcc bc- bc- bc. b.c c-- c.. c-c b-f ccc .cc .c- "
    "012 012 023 021 02- 021212 023432 0234-- 012321 b-ccc- cccccc 012121012121",
    (2, False): "c c b p a cc bc bc bf 02 c. b. .c bcfc bcfc bcbc bccc 0212 0212 0121 012- cccc "
    ".c.c 02120212 0234---- 012321",
    (2, True): "c c b a cc cc bb bf bc c..c.. b..c.. b-cf-c b.cf.c bccfcc bccbcc 012012 023023 "
    "023432 012321 0234-- 012--- c-cc-c cccccc .cc.cc 023432023432",
    (3, True): "c b bcc ccc 012012012 023432--- b-cc-cc-c",
    (4, True): "c cc bcfc cccc 012012012012 023432023432 bcccccfccccc b-cc-cf-cc-c",
}
SYNCOPATED_PATTERNS = {
    (4, False): "c--c--c- c--c--c- c--c--c- a--a--a- c--c---- c--cc--- c--c-c-- c-cc-cc- c-c--c-- "
    "b--cf-c- b--bf--f b--c--c- 0--2--3- 02302302 .c.c.c.c cc-cc-c- cc-c-c-c c-c-cc-c c----c-- "
    "c--c--c-c--c--c- c--c--c--c--c-c- c--c--c---c-c--- c---c--c-c--c--- c--c--c---------",
    (3, False): "c--c-- c--cc- cc-cc- b-cc-- 02-3-2",
    (2, False): "c--c--c- b--cf-c- cc-c c--c",
}
SWING_PATTERNS = {
    (4, False): "ppssppss ppssppss ppssppss psps pppp 012x 012xyx21 00112221 0122 0123 0212 bcfc "
    "bcfc cccc c--c---- c--c.... ...c...c .c.c c cc bf bbbbbbbb",
    (3, False): "bcc c--c-- c 012",
}
_SECTION_BAR_COUNTS = 4, 8, 8, 16, 100, 100, 100
Row = tuple[float, float, int]  # Position, duration and pitch.


def estimate_harmony(piece: Piece) -> list[tuple[int, ...]]:
    """Return the chord of each beat: its bass pitch class, then the intervals above that.

    Chord symbols give it where there are any, and otherwise each half bar's lowest and longest
    notes do.
    """
    notes, beats = piece.notes, piece.beats
    is_symbol = notes["marks"] & Mark.HARMONY > 0
    segment = np.arange(len(beats))
    if is_symbol.any():
        notes = notes[is_symbol]
    else:
        segment = np.cumsum(beats["index"] % np.where(beats["beat_count"] == 3, 3, 2) == 0)
    index = segment[
        np.minimum((notes["position"] + 0.5 * is_symbol.any()), len(beats) - 1).astype(int)
    ]
    chroma, bass = np.zeros((segment[-1] + 1, 12)), np.full(segment[-1] + 1, 128)
    np.add.at(chroma, (index, notes["pitch"] % 12), np.minimum(notes["duration"], 2) + 1e-3)
    np.minimum.at(bass, index, notes["pitch"])
    chords = []
    chord: tuple[int, ...] = int(notes["pitch"].min()) % 12, 4, 7
    for weights, pitch in zip(chroma.tolist(), bass.tolist(), strict=True):
        ranked = sorted(range(1, 12), key=lambda interval: -weights[(pitch + interval) % 12])
        tones = [x for x in ranked[: 2 + int(is_symbol.any())] if weights[(pitch + x) % 12]]
        chord = (pitch % 12, *sorted(tones)) if len(tones) > 1 else chord
        chords.append(chord)
    return [chords[i] for i in segment]


def make_accompaniment(
    beats: NDArray,
    harmony: list[tuple[int, ...]],
    patterns: dict[tuple[int, bool], str],
    generator: Generator,
    lowest_chord_pitch: int,
) -> NDArray:
    """Return notes that play one of `patterns` in each section of bars."""
    lowest_bass_pitch = int(generator.integers(33, 46) if lowest_chord_pitch > 53 else 38)
    is_chordless = lowest_chord_pitch <= 53 and generator.random() < 0.6
    lowest_bass_pitch = lowest_chord_pitch - 3 if is_chordless else lowest_bass_pitch
    section_bar_count = generator.choice(_SECTION_BAR_COUNTS)
    held_share = generator.choice([0, 0, 0.25])  # Of the bars that end a four-bar phrase or half.
    rows: list[Row] = []
    pattern, previous_meter = "", None
    for bar, start in enumerate(np.flatnonzero(beats["index"] == 0).tolist()):
        _, beat_count, is_compound, _, period_sec = beats[start].item()
        if bar % section_bar_count == 0 or (beat_count, is_compound) != previous_meter:
            previous_meter = beat_count, is_compound
            options = patterns.get(previous_meter, PLAIN_PATTERNS[previous_meter]).split()
            options = [x for x in options if period_sec * beat_count / len(x) > 0.13] or ["c"]
            pattern = options[generator.integers(len(options))]
            if patterns is SYNCOPATED_PATTERNS and not is_compound and generator.random() < 0.35:
                pattern = "c" + "".join(generator.choice(["c", "-", "-"], 2 * beat_count - 1))
        is_held = bar % 2 == 1 and generator.random() < held_share * (1 + 2 * (bar % 4 == 3))
        bar_pattern = "c" if is_held else pattern
        step = beat_count / len(bar_pattern)
        strikes = [(i * step, token) for i, token in enumerate(bar_pattern) if token != "-"]
        chords = [harmony[min(start + i, len(harmony) - 1)] for i in range(beat_count)]
        if len(bar_pattern) == 1:  # A held chord is struck again where the harmony changes.
            strikes += [
                (i, bar_pattern) for i in range(1, beat_count) if chords[i] != chords[i - 1]
            ]
        for (offset, token), (end, _) in zip(
            strikes, [*strikes[1:], (beat_count, "")], strict=True
        ):
            chord = chords[min(int(offset + 0.5 * (end - offset > 1)), beat_count - 1)]
            pitches = _voice_token(token, chord, lowest_bass_pitch, lowest_chord_pitch)
            rows += [(start + offset, end - offset, pitch) for pitch in pitches]
    notes = np.zeros(len(rows), NOTE_DTYPE)
    notes["position"], notes["duration"], notes["pitch"] = np.reshape(rows, (-1, 3)).T.round(5)
    notes["marks"] = Mark.LEFT_HAND * (lowest_chord_pitch <= 53)
    return notes


def _voice_token(
    token: str, chord: tuple[int, ...], lowest_bass_pitch: int, lowest_chord_pitch: int
) -> list[int]:
    root, third, fifth = chord[:3]
    bass = lowest_bass_pitch + (root - lowest_bass_pitch) % 12
    if token in "ca":
        tones = [(root + x - lowest_chord_pitch) % 12 for x in (0, *chord[1:])]
        return [lowest_chord_pitch + tone for tone in tones] + [bass] * (token == "a")
    if token.isdigit():
        return [bass + (0, third, fifth, 12, 12 + third, 12 + fifth)[int(token)]]
    intervals = {"b": [0], "f": [fifth - 12], "p": [0, fifth], "s": [0, 9], "x": [9], "y": [10]}
    return [bass + interval for interval in intervals.get(token, [])]


def anticipate_beats(
    notes: NDArray, beats: NDArray, generator: Generator, share: float, shift: float
) -> NDArray:
    """Strike a `share` of the strong beats `shift` beats early, and tie them over."""
    is_moved = generator.random(len(beats) + 1) < share
    if generator.random() < 0.5:  # The same beats in every bar, or in every second bar.
        is_moved = np.resize(
            is_moved[: beats["beat_count"][0] * generator.choice([1, 2])], len(is_moved)
        )
    is_moved[:-1] &= (beats["index"] % 2 == 0) | (generator.random() < 0.3)
    is_moved[0] = False
    notes, position = notes.copy(), notes["position"]
    next_beat = np.minimum(np.ceil(position).astype(int), len(beats))
    end_beat = np.minimum(np.round(position + notes["duration"]).astype(int), len(beats))
    is_shortened = is_moved[end_beat] & (notes["duration"] > shift)
    notes["duration"] -= shift * is_shortened
    is_early = is_moved[next_beat] & (position == next_beat)
    is_covered = is_moved[next_beat] & ~is_early & (next_beat - position <= shift)
    notes["position"] -= shift * is_early
    notes["duration"] += shift * is_early
    return notes[~is_covered]
