"""The training loop of the beat network. Its schedule follows the clock."""

import copy
import itertools
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.notation.corpus import Piece
from models.notation.examples import IGNORED, generate_batches
from models.notation.network import BeatNetwork, export_network, import_network
from models.optimization import Optimizer, Schedule
from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS

BATCH_SIZE = 16
CROP_LENGTH = 256
_LOSS_WEIGHTS = {"phase": 1, "step": 1, "beat_index": 0.7, "accent": 1, "period": 0.5, "meter": 0.5}
_PERIOD_TARGET_WIDTH = 0.7  # In classes.
_SCHEDULE = Schedule(peak_rate=0.0035, warm_up_steps=40, decay_fraction=0.8)
_AVERAGE_DECAY = 0.99
_CHECKPOINT_INTERVAL = 250


def compute_losses(logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Return the cross-entropy of each head."""
    losses = {}
    heads = logits.flatten(0, 1).split(list(CLASS_COUNTS.values()), dim=1)
    for name, head, target in zip(CLASS_COUNTS, heads, targets.flatten(0, 1).T, strict=True):
        if name == "period":
            distance = torch.arange(head.shape[1], device=head.device) - target[:, None]
            soft_target = (-0.5 * (distance / _PERIOD_TARGET_WIDTH) ** 2).clamp(min=-30).softmax(1)
            losses[name] = nn.functional.cross_entropy(head, soft_target)
        else:
            losses[name] = nn.functional.cross_entropy(head, target.long(), ignore_index=IGNORED)
    return losses


def train_network(
    pieces: list[Piece], work_directory: Path, minutes: float, seed: int, initial: Path | None
) -> Path:
    """Train on `pieces`, from the ONNX file `initial` if one is given.

    The network is exported to `work_directory` at intervals. Return its path.
    """
    end_time = time.monotonic() + 60 * minutes
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    sample = next(generate_batches(pieces, np.random.default_rng(seed), 1, CROP_LENGTH))[0]
    network = (import_network(initial) if initial else BeatNetwork(sample.shape[2])).to(device)
    average = copy.deepcopy(network)
    parameters = dict(network.named_parameters())
    optimizer = Optimizer(parameters, _SCHEDULE, weight_decay=0.05, max_gradient_norm=2.0)
    onnx_path = work_directory / "beats.onnx"
    batches = generate_batches(pieces, np.random.default_rng(seed), BATCH_SIZE, CROP_LENGTH)
    history = []
    for step in itertools.count(1):
        inputs, targets = (torch.from_numpy(x).transpose(0, 1).to(device) for x in next(batches))
        losses = compute_losses(network(inputs.contiguous()), targets)
        total = torch.stack([_LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
        remaining_fraction = max(end_time - time.monotonic(), 0) / (60 * minutes)
        optimizer.take_step(total, remaining_fraction)
        for mean, parameter in zip(average.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(parameter.data, max(1 - _AVERAGE_DECAY, 5 / (step + 4)))
        history.append([loss.item() for loss in losses.values()])
        if step % _CHECKPOINT_INTERVAL == 0 or not remaining_fraction:
            export_network(average, onnx_path)
            means = zip(losses, np.mean(history, axis=0), strict=True)
            report = " ".join(f"{name} {value:.3f}" for name, value in means)
            print(f"step {step}: {report}; CPU time {time.process_time():.0f} s", flush=True)
            history.clear()
        if not remaining_fraction:
            break
    return onnx_path
