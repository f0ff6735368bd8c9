"""The training loop, and each network's recipe."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from models.notation.engraving import examples, networks, song_examples
from models.notation.engraving.examples import Corpus, Example
from models.notation.engraving.export import export_graph
from models.optimization import Optimizer, Schedule

_SHUFFLE_BUFFER_BATCH_COUNT = 32
_VALIDATION_BATCH_COUNT = 24
_REPORT_COUNT = 5


@dataclass(frozen=True)
class Recipe:
    network_class: Any
    iter_examples: Callable[[Corpus, np.random.Generator], Iterator[Example]]
    collate: Callable[[list[Example]], list[NDArray]]
    step_count: int
    batch_size: int  # In examples.
    learning_rate: float = 5e-3
    weight_decay: float = 0.04


RECIPES = {
    "notes": Recipe(
        networks.NoteNetworks, examples.iter_note_examples, examples.collate_note_examples, 6000, 16
    ),
    "spelling": Recipe(
        networks.SpellingNetwork,
        examples.iter_spelling_examples,
        examples.collate_rows,
        5000,
        48,
        4e-3,
        0.05,
    ),
    "key": Recipe(
        networks.KeyNetwork, examples.iter_key_examples, examples.collate_rows, 2000, 40, 3e-3, 0.1
    ),
    "chords": Recipe(
        networks.ChordNetwork,
        song_examples.iter_chord_examples,
        examples.collate_sequences,
        1600,
        10,
        8e-3,
    ),
    "melody": Recipe(
        networks.MelodyNetwork,
        song_examples.iter_melody_examples,
        examples.collate_sequences,
        500,
        16,
        8e-3,
    ),
}


def generate_batches(
    recipe: Recipe, corpus: Corpus, rng: np.random.Generator
) -> Iterator[list[torch.Tensor]]:
    while True:
        buffer: list[Example] = []
        while len(buffer) < _SHUFFLE_BUFFER_BATCH_COUNT * recipe.batch_size:
            buffer += recipe.iter_examples(corpus, rng)
        order = rng.permutation(len(buffer))[: _SHUFFLE_BUFFER_BATCH_COUNT * recipe.batch_size]
        for rows in order.reshape(-1, recipe.batch_size):
            yield [torch.from_numpy(x) for x in recipe.collate([buffer[row] for row in rows])]


def train_network(name: str, corpus: Corpus, seed: int, step_count: int) -> dict[str, bytes]:
    """The ONNX files of recipe `name`, by their stems."""
    recipe, rng = RECIPES[name], np.random.default_rng(seed)
    torch.manual_seed(seed)
    held_out = generate_batches(recipe, corpus.select_split(True), rng)
    validation = list(islice(held_out, _VALIDATION_BATCH_COUNT))
    network = recipe.network_class(validation[0])
    optimizer = Optimizer(
        dict(network.named_parameters()),
        Schedule(recipe.learning_rate, warm_up_steps=60, decay_fraction=0.7),
        weight_decay=recipe.weight_decay,
        max_gradient_norm=1.0,
    )
    batches = generate_batches(recipe, corpus.select_split(False), rng)
    for step, batch in enumerate(islice(batches, step_count), 1):
        optimizer.take_step(network.compute_loss(batch)["loss"], 1 - (step - 1) / step_count)
        if step * _REPORT_COUNT % step_count < _REPORT_COUNT:
            with torch.no_grad():
                results = [network.compute_loss(batch) for batch in validation]
            means = (f"{key} {np.nanmean([x[key] for x in results]):.4f}" for key in results[0])
            print(f"{name}, step {step}: {', '.join(means)}", flush=True)
    return {
        stem: export_graph(*graph) for stem, graph in network.list_graphs(validation[0]).items()
    }
