"""The training loss."""

import torch
from torch import Tensor
from torch.nn import functional as F

from pianotrans.decoding import evidence as ev
from pianotrans.music.keyboard import KEY_COUNT

# In the order of the evidence's planes, then the pedal.
_WEIGHTS = (1.0, 0.16, 0.35, 0.08, 1.5, 0.45, 0.5)
_LEVEL_CENTRING = 0.8  # A room shifts all levels alike, so differences within a crop count most.


def compute_losses(output: Tensor, target: Tensor) -> Tensor:
    """The loss per frame of each plane and of the pedal, for (batch, EVIDENCE_ROWS, frames)."""
    planes = zip(output.split(KEY_COUNT, dim=1), target.split(KEY_COUNT, dim=1), strict=True)
    terms = [_compute_plane_loss(plane, *pair) for plane, pair in enumerate(planes)]
    return torch.stack(terms) / (target.shape[0] * target.shape[2])


def _compute_plane_loss(plane: int, predicted: Tensor, expected: Tensor) -> Tensor:
    """The weighted sum over cells of one plane, in three dimensions. NaN targets are skipped."""
    mask, expected = ~expected.isnan(), expected.nan_to_num()
    if plane in (ev.LEVEL, ev.TIMBRE):
        error = (predicted - expected) * mask
        if plane == ev.LEVEL:
            mean = error.sum((1, 2), keepdim=True) / mask.sum((1, 2), keepdim=True).clamp(min=1)
            error = error - _LEVEL_CENTRING * mean
        loss = F.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=0.1)
    else:
        loss = F.binary_cross_entropy_with_logits(predicted, expected, reduction="none")
    return _WEIGHTS[plane] * (loss * mask).sum()
