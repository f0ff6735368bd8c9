"""Training the whole network, on augmented crops of clips that stay on the training device."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.transcription.clip_storage import OFFSETS, SCALES, UNKNOWN
from models.transcription.clips import FRAMES
from models.transcription.loss import compute_losses
from models.transcription.network import Network
from pianotrans.audio.spectrogram import ROW_HZ
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.features import ACTIVATIONS, INPUT_ROWS, RESIDUAL, SPECTRUM
from pianotrans.music.keyboard import KEY_COUNT
from pianotrans.templates.piano import COMPRESSION

# Crops per step, the peak learning rate, and the most clips, which take 2 MB each.
_SETTINGS = {"cuda": (32, 2e-3, 16_000), "cpu": (4, 5e-4, 3_000)}
_CROP_FRAMES = 512
_BASE_NOTE_COUNT = 100  # Added to a clip's note count. Dense clips teach more at the same cost.
_BASE_CLIP_COUNT = 200  # Weights rise with the index from this, or early clips would be overfitted.
_EDGE_FRAMES = 60  # Widens the range of crop starts, so that a clip's ends are drawn often.
_EQUALIZER_STD_DB = 1.5
# Some crops get the wider gain error, as live transcription does before it knows the level.
_GAIN_STDS_DB, _WIDE_GAIN_PROBABILITY = (6.0, 2.0), 0.15
_WITHOUT_H_PROBABILITY = 0.04  # H and the residual are hidden, for the ablation benchmark.
# Live transcription reads a window's last frames, which have little lookahead.
_TAIL_FRAMES, _TAIL_WEIGHT = 10, 0.045


class NetworkObjective:
    """It uses a GPU where there is one. Once it is full, a new clip replaces the oldest."""

    def __init__(self, network: Network) -> None:
        self._device = device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._batch_size, self.learning_rate, self._capacity = _SETTINGS[device.type]
        self._network, self._clip_count = network.to(device).train(), 0
        self.parameters = dict(network.named_parameters())
        shape = self._capacity, len(FRAMES), len(SCALES)
        self._codes = torch.empty(shape, dtype=torch.uint8, device=device)
        self._weights = torch.zeros(self._capacity, device=device)
        self._scales, self._offsets = (torch.from_numpy(x).to(device) for x in (SCALES, OFFSETS))
        octaves = np.log2(ROW_HZ / 30)
        basis = np.maximum(1 - np.abs(octaves - np.arange(10)[:, None]), 0) * _EQUALIZER_STD_DB
        self._equalizer_basis = torch.from_numpy(basis).float().to(device)
        # On a CPU, the compiled kernels are slower than PyTorch's own.
        self._compute = torch.compile(self._compute_losses, disable=device.type == "cpu")
        if device.type == "cuda":  # Compile now, while the first clips are rendered.
            codes = self._codes.new_zeros(self._batch_size, _CROP_FRAMES, len(SCALES))
            self._compute(codes).sum().backward()

    def add_clip(self, codes: NDArray[np.uint8]) -> None:
        slot = self._clip_count % self._capacity
        onsets = codes[:, INPUT_ROWS + ev.ONSET * KEY_COUNT :][:, :KEY_COUNT]
        note_count = np.count_nonzero((onsets > 0.75 * UNKNOWN) & (onsets < UNKNOWN))
        self._codes[slot] = torch.from_numpy(codes)
        recency = self._clip_count + _BASE_CLIP_COUNT
        self._weights[slot] = float(recency * (note_count + _BASE_NOTE_COUNT) ** 0.5)
        self._clip_count += 1

    def compute_batch_losses(self) -> Tensor:
        """The draft's loss terms, the review's, and each stage's loss on the last frames."""
        last_start, device = len(FRAMES) - _CROP_FRAMES, self._device
        slots = torch.multinomial(self._weights, self._batch_size, replacement=True)
        starts = torch.randint(-_EDGE_FRAMES, last_start + _EDGE_FRAMES, slots.shape, device=device)
        frames = starts.clamp(0, last_start)[:, None] + torch.arange(_CROP_FRAMES, device=device)
        return self._compute(self._codes[slots[:, None], frames])

    def _compute_losses(self, codes: Tensor) -> Tensor:
        values = torch.where(codes == UNKNOWN, torch.nan, codes / self._scales + self._offsets)
        features, target = values.transpose(1, 2).split([INPUT_ROWS, ev.EVIDENCE_ROWS], dim=1)
        features, target = self._augment(features.nan_to_num(), target)
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.type == "cuda"):
            stages = self._network(features)
        tail = ..., slice(-_TAIL_FRAMES, None)
        terms = [compute_losses(output, target) / len(stages) for output in stages]
        terms += [_TAIL_WEIGHT * compute_losses(x[tail], target[tail]).sum()[None] for x in stages]
        return torch.cat(terms)

    def _augment(self, features: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Apply a random gain and equalizer, and sometimes hide H."""
        shape, device = (len(features), 1, 1), self._device
        is_wide = torch.rand(shape, device=device) < _WIDE_GAIN_PROBABILITY
        gain_db = torch.randn(shape, device=device) * torch.where(is_wide, *_GAIN_STDS_DB)
        knots = torch.randn(len(features), len(self._equalizer_basis), 1, device=device)
        equalizer_db = (knots * self._equalizer_basis).sum(dim=1)[..., None]
        spectrum = _amplify(features[:, SPECTRUM], gain_db + equalizer_db)
        factors = [_amplify(features[:, ACTIVATIONS], gain_db), features[:, RESIDUAL]]
        has_H = torch.rand(shape, device=device) > _WITHOUT_H_PROBABILITY
        is_level = torch.arange(ev.EVIDENCE_ROWS, device=device)[:, None] // KEY_COUNT == ev.LEVEL
        target = target + is_level * gain_db / ev.LEVEL_UNIT_DB
        return torch.cat([spectrum, *(rows * has_H for rows in factors)], dim=1), target


def _amplify(log_values: Tensor, gain_db: Tensor) -> Tensor:
    """Rows of the network's input, for audio that is `gain_db` louder."""
    return (log_values.expm1() * 10 ** (COMPRESSION * gain_db / 20)).log1p()
