"""Evaluation of a directory of transcriptions against a directory of truth files."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.evaluation import SCORE_NAMES
from pianotrans.api.pair_evaluation import add_midi_scores, compare_performances, describe_coverage
from pianotrans.api.performance import Performance
from pianotrans.datasets.note_directories import load_first_readable, pair_note_files
from pianotrans.music.tables import make_table
from pianotrans.runtime.errors import PianotransError, emit_warning
from pianotrans.runtime.progress import ProgressCallback

_MAX_LISTED_FILES = 5


@dataclass(frozen=True, eq=False, repr=False)
class DirectoryEvaluation:
    """The result of `evaluate` on two directories.

    Attributes:
        table: One row for each `file` of the truth that has a result, with NaN for absent scores.
        missing: The truth files without a result, which `table` and `means` exclude.
    """

    table: NDArray[np.void]
    missing: list[str]

    @property
    def means(self) -> dict[str, float | None]:
        """The mean of each score over the files that have it."""
        columns = {name: self.table[name][~np.isnan(self.table[name])] for name in SCORE_NAMES}
        return {name: float(x.mean()) if len(x) else None for name, x in columns.items()}

    def as_dict(self) -> dict:
        """Return `means`, with the rows of `table` under `files`, and `missing`."""
        names = self.table.dtype.names or ()
        rows = [[None if x != x else x for x in row] for row in self.table.tolist()]
        files = [dict(zip(names, row, strict=True)) for row in rows]
        return {**self.means, "files": files, "missing": self.missing}

    def __repr__(self) -> str:
        return (
            f"<DirectoryEvaluation: {len(self.table)} files, onset F1 {self.means['onset_f1']:.3f}>"
        )


def evaluate_directories(
    truth_directory: Path,
    result_directory: Path,
    start: float,
    end: float | None,
    progress: ProgressCallback,
) -> DirectoryEvaluation:
    pairs = pair_note_files(truth_directory, result_directory)
    rows: list[dict] = []
    missing, coverage_messages = [], []
    for index, pair in enumerate(pairs):
        progress("Scoring", index, len(pairs))
        if not (loaded_truth := load_first_readable(pair.truths)):
            continue
        name = loaded_truth[0].relative_to(truth_directory).as_posix()
        if not (loaded_result := load_first_readable(pair.results)):
            missing.append(name)
            continue
        result_path = loaded_result[0]
        truth, result = (
            Performance(**vars(x)).select(start, end) for _, x in (loaded_truth, loaded_result)
        )
        if not len(truth.notes) and not len(result.notes):
            emit_warning(f"{result_path}: not scored, as neither it nor its truth has notes")
            continue
        scores = add_midi_scores(compare_performances(truth, result), pair.truths, start, end)
        if message := describe_coverage(scores):
            coverage_messages.append(f"{result_path} {message}")
        values = {k: math.nan if v is None else v for k, v in scores.as_dict().items()}
        counts = {"true_notes": len(truth.notes), "notes": len(result.notes)}
        rows.append({"file": name, **values, **counts})
    if not rows:
        raise PianotransError(
            f"{result_directory}: no result with notes has the name of a file in {truth_directory}"
        )
    if missing:
        listing = ", ".join(
            missing[:_MAX_LISTED_FILES] + ["..."] * (len(missing) > _MAX_LISTED_FILES)
        )
        emit_warning(
            f"{result_directory} covers only part of the truth: {len(missing)} of "
            f"{len(pairs)} files have no result, and are not scored: {listing}"
        )
    if coverage_messages:
        emit_warning(
            f"{len(coverage_messages)} of {len(rows)} results are shorter than their truth. "
            f"For example, {coverage_messages[0]}"
        )
    return DirectoryEvaluation(make_table({k: [row[k] for row in rows] for k in rows[0]}), missing)
