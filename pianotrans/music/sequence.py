"""The notes and pedal of a performance, as plain data."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pianotrans.music.controls import Controls, crop_controls, make_controls
from pianotrans.music.keyboard import PITCH_RANGE
from pianotrans.music.notes import Notes, Pedal, crop_notes, make_pedal
from pianotrans.music.validation import validate_controls, validate_notes, validate_pedal


@dataclass(frozen=True, eq=False)
class NoteSequence:
    """The content of a note file.

    Attributes:
        notes: onset_sec, duration_sec (to the key's release), sounding_sec (to the end of the
            sound), pitch, velocity and confidence, in order of onset.
        pedal: down_sec and up_sec of each press of the sustain pedal.
        title: The stem of the source file's name.
        tuning_hz: The frequency of A4, or None unless the source is audio.
        start_sec, end_sec: The time range covered.
        controls: time_sec, channel, controller and value of each pedal event of a MIDI source.
        pitch_range: The lowest and highest valid pitch: the keyboard's, widened to include the
            pitches of the source file.
    """

    notes: Notes
    pedal: Pedal = field(default_factory=make_pedal)
    title: str = ""
    tuning_hz: float | None = None
    start_sec: float = 0.0
    end_sec: float = 0.0
    controls: Controls = field(default_factory=make_controls, kw_only=True)
    pitch_range: tuple[int, int] = field(default=PITCH_RANGE, kw_only=True)

    def __post_init__(self) -> None:
        ends = np.r_[self.notes["onset_sec"] + self.notes["sounding_sec"], self.pedal["up_sec"]]
        if not self.end_sec:
            object.__setattr__(self, "end_sec", float(ends.max(initial=0)))

    def crop(self, start_sec: float, end_sec: float) -> Self:
        """Keep the notes with onsets in [start_sec, end_sec), and clip everything to that range."""
        notes, pedal = crop_notes(self.notes, self.pedal, start_sec, end_sec)
        controls_end_sec = end_sec if end_sec < self.end_sec else math.inf
        controls = crop_controls(self.controls, start_sec, controls_end_sec)
        start_sec = min(max(start_sec, self.start_sec), self.end_sec)
        end_sec = max(min(end_sec, self.end_sec), start_sec)
        return replace(
            self, notes=notes, pedal=pedal, controls=controls, start_sec=start_sec, end_sec=end_sec
        )

    def validate(self) -> None:
        """Raise an error that names the first field and value that is out of range."""
        name = self.title or "the performance"
        validate_notes(self.notes, name, self.pitch_range)
        validate_pedal(self.pedal, name)
        validate_controls(self.controls, name)
