"""Figures. They are drawn without pyplot, so no window opens and no global state changes."""

import base64
import html
import io
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pianotrans.outputs.writing import (
    PLOT_SUFFIXES,
    PathLike,
    check_output,
    check_suffix,
    write_atomic,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOTEBOOK_DPI = 70


def save_figure(
    draw: Callable[[], "Figure"], path: PathLike | None, inputs: Iterable[PathLike] = ()
) -> "Figure":
    """Return the figure from `draw`, and write it to `path` unless that is None."""
    from pianotrans.plots.style import apply_fonts

    if path is not None:
        suffix = check_suffix(path, PLOT_SUFFIXES)
        check_output(path, inputs)
    figure = draw()
    apply_fonts(figure)
    if path is not None:
        figure.savefig(file := io.BytesIO(), format=suffix[1:])
        write_atomic(path, file.getvalue())
    return figure


def render_figure_html(text: str, figure: "Figure") -> str:
    """Return `text` above `figure` as HTML for a notebook, which then needs no pyplot backend."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=_NOTEBOOK_DPI)
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<div><pre>{html.escape(text)}</pre><img src="{source}" alt="Plot"></div>'
