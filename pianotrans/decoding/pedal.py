"""The sustain pedal: its state in each frame, and which of its presses are kept."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes, Pedal, is_pedal_down
from pianotrans.runtime.arrays import Matrix

# The summed logits that a press, or a lift between two presses, needs is twice this. Higher values
# remove more flutter, and more of the short lifts of legato pedalling.
SWITCH_PENALTY = 0.5
MIN_PRESS_SEC = 0.15
CERTAIN_LOGIT = 3.0  # A press that reaches this is kept even under one note.


def decode_pedal(logits: Matrix, initial_margin: float) -> tuple[NDArray[np.bool_], NDArray]:
    """Return the two-state Viterbi path, and each frame's forward margin of down over up.

    Args:
        initial_margin: The forward margin of the frame before `logits`.
    """

    def advance(margin: float, logit: float) -> float:
        if margin > SWITCH_PENALTY:
            return SWITCH_PENALTY + logit
        return (margin if margin > -SWITCH_PENALTY else -SWITCH_PENALTY) + logit

    margins = np.array(list(accumulate(logits.tolist(), advance, initial=initial_margin))[1:])
    # A margin beyond the penalty fixes the state. Any other frame takes that of the next frame.
    frames = np.arange(len(margins))
    fixed_frames = np.where(np.abs(margins) >= SWITCH_PENALTY, frames, frames[-1])
    return margins[np.minimum.accumulate(fixed_frames[::-1])[::-1]] > 0, margins


def remove_low_confidence_presses(
    notes: Notes, pedal: Pedal, certain_sec: NDArray
) -> tuple[Notes, Pedal]:
    """Replace each press that is very short, or uncertain under one note, by holding the keys.

    One note sounds much the same with the pedal as without. No sound ends at another time.
    """
    onset_sec = notes["onset_sec"]
    end_sec = np.sort(onset_sec + notes["sounding_sec"])
    note_counts = np.searchsorted(onset_sec, pedal["up_sec"])
    note_counts -= np.searchsorted(end_sec, pedal["down_sec"], "right")
    first, stop = (np.searchsorted(certain_sec, pedal[name]) for name in ("down_sec", "up_sec"))
    is_kept = (note_counts > 1) | (first < stop)
    is_kept &= pedal["up_sec"] - pedal["down_sec"] >= MIN_PRESS_SEC
    is_held = is_pedal_down(pedal[~is_kept], onset_sec + notes["duration_sec"])
    notes["duration_sec"][is_held] = notes["sounding_sec"][is_held]
    return notes, pedal[is_kept]
