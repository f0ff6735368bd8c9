"""Traditional tunes and chord patterns with their written values, played steadily.

They share no code with the training recipe's arrangements and players.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.rhythm_references import LINK_DTYPE, Reference, make_reference
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.notation.meter import TICKS_PER_QUARTER, parse_time_signature

_PITCHES = {
    name: 55 + (0, 2, 4, 5, 7, 9, 10)[i % 7] + 12 * (i // 7)
    for i, name in enumerate("XYZCDEFGABcdefg")
}
_CHORDS = {
    "C": (48, 52, 55),
    "F": (41, 45, 48),
    "G": (43, 47, 50),
    "a": (45, 48, 52),
    "d": (50, 53, 57),
    "e": (40, 43, 47),
}
Row = tuple[float, float, int]  # Onset and duration in quarter notes, and pitch.


@dataclass(frozen=True)
class Tune:
    """`melody` has a letter for each note (X is G3, c is C5), then its length if that is not a
    quarter note. `chords` has a root for each whole bar, in lower case if the chord is minor.
    """

    time_signature: str
    quarters_per_minute: float
    upbeat_quarters: float
    melody: str
    chords: str


# fmt: off
TUNES = {
    "Ode to Joy": Tune("4/4", 104, 0, "E E F G G F E D C C D E E1.5 D.5 D2 E E F G G F E D C C D E D1.5 C.5 C2 D D E C D E.5 F.5 E C D E.5 F.5 E D C D X2 E E F G G F E D C C D E D1.5 C.5 C2", "CGCGCGCCGGGGCGCC"),  # noqa: E501
    "Twinkle": Tune("4/4", 96, 0, "C C G G A A G2 F F E E D D C2 G G F F E E D2 G G F F E E D2 C C G G A A G2 F F E E D D C2", "CFFGCGCGCFFC"),  # noqa: E501
    "Mary's Lamb": Tune("4/4", 112, 0, "E D C D E E E2 D D D2 E G G2 E D C D E E E E D D E D C4", "CCGCCCGC"),  # noqa: E501
    "Au clair de la lune": Tune("4/4", 100, 0, "C C C D E2 D2 C E D D C4 C C C D E2 D2 C E D D C4 D D D D Y2 Y2 D C Z Y X4 C C C D E2 D2 C E D D C4", "CCCCCCCCddGGCCCC"),  # noqa: E501
    "Frère Jacques": Tune("4/4", 108, 0, "C D E C C D E C E F G2 E F G2 G.5 A.5 G.5 F.5 E C G.5 A.5 G.5 F.5 E C C X C2 C X C2", "CCCCCCCC"),  # noqa: E501
    "London Bridge": Tune("4/4", 116, 0, "G1.5 A.5 G F E F G2 D E F2 E F G2 G1.5 A.5 G F E F G2 D2 G2 E C3", "CCGCCCGC"),  # noqa: E501
    "Lightly Row": Tune("4/4", 120, 0, "G E E2 F D D2 C D E F G G G2 G E E2 F D D2 C E G G C4 D D D D D E F2 E E E E E F G2 G E E2 F D D2 C E G G C4", "CGCCCGCCGGCCCGCC"),  # noqa: E501
    "Old MacDonald": Tune("4/4", 126, 0, "C C C X Y Y X2 E E D D C3 X C C C X Y Y X2 E E D D C4", "CFGCCFGC"),  # noqa: E501
    "Auld Lang Syne": Tune("4/4", 84, 1, "X C1.5 C.5 C E D1.5 C.5 D E C1.5 C.5 E G A3 A G1.5 E.5 E C D1.5 C.5 D E C1.5 Y.5 Y X C3", "CGCFCGFC"),  # noqa: E501
    "Oh Susanna": Tune("4/4", 132, 1, "C.5 D.5 E G G1.5 A.5 G E C1.5 D.5 E E D C D3 C.5 D.5 E G G1.5 A.5 G E C1.5 D.5 E E D D C4", "CCCGCCGC"),  # noqa: E501
    "Silent Night": Tune("3/4", 80, 0, "G1.5 A.5 G E3 G1.5 A.5 G E3 d2 d B3 c2 c G3 A2 A c1.5 B.5 A G1.5 A.5 G E3 A2 A c1.5 B.5 A G1.5 A.5 G E3 d2 d f1.5 d.5 B c3 e3 c G E G1.5 F.5 D C3", "CCCCGGCCFFCCFFCCGGCCCGC"),  # noqa: E501
    "Amazing Grace": Tune("3/4", 84, 1, "X C2 E.5 C.5 E2 D C2 Y X2 X C2 E.5 C.5 E2 D G5 E G1.5 E.5 G.5 E.5 C2 X Y1.5 C.5 C.5 Y.5 X2 X C2 E.5 C.5 E2 D C3", "CCFCCCGGCCFCCGC"),  # noqa: E501
    "God Save the King": Tune("3/4", 76, 0, "C C D Z1.5 C.5 D E E F E1.5 D.5 C D C Z C3 G G G G1.5 F.5 E F F F F1.5 E.5 D E F.5 E.5 D.5 C.5 E1.5 F.5 G A.5 F.5 E D C3", "CGaCGCCCGGCCFC"),  # noqa: E501
    "Clementine": Tune("3/4", 96, 1, "C.75 C.25 C X E.75 E.25 E C C.5 E.5 G1.5 G.5 F.5 E.5 D2 D.5 E.5 F F E.75 D.25 E C C.5 E.5 D1.5 X.5 Z.5 D.5 C2", "CCCGGCGC"),  # noqa: E501
    "Kuckuck": Tune("3/4", 126, 0, "G2 E G2 E D C D C3 D D E F2 D E E F G2 E G2 E G2 E F E D C3", "CCGCGGCCCCGC"),  # noqa: E501
    "Scarborough Fair": Tune("3/4", 108, 0, "D2 D A A A E1.5 F.5 E D4 A c d2 c A B G A5 d d2 d c2 A A G F E C2 D2 A G2 F E D C D3", "ddCddFGdddFFCdCCd"),  # noqa: E501
    "Row Your Boat": Tune("6/8", 120, 0, "C1.5 C1.5 C D.5 E1.5 E D.5 E F.5 G3 c.5 c.5 c.5 G.5 G.5 G.5 E.5 E.5 E.5 C.5 C.5 C.5 G F.5 E D.5 C3", "CCCCCCGC"),  # noqa: E501
    "Pop Goes the Weasel": Tune("6/8", 150, 0, "C C.5 D D.5 E.5 G.5 E.5 C X.5 C C.5 D D.5 E1.5 C X.5 C C.5 D D.5 E.5 G.5 E.5 C1.5 A1.5 D F.5 E1.5 C1.5", "CCCCCCFC"),  # noqa: E501
}
# fmt: on
# The lengths of the right hand's chords in a bar of 4/4, and the tempo.
PATTERNS = {
    "3+3+2": ((1.5, 1.5, 1), 76),
    "3+3+2, fast": ((1.5, 1.5, 1), 118),
    "Charleston": ((1.5, 2.5), 112),
    "3+3+3+3+2+2": ((0.75, 0.75, 0.75, 0.75, 0.5, 0.5), 84),
    "quarter, eighth, quarter": ((1, 0.5, 1, 0.5, 1), 104),
    "quarters": ((1, 1, 1, 1), 72),
}
_PROGRESSION = "CGaF" * 3


def list_tune_rows(tune: Tune, accompaniment: str) -> list[Row]:
    """`accompaniment` is "none", "chords" (one in a bar) or "beats" (a bass note, then chords)."""
    signature, rows, onset = parse_time_signature(tune.time_signature), [], -tune.upbeat_quarters
    for note in tune.melody.split():
        rows.append((onset, float(note[1:] or 1), _PITCHES[note[0]] + 12))
        onset += rows[-1][1]
    bar, beat = (x / TICKS_PER_QUARTER for x in (signature.bar_ticks, signature.beat_ticks))
    for index, name in enumerate(tune.chords if accompaniment != "none" else ""):
        bass, *upper = _CHORDS[name]
        if accompaniment == "chords" or index == len(tune.chords) - 1:
            rows += [(index * bar, bar, pitch) for pitch in (bass, *upper)]
        else:
            rows.append((index * bar, beat, bass))
            rows += [
                (index * bar + i * beat, beat, x)
                for i in range(1, signature.beat_count)
                for x in upper
            ]
    return rows


def list_pattern_rows(lengths: tuple[float, ...]) -> list[Row]:
    rows: list[Row] = []
    for index, name in enumerate(_PROGRESSION + "C"):
        onset, bass = 4.0 * index, _CHORDS[name][0]
        rows += [(onset, 4, bass - 12), (onset, 4, bass)]
        for length in lengths if index < len(_PROGRESSION) else (4,):
            rows += [(onset, length, 60 + pitch % 12) for pitch in _CHORDS[name]]
            onset += length
    return rows


def play_rows(
    name: str, rows: list[Row], time_signature: str, quarters_per_minute: float
) -> Reference:
    """Play with a tempo that drifts by 3%, 12 ms of jitter, and no accents."""
    generator, signature = np.random.default_rng(len(rows)), parse_time_signature(time_signature)
    onset, duration, pitch = np.array(sorted(rows)).T
    quarter_sec, bar = 60 / quarters_per_minute, signature.bar_ticks / TICKS_PER_QUARTER
    onset_sec = (
        2 + quarter_sec * (onset + 0.15 * np.sin(onset / 5)) + generator.normal(0, 0.012, len(rows))
    )
    release_sec = onset_sec + quarter_sec * duration * generator.uniform(0.85, 0.98, len(rows))
    notes = make_notes(onset_sec, release_sec, pitch, generator.integers(60, 80, len(rows)))
    links = np.zeros(len(rows), LINK_DTYPE)
    links[:] = 0, 0, 0, 0, signature.numerator, signature.denominator, True
    links["onset_sec"], links["pitch"], links["quarter"] = onset_sec, pitch, onset
    links["bar_quarter"] = onset // bar * bar
    return make_reference(name, notes, make_pedal(), np.sort(links, order="onset_sec"))


def play_tune(name: str, accompaniment: str) -> Reference:
    tune = TUNES[name]
    rows = list_tune_rows(tune, accompaniment)
    return play_rows(
        f"{name}, {accompaniment}", rows, tune.time_signature, tune.quarters_per_minute
    )


def play_pattern(name: str) -> Reference:
    lengths, quarters_per_minute = PATTERNS[name]
    return play_rows(name, list_pattern_rows(lengths), "4/4", quarters_per_minute)


def iter_plain_tunes() -> Iterator[Reference]:
    for name in TUNES:
        yield from (play_tune(name, x) for x in ("none", "chords", "beats"))
    yield from map(play_pattern, PATTERNS)
