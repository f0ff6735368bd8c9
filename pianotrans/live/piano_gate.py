"""Whether a piano is being played. Until one is, a peak needs more evidence to become a note."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE

# The start of a syllable resembles a strike for about 160 ms. So a peak opens the gate at a
# confidence that falls with its age in frames.
_OPENING_AGES, _OPENING_CONFIDENCES = (2, 5, 8, 10, 20), (0.999, 0.995, 0.99, 0.9, 0.8)
_MIN_LEVEL_DB = -88.0  # Above the last bit of 16, whose rounding errors can resemble notes.
_MAX_OPENING_AGE = 32  # The peaks that the closed gate held back are returned up to this age.
_MAX_LATE_FRAMES = 4  # A peak may pass the threshold a step later than its own.
_HOLD_FRAMES = 4 * FRAME_RATE  # The gate closes after this long without a certain peak.


class PianoGate:
    def __init__(self) -> None:
        self._last_certain_frame = -np.inf

    def is_open(self, last_frame: int) -> bool:
        return last_frame - self._last_certain_frame < _HOLD_FRAMES

    def observe_peaks(self, peaks: NDArray[np.void], last_frame: int) -> NDArray[np.int64]:
        """Return the frames of those `peaks` that are certainly a piano's, and open for them."""
        ages = last_frame - peaks["frame"]
        is_certain = peaks["confidence"] > np.interp(ages, _OPENING_AGES, _OPENING_CONFIDENCES)
        is_certain &= peaks["section_level_db"] > _MIN_LEVEL_DB
        frames = peaks["frame"][is_certain & (ages <= _MAX_OPENING_AGE)]
        self._last_certain_frame = np.max([self._last_certain_frame, *frames])
        return frames

    def get_first_frame(self, last_frame: int, undecided_frame: int, was_open: bool) -> float:
        """Return the earliest frame whose peaks may become notes in this step.

        Args:
            undecided_frame: The first frame that the previous step used only as lookahead.
            was_open: The state before this step's `observe_peaks`.
        """
        if not self.is_open(last_frame):
            return np.inf
        first_frame = undecided_frame - _MAX_LATE_FRAMES
        return first_frame if was_open else min(first_frame, last_frame - _MAX_OPENING_AGE)
