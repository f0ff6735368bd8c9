"""The transcriber's recipe: python -m models COMMAND. See README.md in this directory."""

import json
from pathlib import Path
from typing import Literal

import torch
import typer

from models.rendering.examples import write_examples
from models.rendering.packages import assemble_data
from models.transcription.clip_storage import write_clips_in_background
from models.transcription.network import BEST_WEIGHTS, blend_weights, load_weights
from models.transcription.network_objective import NetworkObjective
from models.transcription.review_objective import ReviewObjective
from models.transcription.selection import (
    export_best_checkpoint,
    make_held_out_clips,
    promote_checkpoint,
)
from models.transcription.self_training import write_labels
from models.transcription.templates import build_templates
from models.transcription.train import train_network
from pianotrans.templates.piano import DEFAULT_PROFILE_PATH

_MAX_CLIP_COUNTS = {"network": 20_000, "review": 6_000}  # Each takes 2 MB of disk.

app = typer.Typer(add_completion=False)


@app.command("prepare")
def prepare_data(data_directory: Path, node_modules: Path, work_directory: Path) -> None:
    """Copy the training data, add the packages' recordings, and label the real pianos."""
    assemble_data(data_directory, node_modules, work_directory / "data")
    write_labels(work_directory / "data")


@app.command("train")
def train_stage(
    work_directory: Path,
    minutes: float,
    part: Literal["network", "review"] = "network",
    seed: int = 0,
    blend: float = 1.0,
) -> None:
    """Render clips, and train on them from the committed weights.

    A `blend` under 1 keeps that share of the change, and so more of what they knew.
    """
    torch.manual_seed(seed)
    data_directory, clip_directory = work_directory / "data", work_directory / f"clips-{seed}"
    with write_clips_in_background(data_directory, clip_directory, seed, _MAX_CLIP_COUNTS[part]):
        network = load_weights(BEST_WEIGHTS)
        objective = NetworkObjective(network) if part == "network" else ReviewObjective(network)
        weights_path = work_directory / "weights.npz"
        stage = train_network(network, objective, clip_directory, weights_path, 60 * minutes)
    blend_weights(weights_path, BEST_WEIGHTS, blend)
    stage = {"part": part, "seed": seed, "blend": blend} | stage
    (work_directory / "stage.json").write_text(json.dumps(stage))


@app.command("keep")
def keep_stage(work_directory: Path, clip_count: int = 100) -> None:
    """Replace the committed weights with the trained ones, if those are better."""
    stage = json.loads((work_directory / "stage.json").read_bytes())
    clips = make_held_out_clips(work_directory / "data", clip_count)
    raise typer.Exit(0 if promote_checkpoint(work_directory / "weights.npz", stage, clips) else 1)


@app.command("ship")
def export_weights(data_directory: Path, work_directory: Path, clip_count: int = 100) -> None:
    """Replace the shipped network with the committed weights, if those are better."""
    clips = make_held_out_clips(work_directory / "data", clip_count)
    raise typer.Exit(0 if export_best_checkpoint(clips, data_directory / "recordings") else 1)


@app.command("templates")
def write_templates(data_directory: Path) -> None:
    """Replace the shipped templates."""
    build_templates(data_directory).save(DEFAULT_PROFILE_PATH)


app.command("examples", help="Render the pieces in samples/.")(write_examples)

if __name__ == "__main__":
    app()
