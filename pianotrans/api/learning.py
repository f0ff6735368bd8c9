"""A profile of one piano and room, from recordings of it."""

from collections.abc import Iterable
from dataclasses import replace

from pianotrans.api.transcription import transcribe
from pianotrans.datasets.recordings import DatasetItem, collect_dataset_items
from pianotrans.outputs.writing import PathLike
from pianotrans.pipeline.learning import (
    ProfileStatistics,
    collect_statistics,
    fit_profile,
    select_known_notes,
)
from pianotrans.pipeline.velocity_learning import LevelErrors, fit_key_offsets, measure_level_errors
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.templates.piano import Piano

_TOTAL_BLOCK_COUNT = 160  # About ten minutes, divided among the recordings.
_MAX_RECORDINGS = 600  # Larger sets are subsampled evenly.


def learn(
    paths: PathLike | Iterable[PathLike],
    tuning: float | None = None,
    *,
    progress: ProgressCallback = ignore_progress,
) -> Piano:
    """Fit the templates and each key's velocity to pieces, scales or isolated notes of one piano.

    A `.mid` or `.txt` file beside a recording gives its notes. Without one it is transcribed.
    Keys that are never played keep the default templates.

    Args:
        paths: Recordings, or directories to search recursively.
        tuning: A4 in Hz, if it is outside the estimated range of 425 to 450.
    """
    items = collect_dataset_items(paths)
    items = items[:: -(-len(items) // _MAX_RECORDINGS)]
    statistics, level_errors = [], []
    for index, item in enumerate(items):
        progress("Analyzing", index, len(items))
        samples, errors = _sample_recording(item, tuning, max(1, _TOTAL_BLOCK_COUNT // len(items)))
        statistics += samples
        level_errors += [errors] if errors else []
    if not statistics:
        others = f" and {len(items) - 1} more" * (len(items) > 1)
        raise PianotransError(f"{items[0].audio}{others}: no notes found")
    piano = fit_profile(statistics, progress)
    return replace(piano, velocity_offsets_db=fit_key_offsets(level_errors))


def _sample_recording(
    item: DatasetItem, tuning: float | None, block_count: int
) -> tuple[list[ProfileStatistics], LevelErrors | None]:
    transcription = transcribe(item.audio, tuning=tuning)
    if (source := transcription.source_recording) is None:
        return [], None
    with source.open(0, transcription.end_sec) as recording:
        notes = select_known_notes(item, transcription, recording.energy)
        statistics = collect_statistics(recording, source.analysis.sections, notes, block_count)
    return statistics, measure_level_errors(source.analysis, notes)
