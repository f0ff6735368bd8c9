"""Progress over several takes of one piece: which bars are mended, new or still wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.bar_reports import BarKey, BarReport, describe_bar
from pianotrans.alignment.locations import format_bar_range
from pianotrans.alignment.mistake_text import (
    format_count,
    format_mistake_counts,
    format_part_and_shift,
)
from pianotrans.alignment.mistakes import Mistakes
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.music.tables import make_table

STATUSES = ("still wrong", "new", "not replayed", "mended")
_MAX_LISTED_BARS = 20


class MarkedTake(NamedTuple):
    alignment: NoteAlignment
    mistakes: Mistakes
    bar_reports: dict[BarKey, BarReport]

    def find_bar_mistakes(self, key: BarKey) -> NDArray:
        """Return the rows of the bar's mistakes, without restarts, which it need not cause."""
        rows = self.bar_reports[key].rows if key in self.bar_reports else np.empty(0, int)
        return rows[self.mistakes.table["mistake_type"][rows] != "restart"]


class BarProgress(NamedTuple):
    """`take_index` is the last take with a mistake in the bar."""

    status: str
    take_index: int


def assess_progress(takes: Sequence[MarkedTake]) -> dict[BarKey, BarProgress]:
    """Return the status of each bar that has a mistake in any of `takes`, which are in order.

    A bar is mended once a later take has its faulty notes, and no mistake in it.
    """
    due_ids = [set(take.alignment.timeline.notes["id"]) for take in takes]
    progress = {}
    for key in sorted({key for take in takes for key in take.bar_reports}):
        faulty = [index for index, take in enumerate(takes) if len(take.find_bar_mistakes(key))]
        if not faulty:
            continue
        last = takes[faulty[-1]]
        if faulty[-1] == len(takes) - 1:
            status = "still wrong" if len(faulty) > 1 else "new"
        else:
            score_indices = last.mistakes.score_indices[last.find_bar_mistakes(key)]
            ids = set(last.alignment.timeline.notes["id"][score_indices])
            is_replayed = ids <= set().union(*(ids & x for x in due_ids[faulty[-1] + 1 :]))
            status = "mended" if is_replayed else "not replayed"
        progress[key] = BarProgress(status, faulty[-1])
    return progress


def make_progress_table(
    takes: dict[str, MarkedTake], progress: dict[BarKey, BarProgress]
) -> NDArray[np.void]:
    """Return a row for each bar of `progress` and each take. An unplayed bar has NaN."""
    rows = []
    for key, (status, _) in progress.items():
        for name, take in takes.items():
            mistakes, report = (
                take.mistakes.table[take.find_bar_mistakes(key)],
                take.bar_reports.get(key),
            )
            numbers = (len(mistakes), *report[1:]) if report else (np.nan,) * 4
            rows.append((*key, status, name, *numbers, describe_bar(mistakes)))
    types = {
        **{"movement": int, "bar": int, "status": str, "performance": str},
        **dict.fromkeys(("mistake_count", "pass", "start_sec", "end_sec"), float),
        "description": str,
    }
    return make_table(
        {name: np.array([row[i] for row in rows], x) for i, (name, x) in enumerate(types.items())}
    )


def format_status_counts(progress: dict[BarKey, BarProgress]) -> str:
    """Return text such as `1 bar still wrong, 3 bars mended`."""
    statuses = [bar.status for bar in progress.values()]
    parts = [f"{format_count(statuses.count(x), 'bar')} {x}" for x in STATUSES if x in statuses]
    return ", ".join(parts) or "No bar has a mistake"


def summarize_progress(takes: dict[str, MarkedTake], progress: dict[BarKey, BarProgress]) -> str:
    """Return each take's counts, then the count of mistakes by bar and take, unmended first."""
    lines = [
        f"Take {number}, {name}: {format_mistake_counts(take.mistakes.table)}"
        + format_part_and_shift(take.alignment)
        for number, (name, take) in enumerate(takes.items(), 1)
    ]
    lines.append(format_status_counts(progress))
    ordered = list(takes.values())

    def rank_bar(key: BarKey) -> tuple[int, int]:
        status, take_index = progress[key]
        return STATUSES.index(status), -len(ordered[take_index].find_bar_mistakes(key))

    keys = sorted(sorted(progress, key=rank_bar)[:_MAX_LISTED_BARS])
    labels = [format_bar_range(ordered[0].alignment.score, [key]) for key in keys]
    width = max(map(len, labels), default=0)
    if keys:
        lines.append(f"  {'take':{width}}" + "".join(f"{i + 1:4}" for i in range(len(takes))))
    for key, label in zip(keys, labels, strict=True):
        counts = (len(x.find_bar_mistakes(key)) if key in x.bar_reports else "-" for x in ordered)
        status, last = progress[key].status, ordered[progress[key].take_index]
        if status != "mended":
            status += f": {describe_bar(last.mistakes.table[last.find_bar_mistakes(key)])}"
        lines.append(f"  {label:{width}}{''.join(f'{x:>4}' for x in counts)}  {status}")
    if len(progress) > len(keys):
        lines.append(f"  and {format_count(len(progress) - len(keys), 'more bar')}")
    return "\n".join(lines)
