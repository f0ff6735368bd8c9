"""Execution of one job, and the record of its completion.

A record is written last. It identifies the audio, settings and truth that were used, and has the
checksum of the MIDI file, so a result is reused only while all of those are unchanged.
"""

import json
import os
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pianotrans.api.performance import Performance
from pianotrans.api.saving import save_default_midi
from pianotrans.api.transcription import transcribe
from pianotrans.batch.installation import compute_file_sha256, describe_installation
from pianotrans.batch.jobs import Job
from pianotrans.batch.scoring import compute_scores
from pianotrans.decoding.decoders import load_decoder
from pianotrans.outputs.writing import check_writable, write_state_file
from pianotrans.pipeline.options import Options
from pianotrans.runtime.errors import PianotransError, collect_warnings, wrap_file_errors


class JobResult(NamedTuple):
    error: str = ""
    warnings: tuple[str, ...] = ()


JobResults = Generator[tuple[Job, JobResult], None, None]


def run_job(job: Job, thread_count: int = 1) -> JobResult:
    """Transcribe and score one recording. A failure leaves its earlier result in place."""
    with collect_warnings() as warnings:
        try:
            record = _find_current_record(job) or _transcribe_job(job, thread_count, warnings)
            truth_stamps = _get_truth_stamps(job)
            scores = compute_scores(job) if job.settings.score else None
            _write_record(job, record | {"truth": truth_stamps, "scores": scores})
        except PianotransError as error:
            return JobResult(str(error), tuple(warnings))
        except Exception as error:  # An unexpected failure must not stop the other jobs.
            return JobResult(f"{job.item.audio}: {error!r}", tuple(warnings))
    return JobResult("", tuple(warnings))


def make_crash_result(job: Job) -> JobResult:
    return JobResult(f"{job.item.audio}: the worker process crashed on this file more than once")


def is_job_finished(job: Job) -> bool:
    """Return whether both the transcription and the scores of `job` are up to date."""
    record = _find_current_record(job)
    return record is not None and record.get("truth") == _get_truth_stamps(job)


def read_record(job: Job) -> dict:
    """Return the stored record of `job`, or an empty one if it is missing or corrupt."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(job.record_path.read_bytes()))
    return {}


def _find_current_record(job: Job) -> dict | None:
    """Return the record of `job` if its settings, audio and MIDI file are unchanged."""
    record, audio = read_record(job), job.item.audio
    with suppress(OSError, KeyError):
        if (
            record["settings"] == job.settings.description
            and record["midi_sha256"] == compute_file_sha256(job.midi_path)
            and (
                record["stamp"] == _get_file_stamp(audio)
                or record["audio_sha256"] == compute_file_sha256(audio)
            )
        ):
            return record
    return None


def _transcribe_job(job: Job, thread_count: int, warnings: list[str]) -> dict:
    audio, settings = job.item.audio, job.settings
    if not describe_installation().items() <= settings.description.items():
        raise PianotransError(f"{audio}: a worker has another version of pianotrans or its model")
    with wrap_file_errors(job.midi_path, "cannot be written"):
        job.midi_path.parent.mkdir(parents=True, exist_ok=True)
    check_writable(job.midi_path, [audio])
    with wrap_file_errors(audio, "cannot be read"):
        if audio.exists() and not audio.is_file():
            raise PianotransError(f"{audio}: not a regular file")
        record: dict = {"stamp": _get_file_stamp(audio), "audio_sha256": compute_file_sha256(audio)}
    start_time = time.perf_counter()
    performance = transcribe(audio, threads=thread_count, **vars(settings.options))
    run_time_sec = time.perf_counter() - start_time
    warning_text = "; ".join(warnings).replace(str(audio), job.name)
    is_unmodified_output = _is_result_of_audio(job, record["audio_sha256"])
    save_default_midi(performance, job.midi_path, settings.bpm, is_unmodified_output)
    record |= {
        "settings": settings.description,
        "midi_sha256": compute_file_sha256(job.midi_path),
        "seconds": performance.end_sec - performance.start_sec,
        "notes": len(performance.notes),
        "tuning_hz": performance.tuning_hz,
        "warning": warning_text,
        "run_time_sec": round(run_time_sec, 3),
        "kl_divergence": _measure_kl_divergence(performance, settings.options),
    }
    if settings.score and job.item.truths:  # The transcription stays valid if scoring fails.
        _write_record(job, record)
    return record


def _measure_kl_divergence(performance: Performance, options: Options) -> float | None:
    """Return the loss of the H that the decoder read, or None if the audio has no samples."""
    if (source := performance.source_recording) is None:
        return None
    step_count = load_decoder(options.decoder, options.solver).solver_steps
    return source.measure_loss(performance.start_sec, performance.end_sec, step_count)


def _is_result_of_audio(job: Job, audio_sha256: str) -> bool | None:
    """Return whether the existing MIDI file is from this audio, or None if no record covers it."""
    record = read_record(job)
    with suppress(OSError):
        if record.get("midi_sha256") == compute_file_sha256(job.midi_path):
            return record.get("audio_sha256") == audio_sha256
    return None


def _get_truth_stamps(job: Job) -> list:
    truths = job.item.truths if job.settings.score else ()
    midi_path = os.path.realpath(job.midi_path)
    return [
        [path.name, os.path.exists(path) and _get_file_stamp(path)]
        for path in truths
        if os.path.realpath(path) != midi_path
    ]


def _write_record(job: Job, record: dict) -> None:
    write_state_file(job.record_path, json.dumps(record).encode())


def _get_file_stamp(path: Path) -> list[int]:
    """Return metadata that changes with the content, so an unchanged file need not be hashed."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
