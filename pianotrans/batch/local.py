"""Execution of jobs in worker processes on this machine."""

import os
import signal
import threading
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from loky import ProcessPoolExecutor  # Unlike multiprocessing, it never reruns the caller's script.

from pianotrans.batch.jobs import Job
from pianotrans.batch.records import JobResults, make_crash_result, run_job
from pianotrans.runtime.workers import SINGLE_THREAD_ENVIRONMENT

_MAX_ATTEMPTS = 2
_PARENT_POLL_SEC = 0.2


def run_locally(jobs: list[Job], core_count: int) -> JobResults:
    """Run one single-process executor per core, so that a crash affects only its own job."""
    worker_count = min(core_count, len(jobs))
    if worker_count <= 1:
        yield from ((job, run_job(job, core_count)) for job in jobs)
        return
    pending, thread_count = iter(jobs), core_count // worker_count
    running: dict[Future, tuple[int, Job, int]] = {}
    workers = [_create_worker() for _ in range(worker_count)]

    def submit_job(worker_index: int, job: Job | None, attempt: int = 1) -> None:
        if job is not None:
            try:
                future = workers[worker_index].submit(run_job, job, thread_count)
            except BrokenExecutor:
                workers[worker_index] = _create_worker()
                future = workers[worker_index].submit(run_job, job, thread_count)
            running[future] = worker_index, job, attempt

    try:
        for worker_index in range(worker_count):
            submit_job(worker_index, next(pending))
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker_index, job, attempt = running.pop(future)
                if future.exception() and attempt < _MAX_ATTEMPTS:
                    submit_job(worker_index, job, attempt + 1)
                    continue
                submit_job(worker_index, next(pending, None))
                yield job, make_crash_result(job) if future.exception() else future.result()
    finally:
        for worker in workers:
            worker.shutdown(kill_workers=bool(running))


def _create_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        1, initializer=_init_worker, initargs=(os.getpid(),), env=SINGLE_THREAD_ENVIRONMENT
    )


def _init_worker(parent_pid: int) -> None:
    """Ignore SIGINT, and exit when process `parent_pid` exits."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid or os.name == "nt":
            time.sleep(_PARENT_POLL_SEC)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_parent, daemon=True).start()
