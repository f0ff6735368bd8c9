"""The four networks in PyTorch. `pianotrans.notation.engraving.networks` runs their weights."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pianotrans.notation.engraving.durations import INVALID_LOGIT
from pianotrans.notation.engraving.networks import LSTM_LAYER_COUNT

_LSTM_SIZE = 64


def make_layers(*sizes: int) -> list[nn.Linear | nn.ReLU]:
    """Linear layers with ReLU between them."""
    return [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())][:-1]


def _score_classes(logits: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    return functional.cross_entropy(logits, target), (logits.argmax(1) == target).float().mean()


class StaffNetwork(nn.Module):
    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*make_layers(feature_count, 96, 48))
        self.lstm = nn.LSTM(48, _LSTM_SIZE, LSTM_LAYER_COUNT, batch_first=True, bidirectional=True)
        self.decoder = nn.Sequential(*make_layers(2 * _LSTM_SIZE, 1))

    def forward(self, features: Tensor) -> Tensor:
        return self.decoder(self.lstm(self.encoder(features))[0])[..., 0]

    def compute_loss(self, features: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """The loss and the accuracy."""
        logits = self(features)
        loss = functional.binary_cross_entropy_with_logits(logits, target)
        return loss, ((logits > 0) == target).float().mean()


class DurationNetwork(nn.Sequential):
    def __init__(self, feature_count: int) -> None:
        super().__init__(*make_layers(feature_count, 96, 48, 1))

    def compute_loss(self, features: Tensor, mask: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        logits = torch.full(mask.shape, INVALID_LOGIT).masked_scatter(mask, self(features[mask]))
        return _score_classes(logits, target)


class KeyNetwork(nn.Sequential):
    def __init__(self, feature_count: int) -> None:
        super().__init__(*make_layers(feature_count, 48, 24, 1))

    def compute_loss(self, features: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        return _score_classes(self(features)[..., 0], target)


class SpellingNetwork(nn.Sequential):
    def __init__(self, feature_count: int) -> None:
        super().__init__(*make_layers(feature_count, 128, 64, 3))

    def compute_loss(self, features: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        return _score_classes(self(features), target)
