"""The `compare` entry point and its result class."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.bar_reports import BarKey
from pianotrans.alignment.mistake_text import count_mistakes
from pianotrans.alignment.progress import (
    BarProgress,
    MarkedTake,
    assess_progress,
    format_status_counts,
    make_progress_table,
    summarize_progress,
)
from pianotrans.analysis.comparison import find_shared_bars, format_bars, summarize_performance
from pianotrans.api.alignment import (
    Alignment,
    PerformanceInput,
    align,
    check_markable_score,
    encode_pages,
    prepare_performance,
)
from pianotrans.api.performance import Performance, has_notes
from pianotrans.api.saving import save_by_suffix
from pianotrans.formats.musicxml import read_musicxml_text
from pianotrans.formats.score import load_score
from pianotrans.formats.tables import encode_table_csv
from pianotrans.music.score import Score
from pianotrans.music.tables import make_table
from pianotrans.music.tracks import TrackSelection
from pianotrans.outputs.writing import PathLike
from pianotrans.plots import render_figure_html, save_figure
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class PerformanceComparison:
    """The result of `compare`: an Alignment for each performance of one piece, by name.

    For the progress, the performances are one pupil's takes, the oldest first.
    """

    alignments: dict[str, Alignment]

    @property
    def shared_bars(self) -> list[tuple[int, int]]:
        """The (bar, pass) pairs that every performance has."""
        return find_shared_bars(alignment.bars for alignment in self.alignments.values())

    @property
    def table(self) -> NDArray[np.void]:
        """One row for each performance, over `shared_bars`, or over all its bars if none is."""
        shared_bars = self.shared_bars
        rows = [
            summarize_performance(
                x.notes, x.bars, x.mistakes, shared_bars or find_shared_bars([x.bars])
            )
            for x in self.alignments.values()
        ]
        return self._stack_rows(rows)

    @property
    def mistake_counts(self) -> NDArray[np.void]:
        """One row for each performance, with its number of mistakes of each type in all bars."""
        return self._stack_rows([count_mistakes(x.mistakes) for x in self.alignments.values()])

    @property
    def mistakes(self) -> NDArray[np.void]:
        """The concatenated tables of mistakes, with a `performance` column."""
        return self._concatenate_tables([x.mistakes for x in self.alignments.values()])

    @property
    def progress(self) -> NDArray[np.void]:
        """One row for each performance and each bar that has a mistake in any, with its status."""
        return make_progress_table(self._takes, self._bar_progress)

    @property
    def bars(self) -> NDArray[np.void]:
        """The concatenated bar tables, with a `performance` column."""
        return self._concatenate_tables([x.bars for x in self.alignments.values()])

    @property
    def beats(self) -> NDArray[np.void]:
        """The concatenated beat tables, with a `performance` column."""
        return self._concatenate_tables([x.beats for x in self.alignments.values()])

    @property
    def notes(self) -> NDArray[np.void]:
        """The concatenated note tables, with a `performance` column."""
        return self._concatenate_tables([x.notes for x in self.alignments.values()])

    def save(self, *paths: PathLike, path: PathLike | None = None) -> None:
        """Write `table` as .csv, another table by its suffix, or the marked score as .pdf."""
        save_by_suffix(
            paths if path is None else (*paths, path), self._get_inputs(), COMPARISON_ENCODERS, self
        )

    def summarize_progress(self) -> str:
        """Return each take's mistakes by type, then a table of their number by bar and take."""
        return summarize_progress(self._takes, self._bar_progress)

    def render_pages(self, width_mm: float | None = None) -> list[str]:
        """Return the pages of the MusicXML score as SVG, with each bar's status marked."""
        from pianotrans.alignment.marked_score import render_progress_pages

        musicxml = read_musicxml_text(check_markable_score(self._score.path))
        totals = [
            str(np.count_nonzero(x.mistakes["is_confident"])) for x in self.alignments.values()
        ]
        captions = [
            format_status_counts(self._bar_progress),
            f"Mistakes by take: {', '.join(totals)}",
        ]
        takes = list(self._takes.values())
        return list(
            render_progress_pages(
                musicxml, takes, self._bar_progress, self._score.title, captions, width_mm
            )
        )

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plot the columns of the bar table, with a line per performance."""
        from pianotrans.plots.expression import draw_expression

        bars = {name: alignment.bars for name, alignment in self.alignments.items()}
        return save_figure(
            lambda: draw_expression(self._score.title, bars), path, self._get_inputs()
        )

    def summary(self) -> str:
        count, shared_bars = len(self.alignments), self.shared_bars
        if not shared_bars:
            return f"{count} performances with no bar in common, each summarised over its own bars"
        return f"{count} performance{'s' * (count > 1)}, summarised over {format_bars(shared_bars)}"

    def __repr__(self) -> str:
        return f"<PerformanceComparison: {self.summary()}>"

    def _repr_html_(self) -> str:
        return render_figure_html(self.summary(), self.plot())

    @property
    def _score(self) -> Score:
        return next(iter(self.alignments.values())).score

    @property
    def _takes(self) -> dict[str, MarkedTake]:
        return {name: alignment.marked_take for name, alignment in self.alignments.items()}

    @cached_property
    def _bar_progress(self) -> dict[BarKey, BarProgress]:
        return assess_progress(list(self._takes.values()))

    def _stack_rows(self, rows: Sequence[Mapping[str, float]]) -> NDArray[np.void]:
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        return make_table({"performance": list(self.alignments), **columns})

    def _concatenate_tables(self, tables: list[NDArray[np.void]]) -> NDArray[np.void]:
        names = np.repeat(list(self.alignments), list(map(len, tables)))
        columns = {
            x: np.concatenate([table[x] for table in tables]) for x in tables[0].dtype.names or ()
        }
        return make_table({"performance": names, **columns})

    def _get_inputs(self) -> list[str]:
        return [path for alignment in self.alignments.values() for path in alignment.inputs]


COMPARISON_ENCODERS: dict[str, Callable[[PerformanceComparison], bytes]] = {
    ".bars.csv": lambda comparison: encode_table_csv(comparison.bars),
    ".beats.csv": lambda comparison: encode_table_csv(comparison.beats),
    ".notes.csv": lambda comparison: encode_table_csv(comparison.notes),
    ".mistakes.csv": lambda comparison: encode_table_csv(comparison.mistakes),
    ".counts.csv": lambda comparison: encode_table_csv(comparison.mistake_counts),
    ".progress.csv": lambda comparison: encode_table_csv(comparison.progress),
    ".csv": lambda comparison: encode_table_csv(comparison.table),
    ".pdf": lambda comparison: encode_pages(comparison.render_pages(), comparison._score.title),
}


def compare(
    performances: "Iterable[PerformanceInput] | Mapping[str, PerformanceInput] | PerformanceInput",
    score: Score | PathLike | None,
    *,
    part: str | None = None,
    transpose: int | None = None,
    tracks: TrackSelection = None,
    progress: ProgressCallback = ignore_progress,
    **options: Any,
) -> PerformanceComparison:
    """Align several performances with one score. A mapping's keys name them.

    If `score` is None, the notation of the first performance is the score. The other
    parameters are those of `align`, and apply to each performance.
    """
    score = score if score is None or isinstance(score, Score) else load_score(score)
    items = _list_named_inputs(performances)
    if not items:
        raise PianotransError("performances is empty; compare needs at least one")
    alignments = []
    for index, (_, source) in enumerate(items):
        progress("Aligning", index, len(items))
        if score is None:
            performance = prepare_performance(source, options, tracks)
            score = _notate_score(performance)
            alignments.append(align(performance, score))
        else:
            alignments.append(
                align(source, score, part=part, transpose=transpose, tracks=tracks, **options)
            )
    names = _make_unique_names([name for name, _ in items], [x.performance for x in alignments])
    return PerformanceComparison(dict(zip(names, alignments, strict=True)))


def _notate_score(performance: Performance) -> Score:
    from pianotrans.api.sheet_music import notate

    if not len(performance.notes):
        raise PianotransError(
            f"{performance.title or 'performance 1'}: there are no notes to align"
        )
    with TemporaryDirectory() as directory:
        notate(performance).save(path := Path(directory, "score.musicxml"))
        return replace(load_score(path), title=performance.title, path=None)


def _make_unique_names(given_names: list[str], performances: list[Performance]) -> list[str]:
    """Prefix equal titles with the directories that differ. Number any that remain equal."""
    names = [
        name or performance.title or f"performance {index + 1}"
        for index, (name, performance) in enumerate(zip(given_names, performances, strict=True))
    ]
    for title in [name for name, count in Counter(names).items() if count > 1]:
        directories = {
            index: Path(performance.inputs[0]).parent.parts
            for index, performance in enumerate(performances)
            if names[index] == title and performance.inputs
        }
        levels = zip(*directories.values(), strict=False)
        shared_count = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        for index, parts in directories.items():
            names[index] = "/".join([*parts[shared_count:], title])
    return [f"{x} ({index + 1})" if x in names[:index] else x for index, x in enumerate(names)]


def _list_named_inputs(performances: Any) -> list[tuple[str, PerformanceInput]]:
    """Return (name or "", input) pairs. A path, an open file, samples or notes are one input."""
    if isinstance(performances, Mapping):
        return list(performances.items())
    is_single = (
        has_notes(performances)
        or isinstance(performances, str | bytes | os.PathLike)
        or hasattr(performances, "read")
        or (isinstance(performances, np.ndarray) and performances.dtype.kind in "iuf")
    )
    return [("", source) for source in ([performances] if is_single else performances)]
