"""The figure style, set on each artist.

`matplotlib.rcParams` and the warning filters belong to the whole process, so nothing here changes
them, even temporarily.
"""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter
from numpy.typing import ArrayLike

BLUE, ORANGE, RED, GREY = "#1f6fb4", "#f0921e", "#d0263b", "#9aa0a6"
_FONT_SIZE, _AXES_TITLE_SIZE, _FIGURE_TITLE_SIZE = 9, 10, 13
_DPI = 110
_FONT_FAMILIES = (
    "DejaVu Sans",
    *("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei"),
    # Matplotlib's placeholder glyphs. It warns about each one unless this font is named.
    "Last Resort High-Efficiency",
)


def create_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure((width, height), dpi=_DPI, layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=_FIGURE_TITLE_SIZE)
    return figure


def set_title(axes: Axes, title: str, **style: Any) -> None:
    axes.set_title(title, loc="left", fontsize=_AXES_TITLE_SIZE, **style)


def add_legend(parent: Axes | Figure, *arguments: Any, **options: Any) -> Legend:
    return parent.legend(*arguments, frameon=False, fontsize=_FONT_SIZE, **options)


def set_tick_labels(axis: Axis, ticks: ArrayLike, labels: Sequence[object]) -> None:
    """Label `ticks` with literal text. `Axis.set_ticklabels` would replace the warning filters."""
    axis.set_ticks(ticks)
    axis.set_major_formatter(FixedFormatter([str(label).replace("$", r"\$") for label in labels]))


def apply_fonts(figure: Figure) -> None:
    """Set the font family of all text, and the size of axis labels and tick labels."""
    installed = set(get_font_names())
    families = [family for family in _FONT_FAMILIES if family in installed]
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            size = axis.get_tick_params().get("labelsize", _FONT_SIZE)
            axis.set_tick_params(which="both", labelsize=size, labelfontfamily=families)
            axis.label.set_fontsize(_FONT_SIZE)
    for text in figure.findobj(Text):
        text.set_fontfamily(families)
