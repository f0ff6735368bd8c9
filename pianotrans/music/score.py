"""A score as plain arrays. Positions are in quarter notes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import Key

SCORE_NOTE_DTYPE = np.dtype(
    [
        ("id", "O"),
        ("onset", "f8"),
        ("duration", "f8"),
        ("pitch", "i2"),
        ("grace", "i2"),  # 1 just before the main note, 2 before that, and 0 for other notes.
        ("staff", "i2"),
        ("voice", "i2"),
        ("step", "U1"),  # With `alter`, how the pitch is spelled.
        ("alter", "i2"),
        ("is_optional", "?"),  # Matched if played, but never missed: a cue note or a one-ended tie.
        ("part", "i2"),  # The index in `Score.parts`.
    ]
)
SCORE_BAR_DTYPE = np.dtype(
    [
        ("bar", "i4"),  # The printed number, which several rows can share.
        ("start", "f8"),
        ("end", "f8"),
        ("count", "i2"),  # With `unit`, the time signature.
        ("unit", "i2"),
        ("offset", "f8"),  # The position of `start` in its bar: over 0 in an upbeat or a split bar.
        ("index", "i4"),  # The row's index in `Score.bars`.
        ("movement", "i4"),  # From 1.
    ]
)
# From `onset` to `onset + duration`, any number of notes of `pitch` is expected, including none.
ORNAMENT_DTYPE = np.dtype(
    [("onset", "f8"), ("duration", "f8"), ("pitch", "i2"), ("staff", "i2"), ("part", "i2")]
)
# A written tempo, or with `is_gradual` the start of a ritardando, an accelerando or a free passage.
TEMPO_MARK_DTYPE = np.dtype([("onset", "f8"), ("is_gradual", "?")])


class Part(NamedTuple):
    """A MusicXML part, or one channel of a MIDI track."""

    name: str
    is_keyboard: bool
    track: int = 0  # The number of the MIDI track, from 1.


@dataclass(frozen=True, eq=False)
class Score:
    """Notes in order, bars with their time signatures, and (from, to) of each marked jump."""

    title: str
    notes: NDArray[np.void]
    bars: NDArray[np.void]
    jumps: list[tuple[float, float]]
    fifths: int = 0  # The first key signature.
    path: str | None = None
    is_minor: bool = False
    ornaments: NDArray[np.void] = field(default_factory=lambda: np.empty(0, ORNAMENT_DTYPE))
    fermatas: tuple[float, ...] = ()  # The sorted onsets of notes and rests with a fermata.
    key_signatures: tuple[tuple[float, Key], ...] = ()  # Sorted rows of (position, key).
    tempo_marks: NDArray[np.void] = field(default_factory=lambda: np.empty(0, TEMPO_MARK_DTYPE))
    parts: tuple[Part, ...] = (Part("", True),)

    def get_key(self, position: float) -> Key:
        """Return the key signature that is in effect at `position`."""
        keys = (key for start, key in reversed(self.key_signatures) if start <= position + 1e-4)
        return next(keys, Key(self.fifths, self.is_minor))
