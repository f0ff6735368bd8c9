"""The trunk: convolutions in time whose weights all keys share, and mixing across keys.

It runs at half the frame rate, and each step predicts two frames. Long context comes from two
cheap paths: one at an eighth of the frame rate, and one with a single vector for all keys.
"""

import torch
from torch import Tensor, nn

from models.transcription.layers import (
    MIX_WIDTH,
    DequantizingBlock,
    GlobalBlock,
    KeyBlock,
    QuantizedConv,
    TimeConv,
)
from models.transcription.quantization import RECTIFIED, add_quantized, dequantize, quantize
from models.transcription.rows import get_partial_rows
from pianotrans.decoding.evidence import ONSET, PLANE_COUNT, SOUND_END
from pianotrans.decoding.features import INPUT_ROWS, RESIDUAL, SPECTRUM, STRIDE
from pianotrans.music.keyboard import KEY_COUNT

WIDTH, SLOW_WIDTH, GLOBAL_WIDTH = 64, 64, 96
CONTEXT_FRAMES = (128, 80)  # The receptive field of a peak's embedding, before and after.
_SLOW_FACTOR = STRIDE // 2  # Trunk steps in one step of the slow path.
_ZONE_COUNT = 8  # Ranges of keys that the global path pools separately.
_REGISTER_KNOT_COUNT = 12
# The global path also reads the spectral envelope, which holds the pedal's noise and resonance.
_ENVELOPE_BAND_ROWS, _ENVELOPE_CENTRE = 8, 2.0
_ENVELOPE_BAND_COUNT = SPECTRUM.stop // _ENVELOPE_BAND_ROWS


class Trunk(nn.Module):
    """(batch, INPUT_ROWS, frames) to (batch, EVIDENCE_ROWS, frames), and its last hidden state."""

    rows: Tensor
    input_centre: Tensor
    register_basis: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("rows", get_partial_rows(), persistent=False)
        centre = 3.0 * (torch.arange(INPUT_ROWS) < RESIDUAL.start)[:, None]
        self.register_buffer("input_centre", centre, persistent=False)
        distance = torch.linspace(0, 1, KEY_COUNT)[:, None] - torch.linspace(
            0, 1, _REGISTER_KNOT_COUNT
        )
        basis = (1 - distance.abs() * (_REGISTER_KNOT_COUNT - 1)).relu()
        self.register_buffer("register_basis", basis, persistent=False)

        self.stem = QuantizedConv(self.rows.shape[1], WIDTH, 4, gain=0.3, stride=2, padding=(1, 1))
        self.by_register = nn.Parameter(torch.zeros(_REGISTER_KNOT_COUNT, WIDTH))
        self.early = nn.Sequential(KeyBlock(WIDTH, 1, input_grid=RECTIFIED), KeyBlock(WIDTH, 2))
        self.down = QuantizedConv(WIDTH, SLOW_WIDTH, _SLOW_FACTOR, gain=0.7, stride=_SLOW_FACTOR)
        self.slow = nn.Sequential(
            KeyBlock(SLOW_WIDTH, 1),
            KeyBlock(SLOW_WIDTH, 2),
            KeyBlock(SLOW_WIDTH, 4, causal=True),
        )
        self.up = QuantizedConv(2 * SLOW_WIDTH, WIDTH, gain=0.4)
        self.summary = QuantizedConv(WIDTH, MIX_WIDTH)
        self.zone_stem = TimeConv(_ZONE_COUNT * MIX_WIDTH, GLOBAL_WIDTH)
        self.envelope_stem = TimeConv(_ENVELOPE_BAND_COUNT, GLOBAL_WIDTH, 2, gain=0.1, stride=2)
        self.keyboard = nn.Sequential(*(GlobalBlock(GLOBAL_WIDTH, x) for x in (1, 2, 4)))
        self.broadcast = TimeConv(GLOBAL_WIDTH, WIDTH, gain=0.2)
        self.late = KeyBlock(WIDTH, 1, skip_gain=0.5)
        self.final = DequantizingBlock(WIDTH, 3)
        self.key_head = TimeConv(WIDTH, 2 * PLANE_COUNT, gain=0.1)
        self.pedal_head = TimeConv(GLOBAL_WIDTH, 2, gain=0.1)
        with torch.no_grad():
            self.key_head.bias.view(2, PLANE_COUNT)[:, :4] = -3
            self.key_head.bias.view(2, PLANE_COUNT)[:, [ONSET, SOUND_END]] = -5

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        batch = features.shape[0]  # The exporter would freeze the length in `unflatten`.
        x = quantize(2 * (features - self.input_centre)).index_select(1, self.rows.flatten())
        x = self.stem(x.transpose(1, 2).reshape(batch, -1, *self.rows.shape))
        x = add_quantized(x, quantize(self.register_basis @ self.by_register), RECTIFIED)
        x = self.early(x)
        coarse = self.down(x)
        slow = self.up(torch.cat([self.slow(coarse), coarse], 3))[:, :, None]
        x = add_quantized(x.reshape(batch, -1, _SLOW_FACTOR, KEY_COUNT, WIDTH), slow, x_gain=0.77)
        x = x.reshape(batch, -1, KEY_COUNT, WIDTH)
        summary = dequantize(self.summary(x, output_grid=RECTIFIED), RECTIFIED)
        zones = summary.reshape(-1, KEY_COUNT // _ZONE_COUNT, MIX_WIDTH).mean(dim=1)
        zones = zones.reshape(batch, -1, 1, _ZONE_COUNT * MIX_WIDTH)
        bands = features[:, SPECTRUM].reshape(batch, _ENVELOPE_BAND_COUNT, _ENVELOPE_BAND_ROWS, -1)
        envelope = bands.mean(dim=2).transpose(1, 2)[:, :, None] - _ENVELOPE_CENTRE
        keyboard = self.keyboard(self.zone_stem(zones) + self.envelope_stem(envelope))
        hidden = self.final(self.late(add_quantized(x, quantize(self.broadcast(keyboard)))))
        # Each head gives its first frame's values, then its second frame's.
        planes = self.key_head(hidden).transpose(2, 3).reshape(batch, -1, PLANE_COUNT * KEY_COUNT)
        pedal = self.pedal_head(keyboard).reshape(batch, -1, 1)
        return torch.cat([planes, pedal], 2).transpose(1, 2), hidden
