"""The training loop. It runs for a given time, and takes in new clips as they are rendered."""

import time
from pathlib import Path

import torch

from models.optimization import Optimizer, Schedule
from models.transcription.clip_storage import read_new_clips
from models.transcription.network import Network, save_weights
from models.transcription.network_objective import NetworkObjective

_WARM_UP_STEPS = 100
_DECAY_FRACTION = 0.65
_MIN_CLIPS = 100
_LOAD_INTERVAL_SEC, _CHECKPOINT_INTERVAL_SEC = 5, 30


def train_network(
    network: Network,
    objective: NetworkObjective,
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
            if not losses.isfinite().all():
                raise FloatingPointError(f"the loss is {losses} at step {optimizer.step_count}")
            save_weights(network, output_path)
            means = " ".join(f"{mean:.4f}" for mean in torch.stack(history).mean(dim=0))
            step = optimizer.step_count
            print(f"step {step}, {elapsed:.0f} s, {len(clip_names)} clips: {means}", flush=True)
            history.clear()
    return {"steps": optimizer.step_count, "seconds": round(elapsed), "clips": len(clip_names)}
