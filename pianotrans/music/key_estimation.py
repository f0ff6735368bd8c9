"""Key estimation from pitch-class distributions."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.spelling import Key
from pianotrans.runtime.viterbi import decode_viterbi

# How often each degree is present in a passage in its key (Temperley 2007, Kostka-Payne corpus).
_MAJOR = (0.748, 0.060, 0.488, 0.082, 0.670, 0.460, 0.096, 0.715, 0.104, 0.366, 0.057, 0.400)
_MINOR = (0.712, 0.084, 0.474, 0.618, 0.049, 0.460, 0.105, 0.747, 0.404, 0.067, 0.133, 0.330)
_PROFILES = np.array([np.roll(mode, tonic) for mode in (_MAJOR, _MINOR) for tonic in range(12)])
_KEYS = [Key.from_tonic(tonic, is_minor) for is_minor in (False, True) for tonic in range(12)]
_KEY_CHANGE_COST = 3.0  # In seconds of full correlation. A higher cost gives fewer changes.
_WEIGHT_EXPONENT = 0.3  # Compression makes a pitch class's presence count more than its weight.


def estimate_keys(class_weights: NDArray, window_sec: float) -> list[str]:
    """Return a key name for each row of `class_weights` (windows, 12), or "" for an empty row.

    The keys are the Viterbi path that maximizes the correlation with the key profiles, minus a
    cost for each change.
    """
    if not len(class_weights):
        return []
    features = _standardize_rows(class_weights**_WEIGHT_EXPONENT)
    scores = window_sec * features @ _standardize_rows(_PROFILES).T
    path = decode_viterbi(-scores, _KEY_CHANGE_COST)
    return [
        _KEYS[key_index].name if row.any() else ""
        for key_index, row in zip(path, class_weights, strict=True)
    ]


def _standardize_rows(rows: NDArray) -> NDArray:
    centered = rows - rows.mean(axis=1, keepdims=True)
    return centered / (np.linalg.norm(centered, axis=1, keepdims=True) + 1e-12)
