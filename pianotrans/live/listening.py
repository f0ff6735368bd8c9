"""The two threads of `listen`. One records the audio, and never waits for the other's notes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue
from typing import NamedTuple, Self

from numpy.typing import NDArray

from pianotrans.audio.sources import Chunk
from pianotrans.live.events import Events
from pianotrans.live.recorder import AudioRecorder
from pianotrans.live.transcriber import LiveTranscriber
from pianotrans.runtime.errors import PianotransError, emit_warning

_MAX_QUEUED_BLOCKS = 8192  # It limits only a source that is faster than real time.
_MAX_LAG_SEC, _RECOVERED_LAG_SEC = 1.0, 0.1
_MAX_LEAD_SEC = 5.0  # A source that is further ahead of the clock is a file, which can wait.
_POLL_SEC = 0.1
_DRAIN_TIMEOUT_SEC = 0.5  # For the audio that is still in the pipe or the driver at a stop.


class Block(NamedTuple):
    samples: NDArray  # With channels last.
    rate: float
    lag_sec: float  # How long it was queued, or 0 if the source is not in real time.


class Capture:
    """Reads `chunks` on a thread, and writes each to every one of `paths` before queuing it.

    Attributes:
        error: What ended the capture, if it was neither `stop` nor the end of `chunks`.
    """

    def __init__(self, chunks: Iterator[Chunk], paths: list[Path], stop: threading.Event) -> None:
        self._chunks, self._paths, self._stop = chunks, paths, stop
        self._queue: Queue[tuple[Chunk, float]] = Queue(_MAX_QUEUED_BLOCKS)
        self._recorders: list[AudioRecorder] = []
        self._lock, self._is_closed = threading.Lock(), False
        # A daemon, because a read from a pipe cannot be interrupted.
        self._thread = threading.Thread(target=self._read_chunks, daemon=True)
        self._lead_sec = 0.0
        self.error: Exception | None = None

    def get_recorded_path(self) -> Path | None:
        """Return the longest of the recordings, or None if no sample was written."""
        longest = max(self._recorders, key=lambda x: x.sample_count, default=None)
        return longest.path if longest and longest.sample_count else None

    def iter_blocks(self) -> Iterator[Block]:
        """Yield the audio until the source ends, fails or is stopped."""
        while not self._stop.is_set() and (self._thread.is_alive() or not self._queue.empty()):
            with suppress(Empty):
                chunk, arrival_time = self._queue.get(timeout=_POLL_SEC)
                is_real_time = self._thread.is_alive() and self._lead_sec < _MAX_LEAD_SEC
                lag_sec = time.monotonic() - arrival_time if is_real_time else 0
                yield Block(chunk.samples.T, chunk.rate, lag_sec)

    def _read_chunks(self) -> None:
        first_rate, start_time, duration_sec = 0.0, 0.0, 0.0
        try:
            for chunk in self._chunks:
                if not first_rate:
                    first_rate, start_time = chunk.rate, time.monotonic()
                    self._recorders = [AudioRecorder(path, chunk.rate) for path in self._paths]
                if chunk.rate != first_rate:
                    raise PianotransError(
                        f"the sample rate changed from {first_rate:g} to {chunk.rate:g} Hz"
                    )
                with self._lock:
                    if self._is_closed:
                        return
                    for recorder in self._recorders:
                        recorder.write(chunk.samples.T)
                duration_sec += chunk.samples.shape[1] / chunk.rate
                self._lead_sec = duration_sec - (time.monotonic() - start_time)
                self._enqueue_chunk(chunk)
        except Exception as error:
            self.error = error

    def _enqueue_chunk(self, chunk: Chunk) -> None:
        while not self._stop.is_set():
            with suppress(Full):
                self._queue.put((chunk, time.monotonic()), timeout=_POLL_SEC)
                return

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(_DRAIN_TIMEOUT_SEC)
        with self._lock:
            self._is_closed = True
            for recorder in self._recorders:
                try:
                    recorder.close()
                except PianotransError as error:
                    self.error = self.error or error


class Update(NamedTuple):
    """The events that `samples` completed, and the stream's time after them."""

    events: Events
    samples: NDArray
    time_sec: float


def transcribe_blocks(
    blocks: Iterator[Block], create_transcriber: Callable[[float], LiveTranscriber]
) -> Iterator[Update]:
    """Yield an update for each block, then one that releases every key. Skip blocks to catch up."""
    transcriber, is_behind = None, False
    for samples, rate, lag_sec in blocks:
        transcriber = transcriber or create_transcriber(rate)
        if lag_sec > _MAX_LAG_SEC and not is_behind:
            emit_warning(
                f"processing is {lag_sec:.1f} s behind at {transcriber.time_sec:.1f} s; skipping "
                "live notes to catch up. The recording is not affected"
            )
        is_behind = lag_sec > (_RECOVERED_LAG_SEC if is_behind else _MAX_LAG_SEC)
        events = transcriber.skip(samples) if is_behind else transcriber.process(samples)
        yield Update(events, samples, transcriber.time_sec)
    if transcriber:
        yield Update(transcriber.finish(), samples[:0], float("inf"))
