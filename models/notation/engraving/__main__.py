"""Build pianotrans/data/engraving.npz: python -m models.notation.engraving CORPUS WORK

Each finished network is kept in WORK, and a second run trains only the missing ones.
"""

from pathlib import Path

import numpy as np
import torch
import typer

from models.notation.engraving.dataset import load_pieces
from models.notation.engraving.training import SCHEDULES, train_network
from pianotrans.notation.engraving.networks import WEIGHTS_PATH


def build_weights(
    corpus_directory: Path,
    work_directory: Path,
    output_path: Path = WEIGHTS_PATH,
    seed: int = 0,
    step_scale: float = 1.0,
) -> None:
    """Train the staff, duration, key and spelling networks, and write them to one file."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    work_directory.mkdir(parents=True, exist_ok=True)
    pieces = load_pieces(corpus_directory, work_directory)
    weights: dict = {}
    for name, schedule in SCHEDULES.items():
        path = work_directory / f"{name}.weights.npz"
        if not path.exists():
            step_count = round(schedule.step_count * step_scale)
            np.savez(path, **train_network(name, pieces, seed, step_count))  # type: ignore[arg-type]
        weights |= dict(np.load(path))
    np.savez_compressed(output_path, **weights)


if __name__ == "__main__":
    typer.run(build_weights)
