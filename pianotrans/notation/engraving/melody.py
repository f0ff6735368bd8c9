"""The melody of a lead sheet: an LSTM over the notes scores each one."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.notation.engraving.networks import run_sequence_network
from pianotrans.notation.engraving.quantized_notes import (
    QuantizedNotes,
    get_neighbor_indices,
    group_chords,
)
from pianotrans.notation.engraving.staves import compute_staff_features


def find_melody(notes: QuantizedNotes, velocity: NDArray) -> NDArray[np.bool_]:
    """A mask with at most one note of each chord, and at least one note in all."""
    logit = run_sequence_network("melody", compute_melody_features(notes, velocity))[0][:, 0]
    chord, _, last = group_chords(notes["onset_tick"])
    best = np.lexsort((logit, chord))[last]
    is_melody = np.zeros(len(notes), bool)
    is_melody[best] = logit[best] > 0 if logit.max() > 0 else True
    return is_melody


def compute_melody_features(notes: QuantizedNotes, velocity: NDArray) -> NDArray[np.float32]:
    """(note_count, feature_count): the staff network's features, relative loudness and pitch."""
    chord, first, _ = group_chords(notes["onset_tick"])
    columns = [np.tanh((velocity - np.maximum.reduceat(velocity, first)[chord]) / 10)]
    for stride in (1, 8):
        context = get_neighbor_indices(len(notes), range(-8 * stride, 8 * stride + 1, stride))
        for values in (velocity, notes["pitch"]):
            difference = values[:, None] - values[context]
            columns += [np.tanh(difference.mean(axis=1) / 15), np.sign(difference).mean(axis=1)]
    return np.hstack([compute_staff_features(notes), np.array(columns, np.float32).T])
