"""Terminal output. Results go to stdout, and messages and progress to stderr."""

import io
import os
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from pianotrans.runtime.errors import PianotransError

if TYPE_CHECKING:
    import rich.progress

_BAR_DELAY_SEC = 0.7  # A shorter operation shows no progress bar.
_LOG_INTERVAL_SEC = 3.0


class _StandardOutput(io.TextIOWrapper):
    """A text stream that flushes each write, and reports a failure as a PianotransError."""

    def write(self, text: str) -> int:
        if text == "":  # Typer probes the stream with this, and ignores any error.
            return 0
        try:
            count = super().write(text)
            self.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())  # For the flush at exit.
            if isinstance(error, BrokenPipeError):  # The reader stopped, as `head` does.
                sys.exit(1)
            raise PianotransError(f"standard output: {error.strerror}") from error
        return count


def configure_streams() -> None:
    """Make a failed write to stdout a PianotransError, and handle streams that start closed."""
    if sys.stdout is None:  # Writing to a read-only descriptor fails as on the closed one.
        sys.stdout = _StandardOutput(io.FileIO(os.open(os.devnull, os.O_RDONLY), "w"))
    else:
        sys.stdout = _StandardOutput(sys.stdout.buffer, sys.stdout.encoding, "backslashreplace")
    sys.stderr = sys.stderr or io.StringIO()


def print_message(message: str) -> None:
    """Print one line to stderr, escaping any control characters in file names."""
    print(_escape_unprintable(message), file=sys.stderr, flush=True)


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print to stdout, with the first column aligned left and the others right."""
    cells = [[_escape_unprintable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def _escape_unprintable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class ProgressBar:
    """A progress callback that draws a bar on a terminal, and otherwise logs periodic lines."""

    def __init__(self) -> None:
        self._next_update_time = time.monotonic() + (
            _BAR_DELAY_SEC if sys.stderr.isatty() else _LOG_INTERVAL_SEC
        )
        self._bar: rich.progress.Progress | None = None
        self._stage = ""

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        if time.monotonic() < self._next_update_time:
            return
        if not sys.stderr.isatty():
            print_message(f"{stage}: {done / total:.0%}" if total else f"{stage}...")
            self._next_update_time = time.monotonic() + _LOG_INTERVAL_SEC
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True)
            self._bar.start()
        if stage != self._stage:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(stage, total=total)
            self._stage = stage
        self._bar.update(self._bar.task_ids[0], completed=done)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
