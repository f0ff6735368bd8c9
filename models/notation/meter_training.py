"""Training of the perceptron in `pianotrans.notation.rhythm.periodicity`."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import nn

from models.notation.corpus import Piece
from models.notation.examples import (
    COLLECTION_SHARES,
    EXCERPT_NOTE_COUNT,
    compute_true_units,
    draw_pieces,
    get_meter_classes,
)
from models.notation.simulation import simulate_performance
from pianotrans.notation.rhythm.beat_classes import METERS, UNITS_PER_BEAT
from pianotrans.notation.rhythm.beat_features import group_onsets
from pianotrans.notation.rhythm.periodicity import RATIOS, Periodicity

EXCERPT_COUNT = 4500
_HIDDEN_WIDTH = 48
STEP_COUNT = 1200
_BATCH_SIZE = 128
_RATE = 0.003
_MEAN_ERROR_RATE = 0.02  # The share of steps that the rough quantization gets wrong.
_SHARES = COLLECTION_SHARES | {"hymns": 0.25}  # A hymn gives few windows.


def make_windows(piece: Piece, generator: Generator) -> tuple[NDArray, NDArray]:
    """Return the features of every second window of a simulated excerpt, and their metres."""
    performance = simulate_performance(piece, generator, EXCERPT_NOTE_COUNT)
    groups = group_onsets(performance.notes["onset_sec"])
    unit, _ = compute_true_units(piece, performance, groups)
    meter = get_meter_classes(piece.beats[np.minimum(unit // UNITS_PER_BEAT, len(piece.beats) - 1)])
    step = np.diff(unit, prepend=unit[0])
    is_wrong = generator.random(len(step)) < generator.exponential(_MEAN_ERROR_RATE)
    step = np.where(is_wrong, step * generator.choice([0, 1, 3, 4], len(step)) // 2, step)
    periodicity = Periodicity(performance.notes, performance.pedal, groups, np.cumsum(step))
    features, window = periodicity.compute_features(), periodicity.window_of_group
    chosen = np.arange(min(1, len(features) - 1), max(len(features) - 1, min(2, len(features))), 2)
    return features[chosen].astype(np.float16), meter[np.searchsorted(window, chosen)]


def train_meter_model(
    pieces: list[Piece],
    path: Path,
    seed: int,
    excerpt_count: int = EXCERPT_COUNT,
    step_count: int = STEP_COUNT,
) -> None:
    """Write the weights to `path`. The true candidate of each window is the one with ratio 1."""
    generator = np.random.default_rng(seed)
    torch.manual_seed(seed)
    drawn = draw_pieces(pieces, generator, _SHARES)
    windows = [make_windows(next(drawn), generator) for _ in range(excerpt_count)]
    features, meters = (torch.from_numpy(np.concatenate(x)) for x in zip(*windows, strict=True))
    targets = RATIOS.tolist().index(1) * len(METERS) + meters.long()
    sample = features[::5].float()
    mean, scale = sample.mean((0, 1)), sample.std((0, 1)) + 0.05
    hidden, output = nn.Linear(len(mean), _HIDDEN_WIDTH), nn.Linear(_HIDDEN_WIDTH, len(METERS))
    network = nn.Sequential(nn.Dropout(0.1), hidden, nn.ReLU(), nn.Dropout(0.15), output)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.3)
    for step in range(step_count):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / step_count)
        rows = torch.randint(len(features), (_BATCH_SIZE,))
        logits = network((features[rows].float() - mean) / scale)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits.flatten(1), targets[rows]).backward()
        optimizer.step()
    weight = hidden.weight / scale  # The standardization is folded into the first layer.
    weights = {
        "hidden.weight": weight,
        "hidden.bias": hidden.bias - weight @ mean,
        "output.weight": output.weight,
        "output.bias": output.bias,
    }
    arrays = {name: value.detach().half().numpy() for name, value in weights.items()}
    np.savez(path, allow_pickle=False, **arrays)
