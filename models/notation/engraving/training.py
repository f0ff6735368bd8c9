"""The training loop, and each network's schedule."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from models.notation.engraving import examples, networks
from models.notation.engraving.dataset import Piece

_SHUFFLE_BUFFER_SCORE_COUNT = 128
_VALIDATION_BATCH_COUNT = 60
_REPORT_COUNT = 5


@dataclass(frozen=True)
class Schedule:
    network_class: Any
    make_examples: examples.ExampleFactory
    step_count: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    uses_sequenced_files: bool  # They have hands and key signatures, but no written notes.


SCHEDULES = {
    "spelling": Schedule(
        networks.SpellingNetwork, examples.make_spelling_examples, 8000, 512, 4e-3, 0.05, False
    ),
    "key": Schedule(networks.KeyNetwork, examples.make_key_examples, 3000, 128, 3e-3, 0.1, True),
    "duration": Schedule(
        networks.DurationNetwork, examples.make_duration_examples, 8000, 256, 5e-3, 0.02, False
    ),
    "staff": Schedule(
        networks.StaffNetwork, examples.make_staff_examples, 5000, 24, 5e-3, 0.05, True
    ),
}


def generate_batches(
    schedule: Schedule, pieces: list[Piece], rng: np.random.Generator
) -> Iterator[list[torch.Tensor]]:
    scores = examples.sample_scores(pieces, rng)
    while True:
        parts = [schedule.make_examples(scores, rng) for _ in range(_SHUFFLE_BUFFER_SCORE_COUNT)]
        arrays = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = rng.permutation(len(arrays[0]))
        for rows in np.array_split(order, max(len(order) // schedule.batch_size, 1)):
            yield [torch.from_numpy(array[rows]) for array in arrays]


def train_network(name: str, pieces: list[Piece], seed: int, step_count: int) -> dict[str, NDArray]:
    """The weights of network `name` as float16 arrays, named `name.parameter`."""
    schedule, rng = SCHEDULES[name], np.random.default_rng(seed)
    torch.manual_seed(seed)
    pieces = [p for p in pieces if schedule.uses_sequenced_files or p.source != "piano-midi-de"]
    batches = generate_batches(schedule, [p for p in pieces if not p.is_validation], rng)
    held_out = generate_batches(schedule, [p for p in pieces if p.is_validation], rng)
    validation = list(islice(held_out, _VALIDATION_BATCH_COUNT))
    network = schedule.network_class(validation[0][0].shape[-1])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, schedule.learning_rate, step_count, pct_start=0.05, cycle_momentum=False
    )
    for step, batch in enumerate(islice(batches, step_count), 1):
        optimizer.zero_grad()
        network.compute_loss(*batch)[0].backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        rates.step()
        if step * _REPORT_COUNT % step_count < _REPORT_COUNT:
            with torch.no_grad():
                results = [[float(x) for x in network.compute_loss(*b)] for b in validation]
            loss, accuracy = np.mean(results, axis=0)
            print(f"{name}, step {step}: loss {loss:.4f}, accuracy {accuracy:.2%}", flush=True)
    return {f"{name}.{key}": value.half().numpy() for key, value in network.state_dict().items()}
