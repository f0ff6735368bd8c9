"""Plots of a batch's scores, by piano and by pitch."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pianotrans.analysis.evaluation import METRICS
from pianotrans.plots.axes import get_pitch_limits, label_pitch_axis
from pianotrans.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    add_legend,
    create_figure,
    set_tick_labels,
    set_title,
)

_MAX_GROUPS = 60


def draw_scores_by_piano(summary: list[dict]) -> Figure:
    """Draw the rows of `summary`, limited to the _MAX_GROUPS with the most files."""
    min_file_count = sorted(row["files"] for row in summary)[-_MAX_GROUPS:][0]
    rows = [row for row in summary if row["files"] >= min_file_count][-_MAX_GROUPS:]
    figure = create_figure("Mean F1, with 95% bootstrap intervals", 12, 1.8 + 0.36 * len(rows))
    metrics = [name for name in METRICS if any(row.get(f"{name}_f1") is not None for row in rows)]
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, metrics, strict=True):
        for suffix, label, color, shift in (
            ("", "raw", BLUE, -0.12),
            ("_aligned", "lag removed", GREY, 0.12),
        ):
            names = [f"{metric}_f1{suffix}{bound}" for bound in ("", "_low", "_high")]
            mean, low, high = 100 * np.array([[row[name] for row in rows] for name in names], float)
            positions = np.arange(len(rows)) + shift
            axes.hlines(positions, low, high, color)
            axes.plot(mean, positions, "o", color=color, markersize=4, label=label)
        set_title(axes, metric.capitalize())
        axes.set(xlim=(0, 102), ylim=(len(rows) - 0.5, -0.5))
        axes.grid(linewidth=0.3)
    labels = [f"{row['piano']} {row['category']} ({row['files']})" for row in rows]
    labels = [label.encode(errors="replace").decode() for label in labels]
    set_tick_labels(panels[0].yaxis, range(len(rows)), labels)
    add_legend(panels[0], loc="lower left")
    return figure


def draw_scores_by_pitch(
    matched_counts: NDArray, reference_counts: NDArray, estimated_counts: NDArray
) -> Figure:
    """Draw precision and recall. Each argument has one note count per MIDI pitch (128)."""
    figure = create_figure("Onsets by key", 12, 6)
    score_axes, count_axes = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    for name, total, color in (
        ("Precision", estimated_counts, RED),
        ("Recall", reference_counts, ORANGE),
    ):
        pitches = np.flatnonzero(total)
        score_axes.plot(
            pitches, 100 * matched_counts[pitches] / total[pitches], ".-", color=color, label=name
        )
    score_axes.set(ylim=(0, 103), ylabel="Per cent")
    score_axes.grid(linewidth=0.3)
    add_legend(score_axes, loc="lower center", ncols=2)
    count_axes.stairs(reference_counts, np.arange(129) - 0.5, fill=True, color=BLUE)
    pitch_limits = get_pitch_limits(np.flatnonzero(reference_counts + estimated_counts))
    count_axes.set(xlim=pitch_limits, ylabel="True notes")
    label_pitch_axis(count_axes.xaxis, *pitch_limits)
    return figure
