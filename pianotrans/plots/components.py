"""A blind decomposition: each component's spectrum beside its activation, and the loss."""

import math

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pianotrans.plots.axes import label_time_axis, plot_losses
from pianotrans.plots.style import (
    BLUE,
    GREY,
    create_figure,
    set_tick_labels,
    set_title,
)

_MAX_CURVE_POINTS = 2500


def draw_components(
    title: str,
    names: list[str],
    spectra: tuple[NDArray, NDArray],
    activations: tuple[NDArray, NDArray],
    losses: NDArray,
) -> Figure:
    """`spectra` is (frequencies_hz, W), and `activations` is (times_sec, H)."""
    (hz, W), (times, H), rank = spectra, activations, len(names)
    height = float(np.clip(0.85 * rank, 3, max(11, 0.2 * rank)))
    figure = create_figure(f"{title}: {rank} components", 13, height + 2.5)
    grid = figure.add_gridspec(2, 2, height_ratios=[height, 2])
    spectrum_axes, activation_axes = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[0, 1])
    pool_starts = np.arange(0, len(times), math.ceil(len(times) / _MAX_CURVE_POINTS))
    pooled = np.maximum.reduceat(H, pool_starts, axis=1) / (H.max() or 1)
    for row, name in enumerate(names):
        color = GREY if name == "unpitched" else BLUE
        for axes, x, y in (
            (spectrum_axes, hz, W[:, row]),
            (activation_axes, times[pool_starts], pooled[row]),
        ):
            axes.fill_between(x, row, row - 0.9 * y, color=color, linewidth=0.6)
    for axes, heading in ((spectrum_axes, "Spectra W"), (activation_axes, "Activations H")):
        set_title(axes, heading)
        axes.set_ylim(rank - 0.85, -1)
        set_tick_labels(axes.yaxis, np.arange(rank) - 0.3, names)
        axes.tick_params(axis="y", length=0)
    ticks_hz = [50, 100, 250, 500, 1000, 2000, 4000, 8000]
    spectrum_axes.set(xscale="log", xlim=(hz[0], hz[-1]), xlabel="Frequency (Hz)")
    set_tick_labels(spectrum_axes.xaxis, ticks_hz, ticks_hz)
    label_time_axis(activation_axes, times[0], times[-1])
    loss_axes = figure.add_subplot(grid[1, :])
    set_title(loss_axes, "Loss")
    plot_losses(loss_axes, losses, "KL divergence", color=BLUE)
    return figure
