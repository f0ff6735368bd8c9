"""The trunk's layers, on tensors of shape (batch, time, keys, channels)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.transcription.quantization import (
    RECTIFIED,
    SIGNED,
    Grid,
    add_quantized,
    dequantize,
    emit_operator,
    encode_weights,
    is_exporting,
    quantize,
    round_weights,
)
from pianotrans.music.keyboard import KEY_COUNT

MIX_WIDTH = 16  # Channels that are exchanged between keys.


class TimeConv(nn.Module):
    """A convolution in time. Its weight is stored as a matrix, which is what Muon optimizes."""

    def __init__(
        self,
        input_width: int,
        output_width: int,
        size: int = 1,
        *,
        gain: float = 1.0,
        stride: int = 1,
        dilation: int = 1,
        padding: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__()
        fan_in = input_width * size
        self.weight = nn.Parameter(torch.randn(output_width, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(output_width))
        self.size, self.stride, self.dilation, self.padding = size, stride, dilation, padding

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.weight)

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """One matrix product over shifted copies, whose gradient is quicker than `conv2d`'s."""
        if self.size > 1:
            x = F.pad(x, (0, 0, 0, 0, *self.padding))
            starts = range(0, self.size * self.dilation, self.dilation)
            x = torch.cat([x[:, i : i - starts[-1] or None : self.stride] for i in starts], 3)
        return F.linear(x, weight, self.bias)


class QuantizedConv(TimeConv):
    """The same in 8 bits."""

    def forward(self, x: Tensor, input_grid: Grid = SIGNED, output_grid: Grid = SIGNED) -> Tensor:
        if not is_exporting():
            return quantize(self.convolve(x, round_weights(self.weight)), output_grid)
        codes, scales = encode_weights(self.weight)
        bias = (self.bias / (scales * input_grid.scale)).round().int()
        codes = codes.view(len(codes), self.size, 1, -1).permute(0, 3, 1, 2)
        kernel = codes.to(torch.int8), scales, torch.zeros_like(scales).char()
        operands = [x.permute(0, 3, 1, 2), *input_grid.make_operands()]
        operands += [*map(_freeze, kernel), *output_grid.make_operands(), _freeze(bias)]
        return emit_operator(
            "QLinearConv",
            (1, len(scales), x.shape[1] // self.stride, x.shape[2]),
            operands,
            strides=[self.stride, 1],
            dilations=[self.dilation, 1],
            pads=[self.padding[0], 0, self.padding[1], 0],
        ).permute(0, 2, 3, 1)


class KeyMix(nn.Module):
    """Each key receives the others through a weight that depends only on the interval."""

    interval_index: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = QuantizedConv(width, MIX_WIDTH)
        self.expand = QuantizedConv(MIX_WIDTH, width, gain=0.5)
        weights = torch.randn(MIX_WIDTH, 2 * KEY_COUNT - 1) * 0.02
        initial_intervals = (-12, -12, 12, 12, -19, 19, -24, 24, -28, -1, 1, -7, -2, 2)
        for channel, interval in enumerate(initial_intervals):
            weights[channel, KEY_COUNT - 1 + interval] = 1
        weights[len(initial_intervals) :] += 0.03
        self.by_interval = nn.Parameter(weights)
        keys = torch.arange(KEY_COUNT)
        self.register_buffer(
            "interval_index", keys[:, None] - keys + KEY_COUNT - 1, persistent=False
        )

    def forward(self, x: Tensor, input_grid: Grid) -> Tensor:
        x = self.project(x, input_grid).permute(0, 3, 1, 2)
        if is_exporting():
            codes, scales = encode_weights(self.by_interval)
            scales = scales[:, None, None].expand(-1, 1, KEY_COUNT)
            gather = [_freeze(codes.char()[None]), self.interval_index]  # Folded at load time.
            matrices = emit_operator("Gather", (1, *scales.shape), gather, torch.int8, axis=2)
            operands = [x, *SIGNED.make_operands(), matrices, _freeze(scales[None])]
            operands += [_freeze(torch.zeros_like(scales).char()[None]), *SIGNED.make_operands()]
            x = emit_operator("QLinearMatMul", x.shape, operands)
        else:
            matrices = round_weights(self.by_interval)[:, self.interval_index]
            x = quantize(torch.einsum("bctk,ckj->bctj", x, matrices))
        return self.expand(x.permute(0, 2, 3, 1))


class KeyBlock(nn.Module):
    """An 8-bit residual block. A `causal` one reads twice as far back, and not ahead.

    A `skip_gain` under 1 keeps a growing residual stream inside its grid.
    """

    def __init__(
        self,
        width: int,
        dilation: int,
        *,
        causal: bool = False,
        skip_gain: float = 1,
        input_grid: Grid = SIGNED,
    ) -> None:
        super().__init__()
        self.skip_gain, self.input_grid = skip_gain, input_grid
        padding = (2 * dilation, 0) if causal else (dilation, dilation)
        self.time = QuantizedConv(width, width, 3, dilation=dilation, padding=padding)
        self.keys = KeyMix(width)
        self.output = QuantizedConv(width, width, gain=0.4)

    def forward(self, x: Tensor) -> Tensor:
        grid = self.input_grid
        hidden = add_quantized(self.time(x, grid), self.keys(x, grid), RECTIFIED)
        return add_quantized(x, self.output(hidden, RECTIFIED), x_gain=self.skip_gain, x_grid=grid)


class DequantizingBlock(nn.Module):
    """A residual block with floating-point output, since rounding there would blur velocities."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.time = QuantizedConv(width, width, 3, dilation=dilation, padding=(dilation, dilation))
        self.output = TimeConv(width, width, gain=0.4)

    def forward(self, x: Tensor) -> Tensor:
        hidden = dequantize(self.time(x, output_grid=RECTIFIED), RECTIFIED)
        return dequantize(x) + self.output(hidden)


class GlobalBlock(nn.Module):
    """A floating-point residual block, for the path that has one vector for the whole keyboard."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.time = TimeConv(width, width, 3, dilation=dilation, padding=(dilation, dilation))
        self.output = TimeConv(width, width, gain=0.4)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.output(self.time(x).relu())


def _freeze(tensor: Tensor) -> Tensor:
    """A copy that the tracer stores as a constant, without the operations that computed it."""
    return torch.from_numpy(tensor.detach().numpy().copy())
