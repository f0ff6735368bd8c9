"""V ≈ WH for any range of frames in one section of a recording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import ROW_HZ, compute_band_magnitudes
from pianotrans.nmf import misfit, solve
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.piano import COMPRESSION, make_column_weights
from pianotrans.templates.solvers import SOLVER_STEPS, SolverName

_WARM_UP_STEPS = 6  # Of MU. From a constant H, HALS assigns all energy to the first keys.
_MASKED_ACTIVATION = 1e-8


@dataclass(frozen=True, eq=False)
class Factorization:
    """The parameters that determine V and H. Each frame is solved independently.

    Attributes:
        W: (ROW_COUNT, COLUMN_COUNT) templates.
        tuning_hz: The A4 to which the bands are tuned.
        level: The magnitude of the section's loud frames, by which V is divided.
        top_hz: The recording's bandwidth. Higher bands are excluded from the fit.
    """

    W: Matrix
    tuning_hz: float
    level: float
    top_hz: float
    solver: SolverName = "mu"

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """The indices of the bands up to `top_hz`."""
        return np.flatnonzero(self.top_hz >= ROW_HZ)

    def compress_magnitudes(self, magnitudes: Matrix) -> Matrix:
        """Convert band magnitudes to V."""
        V = np.log(np.maximum(magnitudes * np.float32(1 / self.level), np.float32(1e-12)))
        V *= np.float32(COMPRESSION)
        np.exp(V, out=V)
        V[self.top_hz < ROW_HZ] = 0
        return V

    def compute_spectrogram(self, recording: Recording, frames: range) -> Matrix:
        """Return V, as (ROW_COUNT, frames)."""
        samples = recording.read_frames(frames)
        magnitudes = compute_band_magnitudes(samples, self.tuning_hz, frames.step)
        return self.compress_magnitudes(magnitudes)

    def compute_activations(
        self, V: Matrix, step_count: int | None = None, key_mask: NDArray | None = None
    ) -> Matrix:
        """Return H, initialized near zero where `key_mask` (keys, frames) is false."""
        H = None if key_mask is None else make_column_weights(key_mask, _MASKED_ACTIVATION)
        V, W, step_count = V[self.rows], self.W[self.rows], step_count or SOLVER_STEPS[self.solver]
        if self.solver == "hals":
            H = solve(V, W, loss="kl", solver="mu", init=H, max_iter=_WARM_UP_STEPS, tol=0)
        return solve(V, W, loss="kl", solver=self.solver, init=H, max_iter=step_count, tol=0)

    def compute_factors(self, recording: Recording, frames: range) -> tuple[Matrix, Matrix]:
        """Return V and H."""
        V = self.compute_spectrogram(recording, frames)
        return V, self.compute_activations(V)

    def compute_loss(self, V: Matrix, H: Matrix) -> float:
        """Return the KL divergence divided by the sum of V."""
        return misfit(V[self.rows], self.W[self.rows], H, loss="kl") / (float(V.sum()) or 1)
