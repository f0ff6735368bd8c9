"""One `<note>` element with a pitch, before ties are merged. Times are in quarter notes."""

from dataclasses import dataclass, field

POSITION_DECIMALS = 6
POSITION_TOLERANCE = 1e-4


@dataclass(eq=False, slots=True)
class WrittenNote:
    """`onset` and `end` are relative to the measure until `lay_out_bars` makes them absolute."""

    onset: float
    end: float
    pitch: int
    step: str
    alter: int
    staff: int
    voice: int
    measure_index: int
    is_grace: bool
    is_chord_member: bool  # True for all notes of a chord but the first.
    is_visible: bool
    is_optional: bool
    part_index: int = 0
    id: str = ""
    grace_rank: int = 0
    # Tags of ties and ornaments, and (tag, type) of those with a type, such as ("tie", "start").
    marks: set[str | tuple[str, str]] = field(default_factory=set)

    def to_row(self) -> tuple:
        """Return a SCORE_NOTE_DTYPE row."""
        onset, end = round(self.onset, POSITION_DECIMALS), round(self.end, POSITION_DECIMALS)
        return (
            *(self.id, onset, end - onset, self.pitch, self.grace_rank, self.staff, self.voice),
            *(self.step, self.alter, self.is_optional, self.part_index),
        )
