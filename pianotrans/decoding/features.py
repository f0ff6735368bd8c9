"""The network's input features, shared by training and transcription."""

import numpy as np

from pianotrans.audio.spectrogram import LONG_ROWS, ROW_COUNT
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.runtime.arrays import Matrix

# Rows of the input: the spectrogram, H (attacks, then decays), and the residual of V over WH.
SPECTRUM = slice(0, ROW_COUNT)
ACTIVATIONS = slice(SPECTRUM.stop, SPECTRUM.stop + 2 * KEY_COUNT)
RESIDUAL = slice(ACTIVATIONS.stop, ACTIVATIONS.stop + LONG_ROWS.stop)
INPUT_ROWS = RESIDUAL.stop

STRIDE = 8  # The network's coarsest step, in frames. Input lengths are multiples of it.

# Values below these floors map to nearly zero. V's floor is about 75 dB below the loud frames.
_V_FLOOR = 0.006
_H_FLOOR = 0.03


def compute_network_input(V: Matrix, W: Matrix, H: Matrix) -> Matrix:
    """Return (INPUT_ROWS, frames) features, which are all zero in silence."""
    spectrum = _compress_log(V, _V_FLOOR)
    residual = spectrum[LONG_ROWS] - _compress_log(W[LONG_ROWS] @ H, _V_FLOOR)
    return np.concatenate([spectrum, _compress_log(H[: 2 * KEY_COUNT], _H_FLOOR), residual])


def _compress_log(values: Matrix, floor: float) -> Matrix:
    return np.log(values * np.float32(1 / floor) + np.float32(1))
