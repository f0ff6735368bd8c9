"""Refitting W to one piano and room, from frames whose notes are known."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.spectrogram import LONG, LONG_ROWS
from pianotrans.music.keyboard import PITCHES
from pianotrans.nmf import solve
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.matching import UNPITCHED, match_pitches, permute_spectra
from pianotrans.templates.piano import (
    ATTACKS,
    COLUMN_PITCHES,
    COMPRESSION,
    DECAYS,
    PITCHED,
    make_column_weights,
)

_SILENT_KEY_WEIGHT = 0.02  # Multiplies H where no note sounds.
_PRIOR_FRAMES = 5  # A template moves halfway once it has explained this many average frames.
_SOLVER_STEPS = 4
_MIN_PRIOR_WEIGHT = 1e-2  # Below this, V is silence.
_MIN_DRIFT_DISTANCE = 0.25  # L1 distance. Spectra with no overlap have a distance of 2.


def adapt_templates(
    V: Matrix, W: Matrix, H: Matrix, is_sounding: NDArray[np.bool_], rows: NDArray
) -> Matrix:
    """Fit `rows` of W to V ≈ WH, trusting H where `is_sounding` (keys, frames) is true.

    The initial templates are appended to V as extra frames, so a rarely played key keeps its own.
    Pass the result to `order_templates`: nothing here ties a column to its key.
    """
    prior_weight = _PRIOR_FRAMES * V.sum() / max(1, V.shape[1])
    if prior_weight < _MIN_PRIOR_WEIGHT:
        return W
    targets = np.hstack([V, prior_weight * W])[rows].T
    activations = np.hstack([H, prior_weight * np.eye(len(H), dtype=np.float32)]).T
    activations[: H.shape[1]] *= make_column_weights(is_sounding, _SILENT_KEY_WEIGHT).T
    adapted = W.copy()
    adapted[rows] = solve(
        targets, activations, loss="kl", init=W[rows].T, max_iter=_SOLVER_STEPS, tol=0
    ).T
    return adapted / adapted.sum(axis=0)


def order_templates(adapted: Matrix, initial: Matrix) -> Matrix:
    """Return `adapted` with its attack and its decay templates in key order.

    `permute_spectra` sorts each bank by the pitches of its spectra. A template that then still has
    the pitch of another key has drifted, and is replaced by its column of `initial`.
    """
    ordered = adapted.copy()
    for bank in (ATTACKS, DECAYS):
        spectra = _get_spectra(adapted, bank)
        order = permute_spectra(spectra, LONG.band_hz, in_tune=True, initial_pitches=PITCHES)
        ordered[:, bank] = adapted[:, bank][:, order]
    drifted = _find_drifted_columns(ordered, initial)
    ordered[:, drifted] = initial[:, drifted]
    return ordered


def _find_drifted_columns(adapted: Matrix, initial: Matrix) -> NDArray:
    """Return the columns that adaptation moved to another key's pitch."""
    distances = np.abs(adapted - initial)[:, PITCHED].sum(axis=0)
    columns = np.flatnonzero(distances > _MIN_DRIFT_DISTANCE)
    if not len(columns):
        return columns
    spectra = np.hstack([_get_spectra(adapted, columns), _get_spectra(initial, columns)])
    pitches, initial_pitches = match_pitches(spectra, LONG.band_hz, in_tune=True).reshape(2, -1)
    is_mismatched = (pitches != UNPITCHED) & (pitches != COLUMN_PITCHES[columns])
    return columns[is_mismatched & (pitches != initial_pitches)]


def _get_spectra(W: Matrix, columns: NDArray | slice) -> Matrix:
    """Return the uncompressed long-window magnitudes of `columns`."""
    return W[LONG_ROWS, columns] ** (1 / COMPRESSION)
