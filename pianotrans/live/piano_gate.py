"""Whether a piano is being played. Until one is, a peak needs more evidence to become a note."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding.candidates import PEAK_DTYPE, PEAK_RADIUS

# The start of a syllable resembles a strike for about 160 ms, and its confidence fluctuates from
# step to step. So a peak is certain at a very high confidence, or at a lasting and lower one. Each
# pair is a minimum age in frames, and a minimum confidence.
_EARLY_AGE, _EARLY_CONFIDENCE = 5, 0.995
_LASTING_AGE, _LASTING_CONFIDENCE = 11, 0.8
_MIN_LEVEL_DB = -88.0  # Above the last bit of 16, whose rounding errors can resemble notes.
_MAX_OPENING_AGE = 32  # The peaks that the closed gate held back are returned up to this age.
_MAX_LATE_FRAMES = 4  # A peak may pass the threshold a step later than its own.
_HOLD_FRAMES = 4 * FRAME_RATE  # The gate closes after this long without a certain peak.


class PianoGate:
    def __init__(self) -> None:
        self._last_certain_frame = -np.inf
        self._previous_peaks = np.zeros(0, PEAK_DTYPE)

    def is_open(self, last_frame: int) -> bool:
        return last_frame - self._last_certain_frame < _HOLD_FRAMES

    def observe_peaks(self, peaks: NDArray[np.void], last_frame: int) -> NDArray[np.int64]:
        """Return the frames of those `peaks` that are certainly a piano's, and open for them."""
        ages = last_frame - peaks["frame"]
        previous, is_confident = self._previous_peaks, peaks["confidence"] > _LASTING_CONFIDENCE
        is_same = peaks["key"][:, None] == previous["key"]
        is_same &= np.abs(peaks["frame"][:, None] - previous["frame"]) <= PEAK_RADIUS
        self._previous_peaks = peaks[is_confident]
        is_certain = (ages >= _LASTING_AGE) & is_confident & is_same.any(axis=1)
        is_certain |= (ages >= _EARLY_AGE) & (peaks["confidence"] > _EARLY_CONFIDENCE)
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
