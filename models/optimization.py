"""The optimizer of the networks: Muon and AdamW, on a schedule that follows the clock."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from models.muon import Muon


@dataclass(frozen=True)
class Schedule:
    """A linear warm-up, and a linear decay to 0 over the last `decay_fraction` of a run."""

    peak_rate: float
    warm_up_steps: int
    decay_fraction: float

    def compute_rate(self, step: int, remaining_fraction: float) -> float:
        decay = max(remaining_fraction, 0) / self.decay_fraction
        return self.peak_rate * min(1, step / self.warm_up_steps, decay)


class Optimizer:
    """Muon for the hidden weight matrices, and AdamW for the other parameters."""

    def __init__(
        self,
        parameters: dict[str, nn.Parameter],
        schedule: Schedule,
        *,
        weight_decay: float,
        max_gradient_norm: float,
    ) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for name, parameter in parameters.items():
            is_hidden_matrix = parameter.ndim == 2 and "weight" in name and "head" not in name
            (matrices if is_hidden_matrix else others).append(parameter)
        self._optimizers = (
            Muon(matrices, weight_decay),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True),
        )
        self._parameters, self._max_gradient_norm = matrices + others, max_gradient_norm
        self._schedule, self.step_count = schedule, 0

    def take_step(self, loss: Tensor, remaining_fraction: float) -> None:
        """Descend the gradient of `loss`, with `remaining_fraction` of the run's time left."""
        for optimizer in self._optimizers:
            optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, self._max_gradient_norm, foreach=True)
        self.step_count += 1
        rate = self._schedule.compute_rate(self.step_count, remaining_fraction)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
