"""The Performance class, and loading one from a note file."""

import html
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis import descriptors
from pianotrans.api.saving import (
    PERFORMANCE_ENCODERS,
    SCORE_SUFFIXES,
    check_bpm,
    save_by_suffix,
    save_default_midi,
)
from pianotrans.formats.loading import complete_sequence, is_note_file, load_note_sequence
from pianotrans.formats.note_objects import convert_note_object, is_note_object
from pianotrans.music.notes import MAX_DURATION_SEC, make_sounding_roll
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.music.tempo_map import MetricGrid
from pianotrans.outputs.writing import PathLike, check_suffix
from pianotrans.pipeline.source_recording import AudioClip, Factors, SourceRecording
from pianotrans.runtime.errors import PianotransError, import_optional
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import check_range, validate_time_range

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure
    from pretty_midi import PrettyMIDI

    from pianotrans.api.notation import Notation, NotationOptions


@dataclass(frozen=True, eq=False, repr=False)
class Performance(NoteSequence):
    """The result of `transcribe` and `load`. Times are seconds from the start of the file."""

    source_recording: SourceRecording | None = None

    def save(self, *paths: PathLike, bpm: float | Literal["auto"] = DEFAULT_BPM) -> None:
        """Write MIDI, CSV, JSON, MAPS text, labels or sheet music, according to each suffix.

        `bpm` moves MIDI's bar grid, never the times in seconds. "auto" follows the playing.
        """
        save_performance(self, paths, bpm)

    def track_beats(self, **hints: Any) -> NDArray[np.void]:
        """Return bar, beat (1 is the downbeat) and time_sec of each beat. Hints are `notate`'s."""
        from pianotrans.api.notation import NotationOptions, track_beats

        return track_beats(self, NotationOptions(**hints))

    def select(
        self,
        start: float = 0.0,
        end: float | None = None,
        pitches: Iterable[int] | None = None,
        where: NDArray | None = None,
    ) -> "Performance":
        """Return the notes of `pitches` with onsets in [`start`, `end`), truncated at `end`.

        `where` is a further boolean mask, with one element for each of `notes`.
        """
        start_sec, end_sec = validate_time_range(start, end)
        if where is not None and np.shape(where) != self.notes.shape:
            raise PianotransError(
                f"where must have the shape of notes, {self.notes.shape}, not {np.shape(where)}"
            )
        selected = self.notes if where is None else self.notes[np.asarray(where, bool)]
        if pitches is not None:
            selected = selected[np.isin(selected["pitch"], list(pitches))]
        filtered = replace(self, notes=selected)  # Removing notes is an edit, and cropping is not.
        return filtered.crop(start_sec, end_sec).mark_unedited(filtered.get_recording_id())

    def to_frame(self) -> "pandas.DataFrame":
        """Return the notes as a pandas DataFrame."""
        return import_optional("pandas", "score").DataFrame(self.notes)

    def piano_roll(self, frame_rate: float = 100) -> NDArray[np.bool_]:
        """Return (88, frames): whether each key from A0 sounds at time frame / frame_rate."""
        check_range("frame_rate", frame_rate, 0.01, 1000)
        return make_sounding_roll(
            self.notes, range(math.ceil(self.end_sec * frame_rate)), frame_rate
        )

    def factors(self, start: float | None = None, end: float | None = None) -> Factors:
        """Return V, W and H of a time range, recomputed from the recording."""
        return self.get_source_recording().compute_factors(*self._resolve_time_range(start, end))

    def audio(self, start: float | None = None, end: float | None = None) -> AudioClip:
        """Return the audio of these notes, separated from the recording by their share of WH."""
        return self.get_source_recording().separate_notes(
            self.notes, *self._resolve_time_range(start, end)
        )

    def pitch_classes(self) -> dict[str, float]:
        """Return the share of the sounding time of each pitch class, by name."""
        return descriptors.compute_pitch_class_profile(self.notes)

    def over_time(self, window_sec: float = 4.0) -> NDArray[np.void]:
        """Return a row per window: start_sec, key, notes_per_sec, velocity and pedal_share."""
        check_range("window_sec", window_sec, 0.1, MAX_DURATION_SEC)
        return descriptors.compute_window_descriptors(self, window_sec)

    def strings(self) -> NDArray[np.void]:
        """Return a row per key: pitch, frequency_hz, cents, inharmonicity and strikes."""
        source = self.get_source_recording()
        with source.open(self.start_sec, self.end_sec) as recording:
            return source.measure_strings(recording, self.notes)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plot the piano roll, and for a transcription also V, H, the templates and the loss."""
        from pianotrans.plots import save_figure
        from pianotrans.plots.axes import select_time_ranges
        from pianotrans.plots.transcription import draw_transcription

        def draw_figure() -> "Figure":
            time_ranges = select_time_ranges(self.start_sec, self.end_sec, self.notes["onset_sec"])
            source = self.source_recording
            summary = source.summarize_factors(time_ranges) if source else None
            return draw_transcription(self, time_ranges, summary)

        return save_figure(draw_figure, path, self.inputs)

    def get_source_recording(self) -> SourceRecording:
        """Return the recording and its factorization, or raise if the notes came from a file."""
        if self.source_recording is None:
            raise PianotransError(f"{self.title or 'this performance'} has notes, but no audio")
        return self.source_recording

    def _resolve_time_range(self, start: float | None, end: float | None) -> tuple[float, float]:
        start_sec, end_sec = validate_time_range(self.start_sec if start is None else start, end)
        if start_sec >= self.end_sec:
            raise PianotransError(
                f"start is {start_sec:g} s, but the performance ends at {self.end_sec:.1f} s"
            )
        return start_sec, min(end_sec, self.end_sec)

    def summary(self) -> str:
        note_count = len(self.notes)
        tuning = f", A4 = {self.tuning_hz:.1f} Hz" if self.tuning_hz and note_count else ""
        notes = f"{note_count or 'no'} note{'s' * (note_count != 1)}"
        return f"{notes} in {self.end_sec - self.start_sec:.1f} s{tuning}"

    def __repr__(self) -> str:
        return f"<Performance {self.title!r}: {self.summary()}>"

    def _repr_html_(self) -> str:
        from pianotrans.plots.thumbnail import render_piano_roll_svg

        svg = render_piano_roll_svg(self)
        return f"<div><b>{html.escape(self.title)}</b> {self.summary()}<br>{svg}</div>"


def save_performance(
    performance: Performance,
    paths: Sequence[PathLike],
    bpm: float | str,
    *,
    default_path: Path | None = None,
    options: "NotationOptions | None" = None,
    progress: ProgressCallback = ignore_progress,
) -> "Notation | None":
    """Write notes or sheet music to each path. Return the notation, if the outputs need one.

    Args:
        bpm: The constant tempo of MIDI files, or "auto" for the notation's bars and tempo map.
        default_path: A further MIDI output, whose name pianotrans chose.
        options: Those of the notation.
    """
    check_bpm(bpm)
    performance.validate()
    suffixes = {check_suffix(path, [*PERFORMANCE_ENCODERS, *SCORE_SUFFIXES]) for path in paths}
    encoders, notation = dict(PERFORMANCE_ENCODERS), None
    if bpm == "auto" or suffixes.intersection(SCORE_SUFFIXES):
        from pianotrans.api.notation import NotationOptions, bind_encoder, build_notation

        notation = build_notation(performance, options or NotationOptions(), progress)
        encoders |= {suffix: bind_encoder(suffix, notation, progress) for suffix in SCORE_SUFFIXES}
    grid = notation.grid if notation and bpm == "auto" else MetricGrid.from_bpm(float(bpm))
    save_by_suffix(paths, performance.inputs, encoders, performance, grid)
    if default_path:
        save_default_midi(performance, default_path, grid)
    return notation


# A note file, or an object for which `is_note_object` is true.
NoteSource: TypeAlias = "Performance | PathLike | NDArray[np.void] | pandas.DataFrame | PrettyMIDI"


def load(path: NoteSource) -> Performance:
    """Read a MIDI, CSV, JSON, MAPS text or match file, or convert another library's notes.

    Args:
        path: A path, a `pretty_midi.PrettyMIDI`, a pandas frame, a structured array such as
            partitura's note array, or a partitura performance. A Performance is returned as is.
    """
    if isinstance(path, Performance):
        return path
    if not isinstance(path, str | os.PathLike):
        return Performance(**vars(complete_sequence(convert_note_object(path))))
    return Performance(**vars(load_note_sequence(path)))


def has_notes(source: object) -> bool:
    """Return whether `source` is an input of `load`, as opposed to audio."""
    if isinstance(source, str | os.PathLike):
        return is_note_file(source)
    return isinstance(source, Performance) or is_note_object(source)
