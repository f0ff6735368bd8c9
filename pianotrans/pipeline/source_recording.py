"""The source recording of a transcription, decoded again for each requested time range."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.factor_summary import FactorSummary, summarize_factors
from pianotrans.analysis.inharmonicity import measure_strings
from pianotrans.analysis.separation import separate_notes
from pianotrans.audio.recording import Recording, open_recording
from pianotrans.audio.sources import Source, get_source_name, get_source_paths
from pianotrans.audio.spectrogram import FRAME_RATE, ROW_HZ, SAMPLE_RATE
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import Notes
from pianotrans.outputs.writing import PathLike, check_output, check_suffix, write_atomic
from pianotrans.pipeline.sections import (
    find_dominant_section,
    map_section_blocks,
    select_common_tuning,
    split_by_section,
)
from pianotrans.pipeline.transcription import RecordingAnalysis
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError, collect_warnings, wrap_file_errors
from pianotrans.templates.activations import Factorization
from pianotrans.templates.matching import UNPITCHED
from pianotrans.templates.piano import COLUMN_PITCHES, UNPITCHED_COLUMNS

_MARGIN_SEC = 0.2  # More than half the longest window.
_LOSS_GROUP_COUNT, _LOSS_GROUP_FRAMES = 75, 4


class Factors(NamedTuple):
    """V ≈ WH over a time range.

    Attributes:
        V: (bands, frames) magnitudes to the power 0.6: a long window's bands, then a short one's.
        W: (bands, components): each key's attack, each key's decay, then unpitched spectra.
        H: (components, frames).
        times_sec, frequencies_hz, pitches: Of each frame, band and component (-1 is unpitched).
    """

    V: Matrix
    W: Matrix
    H: Matrix
    times_sec: NDArray
    frequencies_hz: NDArray
    pitches: NDArray


@dataclass(frozen=True, eq=False)
class AudioClip:
    """Mono samples."""

    samples: Matrix
    sample_rate: int
    inputs: tuple[str, ...] = ()

    def save(self, path: PathLike) -> None:
        """Write .wav or .flac."""
        import soundfile

        suffix = check_suffix(path, (".wav", ".flac"))
        check_output(path, self.inputs)
        file = io.BytesIO()
        samples = self.samples / np.abs(self.samples).max(initial=1)
        soundfile.write(file, samples, self.sample_rate, "PCM_24", format=suffix[1:])
        write_atomic(path, file.getvalue())


@dataclass(frozen=True, eq=False)
class SourceRecording:
    """The source of a transcription. `fingerprint` dates from before it was first read."""

    source: Source
    sample_rate: float | None
    analysis: RecordingAnalysis
    fingerprint: object

    @contextmanager
    def open(self, start_sec: float, end_sec: float) -> Iterator[Recording]:
        """Decode the time range again, after checking that the source is unchanged."""
        name = get_source_name(self.source)
        if hasattr(self.source, "read"):
            with wrap_file_errors(name, "the file is closed or not seekable", ValueError):
                self.source.seek(self.fingerprint or 0)  # type: ignore[union-attr, arg-type]
        elif get_source_fingerprint(self.source) != self.fingerprint:
            raise PianotransError(f"{name}: the file has changed since it was transcribed")
        time_range = start_sec - _MARGIN_SEC, end_sec + _MARGIN_SEC
        with collect_warnings():  # The first read has reported these.
            recording = open_recording(self.source, self.sample_rate, *time_range)
        with recording:
            yield recording

    def get_factorization(self, start_sec: float, end_sec: float) -> Factorization:
        """Return the factorization of the section that covers most of the time range."""
        frames = get_frame_range(start_sec, end_sec)
        return find_dominant_section(self.analysis.sections, frames).factorization

    def iter_factor_blocks(
        self, recording: Recording, frames: range
    ) -> Iterator[tuple[Matrix, Matrix]]:
        """Yield V and H for consecutive blocks of `frames`, each in its own section's terms."""
        return map_section_blocks(
            self.analysis.sections, frames, lambda x, block: x.compute_factors(recording, block)
        )

    def measure_strings(self, recording: Recording, notes: Notes) -> NDArray[np.void]:
        """Return the table of `Performance.strings`, at the tuning of most of `notes`."""
        onset_frames = notes["onset_sec"] * FRAME_RATE
        tuning_hz, mask = select_common_tuning(self.analysis.sections, onset_frames)
        return measure_strings(recording, notes[mask], tuning_hz)

    def summarize_factors(self, time_ranges: list[tuple[float, float]]) -> FactorSummary:
        """Return the arrays of the transcription plot. The first range contains the others."""
        with self.open(*time_ranges[0]) as recording:
            blocks = self.iter_factor_blocks(recording, get_frame_range(*time_ranges[0]))
            return summarize_factors(self.get_factorization(*time_ranges[0]), blocks, time_ranges)

    def measure_loss(self, start_sec: float, end_sec: float, step_count: int | None) -> float:
        """Return the relative KL divergence after `step_count` steps, on evenly spaced frames."""
        frames = get_frame_range(start_sec, end_sec)
        stride = max(_LOSS_GROUP_FRAMES, -(-len(frames) // _LOSS_GROUP_COUNT))
        losses, weights = [], []
        with self.open(start_sec, end_sec) as recording:
            for section, overlap in split_by_section(self.analysis.sections, frames):
                factorization = section.factorization
                groups = (
                    overlap[x : x + _LOSS_GROUP_FRAMES] for x in range(0, len(overlap), stride)
                )
                V = np.hstack([factorization.compute_spectrogram(recording, x) for x in groups])
                H = factorization.compute_activations(V, step_count)
                losses.append(factorization.compute_loss(V, H))
                weights.append(float(V.sum()) or 1)
        return float(np.average(losses, weights=weights))

    def separate_notes(self, notes: Notes, start_sec: float, end_sec: float) -> AudioClip:
        with self.open(start_sec, end_sec) as recording:
            blocks = map_section_blocks(
                self.analysis.sections,
                get_frame_range(start_sec, end_sec),
                lambda factorization, block: separate_notes(recording, factorization, notes, block),
            )
            samples = np.concatenate(list(blocks))
        return AudioClip(samples, SAMPLE_RATE, get_source_paths(self.source))

    def compute_factors(self, start_sec: float, end_sec: float) -> Factors:
        """Factorize the whole time range with its dominant section, so that one W applies."""
        frames = get_frame_range(start_sec, end_sec)
        section = find_dominant_section(self.analysis.sections, frames)
        with self.open(start_sec, end_sec) as recording:
            blocks = map_section_blocks(
                [section], frames, lambda x, block: x.compute_factors(recording, block)
            )
            V, H = map(np.hstack, zip(*blocks, strict=True))
        W, band_hz = section.factorization.W, ROW_HZ * section.factorization.tuning_hz / A4_HZ
        pitches = np.r_[COLUMN_PITCHES, [UNPITCHED] * UNPITCHED_COLUMNS]
        return Factors(V, W.copy(), H, np.array(frames) / FRAME_RATE, band_hz, pitches)


def get_frame_range(start_sec: float, end_sec: float) -> range:
    first = round(start_sec * FRAME_RATE)
    return range(first, max(first + 1, round(end_sec * FRAME_RATE)))


def get_source_fingerprint(source: Source) -> object:
    """Return a path's size and modification time, or a stream's position."""
    if isinstance(source, str | os.PathLike):
        with wrap_file_errors(get_source_name(source), "cannot be read", ValueError):
            status = os.stat(source)
        return status.st_size, status.st_mtime_ns
    return source.tell() if getattr(source, "seekable", bool)() else None  # type: ignore[union-attr]
