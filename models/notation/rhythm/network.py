"""The rhythm networks in PyTorch. All tensors have the shape (length, batch, ...)."""

import torch
from torch import Tensor, nn

from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS
from pianotrans.notation.rhythm.reading_features import CATEGORY_COUNTS

WIDTH = 128
BLOCK_COUNT = 3
RANKER_WIDTH = 64
RANKER_BLOCK_COUNT = 1
KERNEL_SIZE = 5
_NEIGHBOUR_WIDTH = 40


def _normalize(state: Tensor) -> Tensor:
    return nn.functional.layer_norm(state, state.shape[-1:])


class Block(nn.Module):
    """A residual bidirectional LSTM, then a residual feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, bidirectional=True)
        self.expand = nn.Linear(width, width)
        self.project = nn.Linear(width, width)
        for name, bias in self.lstm.named_parameters():
            if name.startswith("bias_ih"):  # Forget gates start with a range of time constants.
                bias.data[width // 2 : width] = torch.linspace(0, 4, width // 2)

    def forward(self, state: Tensor) -> Tensor:
        state = state + 2 * self.lstm(_normalize(state))[0]
        return state + self.project(self.expand(_normalize(state)).relu())


class BeatNetwork(nn.Module):
    """Maps features and conditions to the logits of all of `CLASS_COUNTS`."""

    def __init__(self, input_count: int) -> None:
        super().__init__()
        self.embed = nn.Linear(input_count, WIDTH)
        self.reduce = nn.Linear(WIDTH, _NEIGHBOUR_WIDTH)
        self.convolve = nn.Linear(KERNEL_SIZE * _NEIGHBOUR_WIDTH, WIDTH)
        self.blocks = nn.Sequential(*(Block(WIDTH) for _ in range(BLOCK_COUNT)))
        self.head = nn.Linear(WIDTH, sum(CLASS_COUNTS.values()))

    def forward(self, inputs: Tensor) -> Tensor:
        state, radius = self.embed(inputs), KERNEL_SIZE // 2
        padded = nn.functional.pad(self.reduce(state.relu()), (0, 0, 0, 0, radius, radius))
        neighbours = torch.cat([padded[i : i + len(state)] for i in range(KERNEL_SIZE)], dim=-1)
        return self.head(_normalize(self.blocks(state + self.convolve(neighbours).relu())))


class Ranker(nn.Module):
    """Returns the logit that a finished reading has each group at its true position."""

    def __init__(self, feature_count: int, value_count: int) -> None:
        super().__init__()
        self.describe = nn.Linear(feature_count, RANKER_WIDTH)
        self.categories = nn.Parameter(0.2 * torch.randn(sum(CATEGORY_COUNTS), RANKER_WIDTH))
        self.embed = nn.Linear(value_count, RANKER_WIDTH)
        self.expand = nn.Linear(RANKER_WIDTH, RANKER_WIDTH)
        self.project = nn.Linear(RANKER_WIDTH, RANKER_WIDTH)
        self.blocks = nn.Sequential(*(Block(RANKER_WIDTH) for _ in range(RANKER_BLOCK_COUNT)))
        self.head = nn.Linear(RANKER_WIDTH, 1)

    def forward(self, features: Tensor, categories: Tensor, values: Tensor) -> Tensor:
        """`categories` and `values` have a third axis, for the readings of one performance."""
        embedded = nn.functional.embedding(categories, self.categories).sum(3)
        state = (self.describe(features)[:, :, None] + embedded + self.embed(values)).flatten(1, 2)
        state = state + self.project(self.expand(state.relu()).relu())
        return self.head(_normalize(self.blocks(state))).view(values.shape[:3])


class RhythmNetworks(nn.Module):
    def __init__(self, feature_count: int, condition_count: int, value_count: int) -> None:
        super().__init__()
        self.beats = BeatNetwork(feature_count + condition_count)
        self.readings = Ranker(feature_count, value_count)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        features = batch["features"].float()
        return (
            self.beats(torch.cat([features, batch["conditions"].float()], dim=2)),
            self.readings(features, batch["categories"].long(), batch["values"].float()),
        )
