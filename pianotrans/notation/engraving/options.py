"""What the user chooses about a score's content."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral

from pianotrans.music.spelling import Key, SpelledPitch
from pianotrans.runtime.errors import PianotransError

MAX_TRANSPOSITION = 48
_PITCH_PATTERN = re.compile(r"([A-Ga-g])([#♯b♭]?)([0-8])")


@dataclass(frozen=True)
class EngravingOptions:
    """Keys and pitches describe the performance as played, before `transpose`.

    Attributes:
        key: The key of the whole piece.
        split_pitch: The lowest pitch of the right hand.
        hands: 1 (right) or 2 (left) by note index. It overrides every other rule.
    """

    key: Key | None = None
    min_note_value: int | None = None
    transpose: int = 0
    max_voices: int = 2
    split_pitch: int | None = None
    hands: Mapping[int, int] = field(default_factory=dict)
    has_chord_symbols: bool = False
    is_lead_sheet: bool = False
    has_note_names: bool = False
    has_pedal: bool = True
    has_dynamics: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.transpose, Integral) or abs(self.transpose) > MAX_TRANSPOSITION:
            raise PianotransError(
                f"transpose must be a whole number of semitones from {-MAX_TRANSPOSITION} to "
                f"{MAX_TRANSPOSITION}, not {self.transpose!r}"
            )
        if self.max_voices not in (1, 2):
            raise PianotransError(f"max_voices must be 1 or 2, not {self.max_voices!r}")
        for index, hand in self.hands.items():
            if not isinstance(index, Integral) or index < 0 or hand not in (1, 2):
                raise PianotransError(
                    "hands must map note indices to 1 (right) or 2 (left), "
                    f"not {index!r} to {hand!r}"
                )


def parse_split(split: str | int) -> int:
    """Parse a note name such as C4 or F#3, or a MIDI pitch."""
    text = str(split).strip()
    if match := _PITCH_PATTERN.fullmatch(text):
        alter = {"": 0, "#": 1, "♯": 1}.get(match[2], -1)
        return SpelledPitch(match[1].upper(), alter, int(match[3])).pitch
    if re.fullmatch("[0-9]{1,3}", text) and int(text) < 128:
        return int(text)
    raise PianotransError(f"split must be a note such as C4 or F#3, or a MIDI pitch, not {split!r}")
