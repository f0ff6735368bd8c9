"""Build pianotrans/data/engraving: python -m models.notation.engraving CORPUS WORK

WORK keeps the parsed corpus for later runs.
"""

from pathlib import Path

import torch
import typer

from models.notation.engraving.dataset import load_pieces
from models.notation.engraving.examples import Corpus
from models.notation.engraving.lead_sheets import load_songs
from models.notation.engraving.training import RECIPES, train_network
from pianotrans.notation.engraving.networks import MODEL_DIRECTORY


def build_networks(
    corpus_directory: Path,
    work_directory: Path,
    output_directory: Path = MODEL_DIRECTORY,
    only: list[str] | None = None,
    seed: int = 0,
    step_scale: float = 1.0,
) -> None:
    """Train the networks, or `only` those recipes, and write their ONNX files."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for directory in (work_directory, output_directory):
        directory.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(*(load(corpus_directory, work_directory) for load in (load_pieces, load_songs)))  # type: ignore[arg-type]
    for name in only or RECIPES:
        step_count = round(RECIPES[name].step_count * step_scale)
        for stem, content in train_network(name, corpus, seed, step_count).items():
            (output_directory / f"{stem}.onnx").write_bytes(content)


if __name__ == "__main__":
    typer.run(build_networks)
