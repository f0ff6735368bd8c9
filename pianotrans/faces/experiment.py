"""Comparison of NMF solvers on face images. Each column of V is one image."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pianotrans.faces.images import load_faces
from pianotrans.nmf import Fit, factorize
from pianotrans.nmf.solvers import get_solver
from pianotrans.nmf.validation import validate_matrix
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.progress import ProgressCallback, ignore_progress
from pianotrans.runtime.validation import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class FaceExperiment:
    """Images of shape (image_count, height, width), and one fit per solver."""

    images: NDArray
    loss: str
    fits: list[Fit]

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plot the best fit's basis images, reconstructions, and error by iteration and by time."""
        from pianotrans.plots import save_figure
        from pianotrans.plots.faces import draw_faces

        return save_figure(lambda: draw_faces(self.images, self.loss, self.fits), path)


def run_face_experiment(
    path: PathLike,
    rank: int,
    *,
    solvers: Iterable[str] = ("auto",),
    loss: str = "frobenius",
    progress: ProgressCallback = ignore_progress,
    **options: Any,
) -> FaceExperiment:
    """Call `factorize` with `options` for each solver, from the same initialization."""
    names = list(dict.fromkeys(solvers))
    for name in names:
        get_solver(loss, name, "mu")
    images = load_faces(path)
    V = validate_matrix(images.reshape(len(images), -1).T, str(path), np.float32)
    check_count(rank, "rank", min(V.shape))
    fits: list[Fit] = []
    for name in names:
        progress("Factorizing", len(fits), len(names))
        # Warm-up, which excludes kernel loading from the timing.
        factorize(V[:99, :99], 2, loss=loss, solver=name, max_iter=2)
        fits.append(factorize(V, rank, loss=loss, solver=name, **options))
    return FaceExperiment(images, loss, fits)
