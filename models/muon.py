"""The Muon optimizer (Jordan and others, 2024): momentum, orthogonalized by Newton-Schulz steps.

PyTorch's own always computes in bfloat16, which takes a second per step on a CPU that lacks it.
"""

from collections import defaultdict

import torch
from torch import Tensor

_COEFFICIENTS = (3.4445, -4.775, 2.0315)  # Of a quintic that moves singular values towards 1.
_ITERATION_COUNT = 5
_MOMENTUM = 0.95
_UPDATE_RMS = 0.2  # That of a typical AdamW update, so that both take the same learning rate.


def _orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Approximately orthogonalize (batch, rows, columns), iterating in `dtype`."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT, dtype).mT.contiguous()
    x = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).to(dtype)
    linear, cubic, quintic = _COEFFICIENTS
    for _ in range(_ITERATION_COUNT):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x.float().contiguous()


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self._by_shape[matrix.shape].append(matrix)
        self._momenta = {
            shape: torch.zeros_like(torch.stack(group)) for shape, group in self._by_shape.items()
        }

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate, decay = self.param_groups[0]["lr"], self.param_groups[0]["weight_decay"]
        for shape, group in self._by_shape.items():
            gradients = torch.stack([matrix.grad for matrix in group])  # type: ignore[misc]
            momenta = self._momenta[shape].lerp_(gradients, 1 - _MOMENTUM)
            dtype = torch.bfloat16 if gradients.is_cuda else torch.float32
            updates = _orthogonalize(gradients.lerp_(momenta, _MOMENTUM), dtype)
            torch._foreach_mul_(group, 1 - rate * decay)
            torch._foreach_add_(
                group, updates.unbind(), alpha=-rate * _UPDATE_RMS * max(shape) ** 0.5
            )
