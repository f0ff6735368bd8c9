"""Generated lead sheets: plain tunes in four-bar phrases, blues choruses and finger exercises."""

import numpy as np
from numpy.random import Generator

from models.notation.corpus import BEAT_DTYPE, NOTE_DTYPE, Piece
from models.notation.score_events import Mark

# A melody's bar has one character for each equal part: a note (x), a tie (-) or a rest (.).
# Each metre has its share of the tunes, the bars within a phrase, and the bars that end one.
_RHYTHMS = {
    (4, False): (
        0.47,
        "xxxx xxxx xxxx xxxx xxxx xxx- xxx- x-xx x-xx xx x--x x--xx-x- x--xx--- x-x-x--x x--xx--x "
        "x-xxx-x- x-x-xxx- x-x-x-xx xxx-xxx- xxxxx-x- x-xxx-xx xxxxxxxx x-x-xxxx x---x-xx xx-x "
        ".xxx x---x--xx---x--x x--xx---x--xx--- x x-----xx xxxxx---",
        "x x x xxx- xxx- xx x--x x--. x--xx--- x-xx x-.x",
    ),
    (3, False): (
        0.3,
        "xxx xxx xxx xxx x-x x-x x-x x x xx- x--xx- x--xx- x-xxx- x-x-xx x---xx xxx-x- x-xxxx "
        "xxxxxx x--xxx x--xx---x--- x---x---x--x",
        "x x x x-x x-x x-. xx- xx.",
    ),
    (2, False): (
        0.11,
        "xx xx xxxx xxxx x-xx x-xx xxx- x--x x-xxx-x- xxxxx-x- x--xx-x- x-x-xxxx",
        "x x xxx- xx x--x x.",
    ),
    (2, True): (
        0.12,
        "x-xx-x x-xx-x x-xx-x xxxx-x x-xxxx xxxxxx xxxx-- x--x-x x-xx-- x--xxx xx x--xx-x----- "
        "x--xx-x---x-",
        "x x x--x-- x--x-x x-xx-- x----x",
    ),
}
# The positions of an upbeat's notes, in beats before the downbeat.
_SIMPLE_UPBEATS: list[list[float]] = [*[[]] * 9, [1], [1], [1], [1, 0.5], [1, 0.25], [0.5]]
_UPBEATS: dict[tuple[int, bool], list[list[float]]] = {
    (4, False): [*_SIMPLE_UPBEATS, [2, 1]],
    (3, False): [*_SIMPLE_UPBEATS, [2, 1]],
    (2, False): [*_SIMPLE_UPBEATS, [1]],
    (2, True): [[], [], [1 / 3]],
}
_OFF_BEAT_RHYTHMS = (
    ".xxxxxxx .xxx-x-- xxxx-x-- xx-xx--- x--x---- xxxxxx-- ..xxxx-x xx-x-x-- -xxxx--- ---xxxxx "
    "x--x--x- xxxxxxxx x-xx-xx- x-----xxxx-x x-x-xx-x .x-xxx-x"
)
_FORMS = "AB AA AABA AABA ABAB ABAC ABA AABB ABCD AABBCB".split()
_PROGRESSIONS = (  # Scale degrees of the roots in four bars.
    "0040 0340 0044 0304 0034 0440 4440 3040 0534 0453 5304 0514 0345 3344 0140 0004 4040 5140"
).split()
_BLUES_ROOTS = np.array([0, 0, 0, 0, 5, 5, 0, 0, 7, 5, 0, 0])
_MAJOR, _MINOR, _BLUES = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 6, 7, 10)
Row = tuple[float, float, int, int]  # Position, duration, pitch and marks.


def compose_piece(generator: Generator) -> Piece:
    """Return a new song. Its collection is "tune", "blues" or "exercise"."""
    kind = str(generator.choice(["tune", "blues", "exercise"], p=[0.82, 0.13, 0.05]))
    index = generator.choice(len(_RHYTHMS), p=[share for share, *_ in _RHYTHMS.values()])
    meter = list(_RHYTHMS)[index] if kind == "tune" else (4, False)
    compose = {"tune": _compose_tune, "blues": _compose_blues, "exercise": _compose_exercise}[kind]
    rows = np.array(sorted(compose(meter, generator)))
    notes = np.zeros(len(rows), NOTE_DTYPE)
    notes["position"], notes["duration"], notes["pitch"], notes["marks"] = rows.T.round(5)
    beats = np.zeros(meter[0] * (int(rows[-1, 0]) // meter[0] + 1), BEAT_DTYPE)
    beats[:] = 0, *meter, 8 if meter[1] else 4, 0.6
    beats["index"] = np.arange(len(beats)) % meter[0]
    return Piece(f"{kind}/", notes, beats, np.zeros((0, 2)), "", False, kind)


def _get_pitch(scale: tuple[int, ...], degree: int) -> int:
    return 12 * (degree // len(scale)) + scale[degree % len(scale)]


def _parse_rhythm(bars: list[str], beat_count: int) -> list[tuple[float, float]]:
    """Return the position and the duration of each note in `bars`."""
    events = [
        (beat_count * (bar + index / len(text)), token)
        for bar, text in enumerate(bars)
        for index, token in enumerate(text)
        if token != "-"
    ]
    ends = [position for position, _ in events[1:]] + [beat_count * len(bars)]
    return [(x, end - x) for (x, token), end in zip(events, ends, strict=True) if token == "x"]


def _compose_tune(meter: tuple[int, bool], generator: Generator) -> list[Row]:
    beat_count, scale = meter[0], _MAJOR if generator.random() < 0.8 else _MINOR
    inner_bars, last_bars = (text.split() for text in _RHYTHMS[meter][1:])
    if meter == (4, False) and generator.random() < 0.15:
        inner_bars += 3 * _OFF_BEAT_RHYTHMS.split()
    vocabulary = generator.choice(inner_bars, generator.integers(1, 5))
    upbeats = _UPBEATS[meter]
    upbeat = upbeats[generator.integers(len(upbeats))]
    repeat_odds, phrases = generator.choice([0.3, 0.6, 2]), {}
    form = _FORMS[generator.integers(len(_FORMS))]
    for name in sorted(set(form)):
        bars = generator.choice(vocabulary, 4).tolist()
        if generator.random() < 0.5:  # Two halves with one rhythm.
            bars[1:3] = generator.choice([bars[1], generator.choice(last_bars)]), bars[0]
        bars[3] = generator.choice(last_bars)
        if generator.random() < 0.12:  # The last note is tied over a bar line.
            bars[2:] = generator.choice(["x", bars[3]]), "-"
        roots = [int(x) for x in generator.choice(_PROGRESSIONS)]
        roots[3] = roots[2] = 0 if bars[3] == "-" else roots[2]
        roots[3] = 0 if name == form[-1] or bars[3] == "-" else generator.choice([0, 4, 4])
        end = 4 * beat_count - max(upbeat, default=0)
        rhythm = [(-x, x - y) for x, y in zip(upbeat, [*upbeat[1:], 0], strict=False)]
        rhythm += [(x, min(y, end - x)) for x, y in _parse_rhythm(bars, beat_count) if x < end]
        degree, step, rows = int(generator.choice([0, 2, 4])), 0, []
        for position, duration in rhythm:
            steps = np.arange(-4, 5)
            odds = np.array([0.1, 0.15, 0.4, 1, repeat_odds, 1, 0.4, 0.2, 0.15])
            odds[step + 4] *= 1 + (abs(step) == 1)
            is_chord_tone = (
                degree + steps - roots[max(int(position // beat_count), 0)]
            ) % 7 % 2 == 0
            is_chord_tone &= (degree + steps - roots[max(int(position // beat_count), 0)]) % 7 < 5
            odds *= np.where(
                is_chord_tone, 1.5 + 6 * (position % beat_count == 0) + 3 * (duration > 1), 1
            )
            odds *= np.exp(-(((degree + steps - 2.5) / 4) ** 2))
            odds[4] *= 1 if position % beat_count else 0.4
            step = int(steps[np.searchsorted(np.cumsum(odds), generator.random() * odds.sum())])
            degree += step
            rows.append((position, duration, 64 + _get_pitch(scale, degree), int(Mark.VOCAL)))
        for bar, root in enumerate(roots):
            tones = [40 + _get_pitch(scale, root + x) for x in (0, 2, 4)]
            rows += [(bar * beat_count, 1, pitch, int(Mark.HARMONY)) for pitch in tones]
        phrases[name] = rows
    return [
        (position + beat_count * (4 * index + bool(upbeat)), *rest)  # type: ignore[misc]
        for index, name in enumerate(form)
        for position, *rest in phrases[name]
    ]


def _compose_blues(meter: tuple[int, bool], generator: Generator) -> list[Row]:
    roots = np.tile(_BLUES_ROOTS, generator.integers(1, 3))
    roots[1::12] = generator.choice([0, 5])
    riffs = []
    for _ in range(generator.integers(1, 4)):
        bars = generator.choice(_OFF_BEAT_RHYTHMS.split(), 2).tolist()
        bars[1] = generator.choice([bars[1], "-", "x-..", "xx--...."])
        rhythm = _parse_rhythm(bars, meter[0])
        degrees = np.cumsum(generator.choice([-2, -1, -1, 0, 1, 1, 2], len(rhythm))) + 3
        riffs.append(
            [(*x, 64 + _get_pitch(_BLUES, d)) for x, d in zip(rhythm, degrees, strict=True)]
        )
    rows: list[Row] = []
    for bar, root in enumerate(roots.tolist()):
        rows += [(4 * bar, 1, 40 + root + x, int(Mark.HARMONY)) for x in (0, 4, 7, 10)]
        if bar % 2 == 0:
            riff = riffs[generator.integers(len(riffs)) if bar % 12 > 5 else 0]
            rows += [(4 * bar + x, duration, pitch, int(Mark.VOCAL)) for x, duration, pitch in riff]
    return rows


def _compose_exercise(meter: tuple[int, bool], generator: Generator) -> list[Row]:
    """A scale, an arpeggio or a rising five-finger figure, in one hand or in octaves."""
    span = int(generator.choice([4, 7, 7, 14, 14, 21, 28]))
    degrees = np.tile(span - abs(np.arange(2 * span) - span), max(28 // span // 2, 1))
    if generator.random() < 0.35:
        figure = np.r_[0, generator.permutation([2, 3, 4, 5, 4, 3, 2])]
        degrees = (np.arange(generator.integers(7, 15))[:, None] + figure).ravel()
    scale = _MAJOR if generator.random() < 0.8 or span > 14 else (0, 4, 7)
    duration, rows = generator.choice([0.25, 0.5, 0.5, 0.5]), []
    for shift, marks in [(0, 0), (-12, int(Mark.LEFT_HAND))][: generator.integers(1, 3)]:
        pitches = [48 + shift + _get_pitch(scale, degree) for degree in [*degrees.tolist(), 0]]
        rows += [(i * duration, duration, pitch, marks) for i, pitch in enumerate(pitches[:-1])]
        rows.append((len(degrees) * duration, 2, pitches[-1], marks))
    return rows
