"""The mistakes of one take by bar, and their summary with the worst bars first."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.locations import count_passes, format_bar_range
from pianotrans.alignment.mistake_text import format_count, format_mistake_counts
from pianotrans.alignment.mistakes import Mistakes
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.unfolding import find_bar_indices
from pianotrans.music.tables import make_table
from pianotrans.music.tempo_map import TempoMap

BarKey = tuple[int, int]  # The movement and the printed number.

# For the ranking of bars. A restart is at a bar that need not have caused it.
_WEIGHTS = {"wrong": 1.0, "missed": 1.0, "extra": 0.5, "rhythm": 1.0, "stop": 1.0, "restart": 0.1}
_MAX_BAR_COUNT, _MAX_ITEM_COUNT = 5, 4


class BarReport(NamedTuple):
    """One played bar, over all its passes.

    Attributes:
        rows: Its confident mistakes, as indices in `Mistakes.table`.
        pass_number, start_sec, end_sec: Of its worst pass.
    """

    rows: NDArray
    pass_number: int
    start_sec: float
    end_sec: float


def report_bars(
    alignment: NoteAlignment, mistakes: Mistakes, tempo_map: TempoMap
) -> dict[BarKey, BarReport]:
    """Return a report for each played bar."""
    bars, rows = alignment.timeline.bars, np.flatnonzero(mistakes.table["is_confident"])
    onsets = alignment.timeline.notes["onset"][mistakes.score_indices[rows]]
    bar_indices = find_bar_indices(bars, onsets)
    weights = np.bincount(bar_indices, _weigh_mistakes(mistakes.table[rows]), len(bars))
    passes = count_passes(bars["index"])
    starts_sec, ends_sec = (tempo_map.to_seconds(bars[edge]).clip(0) for edge in ("start", "end"))
    instances = defaultdict(list)
    for index, key in enumerate(bars[["movement", "bar"]].tolist()):
        instances[key].append(index)
    reports = {}
    for key, indices in instances.items():
        # Of equally bad passes, one that is played to its end is the better loop.
        worst = max(
            indices, key=lambda i: (weights[i], round(bars["end"][i] - bars["start"][i], 3))
        )
        bar_rows = rows[np.isin(bar_indices, indices)]
        reports[key] = BarReport(bar_rows, int(passes[worst]), starts_sec[worst], ends_sec[worst])
    return reports


def _weigh_mistakes(mistakes: NDArray[np.void]) -> NDArray[np.float64]:
    return np.array([_WEIGHTS[name] for name in mistakes["mistake_type"].tolist()], float)


def _rank_bars(rows_by_bar: dict[BarKey, NDArray], table: NDArray[np.void]) -> list[BarKey]:
    """Return the bars that have a mistake, the worst first."""
    weights = {key: _weigh_mistakes(table[x]).sum() for key, x in rows_by_bar.items() if len(x)}
    return sorted(weights, key=lambda key: (-round(weights[key], 3), key))


def make_worst_bar_table(
    reports: dict[BarKey, BarReport], table: NDArray[np.void]
) -> NDArray[np.void]:
    keys = _rank_bars({key: report.rows for key, report in reports.items()}, table)
    ranked = [reports[key] for key in keys]
    return make_table(
        {
            "movement": np.array([movement for movement, _ in keys], int),
            "bar": np.array([bar for _, bar in keys], int),
            "pass": np.array([x.pass_number for x in ranked], int),
            "start_sec": [x.start_sec for x in ranked],
            "end_sec": [x.end_sec for x in ranked],
            "mistake_count": np.array([len(x.rows) for x in ranked], int),
            "description": np.array([describe_bar(table[x.rows]) for x in ranked], str),
        }
    )


def describe_bar(mistakes: NDArray[np.void]) -> str:
    """Return text such as `beat 1: restart; beat 2: F4 for F#4 (2 times)`."""
    items = Counter(
        (round(beat, 2), text) for beat, text in mistakes[["beat", "description"]].tolist()
    )
    parts = [
        f"beat {beat:g}: {text}" + f" ({count} times)" * (count > 1)
        for (beat, text), count in sorted(items.most_common(_MAX_ITEM_COUNT))
    ]
    if len(items) > _MAX_ITEM_COUNT:
        parts.append(f"and {len(items) - _MAX_ITEM_COUNT} more")
    return "; ".join(parts)


def summarize_mistakes(
    alignment: NoteAlignment, mistakes: Mistakes, reports: dict[BarKey, BarReport]
) -> str:
    """Return the counts, a line for each displaced hand, and one for each of the worst bars."""
    table, timeline, score = mistakes.table, alignment.timeline, alignment.score
    lines, is_summed = [format_mistake_counts(table)], np.zeros(len(table), bool)
    for passage in sorted(mistakes.passages, key=lambda x: -len(x.score_indices))[:_MAX_BAR_COUNT]:
        is_summed[mistakes.find_passage_rows(passage)] = True
        bar_indices = find_bar_indices(
            timeline.bars, timeline.notes["onset"][passage.score_indices]
        )
        keys = timeline.bars[bar_indices][["movement", "bar"]].tolist()
        count = format_count(len(passage.score_indices), "wrong note")
        lines.append(f"  {format_bar_range(score, keys)}: {passage.description} ({count})")
    rows_by_bar = {key: x.rows[~is_summed[x.rows]] for key, x in reports.items()}
    keys = _rank_bars(rows_by_bar, table)
    for key in keys[:_MAX_BAR_COUNT]:
        lines.append(f"  {format_bar_range(score, [key])}, {describe_bar(table[rows_by_bar[key]])}")
    if len(keys) > _MAX_BAR_COUNT:
        lines.append(f"  and {format_count(len(keys) - _MAX_BAR_COUNT, 'more bar')}")
    return "\n".join(lines)
