"""Resumable transcription and scoring of a directory of recordings."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky

from pianotrans.batch.cluster import run_on_cluster
from pianotrans.batch.jobs import find_jobs
from pianotrans.batch.local import run_locally
from pianotrans.batch.output_directory import open_output_directory
from pianotrans.batch.records import is_job_finished
from pianotrans.batch.results import BatchResult, write_results
from pianotrans.batch.settings import BatchSettings
from pianotrans.music.tempo import BPM_RANGE, DEFAULT_BPM
from pianotrans.outputs.writing import PathLike
from pianotrans.pipeline.options import Options
from pianotrans.runtime.errors import PianotransError, emit_warning
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import check_count, check_range
from pianotrans.templates.piano import resolve_piano

__all__ = ["BatchResult", "run_batch"]
MAX_JOBS = 1024


def run_batch(
    folder: PathLike,
    output: PathLike,
    *,
    instruments: str | Iterable[str] = (),
    categories: str | Iterable[str] = (),
    first: float | None = None,
    score: bool = True,
    bpm: float = DEFAULT_BPM,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback = ignore_progress,
    on_failure: Callable[[str], None] = lambda message: None,
    **options: Any,
) -> BatchResult:
    """Write a MIDI file for each recording under `folder`, and scores for those with truth.

    A file that fails does not stop the others: see `BatchResult.failures`.

    Args:
        instruments, categories: Select only these pianos and categories of MAPS.
        first: Use only this many seconds from the start of each file. The literature uses 30.
        score: Compare with the `.mid` or `.txt` file beside each recording.
        jobs: The number of cores to use. By default all, within a container's CPU quota.
        scheduler: The address of a Dask scheduler whose workers have the same file paths.
        on_failure: Called with the message of each failure when it occurs.
        options: As for `transcribe`.
    """
    settings = _make_settings(Options(**options), first, bpm, score)
    core_count = loky.cpu_count() if jobs is None else jobs
    check_count(core_count, "jobs", MAX_JOBS)
    all_jobs = find_jobs(Path(folder), Path(output), settings, instruments, categories)
    with open_output_directory(Path(output)) as directory:
        directory.initialize_run_file(settings)
        pending = [job for job in all_jobs if not is_job_finished(job)]
        pending.sort(key=lambda job: -job.audio_size)
        resumed_count = len(all_jobs) - len(pending)
        failures = {}
        results = (
            run_on_cluster(pending, scheduler) if scheduler else run_locally(pending, core_count)
        )
        with closing(results):
            for done_count, (job, result) in enumerate(results, resumed_count + 1):
                for message in result.warnings:
                    emit_warning(message)
                if result.error:
                    failures[job.name] = result.error
                    on_failure(result.error)
                progress("Transcribing", done_count, len(all_jobs))
        summary = write_results(directory, all_jobs, failures)
        directory.write_run_file(settings)
    failures = dict(sorted(failures.items()))
    return BatchResult(Path(output), len(all_jobs), resumed_count, failures, summary)


def _make_settings(options: Options, first: float | None, bpm: float, score: bool) -> BatchSettings:
    if first is not None:
        if options.end is not None:
            raise PianotransError(
                f"first ({first}) and end ({options.end}) are mutually exclusive; give only one"
            )
        options = replace(options, end=first)
    if options.piano is not None:
        options = replace(options, piano=resolve_piano(options.piano))
    check_range("bpm", bpm, *BPM_RANGE)
    return BatchSettings(options, float(bpm), bool(score))
