"""Transcription options, with their defaults and limits. This module imports no NumPy."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pianotrans.decoding.names import DecoderName
from pianotrans.music.dynamics import DynamicMark
from pianotrans.runtime.validation import check_choice, check_range, validate_time_range
from pianotrans.templates.solvers import SolverName

if TYPE_CHECKING:
    from pianotrans.templates.piano import Piano

TUNING_RANGE_HZ = (370, 500)


@dataclass(frozen=True)
class Options:
    """The keywords of `transcribe` and `run_batch`.

    Attributes:
        start, end: The part to transcribe, in seconds. Times remain those of the whole file.
        decoder: "learned" runs a small network on V and H; "threshold" thresholds the rise of H.
        solver: The inner solver of KL-NMF.
        sensitivity: From 0 to 1. Higher finds more soft notes, and more false ones.
        tuning: A4 in Hz. By default it is estimated for each section, from 425 to 450.
        piano: A profile from `learn`, or the path of one.
        adapt: Refit the templates to this recording.
        dynamics: The piece's overall level, from "pp" to "ff". By default it is estimated.
        pedal: False gives no pedal, and notes that last as long as they sound.
    """

    start: float = 0.0
    end: float | None = None
    decoder: DecoderName = "learned"
    solver: SolverName = "mu"
    sensitivity: float = 0.5
    tuning: float | None = None
    piano: "Piano | str | os.PathLike | None" = None
    adapt: bool = True
    dynamics: DynamicMark | None = None
    pedal: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if getattr(value, "shape", None) == ():  # A NumPy scalar, which JSON cannot encode.
                object.__setattr__(self, name, value.item())
        validate_time_range(self.start, self.end)
        check_choice("decoder", self.decoder, DecoderName)
        check_choice("solver", self.solver, SolverName)
        check_range("sensitivity", self.sensitivity, 0, 1)
        if self.dynamics is not None:
            check_choice("dynamics", self.dynamics, DynamicMark)
        if self.tuning is not None:
            check_range("tuning (A4 in Hz)", self.tuning, *TUNING_RANGE_HZ)
