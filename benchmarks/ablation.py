"""Ablation of the factorization: python -m benchmarks.ablation DATA/recordings

Profiles are learned from ground truth by two-fold cross-validation within each dataset.
MAESTRO is excluded, because its pieces are on different pianos.
"""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import typer

import pianotrans
from benchmarks.accuracy import EXCERPT_SEC, Datasets, evaluate_datasets, find_acoustic_datasets
from benchmarks.tables import print_table
from pianotrans import Performance, Piano
from pianotrans.datasets.recordings import DatasetItem
from pianotrans.decoding import decoders
from pianotrans.decoding.features import ACTIVATIONS, compute_network_input
from pianotrans.runtime.arrays import Matrix

_COLUMNS = ("onset", "offset", "velocity", "frame")


def learn_held_out_profiles(datasets: Datasets) -> dict[DatasetItem, Piano]:
    profiles: dict[DatasetItem, Piano] = {}
    for items in datasets.values():
        for fold in (0, 1):
            piano = pianotrans.learn(item.audio for item in items[1 - fold :: 2])
            profiles |= dict.fromkeys(items[fold::2], piano)
    return profiles


def compute_input_without_H(V: Matrix, W: Matrix, H: Matrix) -> Matrix:
    """Zero the rows of H and the residual, as input dropout does in training."""
    features = compute_network_input(V, W, H)
    features[ACTIVATIONS.start :] = 0
    return features


def main(directory: Path) -> None:
    datasets = {
        name: items
        for name, items in find_acoustic_datasets(directory).items()
        if name != "maestro"
    }
    profiles = learn_held_out_profiles(datasets)

    def transcribe_item(
        item: DatasetItem, use_profile: bool = False, **options: object
    ) -> Performance:
        arguments: dict = options | {"piano": profiles[item] if use_profile else None}
        return pianotrans.transcribe(item.audio, end=EXCERPT_SEC, **arguments)

    def evaluate_variant(**options: object) -> dict[str, float]:
        mean = evaluate_datasets(datasets, partial(transcribe_item, **options))["mean"]  # type: ignore[arg-type]
        return {name: mean[name] for name in _COLUMNS}

    table = {}
    for decoder in ("threshold", "learned"):
        if decoder == "learned":
            with patch.object(decoders, "compute_network_input", compute_input_without_H):
                table["learned, without H"] = evaluate_variant(adapt=False)
        table[f"{decoder}, fixed templates"] = evaluate_variant(decoder=decoder, adapt=False)
        table[f"{decoder}, adapted"] = evaluate_variant(decoder=decoder)
        table[f"{decoder}, profile, adapted"] = evaluate_variant(decoder=decoder, use_profile=True)
    print_table(table)


if __name__ == "__main__":
    typer.run(main)
