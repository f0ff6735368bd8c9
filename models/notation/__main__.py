"""Build the beat network and the metre perceptron: python -m models.notation CORPUS WORK."""

import argparse
import shutil
from pathlib import Path

from models.notation.corpus import load_corpus
from models.notation.meter_training import train_meter_model
from models.notation.training import train_network
from pianotrans.notation.rhythm.beat_network import MODEL_PATH
from pianotrans.notation.rhythm.periodicity import WEIGHTS_PATH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directory with MANIFEST.tsv and the archives")
    parser.add_argument("work", type=Path, help="directory for the parsed corpus and checkpoints")
    parser.add_argument("--minutes", type=float, default=60, help="time for the beat network")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--initial", type=Path, help="beats.onnx file to go on training from")
    parser.add_argument("--output-directory", type=Path, default=MODEL_PATH.parent)
    parser.add_argument("--only", choices=["beats", "meter"], help="build one of the two models")
    arguments = parser.parse_args()
    pieces = load_corpus(arguments.corpus, arguments.work / "corpus")
    pieces = [piece for piece in pieces if not piece.is_held_out]
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    if arguments.only != "meter":
        path = train_network(
            pieces, arguments.work, arguments.minutes, arguments.seed, arguments.initial
        )
        shutil.copyfile(path, arguments.output_directory / MODEL_PATH.name)
    if arguments.only != "beats":
        train_meter_model(pieces, arguments.output_directory / WEIGHTS_PATH.name, arguments.seed)


if __name__ == "__main__":
    main()
