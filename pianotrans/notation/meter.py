"""Time signatures, and the tick grid on which notes are written."""

import re
from dataclasses import dataclass

from pianotrans.runtime.errors import PianotransError

TICKS_PER_QUARTER = 48  # A 64th is 3 ticks, and a triplet 32nd is 4.
TICKS_PER_WHOLE = 4 * TICKS_PER_QUARTER
NOTE_VALUES = (4, 8, 16, 32, 64)
DENOMINATORS = (1, 2, 4, 8, 16, 32)
MAX_NUMERATOR = 32


@dataclass(frozen=True)
class TimeSignature:
    """In compound time (6/8, 9/8, 12/16), a beat is three of the denominator's notes."""

    numerator: int
    denominator: int

    def __post_init__(self) -> None:
        if not is_valid_time_signature(self.numerator, self.denominator):
            raise PianotransError(
                f"time signature must have a numerator from 1 to {MAX_NUMERATOR} and a denominator "
                f"of {', '.join(map(str, DENOMINATORS))}, not {self}"
            )

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"

    @property
    def is_compound(self) -> bool:
        return self.numerator > 3 and self.numerator % 3 == 0

    @property
    def beat_count(self) -> int:
        return self.numerator // 3 if self.is_compound else self.numerator

    @property
    def bar_ticks(self) -> int:
        return self.numerator * TICKS_PER_WHOLE // self.denominator

    @property
    def beat_ticks(self) -> int:
        return self.bar_ticks // self.beat_count

    def list_beat_offsets(self, min_note_value: int | None = None) -> list[int]:
        """Return the ticks within a beat at which a note may start.

        `min_note_value` (16 for a sixteenth) also excludes the triplets that are shorter than it.
        """
        min_ticks = TICKS_PER_WHOLE // (min_note_value or NOTE_VALUES[-1])
        steps = [step for step in (min_ticks, min_ticks * 4 // 3) if self.beat_ticks % step == 0]
        return sorted({0}.union(*(range(0, self.beat_ticks, step) for step in steps)))


def is_valid_time_signature(numerator: int, denominator: int) -> bool:
    return numerator in range(1, MAX_NUMERATOR + 1) and denominator in DENOMINATORS


def parse_time_signature(text: str) -> TimeSignature:
    """Parse text such as "6/8"."""
    match = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", str(text))
    if not match:
        raise PianotransError(f"time signature must be written like 3/4 or 6/8, not {text!r}")
    return TimeSignature(int(match[1]), int(match[2]))
