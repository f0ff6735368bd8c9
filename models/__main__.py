"""The transcriber's recipe: python -m models COMMAND. See README.md in this directory."""

import json
from pathlib import Path

import torch
import typer

from models.rendering.examples import write_examples
from models.rendering.packages import assemble_data
from models.transcription.clip_storage import write_clips_in_background
from models.transcription.labels import TEACHER_SHIFTS, write_student_labels, write_teacher_labels
from models.transcription.network import BEST_WEIGHTS, load_weights
from models.transcription.network_objective import NetworkObjective
from models.transcription.selection import (
    make_held_out_clips,
    promote_checkpoint,
)
from models.transcription.templates import build_templates
from models.transcription.train import train_network
from pianotrans.templates.piano import DEFAULT_PROFILE_PATH

_MAX_CLIP_COUNT = 21_000  # Each takes 2 MB of disk.

app = typer.Typer(add_completion=False)


@app.command("prepare")
def prepare_data(data_directory: Path, node_modules: Path, work_directory: Path) -> None:
    """Copy the training data, and add the packages' recordings."""
    assemble_data(data_directory, node_modules, work_directory / "data")


@app.command("label")
def label_recordings(work_directory: Path) -> None:
    """Label the real recordings with the shipped network and with Transkun."""
    for path in sorted(work_directory.glob("data/unlabelled/*.flac")):
        write_student_labels(path)
        for shift in TEACHER_SHIFTS:
            write_teacher_labels(path, shift)


@app.command("train")
def train_stage(work_directory: Path, minutes: float, seed: int = 0) -> None:
    """Render clips, and train on them from the committed weights."""
    torch.manual_seed(seed)
    data_directory, clip_directory = work_directory / "data", work_directory / f"clips-{seed}"
    with write_clips_in_background(data_directory, clip_directory, seed, _MAX_CLIP_COUNT):
        network, weights_path = load_weights(BEST_WEIGHTS), work_directory / "weights.npz"
        objective = NetworkObjective(network)
        stage = train_network(network, objective, clip_directory, weights_path, 60 * minutes)
    (work_directory / "stage.json").write_text(json.dumps({"seed": seed} | stage))


@app.command("export")
def export_weights(work_directory: Path, clip_count: int = 110) -> None:
    """Replace the committed and the shipped weights, unless a held-out score regresses."""
    stage = json.loads((work_directory / "stage.json").read_bytes())
    clips = make_held_out_clips(work_directory / "data", clip_count)
    raise typer.Exit(0 if promote_checkpoint(work_directory / "weights.npz", stage, clips) else 1)


@app.command("templates")
def write_templates(data_directory: Path) -> None:
    """Replace the shipped templates."""
    build_templates(data_directory).save(DEFAULT_PROFILE_PATH)


app.command("examples", help="Render the pieces in samples/.")(write_examples)

if __name__ == "__main__":
    app()
