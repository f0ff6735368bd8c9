"""The gate of a sequenced file: the fixed share of its value for which each note is held."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.quantized_notes import QuantizedNotes

_GATE_TOLERANCE = 0.04  # Relative.
_MIN_GATED_SHARE = 0.5  # Of the notes. The others precede a rest, or are held over later notes.
_MIN_FULL_SHARE = 0.15  # With this many notes at full length, the shorter ones are as written.
_MIN_FULL_GATE = 0.87


def estimate_gate(notes: QuantizedNotes, staves: NDArray) -> float | None:
    """The usual ratio of a note's length to the distance to its staff's next onset.

    Return 1 for notes at about full length, and None for releases that were played by hand.
    """
    ratios = []
    for staff in np.unique(staves):
        onset, held = (notes[name][staves == staff] for name in ("onset_tick", "held_ticks"))
        following = np.r_[onset, np.inf][np.searchsorted(onset, onset, "right")]
        ratios.append((held / (following - onset))[np.isfinite(following)])
    ratio = np.sort(np.concatenate(ratios))
    counts = np.searchsorted(ratio, ratio * (1 + _GATE_TOLERANCE), "right") - np.arange(len(ratio))
    if not len(ratio):
        return 1.0
    is_full = (ratio >= _MIN_FULL_GATE) & (ratio <= 1.01)
    if counts.max() < _MIN_GATED_SHARE * len(ratio) and is_full.mean() < _MIN_GATED_SHARE + 0.1:
        return None
    if is_full.mean() >= _MIN_FULL_SHARE:
        return 1.0
    return float(np.clip(ratio[counts.argmax() + counts.max() // 2], 0.05, 1))


def remove_gate(notes: QuantizedNotes, gate: float) -> QuantizedNotes:
    """A copy of `notes` in which each key is held for its length divided by `gate`."""
    notes = notes.copy()
    for held, sounding in (("held_ticks", "sounding_ticks"), ("duration_sec", "sounding_sec")):
        notes[held] /= gate
        notes[sounding] = np.maximum(notes[sounding], notes[held])
    return notes
