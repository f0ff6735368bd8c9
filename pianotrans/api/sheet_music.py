"""The `notate` entry point."""

from typing import Any

from pianotrans.api.notation import Notation, NotationOptions, build_notation
from pianotrans.api.performance import NoteSource, has_notes, load
from pianotrans.api.transcription import transcribe
from pianotrans.runtime.progress import ProgressCallback, ignore_progress


def notate(
    performance: NoteSource, *, progress: ProgressCallback = ignore_progress, **options: Any
) -> Notation:
    """Write a performance as sheet music.

    Args:
        performance: Also the path of a file of notes, or of a recording, which is transcribed.
        options: The fields of `NotationOptions`, such as time_signature, tempo, key and title.
    """
    parsed_options = NotationOptions(**options)
    if not has_notes(performance):
        source: Any = performance
        start, end = parsed_options.start, parsed_options.end
        performance = transcribe(source, start=start, end=end, progress=progress)
    return build_notation(load(performance), parsed_options, progress)
