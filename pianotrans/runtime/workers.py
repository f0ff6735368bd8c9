"""A thread pool with bounded, ordered results and single-threaded BLAS."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from threadpoolctl import ThreadpoolController

from pianotrans.runtime.validation import check_count

In = TypeVar("In")
Out = TypeVar("Out")
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"
)
CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
_MAX_DEFAULT_THREADS = 4  # Each thread adds memory, and more than this gain little speed.


def count_available_cores() -> int:
    """Return the number of cores within the CPU affinity mask and a container's CPU quota.

    `loky.cpu_count` gives the same, but importing it would slow a short transcription.
    """
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, then v1.
        with suppress(OSError, ValueError):  # With no quota, v2 has "max" and v1 has -1.
            text = " ".join((CGROUP_DIRECTORY / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(count or 1, math.ceil(quota / period))
    return count or 1


class SingleBlasThread:
    """A reusable context that limits BLAS to one thread. Only creating it is slow."""

    _lock = threading.Lock()
    _active_count = 0  # The limit is process-wide, so it is reference-counted.
    _limiter: Any

    def __init__(self) -> None:
        self._controller = ThreadpoolController()

    def __enter__(self) -> None:
        with SingleBlasThread._lock:
            if not SingleBlasThread._active_count:
                SingleBlasThread._limiter = self._controller.limit(limits=1, user_api="blas")
            SingleBlasThread._active_count += 1

    def __exit__(self, *_: object) -> None:
        with SingleBlasThread._lock:
            SingleBlasThread._active_count -= 1
            if not SingleBlasThread._active_count:
                SingleBlasThread._limiter.restore_original_limits()


class WorkerPool(ThreadPoolExecutor):
    """A thread pool that limits BLAS to one thread while it is in use as a context manager."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None:
            check_count(threads, "threads")
        self.thread_count = threads or min(count_available_cores(), _MAX_DEFAULT_THREADS)
        super().__init__(self.thread_count)

    def map(self, function: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:  # type: ignore[override]
        """Yield the results in order, with at most one more task pending than there are threads."""
        pending: deque[Future[Out]] = deque()
        for item in items:
            pending.append(self.submit(function, item))
            if len(pending) > self.thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def __enter__(self) -> Self:
        self._blas_limit = SingleBlasThread()
        self._blas_limit.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)
        self._blas_limit.__exit__()
