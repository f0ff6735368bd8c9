"""The hints and the result that beat tracking and grid quantization share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import MAX_NUMERATOR, NOTE_VALUES, TimeSignature
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range

TEMPO_RANGE_BPM = 15, 400


@dataclass(frozen=True)
class RhythmHints:
    """What the user knows. `tempo_bpm` and `upbeat_beats` count dotted beats in compound time."""

    time_signature: TimeSignature | None = None
    tempo_bpm: float | None = None
    upbeat_beats: float | None = None
    min_note_value: int | None = None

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


@dataclass(frozen=True, eq=False)
class QuantizedOnsets:
    """Onsets on the tick grid, before ornaments are resolved.

    Attributes:
        tick: (note_count,) from the start of a full first bar.
        ornament_probability: (note_count,) above 0.5, the note takes no written time.
        signatures: The time signature of each bar, up to that of the last onset.
        period_sec: The rough length of the first beat, for input too short to give a tempo.
    """

    tick: NDArray[np.int64]
    ornament_probability: NDArray
    signatures: list[TimeSignature]
    period_sec: float
