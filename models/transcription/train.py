"""The training loop. It runs for a given time, and takes in new clips as they are rendered."""

import time
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.optimization import Optimizer, Schedule
from models.transcription.clip_storage import read_new_clips
from models.transcription.network import Network, save_weights

_WARM_UP_STEPS = 100
_DECAY_FRACTION = 0.65
_MIN_CLIPS = 100
_LOAD_INTERVAL_SEC, _CHECKPOINT_INTERVAL_SEC = 5, 30


class Objective(Protocol):
    """The parameters to train, and the loss terms of a random batch from the clips so far."""

    parameters: dict[str, nn.Parameter]
    learning_rate: float

    def add_clip(self, codes: NDArray[np.uint8]) -> None: ...

    def compute_batch_losses(self) -> Tensor: ...


def train_network(
    network: Network,
    objective: Objective,
    clip_directory: Path,
    output_path: Path,
    duration_sec: float,
) -> dict:
    """Minimize `objective`, keep saving the weights, and return a record of the run."""
    torch.set_flush_denormal(True)
    schedule = Schedule(objective.learning_rate, _WARM_UP_STEPS, _DECAY_FRACTION)
    optimizer = Optimizer(objective.parameters, schedule, weight_decay=0.07, max_gradient_norm=1.0)
    clip_names: set[str] = set()

    def load_clips() -> None:
        for codes in read_new_clips(clip_directory, clip_names):
            objective.add_clip(codes)

    while len(clip_names) < _MIN_CLIPS:
        time.sleep(1)
        load_clips()
    objective.compute_batch_losses().sum().backward()  # Any compilation precedes the timing.
    history, start_time, elapsed, is_last = [], time.monotonic(), 0.0, False
    while not is_last:
        losses = objective.compute_batch_losses()
        optimizer.take_step(losses.sum(), 1 - elapsed / duration_sec)
        history.append(losses.detach())
        previous, elapsed = elapsed, time.monotonic() - start_time
        if previous // _LOAD_INTERVAL_SEC < elapsed // _LOAD_INTERVAL_SEC:
            load_clips()
        is_last = elapsed >= duration_sec
        if is_last or previous // _CHECKPOINT_INTERVAL_SEC < elapsed // _CHECKPOINT_INTERVAL_SEC:
            save_weights(network, output_path)
            means = " ".join(f"{mean:.4f}" for mean in torch.stack(history).mean(dim=0))
            step = optimizer.step_count
            print(f"step {step}, {elapsed:.0f} s, {len(clip_names)} clips: {means}", flush=True)
            history.clear()
    return {"steps": optimizer.step_count, "seconds": round(elapsed), "clips": len(clip_names)}
