"""Execution of jobs on a Dask cluster, whose scheduler reassigns the jobs of a crashed worker."""

import os
import queue
from collections import deque
from concurrent.futures import CancelledError
from pkgutil import resolve_name
from typing import Any

import pianotrans
from pianotrans.batch.installation import describe_installation
from pianotrans.batch.jobs import Job
from pianotrans.batch.records import JobResults, make_crash_result, run_job
from pianotrans.runtime.errors import (
    PianotransError,
    emit_warning,
    import_optional,
    wrap_file_errors,
)

_CONNECT_TIMEOUT_SEC = 10
_POLL_SEC = 0.5
_QUEUED_JOBS_PER_THREAD = 4  # Enough to keep the workers busy, with bounded memory.
# Resolved by a standard library function, which a worker can unpickle without pianotrans.
_VERSION_NAME = "pianotrans:__version__"


def run_on_cluster(jobs: list[Job], address: str) -> JobResults:
    distributed = import_optional("distributed", "cluster")
    with wrap_file_errors(address, "no Dask scheduler responds at this address", ValueError):
        distributed.comm.get_address_host_port(address)  # A client would hang on a malformed one.
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SEC, set_as_default=False)
    with client:
        try:
            _check_scheduler(client, address)
            yield from _run_jobs(client, jobs, address, distributed.KilledWorker)
        except (CancelledError, OSError, ImportError) as error:
            raise PianotransError(f"{address}: the cluster failed: {error!r}") from error


def _run_jobs(
    client: Any, jobs: list[Job], address: str, crash_error: type[Exception]
) -> JobResults:
    pending = deque(jobs)
    running: dict[Any, Job] = {}
    completed: queue.SimpleQueue = queue.SimpleQueue()
    checked_workers: set[str] = set()
    if jobs and not client.nthreads():
        emit_warning(f"{address}: the cluster has no workers yet; waiting for one")
    while pending or running:
        thread_counts = client.nthreads()
        checked_workers |= _check_workers(client, thread_counts.keys() - checked_workers)
        thread_count = sum(thread_counts.get(worker, 0) for worker in checked_workers)
        while pending and len(running) < _QUEUED_JOBS_PER_THREAD * thread_count:
            job = pending.popleft()
            future = client.submit(run_job, job, key=f"transcribe-{os.urandom(8).hex()}")
            running[future] = job
            future.add_done_callback(completed.put)
        try:
            future = completed.get(timeout=_POLL_SEC)  # A timeout lets new workers be checked.
        except queue.Empty:
            continue
        job = running.pop(future)
        try:
            result = future.result()
        except crash_error:
            result = make_crash_result(job)
        except Exception:  # A worker that has just joined may have failed to unpickle the job.
            _check_workers(client, client.nthreads().keys() - checked_workers)
            raise
        yield job, result


def _check_scheduler(client: Any, address: str) -> None:
    """The scheduler unpickles each job, so it needs pianotrans too."""
    try:
        version = client.run_on_scheduler(resolve_name, _VERSION_NAME)
    except (ImportError, AttributeError) as error:
        version = error
    _check_version(f"the Dask scheduler {address}", version)


def _check_workers(client: Any, workers: set[str]) -> set[str]:
    """Raise PianotransError if a worker's installation differs. Return those that responded."""

    def run_on_workers(addresses: set[str], *call: object) -> dict[str, object]:
        if not addresses:
            return {}
        replies = client.run(*call, workers=sorted(addresses), on_error="return")
        return {name: reply for name, reply in replies.items() if not isinstance(reply, OSError)}

    versions = run_on_workers(workers, resolve_name, _VERSION_NAME)
    for worker, version in versions.items():
        _check_version(f"the Dask worker {worker}", version)
    installations = run_on_workers(set(versions), describe_installation)
    for worker, installation in installations.items():
        if isinstance(installation, Exception):
            cause = f"cannot load pianotrans ({installation!r})"
        elif installation != describe_installation():
            cause = f"has pianotrans {pianotrans.__version__} with other code or another model"
        else:
            continue
        raise PianotransError(f"the Dask worker {worker} {cause}; install this machine's build")
    return set(installations)


def _check_version(name: str, version: object) -> None:
    if version != pianotrans.__version__:
        actual = "no pianotrans" if isinstance(version, Exception) else f"pianotrans {version}"
        raise PianotransError(f"{name} has {actual}; install version {pianotrans.__version__}")
