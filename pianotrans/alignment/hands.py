"""Detection of the sections that one hand plays alone."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.chord_states import find_right_hand_notes
from pianotrans.alignment.unfolding import POSITION_TOLERANCE

_MIN_RESTING_NOTE_COUNT = 4  # Fewer are missed notes.
_MAX_RESTING_SHARE = 0.2  # Of its notes that match, such as those written on the other staff.
_MIN_PLAYING_SHARE = 0.5


def find_resting_notes(
    score_notes: NDArray[np.void], is_matched: NDArray, boundaries: NDArray
) -> NDArray[np.bool_]:
    """Return whether each note's hand rests in its section, between positions in `boundaries`."""
    sections = np.searchsorted(np.sort(boundaries), score_notes["onset"] + POSITION_TOLERANCE)
    groups = 2 * sections + find_right_hand_notes(score_notes)
    counts = np.bincount(groups, minlength=2 * len(boundaries) + 2)
    shares = np.bincount(groups, is_matched, len(counts)) / np.maximum(counts, 1)
    return (
        (counts[groups] >= _MIN_RESTING_NOTE_COUNT)
        & (shares[groups] <= _MAX_RESTING_SHARE)
        & (shares[groups ^ 1] >= _MIN_PLAYING_SHARE)
    )
