"""Whether a piano is being played. Until one is, a peak needs more evidence to become a note."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding.evidence import DecoderParameters
from pianotrans.live.feature_window import FeatureWindow
from pianotrans.pipeline.calibration import is_noise_only

# The start of a syllable or a knock can resemble a strike, so a first note needs a confidence that
# falls with its age in frames.
_OPENING_AGES, _OPENING_CONFIDENCES = (2, 6, 16), (0.995, 0.97, 0.8)
_MAX_OPENING_AGE = 32
_MAX_LATE_FRAMES = 4  # A peak may pass the threshold one step after its own.
_HOLD_FRAMES = 4 * FRAME_RATE  # The gate closes after this long without a certain note.
_NOTE_FRAMES = 16  # This much of a certain note counts for the level and the tuning.


class PianoGate:
    """Selects the peaks that are new enough to be returned, or that open the gate.

    Args:
        max_age: The age in frames by which a peak is normally returned.
    """

    def __init__(self, parameters: DecoderParameters, max_age: int) -> None:
        self._parameters, self._max_age = parameters, max_age
        self._last_certain_frame = -np.inf

    def select_peaks(self, peaks: NDArray[np.void], window: FeatureWindow) -> NDArray[np.void]:
        ages = window.frames[-1] - peaks["frame"]
        max_age = self._max_age + _MAX_LATE_FRAMES
        was_open = window.frames[-1] - self._last_certain_frame < _HOLD_FRAMES
        required = np.interp(ages, _OPENING_AGES, _OPENING_CONFIDENCES)
        is_certain = self._parameters.compute_confidence(peaks["logit"]) > required
        is_certain &= ages <= max(max_age, _MAX_OPENING_AGE)
        if is_certain.any() and (was_open or not is_noise_only(window.magnitudes)):
            frames = peaks["frame"][is_certain]
            self._last_certain_frame = max(self._last_certain_frame, frames.max())
            window.mark_piano(frames.min(), frames.max() + _NOTE_FRAMES)
            if not was_open:  # The other notes of its chord are returned with it.
                return peaks[ages <= max(max_age, ages[is_certain].max() + 2)]
        return peaks[was_open & (ages <= max_age)]
