"""The notes and pedal of a performance, as plain data."""

import math
import zlib
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.controls import Controls, crop_controls, find_sustain_presses, make_controls
from pianotrans.music.keyboard import PITCH_RANGE
from pianotrans.music.notes import Notes, Pedal, crop_notes, make_pedal, merge_doubled_notes
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.music.tracks import NO_TRACK, Tracks, TrackSelection
from pianotrans.music.validation import validate_controls, validate_notes, validate_pedal
from pianotrans.runtime.errors import PianotransError


class Provenance(NamedTuple):
    """The state of a note sequence when the transcriber produced it.

    Attributes:
        checksum: Of the notes, pedal and controls at that time. It differs after any edit.
        recording_id: From `compute_recording_id`, or "" if it is unknown.
    """

    checksum: int
    recording_id: str


@dataclass(frozen=True, eq=False)
class NoteSequence:
    """The content of a note file, and its origin.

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
        grid, tracks: The tempo map and signatures, and the tracks, of a MIDI source.
        inputs: The absolute paths of the source files, which saving must never replace.
        is_transcription: The notes were estimated from audio, whether or not they were edited.
    """

    notes: Notes
    pedal: Pedal = field(default_factory=make_pedal)
    title: str = ""
    tuning_hz: float | None = None
    start_sec: float = 0.0
    end_sec: float = 0.0
    controls: Controls = field(default_factory=make_controls, kw_only=True)
    pitch_range: tuple[int, int] = field(default=PITCH_RANGE, kw_only=True)
    grid: MetricGrid | None = field(default=None, kw_only=True)
    tracks: Tracks | None = field(default=None, kw_only=True)
    inputs: tuple[str, ...] = field(default=(), kw_only=True)
    is_transcription: bool = field(default=False, kw_only=True)
    provenance: Provenance | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        ends = np.r_[self.notes["onset_sec"] + self.notes["sounding_sec"], self.pedal["up_sec"]]
        if not self.end_sec:
            object.__setattr__(self, "end_sec", float(ends.max(initial=0)))
        if (self.notes["confidence"] < 1).any():
            object.__setattr__(self, "is_transcription", True)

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

    def extract_piano(self, tracks: TrackSelection = None) -> Self:
        """Return the notes of the piano's MIDI `tracks`, with one note for each strike of a key.

        By default the tracks are those with a keyboard program.
        """
        name, piano = self.title or "the performance", self
        if self.tracks is not None and len(self.tracks.rows):
            piano = self._keep_track_rows(self.tracks, self.tracks.find_piano(tracks, name))
        elif tracks is not None:
            raise PianotransError(f"{name}: tracks is given, but the input has no MIDI tracks")
        notes = merge_doubled_notes(piano.notes)
        return piano if len(notes) == len(piano.notes) else replace(piano, notes=notes)

    def _keep_track_rows(self, tracks: Tracks, mask: NDArray[np.bool_]) -> Self:
        """Remove the notes outside `mask`, and the pedal events of channels that only they use."""
        if mask.all():
            return self
        rows, kept = tracks.find_rows(self.notes), tracks.rows[mask]
        fields = ["track", "channel", "program"]
        notes = self.notes[np.isin(rows[fields], kept[fields]) | (rows["track"] == NO_TRACK)]
        other_channels = np.setdiff1d(tracks.rows["channel"], kept["channel"])
        controls = self.controls[~np.isin(self.controls["channel"], other_channels)]
        is_unchanged = len(controls) == len(self.controls)
        pedal = self.pedal if is_unchanged else find_sustain_presses(controls, self.end_sec)
        tracks = replace(tracks, rows=kept)
        return replace(self, notes=notes, pedal=pedal, controls=controls, tracks=tracks)

    def get_recording_id(self) -> str | None:
        """Return the id of the recording ("" if unknown) of an unedited transcription, or None."""
        if self.provenance and self.provenance.checksum == self._compute_checksum():
            return self.provenance.recording_id
        return None

    def mark_unedited(self, recording_id: str | None) -> Self:
        """Return a copy for which `get_recording_id` returns `recording_id` until it is edited."""
        if recording_id is None:
            return replace(self, provenance=None)
        provenance = Provenance(self._compute_checksum(), recording_id)
        return replace(self, provenance=provenance, is_transcription=True)

    def _compute_checksum(self) -> int:
        return zlib.crc32(b"".join(x.tobytes() for x in (self.notes, self.pedal, self.controls)))

    def validate(self) -> None:
        """Raise an error that names the first field and value that is out of range."""
        name = self.title or "the performance"
        validate_notes(self.notes, name, self.pitch_range)
        validate_pedal(self.pedal, name)
        validate_controls(self.controls, name)
