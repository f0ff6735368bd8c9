"""Training the whole network, on augmented crops of clips that stay on the training device."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.transcription.clip_storage import OFFSETS, SCALES, UNKNOWN
from models.transcription.clips import FRAMES, WITHOUT_H_PROBABILITY
from models.transcription.loss import compute_losses
from models.transcription.network import Network
from pianotrans.audio.spectrogram import ROW_HZ
from pianotrans.decoding import evidence as ev
from pianotrans.decoding.features import ACTIVATIONS, INPUT_ROWS, SPECTRUM
from pianotrans.music.keyboard import KEY_COUNT

# Crops per step, the peak learning rate, and the most clips, which take 2 MB each.
_SETTINGS = {"cuda": (48, 3e-3, 20_000), "cpu": (4, 5e-4, 3_000)}
_CROP_FRAMES = 512
_BASE_NOTE_COUNT = 100  # Added to a clip's note count. Dense clips teach more at the same cost.
_EDGE_FRAMES = 60  # Widens the range of crop starts, so that a clip's ends are drawn often.
_GAIN_STD, _EQUALIZER_STD = 0.15, 0.1  # In nepers of V, where 0.1 is 1.4 dB.


class NetworkObjective:
    """It uses a GPU where there is one. Once it is full, a new clip replaces the oldest."""

    def __init__(self, network: Network) -> None:
        self._device = device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._batch_size, self.learning_rate, self._capacity = _SETTINGS[device.type]
        self._network, self._clip_count = network.to(device), 0
        self.parameters = dict(network.named_parameters())
        shape = self._capacity, len(FRAMES), len(SCALES)
        self._codes = torch.empty(shape, dtype=torch.uint8, device=device)
        self._weights = torch.zeros(self._capacity, device=device)
        self._scales, self._offsets = (torch.from_numpy(x).to(device) for x in (SCALES, OFFSETS))
        octaves = np.log2(ROW_HZ / 30)
        basis = np.maximum(1 - np.abs(octaves - np.arange(10)[:, None]), 0) * _EQUALIZER_STD
        basis = np.vstack([basis, np.full(len(ROW_HZ), _GAIN_STD)])
        self._gain_basis = torch.from_numpy(basis).float().to(device)
        # On a CPU, the compiled kernels are slower than PyTorch's own.
        self._compute = torch.compile(self._compute_losses, disable=device.type == "cpu")

    def add_clip(self, codes: NDArray[np.uint8]) -> None:
        slot = self._clip_count % self._capacity
        onsets = codes[:, INPUT_ROWS + ev.ONSET * KEY_COUNT :][:, :KEY_COUNT]
        note_count = np.count_nonzero((onsets > 0.75 * UNKNOWN) & (onsets < UNKNOWN))
        self._codes[slot] = torch.from_numpy(codes)
        self._weights[slot] = (note_count + _BASE_NOTE_COUNT) ** 0.5
        self._clip_count += 1

    def compute_batch_losses(self) -> Tensor:
        """The draft's loss terms, then the review's."""
        last_start, device = len(FRAMES) - _CROP_FRAMES, self._device
        slots = torch.multinomial(self._weights, self._batch_size, replacement=True)
        starts = torch.randint(-_EDGE_FRAMES, last_start + _EDGE_FRAMES, slots.shape, device=device)
        frames = starts.clamp(0, last_start)[:, None] + torch.arange(_CROP_FRAMES, device=device)
        return self._compute(self._codes[slots[:, None], frames])

    def _compute_losses(self, codes: Tensor) -> Tensor:
        values = torch.where(codes == UNKNOWN, torch.nan, codes / self._scales + self._offsets)
        features, target = values.transpose(1, 2).split([INPUT_ROWS, ev.EVIDENCE_ROWS], dim=1)
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.type == "cuda"):
            stages = self._network(self._augment(features))
        return torch.cat([compute_losses(output, target) for output in stages]) / len(stages)

    def _augment(self, features: Tensor) -> Tensor:
        """Apply a random equalizer, and sometimes hide H."""
        knots = torch.randn(len(features), len(self._gain_basis), 1, device=self._device)
        gain = (knots * self._gain_basis).sum(dim=1).exp()[..., None]
        spectrum = (features[:, SPECTRUM].expm1() * gain).log1p()
        has_H = torch.rand(len(features), 1, 1, device=self._device) > WITHOUT_H_PROBABILITY
        return torch.cat([spectrum, features[:, ACTIVATIONS.start :] * has_H], dim=1)
