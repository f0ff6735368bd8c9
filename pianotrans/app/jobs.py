"""The queue of transcriptions, which one worker thread runs in order."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from pianotrans.app.library import Library, Piece
from pianotrans.app.playback import find_audio, get_playback_path
from pianotrans.app.transcription import store_activations, store_notes
from pianotrans.runtime.errors import PianotransError


class _JobCancelledError(Exception):
    pass


@dataclass
class Job:
    """`status` is "recording", "queued", "running", "stopped", "failed" or "ready"."""

    status: str
    message: str = ""
    fraction: float | None = None
    is_cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def report_progress(self, stage: str, done: float, total: float | None) -> None:
        """A `ProgressCallback`, which also ends a cancelled job."""
        if self.is_cancelled:
            raise _JobCancelledError
        self.message, self.fraction = stage, min(done / total, 1) if total else None


class JobQueue:
    def __init__(self, library: Library, prepare_score: Callable[[Piece], object]) -> None:
        """`prepare_score` runs once a piece has notes, before the work that no view waits for."""
        self._library, self._prepare_score = library, prepare_score
        self._jobs: dict[str, Job] = {}
        self._executor = ThreadPoolExecutor(1)

    def get_job(self, piece: Piece) -> Job:
        """A piece with only a printed score has the status "empty"."""
        job = self._jobs.get(piece.id)
        if job and job.status in ("recording", "queued", "running"):
            return job
        if piece.find_file("notes"):
            return Job("ready")
        has_input = piece.find_file("recording") or piece.find_file("source")
        return job or Job("stopped" if has_input else "empty")

    def mark_recording(self, piece: Piece) -> None:
        self._jobs[piece.id] = Job("recording")

    def submit(self, piece: Piece) -> None:
        self._jobs[piece.id] = job = Job("queued", "Waiting")
        self._executor.submit(self._run_job, piece, job)

    def cancel(self, piece_id: str) -> None:
        """Stop the job of a piece, and those of its takes. The recordings stay."""
        for job_id, job in list(self._jobs.items()):
            if f"{job_id}/".startswith(f"{piece_id}/") and job.status != "recording":
                job.is_cancelled, job.status = True, "stopped"

    def wait_for_job(self, piece: Piece) -> None:
        if (job := self._jobs.get(piece.id)) and job.status == "ready":
            job.finished.wait()

    def close(self) -> None:
        for job in list(self._jobs.values()):
            job.is_cancelled = True
        self._executor.shutdown()

    def _run_job(self, piece: Piece, job: Job) -> None:
        try:
            job.report_progress("Reading", 0, None)
            job.status = "running"
            performance = store_notes(self._library, piece, job.report_progress)
            job.status = "ready"
            self._prepare_score(piece)
            if find_audio(piece):
                get_playback_path(piece)
            store_activations(piece, performance, job.report_progress)
        except _JobCancelledError:
            job.status = "stopped"
        except Exception as error:
            if not isinstance(error, PianotransError | OSError):
                logging.getLogger(__name__).exception("the transcription of %s failed", piece.id)
            job.status, job.message = "failed", str(error).replace(f"{piece.directory}/", "")
        finally:
            job.finished.set()
