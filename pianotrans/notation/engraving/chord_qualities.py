"""The kinds of chord that chord symbols name, and a symbol's text."""

from typing import NamedTuple

from pianotrans.music.spelling import SpelledPitch


class Quality(NamedTuple):
    """`fifths` has each chord note's distance from the root on the line of fifths."""

    label: str  # In Harte's syntax.
    suffix: str  # As printed after the root.
    kind: str  # In MusicXML.
    fifths: tuple[int, ...]

    @property
    def semitones(self) -> list[int]:
        return [7 * fifths % 12 for fifths in self.fifths]


QUALITIES = (
    Quality("maj", "", "major", (0, 4, 1)),
    Quality("min", "m", "minor", (0, -3, 1)),
    Quality("7", "7", "dominant", (0, 4, 1, -2)),
    Quality("min7", "m7", "minor-seventh", (0, -3, 1, -2)),
    Quality("maj7", "maj7", "major-seventh", (0, 4, 1, 5)),
    Quality("sus4", "sus4", "suspended-fourth", (0, -1, 1)),
    Quality("sus2", "sus2", "suspended-second", (0, 2, 1)),
    Quality("dim", "dim", "diminished", (0, -3, -6)),
    Quality("hdim7", "m7♭5", "half-diminished", (0, -3, -6, -2)),
    Quality("dim7", "dim7", "diminished-seventh", (0, -3, -6, -9)),
    Quality("aug", "aug", "augmented", (0, 4, 8)),
)
_DEGREES = "1 b2 2 b3 3 4 b5 5 b6 6 b7 7".split()  # Harte's, by semitones above the root.


class ChordSymbol(NamedTuple):
    """`root` and `bass` are indices on the line of fifths. No `quality` means no chord."""

    root: int = 0
    quality: Quality | None = None
    bass: int = 0

    @property
    def text(self) -> str:
        """As printed, such as F♯m7/A."""
        if not self.quality:
            return "N.C."
        root, bass = (SpelledPitch.from_fifths(0, x).printed_name for x in (self.root, self.bass))
        return root + self.quality.suffix + f"/{bass}" * (bass != root)

    @property
    def label(self) -> str:
        """In Harte's syntax, such as F#:min7/b3."""
        if not self.quality:
            return "N"
        semitones = 7 * (self.bass - self.root) % 12
        degree = "#5" if (semitones, self.quality.label) == (8, "aug") else _DEGREES[semitones]
        root = SpelledPitch.from_fifths(0, self.root).class_name
        return f"{root}:{self.quality.label}" + f"/{degree}" * (semitones > 0)
