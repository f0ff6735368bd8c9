"""Source separation of selected notes, masked by the fraction of WH that their keys explain."""

import numpy as np
from numpy.typing import NDArray

from pianotrans.audio.recording import Recording
from pianotrans.audio.spectrogram import FRAME_RATE, HOP, LONG, LONG_ROWS, MARGIN, get_sample_range
from pianotrans.music.notes import Notes, make_sounding_roll
from pianotrans.runtime.arrays import Matrix
from pianotrans.templates.activations import Factorization
from pianotrans.templates.piano import COMPRESSION, make_column_weights

_OVERLAP = LONG.window_size // HOP
_MARGIN_FRAMES = 4  # The window overlaps a note before its onset, and damping takes time.


def separate_notes(
    recording: Recording, factorization: Factorization, notes: Notes, frames: range
) -> Matrix:
    """Return the mono samples of `frames` after a Wiener filter that passes `notes`."""
    padded = range(frames.start - _OVERLAP // 2, frames.stop + _OVERLAP // 2)
    H = factorization.compute_activations(factorization.compute_spectrogram(recording, padded))
    is_sounding = make_sounding_roll(notes, padded, FRAME_RATE, _MARGIN_FRAMES)
    weights = make_column_weights(is_sounding, 0, unpitched_weight=0)
    target_power, other_power = (
        (factorization.W[LONG_ROWS] @ (H * x)) ** (2 / COMPRESSION) for x in (weights, 1 - weights)
    )
    band_mask = target_power / (target_power + other_power + np.float32(1e-20))
    mask = LONG.make_filter_bank(factorization.tuning_hz) @ band_mask
    stft = LONG.compute_stft(recording.read_mono(*get_sample_range(padded)))
    samples = _overlap_add(np.fft.irfft(stft * mask.T) * LONG.window)
    return samples[MARGIN + _OVERLAP // 2 * HOP :][: len(frames) * HOP]


def _overlap_add(frames: NDArray) -> Matrix:
    output = np.zeros((len(frames) + _OVERLAP - 1, HOP), np.float32)
    for offset in range(_OVERLAP):
        output[offset : offset + len(frames)] += frames[:, offset * HOP : (offset + 1) * HOP]
    return output.ravel() * (HOP / np.square(LONG.window).sum())
