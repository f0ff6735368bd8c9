"""The result that beat tracking and grid quantization share."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.meter import TimeSignature


@dataclass(frozen=True, eq=False)
class QuantizedOnsets:
    """Onsets on the tick grid, before ornaments are resolved.

    Attributes:
        tick: (note_count,) from the start of a full first bar.
        ornament_probability: (note_count,) above 0.5, the note takes no written time.
        signatures: The time signature of each bar, up to that of the last onset.
        period_sec: The rough length of the first beat, for input too short to give a tempo.
        fermata_indices: The notes that are held well beyond their written value.
        silent_beats: Rows of (tick, time_sec) for the given beats on which no note starts.
        alternatives: The next best readings, as keywords for `notate`.
    """

    tick: NDArray[np.int64]
    ornament_probability: NDArray
    signatures: list[TimeSignature]
    period_sec: float
    is_swung: bool = False
    fermata_indices: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    silent_beats: NDArray = field(default_factory=lambda: np.zeros((0, 2)))
    alternatives: tuple[dict[str, object], ...] = ()
