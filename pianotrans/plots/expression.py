"""Tempo, dynamics, articulation and pedalling by bar, for one performance or several."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pianotrans.plots.style import (
    add_legend,
    create_figure,
    set_title,
)

_PANELS = {
    "tempo_bpm": "Tempo (quarter notes a minute)",
    "velocity": "Mean velocity",
    "articulation": "Key down / written length",
    "asynchrony_sec": "Asynchrony in chords (s)",
    "pedal_share": "Share of the time with the pedal down",
    "pedal_changes": "Pedal changes",
}


def draw_expression(title: str, bars: dict[str, NDArray]) -> Figure:
    """`bars` maps a performance's name to its bar table. Passes after the first are dashed."""
    figure = create_figure(title, 13, 12)
    panels = figure.subplots(len(_PANELS), sharex=True, height_ratios=[1.6, 1.2, 1, 1, 0.8, 0.8])
    for axes, (field, heading) in zip(panels, _PANELS.items(), strict=True):
        lines = []
        for index, rows in enumerate(bars.values()):
            for pass_number in np.unique(rows["pass"]):
                pass_rows = np.sort(rows[rows["pass"] == pass_number], order="bar")
                gaps = np.flatnonzero(np.diff(pass_rows["bar"]) > 1) + 1
                x, y = (np.insert(pass_rows[name] * 1.0, gaps, np.nan) for name in ("bar", field))
                style = "." * (len(rows) < 150) + ("-" if pass_number == 1 else "--")
                (line,) = axes.plot(x, y, style, color=f"C{index % 10}", linewidth=1.2)
                if pass_number == 1:
                    lines.append(line)
        set_title(axes, heading)
        axes.grid(linewidth=0.3)
    panels[-1].set_xlabel("Bar")
    panels[-1].xaxis.set_major_locator(MaxNLocator(20, integer=True))
    legend = add_legend(
        figure, lines, [f" {name}" for name in bars], loc="outside lower center", ncols=4
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
