"""The output format of every decoder: one (EVIDENCE_ROWS, frames) matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.runtime.arrays import Matrix

# Indices of the (KEY_COUNT, frames) planes. The first four hold logits.
ONSET = 0  # The key is struck.
SOUNDING = 1  # Its damper is off the strings.
SOUND_END = 2  # Its damper falls.
HELD = 3  # The key is down.
LEVEL = 4  # The strike's level relative to the section's level, in units of LEVEL_UNIT_DB.
TIMBRE = 5  # Its level relative to velocity 64, estimated from timbre, in the same units.
PLANE_COUNT = 6
LEVEL_UNIT_DB = 10.0

PEDAL_ROW = PLANE_COUNT * KEY_COUNT  # The logit that the sustain pedal is down.
EVIDENCE_ROWS = PEDAL_ROW + 1

_SENSITIVITY_SPAN = 6.0  # The threshold's range in logits, from sensitivity 0 to 1.


@dataclass(frozen=True)
class DecoderParameters:
    """The calibration of one decoder's onset peaks. The field names are keys of network.json.

    Attributes:
        threshold: The logit above which a candidate is accepted, at sensitivity 0.5.
        slope, offset: The affine map from a peak's logit to the logit that its note is correct.
        delay_frames: The time from the peak to the hammer strike.
    """

    threshold: float
    slope: float = 1.0
    offset: float = 0.0
    delay_frames: float = 0.0

    def compute_confidence(self, logits: ArrayLike) -> NDArray[np.float64]:
        return 1 / (1 + np.exp(-self.slope * np.asarray(logits) - self.offset))

    def compute_threshold(self, sensitivity: float) -> float:
        """Return the acceptance threshold in logits, for `sensitivity` from 0 to 1."""
        return self.threshold - _SENSITIVITY_SPAN * (sensitivity - 0.5)


def get_planes(evidence: Matrix) -> Matrix:
    """Return a view of `evidence` with shape (PLANE_COUNT, KEY_COUNT, frames)."""
    return evidence[:PEDAL_ROW].reshape(PLANE_COUNT, KEY_COUNT, -1)
