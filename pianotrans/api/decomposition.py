"""The `decompose` entry point: blind KL-NMF of an excerpt, with components labeled by pitch."""

import io
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import open_recording
from pianotrans.audio.sources import (
    Source,
    check_source,
    check_start,
    get_source_name,
    get_source_paths,
)
from pianotrans.audio.spectrogram import FRAME_RATE, LONG
from pianotrans.formats.loading import get_title
from pianotrans.music.spelling import format_pitch
from pianotrans.outputs.writing import PathLike, check_output, check_suffix, write_atomic
from pianotrans.pipeline.decomposition import decompose_recording
from pianotrans.pipeline.options import Options
from pianotrans.runtime.arrays import Matrix
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import (
    check_choice,
    check_count,
    check_non_negative,
    validate_time_range,
)
from pianotrans.runtime.workers import WorkerPool
from pianotrans.templates.matching import UNPITCHED
from pianotrans.templates.solvers import SolverName

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_RANK = 200
DECOMPOSITION_SUFFIXES = (".npz", ".json")


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """Components in order of key, with unpitched ones last.

    Attributes:
        W: (bands, rank) magnitude spectra that peak at 1.
        H: (rank, frames).
        pitches: The MIDI pitch of each component, or None.
        losses: The KL divergence after each iteration.
    """

    W: Matrix
    H: Matrix
    pitches: list[int | None]
    frequencies_hz: NDArray
    times_sec: NDArray
    losses: NDArray
    title: str
    inputs: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return ["unpitched" if pitch is None else format_pitch(pitch) for pitch in self.pitches]

    def as_dict(self) -> dict:
        """Return each component's key, its fraction of the sum of WH, and its peak time."""
        masses = self.W.sum(axis=0) * self.H.sum(axis=1)
        shares, peak_times = masses / (masses.sum() or 1), self.times_sec[self.H.argmax(axis=1)]
        components = [
            {"pitch": pitch, "name": name, "share": round(float(share), 4), "peak_sec": float(peak)}
            for pitch, name, share, peak in zip(
                self.pitches, self.names, shares, peak_times, strict=True
            )
        ]
        return {"components": components, "loss": self.losses[-1], "iterations": len(self.losses)}

    def save(self, path: PathLike) -> None:
        """Write the arrays as .npz, where an unpitched component is -1, or `as_dict` as .json."""
        suffix = check_suffix(path, DECOMPOSITION_SUFFIXES)
        check_output(path, self.inputs)
        if suffix == ".json":
            write_atomic(path, json.dumps(self.as_dict()).encode())
            return
        arrays = {name: x for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        file = io.BytesIO()
        pitches = [UNPITCHED if pitch is None else pitch for pitch in self.pitches]
        np.savez(file, allow_pickle=False, pitches=pitches, **arrays)
        write_atomic(path, file.getvalue())

    def __repr__(self) -> str:
        return f"<Decomposition {self.title!r}: {', '.join(self.names)}>"

    def _repr_html_(self) -> str:
        from pianotrans.plots import render_figure_html

        return render_figure_html(repr(self), self.plot())

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plot each component's spectrum and activation, and the loss."""
        from pianotrans.plots import save_figure
        from pianotrans.plots.components import draw_components

        spectra, activations = (self.frequencies_hz, self.W), (self.times_sec, self.H)
        return save_figure(
            lambda: draw_components(self.title, self.names, spectra, activations, self.losses),
            path,
            self.inputs,
        )


def decompose(
    source: Source,
    rank: int,
    sample_rate: float | None = None,
    start: float = Options.start,
    end: float | None = None,
    solver: SolverName = Options.solver,
    seed: int = 0,
    *,
    progress: ProgressCallback = ignore_progress,
) -> Decomposition:
    """Factorize the magnitude spectrogram into `rank` components, from random initializations."""
    check_source(source)
    check_count(rank, "rank", MAX_RANK)
    check_choice("solver", solver, SolverName)
    check_non_negative(seed, "seed")
    start, end = validate_time_range(start, end)
    with (
        open_recording(source, sample_rate, start, end, progress) as recording,
        WorkerPool() as workers,
    ):
        check_start(source, start, recording.end_sec)
        if not recording.energy.any():
            raise PianotransError(f"{get_source_name(source)}: the audio is silent, so V is zero")
        W, H, matched_pitches, losses = decompose_recording(
            recording, rank, solver, seed, workers, progress
        )
    pitches = [None if pitch == UNPITCHED else int(pitch) for pitch in matched_pitches]
    times = np.array(recording.frames) / FRAME_RATE
    inputs = get_source_paths(source)
    title = get_title(inputs[0]) if inputs else ""
    return Decomposition(W, H, pitches, LONG.band_hz.copy(), times, losses, title, inputs)
