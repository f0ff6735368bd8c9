"""The progress callback of long operations."""

from collections.abc import Callable

# Called with the stage's name, the amount done, and the total amount or None if it is unknown.
ProgressCallback = Callable[[str, float, float | None], None]


def ignore_progress(stage: str, done: float, total: float | None) -> None:
    """The default callback, which does nothing."""
