"""The network: a trunk drafts the evidence, and a review corrects it at each onset peak."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.transcription.peaks import Peaks
from models.transcription.review import Review
from models.transcription.trunk import Trunk
from pianotrans.outputs.writing import open_atomic

BEST_WEIGHTS = Path(__file__).with_name("weights.npz")


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.peaks, self.review = Trunk(), Peaks(), Review()

    def compute_draft(self, features: Tensor) -> tuple[Tensor, ...]:
        """(batch, INPUT_ROWS, frames) to the arguments of the review."""
        draft, hidden = self.trunk(features)
        draft = draft.float()
        return draft, *self.peaks(features, draft, hidden)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The evidence, (batch, EVIDENCE_ROWS, frames), before and after the review."""
        draft, *peaks = self.compute_draft(features)
        return draft, self.review(draft, *peaks)


def save_weights(network: Network, path: Path) -> None:
    """Store the trainable weights as float16."""
    arrays = {name: x.half().cpu().numpy() for name, x in network.state_dict().items()}
    with open_atomic(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_weights(path: Path) -> Network:
    network = Network()
    with np.load(path) as arrays:
        network.load_state_dict({name: torch.from_numpy(x) for name, x in arrays.items()})
    return network.eval()
