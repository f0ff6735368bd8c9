"""The tables and plots of a finished batch."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.evaluation import SCORE_NAMES
from pianotrans.batch import output_directory as layout
from pianotrans.batch.jobs import Job
from pianotrans.batch.output_directory import OutputDirectory
from pianotrans.batch.records import read_record
from pianotrans.datasets.recordings import get_maps_category, get_maps_piano
from pianotrans.formats.tables import encode_csv
from pianotrans.plots import save_figure
from pianotrans.runtime.errors import PianotransError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL_PIANOS = "all"
_DETAIL_COLUMNS = ("lag_sec", "true_notes", "notes", "seconds", "tuning_hz", "warning")
_SOLVER_COLUMNS = ("run_time_sec", "kl_divergence")
_RESAMPLE_COUNT = 2000
_RESAMPLES_PER_CHUNK = 20  # Bounds the memory for a large data set.


@dataclass(frozen=True)
class BatchResult:
    """What `run_batch` returns. The scores of each file are in `output`/scores.csv.

    Attributes:
        files: The number of recordings.
        resumed: The number of them that an earlier run had finished.
        failures: The error message for each relative path that failed.
        summary: The rows of `summary.csv`: for each piano and category, and last for all, the
            mean of each score over the files, and a 95% bootstrap interval for each F1.
    """

    output: Path
    files: int
    resumed: int
    failures: dict[str, str]
    summary: list[dict]


def write_results(
    directory: OutputDirectory, jobs: list[Job], failures: dict[str, str]
) -> list[dict]:
    """Write the tables and plots from the records of `jobs`, and return the summary's rows."""
    group_scores: dict[tuple[str, str], list[NDArray]] = defaultdict(list)
    pitch_counts = np.zeros((3, 128), int)  # Matched, true and transcribed notes by pitch.
    columns = [*SCORE_NAMES, *_DETAIL_COLUMNS, "error", *_SOLVER_COLUMNS]

    def iter_rows() -> Iterator[list]:
        for job in jobs:
            record = {} if job.name in failures else read_record(job)
            if not record and job.name not in failures:
                raise PianotransError(f"{job.record_path}: corrupt record; run the batch again")
            cells, group = record | (record.get("scores") or {}), _get_group(job)
            if "by_pitch" in cells:
                group_scores[group].append(np.array([*map(cells.get, SCORE_NAMES)], float))
                np.add(pitch_counts, cells["by_pitch"], out=pitch_counts)
            cells["error"] = failures.get(job.name, "").replace(str(job.item.audio), job.name)
            yield [job.name, *group, *map(cells.get, columns)]

    scores_csv = encode_csv(["file", "piano", "category", *columns], iter_rows())
    groups = [(group, np.array(group_scores[group])) for group in sorted(group_scores)]
    if len(groups) > 1:
        groups.append(((ALL_PIANOS, ""), np.vstack([scores for _, scores in groups])))
    summary = [_summarize_group(group, scores) for group, scores in groups]
    directory.write_file(layout.SCORES_FILE, scores_csv)
    if not summary:
        for name in (layout.SUMMARY_FILE, layout.PIANO_PLOT_FILE, layout.PITCH_PLOT_FILE):
            directory.remove_file(name)
        return []
    from pianotrans.plots.batch import draw_scores_by_piano, draw_scores_by_pitch

    directory.write_file(layout.SUMMARY_FILE, encode_csv([*summary[0]], map(dict.values, summary)))
    _write_plot(directory, layout.PIANO_PLOT_FILE, lambda: draw_scores_by_piano(summary))
    _write_plot(directory, layout.PITCH_PLOT_FILE, lambda: draw_scores_by_pitch(*pitch_counts))
    return summary


def _write_plot(directory: OutputDirectory, name: str, draw: Callable[[], "Figure"]) -> None:
    staged_path = directory.path / layout.STATE_DIRECTORY / name
    try:
        save_figure(draw, staged_path)
        directory.write_file(name, staged_path.read_bytes())
    finally:
        staged_path.unlink(missing_ok=True)


def _get_group(job: Job) -> tuple[str, str]:
    """Return the MAPS piano and category. Outside MAPS, the top-level directory is the piano."""
    top_directory, separator, _ = job.name.partition("/")
    audio = job.item.audio
    piano = get_maps_piano(audio) or (top_directory if separator else audio.parent.name)
    return piano, get_maps_category(audio) or ""


def _summarize_group(group: tuple[str, str], scores: NDArray) -> dict:
    row: dict = {"piano": group[0], "category": group[1], "files": len(scores)}
    for name, column in zip(SCORE_NAMES, scores.T, strict=True):
        values = column[~np.isnan(column)]
        row[name] = float(values.mean()) if len(values) else None
        if "f1" in name:
            row[f"{name}_low"], row[f"{name}_high"] = _compute_bootstrap_interval(values)
    return row


def _compute_bootstrap_interval(scores: NDArray) -> list[float | None]:
    """Return the 95% interval of the mean, or [None, None] for fewer than two scores."""
    if len(scores) < 2:
        return [None, None]
    rng = np.random.default_rng(0)
    means = [
        rng.choice(scores, (_RESAMPLES_PER_CHUNK, len(scores))).mean(axis=1)
        for _ in range(_RESAMPLE_COUNT // _RESAMPLES_PER_CHUNK)
    ]
    return np.percentile(means, [2.5, 97.5]).tolist()
