"""Train the rhythm networks: python -m models.notation.rhythm CORPUS WORK."""

from pathlib import Path

import typer

from models.notation.corpus import load_corpus
from models.notation.rhythm.training import train_networks


def main(
    corpus_directory: Path,
    work_directory: Path,
    minutes: float = 60,
    seed: int = 0,
    initial_directory: Path | None = None,
    worker_count: int = 0,
    use_count: int = 1,
) -> None:
    """Write the two ONNX files to WORK_DIRECTORY, which also caches the parsed corpus."""
    pieces = load_corpus(corpus_directory, work_directory / "corpus")
    train_networks(
        pieces, work_directory, minutes, seed, initial_directory, worker_count, use_count
    )


if __name__ == "__main__":
    typer.run(main)
