"""Statistics that summarize one aligned performance, for comparison with others."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.tables import compute_group_means


def find_shared_bars(bar_tables: Iterable[NDArray[np.void]]) -> list[tuple[int, int]]:
    """Return the sorted (bar, pass) pairs that are in every table."""
    sets = (set(table[["bar", "pass"]].tolist()) for table in bar_tables)
    return sorted(set.intersection(*sets))


def format_bars(bars: list[tuple[int, int]]) -> str:
    """Return (bar, pass) pairs as text, such as `bars 1-8, 12, and 4 repeated bars`."""
    numbers = np.unique([bar for bar, _ in bars])
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    repeat_count = len(bars) - len(numbers)
    repeats = f", and {repeat_count} repeated bar{'s' * (repeat_count > 1)}" * bool(repeat_count)
    return f"bar{'s' * (len(numbers) > 1)} {text}{repeats}"


def summarize_performance(
    notes: NDArray[np.void],
    bars: NDArray[np.void],
    mistakes: NDArray[np.void],
    selected_bars: list[tuple[int, int]],
) -> dict[str, float]:
    """Return statistics of an alignment's tables over the (bar, pass) pairs `selected_bars`."""
    selection = set(selected_bars)

    def find_selected_rows(table: NDArray[np.void]) -> NDArray[np.bool_]:
        return np.array([key in selection for key in table[["bar", "pass"]].tolist()], bool)

    played = notes[notes["status"] == "played"]
    played = played[np.argsort(played["onset_sec"])]
    indices = np.flatnonzero(find_selected_rows(played))
    duration_sec = np.diff(played["onset_sec"])[indices[:-1]].sum()
    notes, bars, mistakes = (table[find_selected_rows(table)] for table in (notes, bars, mistakes))
    tempos = bars["tempo_bpm"][~np.isnan(bars["tempo_bpm"])]
    mean_velocity = _compute_mean(notes["velocity"])
    return {
        "duration_sec": duration_sec,
        "tempo_bpm": float(np.median(tempos)) if len(tempos) else np.nan,
        "tempo_spread": float(np.log(tempos).std()) if len(tempos) else np.nan,
        "velocity": mean_velocity,
        "velocity_spread": _compute_mean((notes["velocity"] - mean_velocity) ** 2) ** 0.5,
        "articulation": _compute_mean(notes["articulation"]),
        "asynchrony_sec": _compute_mean(np.abs(notes["asynchrony_sec"])),
        "missed": np.count_nonzero(notes["status"] == "missed"),
        "extra": np.count_nonzero(~np.isnan(mistakes["performed_pitch"])),
        "pedal_share": _compute_mean(bars["pedal_share"]),
        "pedal_changes": _compute_mean(bars["pedal_changes"]),
        "bar_count": len(bars),
    }


def _compute_mean(values: NDArray) -> float:
    """Like `np.nanmean`, but with no warning if every value is NaN."""
    return float(compute_group_means(np.zeros(len(values), int), values, 1)[0])
