"""The tempo of a take in one line: the tempo taken, and where it sagged or rushed."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.locations import (
    compute_beat_quarters,
    find_covering_intervals,
    format_bar_range,
)
from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.note_values import name_note_value
from pianotrans.alignment.pulse import Pulse
from pianotrans.alignment.unfolding import find_bar_indices

# Log ratios to the section's tempo: of each bar of a passage, and of its median bar.
_MIN_BAR_DRIFT, _MIN_PASSAGE_DRIFT = 0.06, 0.09
_MIN_PASSAGE_BARS, _MAX_RITARDANDO_BARS, _MIN_SECTION_BARS = 2, 4, 4
_MIN_SECTION_CHANGE = 0.15  # A log ratio. A section with a smaller change is not listed.
_MAX_ITEM_COUNT = 3  # Of sections, and of passages.


def summarize_tempo(alignment: NoteAlignment, pulse: Pulse, mistakes: NDArray[np.void]) -> str:
    """Stops and wrong rhythms do not count. Each written tempo starts a section."""
    rhythm = mistakes[mistakes["mistake_type"] == "rhythm"]
    starts_sec, ends_sec = rhythm["time_sec"], rhythm["time_sec"] + rhythm["duration_sec"]
    is_wrong = find_covering_intervals(pulse.times_sec, starts_sec + 0.01, ends_sec - 0.01)
    is_counted = ~pulse.is_free & ~is_wrong
    if not is_counted.any():
        is_counted[:] = True
    bar_indices = find_bar_indices(alignment.timeline.bars, pulse.positions[:-1])[is_counted]
    indices, firsts = np.unique(bar_indices, return_index=True)
    bars = alignment.timeline.bars[indices]
    lengths, played_sec = (
        np.add.reduceat(x[is_counted], firsts) for x in (pulse.lengths, pulse.played_sec)
    )
    bpms = 60 * lengths / played_sec / compute_beat_quarters(bars)
    section_numbers = np.cumsum(pulse.is_section_start)[is_counted][firsts]
    sections = np.split(np.arange(len(bars)), np.flatnonzero(np.diff(section_numbers)) + 1)

    def format_bars(run: NDArray) -> str:
        return format_bar_range(alignment.score, bars[run][["movement", "bar"]].tolist())

    tempos, previous_bpm = list[str](), np.inf
    for section in [x for x in sections if len(x) >= _MIN_SECTION_BARS] or [max(sections, key=len)]:
        bpm = np.median(bpms[section])
        if abs(np.log(previous_bpm / bpm)) > _MIN_SECTION_CHANGE:
            unit = name_note_value(compute_beat_quarters(bars[section])[0]) or "beat"
            start = f" from {format_bars(section[:1])}" if tempos else ""
            tempos.append(f"{bpm:.0f} {unit}s a minute{start}")
            previous_bpm = bpm
    drifts = [drift for section in sections for drift in _iter_drifts(section, bpms)]
    largest = sorted(drifts, key=lambda drift: -abs(drift[1]) * len(drift[0]))[:_MAX_ITEM_COUNT]
    passages = [
        f"{'rushed' if drift > 0 else 'sagged'} to {np.median(bpms[run]):.0f} in {format_bars(run)}"
        for run, drift in sorted(largest, key=lambda drift: drift[0][0])
    ]
    return f"Tempo: {', '.join(tempos[:_MAX_ITEM_COUNT])}; {'; '.join(passages) or 'steady'}"


def _iter_drifts(section: NDArray, bpms: NDArray) -> Iterator[tuple[NDArray, float]]:
    """Yield the indices and the log tempo ratio of each passage but a closing ritardando."""
    drifts = np.log(bpms[section] / np.median(bpms[section]))
    signs = np.sign(drifts) * (np.abs(drifts) > _MIN_BAR_DRIFT)
    for sign, group in groupby(range(len(section)), signs.__getitem__):
        run = list(group)
        drift = float(np.median(drifts[run]))
        is_closing = sign < 0 and run[-1] == len(section) - 1 and len(run) <= _MAX_RITARDANDO_BARS
        if len(run) >= _MIN_PASSAGE_BARS and abs(drift) > _MIN_PASSAGE_DRIFT and not is_closing:
            yield section[run], drift
