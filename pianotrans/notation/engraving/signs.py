"""The sign that stands for each ornament's notes."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.rhythm.estimation import NoteRole, Rhythm

GRACE, TRILL, MORDENT, TURN = "grace", "trill", "mordent", "turn"


def classify_signs(pitch: NDArray, rhythm: Rhythm) -> NDArray[np.str_]:
    """Each note's ornament, or an empty string. A sign's main note and covered notes share it.

    A turn has notes on both sides of its main note, and a mordent has one auxiliary note.
    """
    is_covered = rhythm.role == NoteRole.TRILL
    main, interval = rhythm.main_index[is_covered], (pitch - pitch[rhythm.main_index])[is_covered]
    above, below = (np.bincount(main, side * interval > 0, len(pitch)) for side in (1, -1))
    sign = np.where(above * below > 0, TURN, np.where(above + below == 1, MORDENT, TRILL))
    conditions = [rhythm.role == NoteRole.GRACE, rhythm.role != NoteRole.NORMAL]
    return np.select(conditions, [GRACE, sign[rhythm.main_index]], "")
