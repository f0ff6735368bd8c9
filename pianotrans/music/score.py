"""A score as plain arrays. Positions are in quarter notes."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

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
        ("is_optional", "?"),  # Matched if played, but never missed: a cue note or a doubtful tie.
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
    ]
)
# From `onset` to `onset + duration`, any number of notes of `pitch` is expected, including none.
ORNAMENT_DTYPE = np.dtype([("onset", "f8"), ("duration", "f8"), ("pitch", "i2"), ("staff", "i2")])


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
