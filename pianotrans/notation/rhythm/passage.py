"""A run of onset groups with the features that the rhythm networks read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes, Pedal
from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.beat_features import OnsetGroups, compute_features, group_onsets
from pianotrans.notation.rhythm.beat_network import predict_correctness
from pianotrans.notation.rhythm.reading_features import describe_reading

_MAX_LOGIT = 6.0  # Bounds the weight of a few groups in a reading's mean.


@dataclass(frozen=True, eq=False)
class Passage:
    """`roll` is (group_count, 128): whether each group has each pitch."""

    groups: OnsetGroups
    features: NDArray
    roll: NDArray

    @classmethod
    def from_notes(cls, notes: Notes, pedal: Pedal) -> "Passage":
        groups = group_onsets(notes)
        roll = np.zeros((len(groups.starts), 128), bool)
        roll[groups.group_of_note, notes["pitch"]] = True
        return cls(groups, compute_features(notes, pedal, groups), roll)

    def __len__(self) -> int:
        return len(self.features)

    def select(self, rows: slice) -> "Passage":
        return Passage(self.groups.select(rows), self.features[rows], self.roll[rows])

    def rate_readings(self, readings: list[tuple[TimeSignature, NDArray, NDArray]]) -> NDArray:
        """Return the ranking network's mean logit for each (signature, unit, position)."""
        descriptions = [
            describe_reading(
                self.groups, unit, position, signature.beat_count, signature.is_compound
            )
            for signature, unit, position in readings
        ]
        logits = predict_correctness(self.features, descriptions)
        return logits.clip(-_MAX_LOGIT, _MAX_LOGIT).mean(axis=0)
