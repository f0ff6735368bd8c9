"""The engraved score as plain data, which `musicxml` serializes."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import Key, SpelledPitch
from pianotrans.notation.engraving.chord_qualities import ChordSymbol
from pianotrans.notation.engraving.note_values import NoteValue
from pianotrans.notation.meter import TimeSignature

VOICE_COUNT = 2
UNWRITTEN = -1  # The staff of a note that a lead sheet leaves out.
# One row for each played note, in the order of the performance.
WrittenNotes = NDArray[np.void]
WRITTEN_NOTE_DTYPE = np.dtype(
    [
        ("onset_tick", "i8"),
        ("duration_ticks", "i8"),  # 0 for a grace note, and for the notes that a sign covers.
        ("pitch", "i8"),
        ("tonal_pitch_class", "i8"),
        ("staff", "i8"),  # The hand. A score for either hand alone has one staff.
        ("voice", "i8"),
        ("is_staccato", "?"),
        ("ornament", "U7"),
    ]
)


@dataclass(slots=True)
class Notehead:
    pitch: SpelledPitch
    id: str = ""  # "n7" for note 7 of the performance, and "n7-1" for the next one in its tie.
    has_accidental: bool = False
    name_line: int = 0  # The line of text under the staff that has its name, if positive.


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
    has_fermata: bool = False
    sign: str = ""  # "trill", "mordent" or "turn".
    upper_auxiliary: Notehead | None = None  # The notes beside the main note that `sign` implies.
    lower_auxiliary: Notehead | None = None
    shows_tuplet_number: bool = True
    stem: str = ""  # "up", "down", or empty for the renderer's choice.
    beams: tuple[str, ...] = ()  # MusicXML's beam values, from the eighth's beam on.


@dataclass(frozen=True)
class Mark:
    """A direction at `offset` ticks from the downbeat. `kind` selects its MusicXML template."""

    kind: str
    offset: int
    staff: int
    value: str = ""
    chord: ChordSymbol | None = None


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
