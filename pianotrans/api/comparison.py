"""The `compare` entry point and its result class."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pianotrans.analysis.comparison import find_shared_bars, format_bars, summarize_performance
from pianotrans.api.alignment import Alignment, PerformanceInput, align, prepare_performance
from pianotrans.api.performance import Performance, has_notes
from pianotrans.api.saving import save_by_suffix
from pianotrans.formats.score import load_score
from pianotrans.formats.tables import encode_table_csv
from pianotrans.music.score import Score
from pianotrans.music.tables import make_table
from pianotrans.outputs.writing import PathLike
from pianotrans.plots import render_figure_html, save_figure
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class PerformanceComparison:
    """The result of `compare`: an Alignment for each performance of one piece, by name."""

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
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        return make_table({"performance": list(self.alignments), **columns})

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

    def save(self, *paths: PathLike) -> None:
        """Write `table` as .csv, or another table as .bars.csv, .beats.csv or .notes.csv."""
        save_by_suffix(paths, self._get_inputs(), COMPARISON_ENCODERS, self)

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plot the columns of the bar table, with a line per performance."""
        from pianotrans.plots.expression import draw_expression

        bars = {name: alignment.bars for name, alignment in self.alignments.items()}
        title = next(iter(self.alignments.values())).score.title
        return save_figure(lambda: draw_expression(title, bars), path, self._get_inputs())

    def summary(self) -> str:
        count, shared_bars = len(self.alignments), self.shared_bars
        if not shared_bars:
            return f"{count} performances with no bar in common, each summarised over its own bars"
        return f"{count} performance{'s' * (count > 1)}, summarised over {format_bars(shared_bars)}"

    def __repr__(self) -> str:
        return f"<PerformanceComparison: {self.summary()}>"

    def _repr_html_(self) -> str:
        return render_figure_html(self.summary(), self.plot())

    def _concatenate_tables(self, tables: list[NDArray[np.void]]) -> NDArray[np.void]:
        rows = np.concatenate(tables)
        names = np.repeat(list(self.alignments), list(map(len, tables)))
        columns = {field: rows[field] for field in rows.dtype.names or ()}
        return make_table({"performance": names, **columns})

    def _get_inputs(self) -> list[str]:
        return [path for alignment in self.alignments.values() for path in alignment.inputs]


COMPARISON_ENCODERS: dict[str, Callable[[PerformanceComparison], bytes]] = {
    ".bars.csv": lambda comparison: encode_table_csv(comparison.bars),
    ".beats.csv": lambda comparison: encode_table_csv(comparison.beats),
    ".notes.csv": lambda comparison: encode_table_csv(comparison.notes),
    ".csv": lambda comparison: encode_table_csv(comparison.table),
}


def compare(
    performances: "Iterable[PerformanceInput] | Mapping[str, PerformanceInput] | PerformanceInput",
    score: Score | PathLike | None,
    *,
    progress: ProgressCallback = ignore_progress,
    **options: Any,
) -> PerformanceComparison:
    """Align several performances with one score. A mapping's keys name them.

    If `score` is None, the notation of the first performance is the score.
    """
    score = score if score is None or isinstance(score, Score) else load_score(score)
    items = _list_named_inputs(performances)
    if not items:
        raise PianotransError("performances is empty; compare needs at least one")
    alignments = []
    for index, (_, source) in enumerate(items):
        progress("Aligning", index, len(items))
        if score is None:
            performance = prepare_performance(source, options)
            score = _notate_score(performance)
            alignments.append(align(performance, score))
        else:
            alignments.append(align(source, score, **options))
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
