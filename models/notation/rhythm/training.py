"""The training loop of the rhythm networks. Its schedule follows the clock."""

import copy
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from models.notation.corpus import Piece
from models.notation.rhythm.examples import IGNORED, Example, generate_batches
from models.notation.rhythm.export import export_networks, import_networks
from models.notation.rhythm.network import RhythmNetworks
from models.optimization import Optimizer, Schedule
from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS, LOG_PERIODS, METERS

BATCH_SIZE = 12
CROP_LENGTH = 320
_LOSS_WEIGHTS = {"beat_index": 0.7, "period": 0.3, "beat_value": 0.2, "swing": 0.5, "level": 0.7}
_PERIOD_TARGET_WIDTH = 0.7  # In classes.
_SCHEDULE = Schedule(peak_rate=0.003, warm_up_steps=40, decay_fraction=0.8)
_AVERAGE_DECAY = 0.99
_CHECKPOINT_INTERVAL = 400
_HELD_OUT_BATCH_COUNT = 8
# New batches take more time than a step on a GPU, so steps between them use recent batches again.
_REPLAY_BATCH_COUNT = 400


class _Batches(IterableDataset):
    def __init__(self, pieces: list[Piece], seed: int) -> None:
        self._pieces, self._seed = pieces, seed

    def __iter__(self) -> Iterator[Example]:
        worker = get_worker_info()
        generator = np.random.default_rng([self._seed, worker.id if worker else 0])
        return generate_batches(self._pieces, generator, BATCH_SIZE, CROP_LENGTH)


def compute_losses(networks: RhythmNetworks, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the cross-entropy of each output."""
    logits, ranks = networks(batch)
    weight = batch["weight"].flatten() / batch["weight"].sum()
    targets = dict(zip(CLASS_COUNTS, batch["targets"].flatten(0, 1).T, strict=True))
    distance = torch.arange(len(LOG_PERIODS), device=weight.device) - targets["period"][:, None]
    period = (-0.5 * (distance / _PERIOD_TARGET_WIDTH) ** 2).clamp(min=-30).softmax(1)
    is_meter = targets["level"][:, None] == torch.arange(len(METERS), device=weight.device)
    soft_targets = {"period": period, "level": (is_meter[:, :, None] * period[:, None]).flatten(1)}
    heads = logits.flatten(0, 1).split(list(CLASS_COUNTS.values()), dim=1)
    losses = {
        name: nn.functional.cross_entropy(
            head, soft_targets.get(name, target.long()), reduction="none"
        )
        for head, (name, target) in zip(heads, targets.items(), strict=True)
    }
    is_right = batch["is_right"].flatten(0, 1)
    ranking = nn.functional.binary_cross_entropy_with_logits(
        ranks.flatten(0, 1), is_right.float().clamp(min=0), reduction="none"
    )
    losses["ranking"] = (ranking * (is_right != IGNORED)).mean(1)
    return {name: weight @ loss for name, loss in losses.items()}


def _iter_batches(
    pieces: list[Piece], seed: int, worker_count: int, device: str
) -> Iterator[dict[str, Tensor]]:
    loader = DataLoader(_Batches(pieces, seed), None, num_workers=worker_count, in_order=False)
    for batch in loader:
        yield {name: values.to(device) for name, values in batch.items()}


def _replay_batches(
    batches: Iterator[dict[str, Tensor]], use_count: int, generator: np.random.Generator
) -> Iterator[dict[str, Tensor]]:
    recent: list[dict[str, Tensor]] = []
    for batch in batches:
        recent = [*recent[1 - _REPLAY_BATCH_COUNT :], batch] if use_count > 1 else []
        yield batch
        yield from (recent[generator.integers(len(recent))] for _ in range(use_count - 1))


def train_networks(
    pieces: list[Piece],
    output_directory: Path,
    minutes: float,
    seed: int,
    initial_directory: Path | None = None,
    worker_count: int = 0,
    use_count: int = 1,
) -> None:
    """Train on the `pieces` that are not held out, and export to `output_directory` at intervals.

    Args:
        initial_directory: Has exported networks to go on training from.
        worker_count: The processes that simulate performances.
        use_count: The mean number of steps that use one batch.
    """
    end_time = time.monotonic() + 60 * minutes
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    held_out = _iter_batches([x for x in pieces if x.is_held_out], 0, worker_count and 3, device)
    held_out_batches = list(itertools.islice(held_out, _HELD_OUT_BATCH_COUNT))
    del held_out
    sizes = (held_out_batches[0][name].shape[-1] for name in ("features", "conditions", "values"))
    networks = RhythmNetworks(*sizes)
    if initial_directory:
        import_networks(networks, initial_directory)
    average = copy.deepcopy(networks).to(device).eval()
    parameters = dict(networks.to(device).named_parameters())
    optimizer = Optimizer(parameters, _SCHEDULE, weight_decay=0.04, max_gradient_norm=2.0)
    batches = _iter_batches([x for x in pieces if not x.is_held_out], seed, worker_count, device)
    history = []
    for step, batch in enumerate(
        _replay_batches(batches, use_count, np.random.default_rng(seed)), 1
    ):
        losses = compute_losses(networks, batch)
        total = torch.stack([_LOSS_WEIGHTS.get(name, 1) * x for name, x in losses.items()]).sum()
        remaining_fraction = max(end_time - time.monotonic(), 0) / (60 * minutes)
        optimizer.take_step(total, remaining_fraction)
        with torch.no_grad():
            rate = max(1 - _AVERAGE_DECAY, 5 / (step + 4))
            torch._foreach_lerp_(list(average.parameters()), list(parameters.values()), rate)
            history.append(torch.stack(list(losses.values())))
            if step % _CHECKPOINT_INTERVAL == 0 or not remaining_fraction:
                export_networks(average, output_directory)
                rows = [
                    torch.stack([*compute_losses(average, x).values()]) for x in held_out_batches
                ]
                means = zip(losses, *(torch.stack(x).mean(0) for x in (history, rows)), strict=True)
                report = " ".join(f"{name} {a:.3f}/{b:.3f}" for name, a, b in means)
                print(f"step {step}, {remaining_fraction:.0%} left, trained/held out: {report}")
                history.clear()
        if not remaining_fraction:
            break
