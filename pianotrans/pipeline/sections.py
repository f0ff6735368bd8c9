"""A section: a segment of a recording with its factorization, and the candidates it contributes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding.candidates import Candidates
from pianotrans.music.notes import crop_notes, make_notes
from pianotrans.pipeline.calibration import CalibratedSpectrogram
from pianotrans.pipeline.segmentation import MIN_TUNING_CHANGE_CENTS, Segment
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.blocks import BLOCK_FRAMES, split_range
from pianotrans.runtime.workers import WorkerPool
from pianotrans.templates.activations import Factorization

Result = TypeVar("Result")

_EDGE_FRAMES = 16  # An onset at the very start or end peaks outside the recording.


@dataclass(frozen=True, eq=False)
class Section:
    """One calibrated segment. `recording_frames` are the frames of the whole recording."""

    segment: Segment
    factorization: Factorization
    recording_frames: range

    @property
    def frames(self) -> range:
        """The frames that this section is responsible for. Outer sections include the edges."""
        frames, recording = self.segment.frames, self.recording_frames
        return range(
            frames.start - _EDGE_FRAMES * (frames.start == recording.start),
            frames.stop + _EDGE_FRAMES * (frames.stop == recording.stop),
        )

    @property
    def decoded_frames(self) -> range:
        """`frames`, with at least one block of context from each adjacent section.

        The context has this section's calibration, so the decoder never sees a discontinuity.
        """
        frames, recording = self.segment.frames, self.recording_frames
        first_block = max(0, (frames.start - recording.start) // BLOCK_FRAMES - 1)
        last_block = -(-(frames.stop - recording.start) // BLOCK_FRAMES) + 1
        context = recording[first_block * BLOCK_FRAMES : last_block * BLOCK_FRAMES]
        return range(context.start - _EDGE_FRAMES, context.stop + _EDGE_FRAMES)

    def solve_activations(
        self, spectrogram: CalibratedSpectrogram, step_count: int | None, workers: WorkerPool
    ) -> Iterator[tuple[Matrix, Matrix, Matrix]]:
        """Yield V, W and H for consecutive blocks of `decoded_frames`."""

        def solve_block(block: range) -> tuple[Matrix, Matrix, Matrix]:
            V = spectrogram.compute_block(block)
            return V, self.factorization.W, self.factorization.compute_activations(V, step_count)

        frames = self.decoded_frames
        interior = split_range(frames[_EDGE_FRAMES:-_EDGE_FRAMES], BLOCK_FRAMES)
        return workers.map(solve_block, [frames[:_EDGE_FRAMES], *interior, frames[-_EDGE_FRAMES:]])

    def crop_candidates(self, candidates: Candidates) -> Candidates:
        """Drop what lies in the context or in steady noise, and record this section's level."""
        frames, frame = self.frames, candidates.peaks["frame"]
        is_kept = (frames.start <= frame) & (frame < frames.stop)
        time_range = frames.start / FRAME_RATE, frames.stop / FRAME_RATE
        _, pedal = crop_notes(make_notes(), candidates.pedal, *time_range)
        for noise in self.segment.noise_ranges:
            is_kept &= (frame < noise.start) | (frame >= noise.stop)
            starts_before = pedal["down_sec"] < noise.start / FRAME_RATE
            pedal = pedal[starts_before | (pedal["up_sec"] > noise.stop / FRAME_RATE)]
        peaks = candidates.peaks[is_kept]
        peaks["section_level_db"] = 20 * np.log10(self.factorization.level)
        return candidates._replace(peaks=peaks, pedal=pedal)


def split_by_section(sections: Sequence[Section], frames: range) -> list[tuple[Section, range]]:
    """Return each section that overlaps `frames`, with the overlap. Outer sections extend out."""
    boundaries = [frames.start, *(section.frames.start for section in sections[1:]), frames.stop]
    overlaps = (
        range(max(start, frames.start), min(stop, frames.stop))
        for start, stop in pairwise(boundaries)
    )
    return [pair for pair in zip(sections, overlaps, strict=True) if pair[1]]


def find_dominant_section(sections: Sequence[Section], frames: range) -> Section:
    """Return the section that covers the most of `frames`."""
    return max(split_by_section(sections, frames), key=lambda pair: len(pair[1]))[0]


def map_section_blocks(
    sections: Sequence[Section], frames: range, function: Callable[[Factorization, range], Result]
) -> Iterator[Result]:
    """Apply `function` in parallel to consecutive blocks of `frames` and their factorizations."""
    tasks = [
        (section.factorization, block)
        for section, overlap in split_by_section(sections, frames)
        for block in split_range(overlap, BLOCK_FRAMES)
    ]
    with WorkerPool() as workers:
        yield from workers.map(lambda task: function(*task), tasks)


def select_common_tuning(sections: Sequence[Section], frames: NDArray) -> tuple[float, NDArray]:
    """Return A4 of the section with the most of `frames`, and a mask of those at that tuning."""
    indices = np.searchsorted([section.frames.start for section in sections[1:]], frames, "right")
    tunings_hz = np.array([section.segment.tuning_hz for section in sections])
    tuning_hz = float(tunings_hz[np.bincount(indices, minlength=1).argmax()])
    cents = 1200 * np.log2(tunings_hz[indices] / tuning_hz)
    return tuning_hz, np.abs(cents) < MIN_TUNING_CHANGE_CENTS
