"""What the user says about the rhythm."""

from dataclasses import dataclass

from numpy.typing import NDArray

from pianotrans.notation.meter import MAX_NUMERATOR, NOTE_VALUES, TimeSignature
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range

TEMPO_RANGE_BPM = 15, 400


@dataclass(frozen=True, eq=False)
class RhythmHints:
    """Each hint that is None is estimated. In compound time, beats are dotted.

    Attributes:
        time_signature: The signature of the whole piece.
        tempo_bpm: The rough tempo, in beats a minute.
        upbeat_beats: The beats from the first note to the first downbeat.
        min_note_value: The shortest value to write, such as 16 for a sixteenth.
        beats: Some or all of the beats, as GIVEN_BEAT_DTYPE rows in order of time.
        steady: The pulse does not vary.
        swing: Eighths are played unequally, and written equally.
    """

    time_signature: TimeSignature | None = None
    tempo_bpm: float | None = None
    upbeat_beats: float | None = None
    min_note_value: int | None = None
    beats: NDArray | None = None
    steady: bool = False
    swing: bool | None = None

    def __post_init__(self) -> None:
        if self.tempo_bpm is not None:
            check_range("tempo", self.tempo_bpm, *TEMPO_RANGE_BPM)
        if self.upbeat_beats is not None:
            check_range("upbeat_beats", self.upbeat_beats, 0, MAX_NUMERATOR)
            beat_count = self.time_signature.beat_count if self.time_signature else 4
            if self.upbeat_beats >= beat_count:
                raise PianotransError(
                    f"upbeat_beats must be less than the {beat_count} beats of a bar of "
                    f"{self.time_signature or '4/4'}, not {self.upbeat_beats:g}"
                )
        if self.min_note_value not in (None, *NOTE_VALUES):
            raise PianotransError(
                f"min_note_value must be one of {', '.join(map(str, NOTE_VALUES))}, "
                f"not {self.min_note_value!r}"
            )
        if self.min_note_value:
            object.__setattr__(self, "min_note_value", int(self.min_note_value))
        if self.swing and self.time_signature and self.time_signature.is_compound:
            raise PianotransError(
                f"swing needs a simple time signature such as 4/4, not {self.time_signature}"
            )
