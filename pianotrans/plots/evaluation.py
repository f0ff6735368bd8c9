"""True positives, false negatives and false positives on one piano roll."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pianotrans.music.sequence import NoteSequence
from pianotrans.plots.axes import (
    configure_pitch_axes,
    draw_note_bars,
    get_pitch_limits,
    select_time_ranges,
)
from pianotrans.plots.style import (
    BLUE,
    ORANGE,
    RED,
    add_legend,
    create_figure,
    set_title,
)


def draw_evaluation(
    truth: NoteSequence, result: NoteSequence, matches: NDArray, onset_f1: float
) -> Figure:
    """`matches` has shape (2, match_count): note indices in `truth` and in `result`."""
    truth_indices, result_indices = matches
    missed, false_positives = (
        np.delete(truth.notes, truth_indices),
        np.delete(result.notes, result_indices),
    )
    categories = [
        ("Right", result.notes[result_indices], "#a9c4dc"),
        ("Missed", missed, ORANGE),
        ("False", false_positives, RED),
    ]
    error_times = np.r_[missed["onset_sec"], false_positives["onset_sec"]]
    start, end = min(truth.start_sec, result.start_sec), max(truth.end_sec, result.end_sec)
    time_ranges = select_time_ranges(start, end, error_times)
    pitch_limits = get_pitch_limits(np.r_[truth.notes["pitch"], result.notes["pitch"]])
    title = f"{result.title} against {truth.title}: onset F1 {100 * onset_f1:.1f}"
    figure = create_figure(title, 15, 1 + 5 * len(time_ranges))
    panels = figure.subplots(len(time_ranges), squeeze=False)[:, 0]
    for axes, time_range in zip(panels, time_ranges, strict=True):
        configure_pitch_axes(axes, pitch_limits, time_range)
        for name, notes, color in categories:
            label = f"{name} ({len(notes)})"
            draw_note_bars(axes, notes, "sounding_sec", facecolor=color, label=label)
        if time_range[1] - time_range[0] < 60:
            matched = result.notes[result_indices]
            axes.vlines(
                matched["onset_sec"], matched["pitch"] - 0.42, matched["pitch"] + 0.42, BLUE
            )
    if len(time_ranges) > 1:
        panels[0].axvspan(*time_ranges[1], fill=False, color="tab:green")
        set_title(panels[1], "Detail", color="tab:green")
    add_legend(panels[0], ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    return figure
