"""Detection of the sections that one hand plays alone."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.chord_states import find_right_hand_notes
from pianotrans.alignment.unfolding import POSITION_TOLERANCE

_MIN_RESTING_NOTE_COUNT = 4  # Fewer are missed notes.
_MAX_RESTING_SHARE = 0.2  # Of its notes that match, such as those written on the other staff.
_MIN_PLAYING_SHARE = 0.5


def find_resting_notes(
    score_notes: NDArray[np.void], is_matched: NDArray, is_wrong: NDArray, boundaries: NDArray
) -> NDArray[np.bool_]:
    """Return whether each note's hand rests in its section, between positions in `boundaries`.

    A hand that plays wrong notes in place of the written ones does not rest.
    """
    sections = np.searchsorted(np.sort(boundaries), score_notes["onset"] + POSITION_TOLERANCE)
    groups = 2 * sections + find_right_hand_notes(score_notes)
    counts = np.bincount(groups, minlength=2 * len(boundaries) + 2)
    shares, wrong_shares = (
        np.bincount(groups, mask, len(counts)) / np.maximum(counts, 1)
        for mask in (is_matched, is_wrong)
    )
    return (
        (counts[groups] >= _MIN_RESTING_NOTE_COUNT)
        & (shares[groups] <= _MAX_RESTING_SHARE)
        & (wrong_shares[groups] < _MIN_PLAYING_SHARE)
        & (shares[groups ^ 1] >= _MIN_PLAYING_SHARE)
    )
