"""The `transcribe` entry point."""

import os
from typing import Any

from pianotrans.api.performance import Performance
from pianotrans.audio.sources import Source, check_source, get_source_paths
from pianotrans.formats.loading import get_title
from pianotrans.music.keyboard import A4_HZ
from pianotrans.outputs.signature import compute_recording_id
from pianotrans.pipeline.options import Options
from pianotrans.pipeline.source_recording import SourceRecording, get_source_fingerprint
from pianotrans.pipeline.transcription import run_pipeline
from pianotrans.runtime.progress import ProgressCallback, ignore_progress


def transcribe(
    source: Source,
    sample_rate: float | None = None,
    threads: int | None = None,
    *,
    progress: ProgressCallback = ignore_progress,
    **options: Any,
) -> Performance:
    """Transcribe the notes and pedal of a piano recording.

    Args:
        source: A path, an open binary file, or an array of samples with channels first or last.
        sample_rate: Of an array, in Hz.
        threads: By default one for each core, up to four. The notes do not depend on it.
        progress: Called with (stage, seconds done, total seconds or None).
        options: The fields of `Options`, such as start, end, sensitivity, tuning and piano.
    """
    parsed_options = Options(**options)
    check_source(source)
    source_paths = get_source_paths(source)
    title = get_title(source_paths[0]) if source_paths else ""
    recording_id = compute_recording_id(source_paths[0]) if source_paths else ""
    fingerprint = get_source_fingerprint(source)
    notes, pedal, analysis, end_sec = run_pipeline(
        source, sample_rate, parsed_options, threads, progress
    )
    stored_source = source_paths[0] if isinstance(source, str | os.PathLike) else source
    recording = (
        SourceRecording(stored_source, sample_rate, analysis, fingerprint) if analysis else None
    )
    inputs = source_paths + get_source_paths(parsed_options.piano)
    tuning_hz = analysis.tuning_hz if analysis else parsed_options.tuning or A4_HZ
    performance = Performance(
        notes, pedal, title, tuning_hz, parsed_options.start, end_sec, recording, inputs=inputs
    )
    return performance.mark_unedited(recording_id)
