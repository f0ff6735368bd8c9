"""The classes that the beat network predicts for each onset group."""

import numpy as np

UNITS_PER_BEAT = 144  # Divisible by 16 and 24 (simple time), and by 18 (compound time).

# Positions within a beat, in units.
PHASES = np.array([unit for unit in range(UNITS_PER_BEAT) if not all(unit % n for n in (6, 8, 9))])

# Written distances from the previous group, in units. 0 joins a group to the previous chord.
STEPS = np.array(
    [
        *(0, 6, 8, 9, 12, 16, 18, 24, 27, 32, 36, 48, 54, 60, 72, 84, 96, 108, 120, 126, 132),
        *(144, 168, 180, 192, 216, 240, 252, 288, 360, 432, 504, 576),
    ]
)
OTHER_STEP = len(STEPS)  # Any distance that STEPS lacks.
ORNAMENT_STEP = len(STEPS) + 1  # The group has only grace notes, and takes no written time.

# Beat periods as log2 of seconds: 0.14 to 4 s.
LOG_PERIODS = np.arange(-17, 13) / 6

# Pairs of (beats in a bar, subdivision of a beat): 2/4, 3/4, 4/4, 6/8, 9/8 and 12/8.
METERS = np.array([(beat_count, subdivision) for subdivision in (2, 3) for beat_count in (2, 3, 4)])

DOWNBEAT, HALF_BAR, WEAK_BEAT, OFF_BEAT = range(4)

CLASS_COUNTS = {
    "phase": len(PHASES),
    "step": len(STEPS) + 2,
    "beat_index": 4,
    "accent": 4,
    "period": len(LOG_PERIODS),
    "meter": len(METERS),
}
