"""A transcription on one page: V, H with its onsets, the piano roll, the templates and the loss."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from pianotrans.analysis.factor_summary import FactorSummary
from pianotrans.audio.spectrogram import LONG_ROWS
from pianotrans.music.keyboard import LOWEST_PITCH, PITCHES
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import format_pitch
from pianotrans.plots.axes import (
    configure_pitch_axes,
    draw_note_bars,
    get_pitch_limits,
    label_frequency_axis,
    label_time_axis,
    plot_losses,
)
from pianotrans.plots.style import (
    BLUE,
    GREY,
    RED,
    add_legend,
    create_figure,
    set_tick_labels,
    set_title,
)
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.piano import COMPRESSION, DECAYS

_RANGE_DB = 60


def draw_transcription(
    sequence: NoteSequence, time_ranges: list[tuple[float, float]], summary: FactorSummary | None
) -> Figure:
    """Draw one column per element of `time_ranges`: only the notes if `summary` is None."""
    notes = sequence.notes
    pitch_limits, widths = get_pitch_limits(notes["pitch"]), [2, 1][: len(time_ranges)]
    figure = create_figure(f"{sequence.title}: {len(notes)} notes", 16, 13 if summary else 6)
    if summary is None:
        for axes, time_range in zip(
            figure.subplots(1, len(time_ranges), width_ratios=widths, squeeze=False)[0],
            time_ranges,
            strict=True,
        ):
            _draw_piano_roll(axes, sequence, pitch_limits, time_range)
        return figure
    band_hz = summary.band_hz
    page = figure.add_gridspec(2, height_ratios=[3.2, 1])
    grid = page[0].subgridspec(3, len(time_ranges), width_ratios=widths).subplots(squeeze=False)
    for column, time_range, image in zip(grid.T, time_ranges, summary.images, strict=True):
        _draw_spectrogram(column[0], image[LONG_ROWS], band_hz, time_range)
        _draw_activations(column[1], image[LONG_ROWS.stop :], sequence, pitch_limits, time_range)
        _draw_piano_roll(column[2], sequence, pitch_limits, time_range)
        for axes in column[:2]:
            axes.set_xlabel("")
    if len(time_ranges) > 1:
        for overview, detail in grid:
            overview.axvspan(*time_ranges[1], fill=False, color="tab:green", linewidth=1.2)
            set_title(detail, "Detail", color="tab:green")
    left, right = page[1].subgridspec(1, 2, width_ratios=[3.5, 1]).subplots(squeeze=False)[0]
    _draw_templates(left, summary.W, band_hz, np.unique(notes["pitch"]) if len(notes) else PITCHES)
    _draw_loss_curves(right, summary)
    return figure


def _draw_image(axes: Axes, image: Matrix, extent: tuple, **style: object) -> None:
    options: dict = {"aspect": "auto", "origin": "lower", "interpolation": "nearest", **style}
    axes.imshow(image, extent=extent, **options)


def _draw_spectrogram(
    axes: Axes, V: Matrix, band_hz: np.ndarray, time_range: tuple[float, float]
) -> None:
    decibels = 20 / COMPRESSION * np.log10(V + 1e-6)
    _draw_image(
        axes, decibels, (*time_range, -0.5, len(V) - 0.5), cmap="magma", vmin=-_RANGE_DB, vmax=0
    )
    label_frequency_axis(axes, band_hz)
    label_time_axis(axes, *time_range)
    set_title(axes, "Spectrogram V")


def _draw_activations(
    axes: Axes, H: Matrix, sequence: NoteSequence, pitch_limits: tuple, time_range: tuple
) -> None:
    extent = (*time_range, PITCHES[0] - 0.5, PITCHES[-1] + 0.5)
    _draw_image(axes, H, extent, cmap="Greys", vmin=0, vmax=max(0.6 * H.max(), 1))
    marker_size = np.clip(100 / (time_range[1] - time_range[0]) ** 0.6, 1.5, 16)
    axes.scatter(
        sequence.notes["onset_sec"], sequence.notes["pitch"], marker_size, RED, linewidths=0
    )
    configure_pitch_axes(axes, pitch_limits, time_range)
    set_title(axes, "Activations H, with onsets in red")


def _draw_piano_roll(
    axes: Axes, sequence: NoteSequence, pitch_limits: tuple, time_range: tuple
) -> None:
    notes, pedal = sequence.notes, sequence.pedal
    configure_pitch_axes(axes, (pitch_limits[0] - 2, pitch_limits[1]), time_range)
    draw_note_bars(axes, notes, "sounding_sec", facecolor="#d5dde6")
    draw_note_bars(axes, notes, array=notes["velocity"], cmap="plasma_r", norm=Normalize(0, 115))
    pedal_intervals = np.column_stack([pedal["down_sec"], pedal["up_sec"] - pedal["down_sec"]])
    axes.broken_barh(pedal_intervals.tolist(), (pitch_limits[0] - 2, 1.2), color=BLUE, linewidth=0)
    axes.grid(axis="y", linewidth=0.3)
    axes.set_axisbelow(True)
    set_title(axes, "Notes: darker is louder, and grey rings on under the pedal (blue)")


def _draw_templates(axes: Axes, W: Matrix, band_hz: np.ndarray, pitches: np.ndarray) -> None:
    templates = W[LONG_ROWS, DECAYS][:, pitches - LOWEST_PITCH]
    extent = (-0.5, len(pitches) - 0.5, -0.5, len(templates) - 0.5)
    _draw_image(axes, templates / templates.max(axis=0), extent, cmap="Blues")
    names = [format_pitch(pitch) for pitch in pitches]
    set_tick_labels(axes.xaxis, range(len(names)), names)
    axes.tick_params("x", labelrotation=90 * (len(names) > 30), labelsize=7.5)
    label_frequency_axis(axes, band_hz)
    set_title(axes, "Templates W of the keys that are played")


def _draw_loss_curves(axes: Axes, summary: FactorSummary) -> None:
    curves = {"Shipped templates": summary.default_losses, "As used": summary.losses}
    for (name, losses), color in zip(curves.items(), (GREY, BLUE), strict=True):
        plot_losses(axes, losses, "KL divergence / ΣV", label=name, color=color, marker=".")
    axes.set_yscale("linear")
    add_legend(axes)
    set_title(axes, f"Loss ({summary.solver.upper()})")
