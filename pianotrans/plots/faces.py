"""Basis images, reconstructions and error curves of a factorization of faces."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pianotrans.nmf import Fit
from pianotrans.plots.style import (
    add_legend,
    create_figure,
    set_tick_labels,
    set_title,
)

_MAX_BASIS_IMAGES = 100
_EXAMPLE_COUNT = 6
LOSS_NAMES = {"frobenius": "‖V − WH‖", "kl": "KL divergence"}


def draw_faces(images: NDArray, loss: str, fits: list[Fit]) -> Figure:
    best = min(fits, key=lambda fit: fit.losses[-1])
    image_count, height, width = images.shape
    figure = create_figure(
        f"{image_count} images of {width} × {height}, rank {len(best.H)}", 13, 10
    )
    (basis_axes, example_axes), (by_iteration, by_time) = figure.subplots(
        2, 2, height_ratios=[1.6, 1]
    )
    largest_bases = best.W[
        :, np.argsort(-best.W.sum(axis=0) * best.H.sum(axis=1))[:_MAX_BASIS_IMAGES]
    ]
    tiles = (
        largest_bases / np.where(largest_bases.any(axis=0), largest_bases.max(axis=0), 1)
    ).T.reshape(-1, height, width)
    _draw_image_grid(basis_axes, tiles, math.ceil(math.sqrt(len(tiles) * height / width)))
    set_title(basis_axes, f"{len(tiles)} basis images, from {best.solver}")

    example_indices = np.unique(np.linspace(0, image_count - 1, _EXAMPLE_COUNT).astype(int))
    reconstructions = [
        (fit.W @ fit.H[:, example_indices]).T.reshape(-1, height, width) for fit in fits
    ]
    _draw_image_grid(
        example_axes,
        np.concatenate([images[example_indices], *reconstructions]) / (images.max() or 1),
        len(example_indices),
    )
    rows = (np.arange(len(fits) + 1) + 0.5) * (height + 1)
    set_tick_labels(example_axes.yaxis, rows, ["original", *(fit.solver for fit in fits)])
    set_title(example_axes, "Reconstructions")
    plot_loss_curves(by_iteration, {fit.solver: fit for fit in fits}, loss, by_time=False)
    plot_loss_curves(by_time, {fit.solver: fit for fit in fits}, loss, by_time=True)
    return figure


def plot_loss_curves(axes: Axes, fits: dict[str, Fit], loss: str, *, by_time: bool) -> None:
    """Plot each fit's losses. The y limits exclude the large losses of the first iterations."""
    for name, fit in fits.items():
        axes.plot(fit.times if by_time else np.arange(len(fit.losses)) + 1, fit.losses, label=name)
    final_losses = [fit.losses[-1] for fit in fits.values()]
    if min(final_losses) > 0:
        axes.set_ylim(
            0.98 * min(final_losses), max(1.4 * min(final_losses), 1.1 * max(final_losses))
        )
    axes.set(xlabel="Time (s)" if by_time else "Iteration", ylabel=LOSS_NAMES[loss])
    add_legend(axes, loc="upper right")


def _draw_image_grid(axes: Axes, tiles: NDArray, column_count: int) -> None:
    padded = np.pad(tiles, ((0, -len(tiles) % column_count), (0, 1), (0, 1)), constant_values=1)
    image = np.vstack(
        [np.hstack(row) for row in padded.reshape(-1, column_count, *padded.shape[1:])]
    )
    axes.imshow(image, cmap="gray", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[], frame_on=False)
