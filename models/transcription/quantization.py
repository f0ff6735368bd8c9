"""8-bit operators: simulated with straight-through rounding in training, and real in ONNX.

Activations lie on fixed grids, so export needs no calibration data, and the result of a frame
does not depend on the window that holds it. During export a quantized tensor has the type uint8.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

# AVX2 adds two products of uint8 and int8 in 16 bits, and 2 * 255 * 63 cannot saturate there.
MAX_WEIGHT_CODE = 63


class Grid(NamedTuple):
    """The 256 values (code - zero_point) * scale."""

    scale: float
    zero_point: int

    def make_operands(self) -> tuple[Tensor, Tensor]:
        return torch.tensor(self.scale), torch.tensor(self.zero_point, dtype=torch.uint8)


SIGNED = Grid(1 / 16, 128)
RECTIFIED = Grid(1 / 32, 0)  # Rounding to this grid is a ReLU as well.


def is_exporting() -> bool:
    return torch.jit.is_tracing()


def quantize(x: Tensor, grid: Grid = SIGNED) -> Tensor:
    if is_exporting():
        return emit_operator("QuantizeLinear", x.shape, [x, *grid.make_operands()])
    limits = -grid.zero_point * grid.scale, (255 - grid.zero_point) * grid.scale
    return _Round.apply(F.hardtanh(x, *limits), grid.scale)


def dequantize(x: Tensor, grid: Grid = SIGNED) -> Tensor:
    if is_exporting():
        return emit_operator("DequantizeLinear", x.shape, [x, *grid.make_operands()], torch.float)
    return x


def add_quantized(
    x: Tensor, y: Tensor, output_grid: Grid = SIGNED, x_gain: float = 1, x_grid: Grid = SIGNED
) -> Tensor:
    """`x_gain * x + y`. `y` is SIGNED, and is broadcast to the shape of `x`."""
    if is_exporting():
        x_grid = x_grid._replace(scale=x_gain * x_grid.scale)
        operands = [x, *x_grid.make_operands(), y, *SIGNED.make_operands()]
        operands += output_grid.make_operands()
        return emit_operator("com.microsoft::QLinearAdd", x.shape, operands)
    return quantize(torch.add(y, x, alpha=x_gain), output_grid)


def round_weights(weights: Tensor) -> Tensor:
    """Each row rounded to its own grid, with the gradient of the unrounded weights."""
    codes, scales = encode_weights(weights.detach())
    return weights + (codes * scales[:, None] - weights).detach()


def encode_weights(weights: Tensor) -> tuple[Tensor, Tensor]:
    """The integer codes of a matrix, as floats, and the scale of each row."""
    scales = weights.abs().amax(dim=1).clamp(min=1e-4) / MAX_WEIGHT_CODE
    return (weights / scales[:, None]).round(), scales


def emit_operator(
    name: str,
    shape: Any,
    operands: list[Tensor],
    dtype: torch.dtype = torch.uint8,
    **attributes: int | list[int],
) -> Tensor:
    """Add a node to the traced graph. The traced result has the right shape, and no values."""
    return _Operator.apply(name, tuple(map(int, shape)), dtype, attributes, *operands)


class _Round(torch.autograd.Function):
    """Rounding to multiples of `scale`, with a straight-through gradient."""

    @staticmethod
    def forward(_context: Any, x: Tensor, scale: float) -> Tensor:
        return (x * (1 / scale)).round_().mul_(scale)

    @staticmethod
    def backward(_context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


class _Operator(torch.autograd.Function):
    @staticmethod
    def forward(_context: Any, _name: str, shape: Any, dtype: torch.dtype, *_: Any) -> Tensor:
        return torch.zeros(shape, dtype=dtype)

    @staticmethod
    def symbolic(
        graph: Any, name: str, shape: Any, dtype: torch.dtype, attributes: dict, *operands: Any
    ) -> Any:
        node = graph.op(name, *operands, **{f"{key}_i": x for key, x in attributes.items()})
        return node.setType(operands[0].type().with_dtype(dtype).with_sizes([None] * len(shape)))
