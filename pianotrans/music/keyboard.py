"""The 88 keys, and the frequencies of their partials on a typical piano."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

LOWEST_PITCH = 21
KEY_COUNT = 88
PITCHES = np.arange(LOWEST_PITCH, LOWEST_PITCH + KEY_COUNT)
PITCH_RANGE = (LOWEST_PITCH, LOWEST_PITCH + KEY_COUNT - 1)
A4_PITCH = 69
A4_HZ = 440.0


def pitch_to_hz(pitch: ArrayLike) -> NDArray[np.float64]:
    return A4_HZ * 2 ** ((np.asarray(pitch) - A4_PITCH) / 12)


def get_typical_inharmonicity(pitch: ArrayLike) -> NDArray[np.float64]:
    """Return the stiff-string coefficient B: one exponential in pitch for each bridge."""
    pitch = np.asarray(pitch)
    return np.exp(0.0926 * pitch - 13.64) + np.exp(-0.0847 * pitch - 6.6)


def get_typical_stretch_cents(pitch: ArrayLike) -> NDArray[np.float64]:
    """Return the deviation from equal temperament. Stretched octaves flatten the bass."""
    return np.interp(np.asarray(pitch), [21, 36, 60, 69, 84, 96, 108], [-14, -6, -1, 0, 5, 12, 26])


def compute_partial_hz(pitch: ArrayLike, number: ArrayLike) -> NDArray[np.float64]:
    """Return the frequency of partial `number` (1 is the fundamental) at A4 = 440 Hz."""
    number, inharmonicity = np.asarray(number), get_typical_inharmonicity(pitch)
    fundamental = pitch_to_hz(np.asarray(pitch) + get_typical_stretch_cents(pitch) / 100)
    return number * fundamental * np.sqrt((1 + inharmonicity * number**2) / (1 + inharmonicity))
