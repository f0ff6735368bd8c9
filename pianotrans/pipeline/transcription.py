"""The transcription pipeline. `transcribe_recording` is the diagram, with one call per stage."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording, open_recording
from pianotrans.audio.sources import Source, check_start, get_source_name
from pianotrans.audio.spectrogram import FRAME_RATE
from pianotrans.decoding.candidates import Candidates, concatenate_candidates, find_candidates
from pianotrans.decoding.decoders import Decoder, load_decoder
from pianotrans.decoding.note_construction import build_notes
from pianotrans.decoding.velocity import VelocityCalibration
from pianotrans.music.dynamics import MEAN_VELOCITIES
from pianotrans.music.keyboard import A4_HZ
from pianotrans.music.notes import Notes, Pedal, crop_notes, make_notes, make_pedal
from pianotrans.pipeline.calibration import calibrate_spectrogram, refit_templates
from pianotrans.pipeline.options import Options
from pianotrans.pipeline.sections import Section
from pianotrans.pipeline.segmentation import find_segments
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import emit_warning
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import validate_time_range
from pianotrans.runtime.workers import WorkerPool
from pianotrans.templates.adaptation import order_templates
from pianotrans.templates.piano import Piano, resolve_piano
from pianotrans.templates.tuning import find_alternative_tuning

_EXCERPT_CONTEXT_SEC = 3.0  # Decoded on both sides, so that a ringing note is not a new onset.


@dataclass(frozen=True, eq=False)
class RecordingAnalysis:
    """The state from which notes can be built again, with other candidates accepted."""

    sections: list[Section]
    candidates: Candidates
    is_accepted: NDArray[np.bool_]
    velocity_calibration: VelocityCalibration
    has_pedal: bool
    threshold_confidence: float  # The confidence of a candidate at the acceptance threshold.

    def build_notes(self, is_accepted: NDArray[np.bool_]) -> tuple[Notes, Pedal]:
        """Return the notes of the candidates where `is_accepted` is true, and the pedal."""
        notes, pedal = build_notes(self.candidates, is_accepted, self.velocity_calibration)
        if self.has_pedal:
            return notes, pedal
        notes["duration_sec"] = notes["sounding_sec"]
        return notes, make_pedal()

    @property
    def tuning_hz(self) -> float:
        """A4 in the main section, which is the one with the most music."""
        return max(self.sections, key=lambda x: x.segment.tonal_step_count).segment.tuning_hz


class PipelineResult(NamedTuple):
    notes: Notes
    pedal: Pedal
    analysis: RecordingAnalysis | None  # None if the source has no samples.
    end_sec: float


def transcribe_recording(
    recording: Recording,
    piano: Piano,
    get_decoder: Callable[[], Decoder],
    options: Options,
    workers: WorkerPool,
    progress: ProgressCallback,
) -> tuple[Notes, Pedal, RecordingAnalysis]:
    """Run every stage. Streams of blocks connect the stages, so memory use is constant."""
    sections, parts = [], []
    for segment in find_segments(recording, piano.tuning_hz or A4_HZ, options.tuning, workers.map):
        # STFT magnitude V, at this segment's tuning and level.
        spectrogram = calibrate_spectrogram(recording, segment, piano, options.solver, workers.map)
        # KL-NMF adapts W, permute_spectra sorts it by pitch, and V ≈ WH gives H.
        W = refit_templates(spectrogram, workers.map) if options.adapt else piano.templates
        W = order_templates(W, piano.templates)
        section = Section(segment, replace(spectrogram.factorization, W=W), recording.frames)
        sections.append(section)
        if spectrogram.is_noise_only:
            continue
        decoder, frames = get_decoder(), section.decoded_frames
        factors = section.solve_activations(spectrogram, decoder.solver_steps, workers)
        # Onset evidence, and its peaks.
        evidence = decoder.compute_evidence(factors, len(frames), workers)
        evidence = _report_progress(evidence, section, progress)
        candidates = find_candidates(evidence, frames.start, decoder.parameters)
        parts.append(section.crop_candidates(candidates))
    # Threshold, and notes.
    decoder, candidates = get_decoder(), concatenate_candidates(parts)
    threshold = decoder.parameters.compute_threshold(options.sensitivity)
    is_accepted = candidates.peaks["logit"] > threshold
    calibration = calibrate_velocity(decoder, piano, options)
    confidence = float(decoder.parameters.compute_confidence(threshold))
    analysis = RecordingAnalysis(
        sections, candidates, is_accepted, calibration, options.pedal, confidence
    )
    return *analysis.build_notes(is_accepted), analysis


def run_pipeline(
    source: Source,
    sample_rate: float | None,
    options: Options,
    threads: int | None = None,
    progress: ProgressCallback = ignore_progress,
) -> PipelineResult:
    """Decode `source`, and transcribe it from `options.start` to `options.end`."""
    start, end = validate_time_range(options.start, options.end)
    piano = resolve_piano(options.piano)
    with WorkerPool(threads) as workers:
        get_decoder = workers.submit(
            load_decoder, options.decoder, options.solver, workers.thread_count
        ).result
        time_range = start - _EXCERPT_CONTEXT_SEC, end + _EXCERPT_CONTEXT_SEC
        with open_recording(source, sample_rate, *time_range, progress) as recording:
            end = min(end, recording.end_sec)
            check_start(source, start, end)
            if not recording.frames:
                return PipelineResult(make_notes(), make_pedal(), None, end)
            notes, pedal, analysis = transcribe_recording(
                recording, piano, get_decoder, options, workers, progress
            )
    if len(notes) and options.tuning is None:
        _warn_of_ambiguous_tuning(source, analysis.sections, piano.tuning_hz or A4_HZ)
    return PipelineResult(*crop_notes(notes, pedal, start, end), analysis, end)


def calibrate_velocity(decoder: Decoder, piano: Piano, options: Options) -> VelocityCalibration:
    mean_velocity = MEAN_VELOCITIES[options.dynamics] if options.dynamics else None
    calibration = replace(decoder.velocity_calibration, mean_velocity=mean_velocity)
    if options.decoder != "learned":  # A profile holds the errors of the learned decoder.
        return calibration
    return replace(calibration, key_offsets_db=piano.velocity_offsets_db)


def _report_progress(
    evidence: Iterable[Matrix], section: Section, progress: ProgressCallback
) -> Iterator[Matrix]:
    frames, position = section.segment.frames, section.decoded_frames.start
    for block in evidence:
        position += block.shape[1]
        done = min(max(position, frames.start), frames.stop) - section.recording_frames.start
        progress("Transcribing", done / FRAME_RATE, len(section.recording_frames) / FRAME_RATE)
        yield block


def _warn_of_ambiguous_tuning(source: Source, sections: list[Section], reference_hz: float) -> None:
    for section in sections:
        tuning_hz, frames = section.segment.tuning_hz, section.segment.frames
        if alternative_hz := find_alternative_tuning(tuning_hz, reference_hz):
            location = f" from {frames.start / FRAME_RATE:.0f} s" * (len(sections) > 1)
            emit_warning(
                f"{get_source_name(source)}: the tuning{location} is ambiguous; assumed A4 = "
                f"{tuning_hz:.1f} Hz. If every note is a semitone off, use --tuning "
                f"{alternative_hz:.1f}"
            )
            return
