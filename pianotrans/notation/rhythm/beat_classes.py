"""The classes that the rhythm networks predict for each onset group."""

import numpy as np
from numpy.typing import NDArray

UNITS_PER_BEAT = 144  # Divisible by 16 and 24 (simple time), and by 18 (compound time).

# Positions within a beat, in units.
PHASES = np.array([unit for unit in range(UNITS_PER_BEAT) if not all(unit % n for n in (6, 8, 9))])

# Written distances from the previous group, in units. 0 joins a group to the previous chord.
STEPS = np.unique(
    np.r_[6, 8, 9, 16, 18, 27, 32, 54, 60, 84, 126, 132, 0:24:12, 0:288:24, 0:576:36, 0:576:48]
)
STEPS = np.r_[STEPS, 576:1152:72, 1152:1729:144]
OTHER_STEP = len(STEPS)  # Any distance that STEPS lacks.
ORNAMENT_STEP = len(STEPS) + 1  # The group has only grace notes, and takes no written time.

# Beat periods as log2 of seconds: 0.14 to 4 s.
LOG_PERIODS = np.arange(-17, 13) / 6

# Pairs of (beats in a bar, subdivision of a beat): 2/4, 3/4, 4/4, 6/8, 9/8 and 12/8.
METERS = np.array([(beat_count, subdivision) for subdivision in (2, 3) for beat_count in (2, 3, 4)])

# The written length of a beat, relative to a quarter note or, in compound time, a dotted one.
BEAT_VALUES = 0.5, 1, 2

DOWNBEAT, HALF_BAR, WEAK_BEAT, OFF_BEAT = range(4)

# The outputs of the beat network. A level is one of METERS together with one of LOG_PERIODS.
CLASS_COUNTS = {
    "phase": len(PHASES),
    "step": len(STEPS) + 2,
    "beat_index": 4,
    "accent": 4,
    "period": len(LOG_PERIODS),
    "beat_value": len(BEAT_VALUES),
    "swing": 2,
    "fermata": 2,
    "level": len(METERS) * len(LOG_PERIODS),
}


def classify_steps(step: NDArray) -> NDArray[np.int64]:
    index = np.minimum(np.searchsorted(STEPS, step), len(STEPS) - 1)
    return np.where(STEPS[index] == step, index, OTHER_STEP)


def classify_accents(position: NDArray, beat_count: NDArray | int) -> NDArray[np.int64]:
    """`position` is in units from the downbeat."""
    is_half_bar = (position == 2 * UNITS_PER_BEAT) & (beat_count == 4)
    beat_class = np.where(position == 0, DOWNBEAT, np.where(is_half_bar, HALF_BAR, WEAK_BEAT))
    return np.where(position % UNITS_PER_BEAT, OFF_BEAT, beat_class)


def list_phases(is_compound: bool) -> NDArray[np.int64]:
    """Return the PHASES that can be written in simple or in compound time."""
    return PHASES[(PHASES % 6 == 0) | (PHASES % (8 if is_compound else 9) == 0)]
