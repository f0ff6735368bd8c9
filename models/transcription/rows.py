"""The rows of the network's input that each key reads."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pianotrans.audio.spectrogram import LONG, SHORT, SHORT_ROWS, Resolution
from pianotrans.decoding.features import ACTIVATIONS, RESIDUAL
from pianotrans.music.keyboard import KEY_COUNT, PITCHES, compute_partial_hz, pitch_to_hz


def get_partial_rows() -> Tensor:
    """(KEY_COUNT, 48): V at the key's partials and beside them, its rows of H, and the residual."""

    def get_row(resolution: Resolution, partial_number: float, shift: int = 0) -> NDArray:
        nearest = _find_nearest_band(resolution, compute_partial_hz(PITCHES, partial_number))
        return np.clip(nearest + shift, 0, len(resolution.band_hz) - 1)

    rows = [get_row(LONG, n) for n in (1 / 3, 1 / 2, 2 / 3, 3 / 2, 5 / 2, *range(1, 13))]
    rows += [get_row(LONG, n, shift) for n in (1, 2, 3, 4) for shift in (-2, 2)]
    rows += [get_row(LONG, n, shift) for n in (1, 2, 3) for shift in (-1, 1)]
    short_partials = (1 / 2, 3 / 4, 3 / 2, 1, 2, 3, 4, 5, 6, 8, 13)
    rows += [SHORT_ROWS.start + get_row(SHORT, n) for n in short_partials]
    rows += [ACTIVATIONS.start + stage * KEY_COUNT + np.arange(KEY_COUNT) for stage in (0, 1)]
    rows += [RESIDUAL.start + get_row(LONG, n) for n in (1, 2, 3, 4)]
    return torch.from_numpy(np.column_stack(rows))


def get_spectrum_rows() -> Tensor:
    """(KEY_COUNT, 160): V from an octave below the key to four above, finest at its partials."""
    semitones = np.r_[-12:-1, -1:1:0.25, 1:11, 11:40:0.25, 40:47.5:0.5]
    rows = [_find_nearest_band(LONG, pitch_to_hz(PITCHES + above)) for above in semitones]
    return torch.from_numpy(np.column_stack(rows))


def _find_nearest_band(resolution: Resolution, hz: NDArray) -> NDArray:
    return np.abs(resolution.band_hz[:, None] - hz).argmin(axis=0)
