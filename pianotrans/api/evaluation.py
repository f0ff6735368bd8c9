"""The `evaluate` entry point, for two performances or two directories."""

import os
from pathlib import Path
from typing import Any

from pianotrans.api.directory_evaluation import evaluate_directories
from pianotrans.api.pair_evaluation import compare_performances, describe_coverage
from pianotrans.api.performance import NoteSource, load
from pianotrans.runtime.errors import PianotransError, emit_warning
from pianotrans.runtime.progress import ProgressCallback, ignore_progress


def evaluate(
    truth: NoteSource,
    result: NoteSource,
    start: float = 0.0,
    end: float | None = None,
    *,
    progress: ProgressCallback = ignore_progress,
) -> Any:
    """Score the notes and pedal of `result` against `truth`, from `start` up to `end` seconds.

    Returns:
        An EvaluationResult, or a DirectoryEvaluation if both sides are directories.

    Raises:
        PianotransError: Neither side has a note in that range.
    """
    paths = [Path(side) for side in (truth, result) if isinstance(side, str | os.PathLike)]
    directories = list(filter(os.path.isdir, paths))
    if len(directories) == 2:
        return evaluate_directories(paths[0], paths[1], start, end, progress)
    if directories:
        raise PianotransError(
            f"{directories[0]} is a directory, and the other side is not; "
            "expected two note files or two directories"
        )
    truth, result = (load(side).select(start, end) for side in (truth, result))
    if not len(truth.notes) and not len(result.notes):
        time_range = f"from start={start:g} s" + ("" if end is None else f" to end={end:g} s")
        raise PianotransError(
            f"neither {truth.title or 'the truth'} nor {result.title or 'the result'} "
            f"has notes {time_range}"
        )
    scores = compare_performances(truth, result)
    if message := describe_coverage(scores):
        emit_warning(f"{result.title or 'the result'} {message}")
    return scores
