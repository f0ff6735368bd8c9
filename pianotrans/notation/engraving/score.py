"""The engraved score as plain data, which `musicxml` serializes."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import Key, SpelledPitch
from pianotrans.notation.engraving.note_values import NoteValue
from pianotrans.notation.meter import TimeSignature

STAFF_COUNT = VOICE_COUNT = 2
# One row for each played note, in the order of the performance.
WrittenNotes = NDArray[np.void]
WRITTEN_NOTE_DTYPE = np.dtype(
    [
        ("onset_tick", "i8"),
        ("duration_ticks", "i8"),  # 0 for a grace note, and for the notes that a trill sign covers.
        ("pitch", "i8"),
        ("tonal_pitch_class", "i8"),
        ("staff", "i8"),
        ("voice", "i8"),
        ("is_staccato", "?"),
    ]
)


@dataclass(slots=True)
class Notehead:
    pitch: SpelledPitch
    has_accidental: bool = False


@dataclass(slots=True)
class Symbol:
    """A chord or a rest with one note value. A rest has no noteheads."""

    value: NoteValue
    noteheads: list[Notehead] = field(default_factory=list)
    grace_notes: list["Symbol"] = field(default_factory=list)
    starts_tie: bool = False
    stops_tie: bool = False
    is_hidden: bool = False
    is_staccato: bool = False
    is_rolled: bool = False
    trill_pitch: Notehead | None = None  # The upper note of its trill.
    shows_triplet_number: bool = True
    stem: str = ""  # "up", "down", or empty for the renderer's choice.
    beams: tuple[str, ...] = ()  # MusicXML's beam values, from the eighth's beam on.


@dataclass(frozen=True)
class Mark:
    """A direction at `offset` ticks from the downbeat. `kind` selects its MusicXML template."""

    kind: str
    offset: int
    staff: int
    value: str = ""


@dataclass
class Measure:
    """`voices[staff]` maps a voice to its symbols. An upbeat has a positive `first_offset`."""

    number: int
    downbeat_tick: int
    first_offset: int
    time_signature: TimeSignature
    key: Key
    voices: list[dict[int, list[Symbol]]] = field(default_factory=lambda: [{}, {}])
    marks: list[Mark] = field(default_factory=list)

    @property
    def start_tick(self) -> int:
        return self.downbeat_tick + self.first_offset

    @property
    def end_tick(self) -> int:
        return self.downbeat_tick + self.time_signature.bar_ticks
