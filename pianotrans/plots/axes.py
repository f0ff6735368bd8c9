"""Elements shared by the figures: pitch, time and frequency axes, note bars and loss curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pianotrans.music.keyboard import PITCHES
from pianotrans.music.notes import Notes
from pianotrans.music.spelling import format_pitch
from pianotrans.plots.style import (
    set_tick_labels,
)

DETAIL_SEC = 12  # Duration of the detail view, shown for sequences over three times as long.


def get_pitch_limits(pitches: NDArray) -> tuple[float, float]:
    """Return axis limits that contain `pitches`, with a margin."""
    low, high = (pitches.min(), pitches.max()) if len(pitches) else PITCHES[[0, -1]]
    margin = max(2, (14 - high + low) // 2)
    return low - margin - 0.5, high + margin + 0.5


def label_pitch_axis(axis: Axis, low: float, high: float) -> None:
    pitch_classes = (
        (0, 2, 4, 5, 7, 9, 11) if high - low < 26 else (0, 7) if high - low < 60 else (0,)
    )
    ticks = [pitch for pitch in range(int(low) + 1, int(high) + 1) if pitch % 12 in pitch_classes]
    set_tick_labels(axis, ticks, [format_pitch(pitch) for pitch in ticks])


def label_time_axis(axes: Axes, start: float, end: float) -> None:
    axes.set_xlim(start, max(end, start + 0.02))
    if end - start > 120:
        axes.xaxis.set_major_locator(MaxNLocator(steps=[1.2, 3, 6]))
        axes.xaxis.set_major_formatter(lambda time, _: f"{time // 60:.0f}:{time % 60:02.0f}")
    axes.set_xlabel("Time (min:s)" if end - start > 120 else "Time (s)")


def label_frequency_axis(axes: Axes, band_hz: NDArray) -> None:
    """Label the y axis of an image whose rows have the center frequencies `band_hz`."""
    ticks_hz = [100, 250, 500, 1000, 2000, 4000, 8000]
    set_tick_labels(axes.yaxis, np.interp(ticks_hz, band_hz, np.arange(len(band_hz))), ticks_hz)
    axes.set_ylabel("Hz")


def draw_note_bars(
    axes: Axes, notes: Notes, duration_field: str = "duration_sec", **style: Any
) -> PolyCollection:
    """Draw one bar per note, at least about one pixel wide."""
    left, right = axes.get_xlim()
    start, pitch = notes["onset_sec"], notes["pitch"]
    stop = start + np.maximum(notes[duration_field], (right - left) / 900)
    x = np.column_stack([start, stop, stop, start])
    y = pitch[:, None] + np.array([-0.42, -0.42, 0.42, 0.42])
    bars = PolyCollection(np.stack([x, y], axis=2), linewidth=0, **style)  # type: ignore[arg-type]
    axes.add_collection(bars, autolim=False)
    return bars


def configure_pitch_axes(
    axes: Axes, pitch_limits: tuple[float, float], time_range: tuple[float, float]
) -> None:
    label_pitch_axis(axes.yaxis, *pitch_limits)
    axes.set_ylim(*pitch_limits)
    label_time_axis(axes, *time_range)


def select_time_ranges(start: float, end: float, times: NDArray) -> list[tuple[float, float]]:
    """Return (start, end) and, if that is long, DETAIL_SEC around the median of `times`."""
    if end - start <= 3 * DETAIL_SEC:
        return [(start, max(end, start + 0.02))]
    median_time = np.sort(times)[len(times) // 2] if len(times) else start
    detail_start = float(np.clip(round(median_time - DETAIL_SEC / 2), start, end - DETAIL_SEC))
    return [(start, end), (detail_start, detail_start + DETAIL_SEC)]


def plot_losses(axes: Axes, losses: NDArray, name: str, **style: Any) -> None:
    axes.plot(np.arange(1, len(losses) + 1), losses, **style)
    axes.set(xlabel="Iteration", ylabel=name, yscale="log" if min(losses) > 0 else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
